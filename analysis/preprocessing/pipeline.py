"""One session, from its log and recordings to its cached epochs, its FIF file and its quality page."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import mne
import numpy as np
import pandas as pd
from filelock import FileLock
from threadpoolctl import threadpool_limits

from analysis.alignment.onsets import Placed, place_trials
from analysis.preprocessing.cache import Outputs, Summary
from analysis.preprocessing.channels import with_positions
from analysis.preprocessing.cleaning import clean, require_epochs, shared_channels
from analysis.preprocessing.epoching import Epochs, make_epochs
from analysis.preprocessing.quality import write_quality_page
from analysis.preprocessing.trials import CONDITION_NAMES, conditions_of, evoked_classes, trial_table
from study.arrays import Indices, Samples
from study.formats.files import replacing, write_text
from study.sessions import Session
from study.settings import Settings
from study.trials import Trials
from study.windows import epoch_times

MANY_REJECTED = 0.25


def preprocess_session(outputs: Outputs, settings: Settings, key: str, threads: int) -> Summary:
    """Write all of a session's outputs, unless another run has just done so."""
    outputs.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(outputs.folder.with_suffix(".lock")), mne.use_log_level("error"):
        if finished := outputs.finished(key):
            return finished
        outputs.clear()
        session = outputs.session
        events, placed = place_trials(session, settings)
        parts = _epochs_of(session, placed, settings, evoked_classes(events), threads)
        rows, channels, data = _joined(session, parts)
        summary = _summarise(session, key, events, placed, parts, rows, channels)
        with replacing(outputs.array(key)) as draft:
            np.save(draft, data)
        _write_fif(outputs, events, summary, data, settings)
        write_quality_page(outputs, events, placed, parts, summary, data, settings.preprocessing)
        write_text(outputs.summary, summary.model_dump_json())
        return summary


def _epochs_of(
    session: Session, placed: list[Placed], settings: Settings, classes: Indices, threads: int
) -> list[Epochs]:
    with ThreadPoolExecutor(threads) as pool, threadpool_limits(1):
        parts = [
            make_epochs(cleaning, settings.preprocessing, pool)
            for cleaning in clean(session, placed, settings, classes, pool)
        ]
    require_epochs(session, placed, found=bool(parts))
    return parts


def _joined(session: Session, parts: list[Epochs]) -> tuple[Indices, list[str], Samples]:
    """Return the rows, channels and epochs of several recordings as one, with the channels that all of them have."""
    channels = shared_channels(session, [part.montage.eeg for part in parts])
    rows = np.concatenate([part.rows for part in parts])
    if len(parts) == 1 and (np.diff(rows) > 0).all():
        return rows, channels, parts[0].data
    data = np.concatenate([part.data[:, [*map(part.montage.eeg.index, channels)]] for part in parts])
    return np.sort(rows), channels, data[np.argsort(rows)]


def _summarise(
    session: Session,
    key: str,
    events: pd.DataFrame,
    placed: list[Placed],
    parts: list[Epochs],
    rows: Indices,
    channels: list[str],
) -> Summary:
    reasons = np.full(len(events), "not recorded", object)
    bad: dict[str, str] = {}
    offences: Counter[str] = Counter()
    for one in placed:
        found = np.flatnonzero(np.isfinite(one.alignment.times))
        if len(found):
            reasons[found[0] : found[-1]] = "no trigger"
    for one in placed:
        reasons[np.isfinite(one.alignment.times)] = "not recorded"
    for part in parts:
        reasons[part.rows] = part.reasons
        bad |= part.bad_channels
        offences.update(dict(zip(part.montage.eeg, part.offences.sum(axis=0).tolist(), strict=True)))
    rejected = np.count_nonzero(reasons[rows] != "")
    reasons[events.interrupted] = "interrupted"
    notes = [note for one in placed for note in one.notes]
    if len(rows) < len(events):
        notes.append(f"{session.name}: the recordings cover {len(rows):,} of the {len(events):,} trials in the log.")
    if bad:
        listed = (f"{name} ({why}; {'interpolated' if name in channels else 'left out'})" for name, why in bad.items())
        notes.append(f"{session.name} has bad channels: {', '.join(listed)}.")
    if len(parts) > 1:
        notes.append(f"{session.name}: its recordings differ in channels or rate, and were preprocessed apart.")
    if rejected > MANY_REJECTED * len(rows):
        worst = ", ".join(name for name, count in offences.most_common(3) if count)
        where = f", most often in {worst}" if worst else ""
        notes.append(f"{session.name}: {rejected:,} of {len(rows):,} recorded trials have artefacts{where}.")
    return Summary(key=key, channels=channels, bad_channels=bad, rows=rows.tolist(), reasons=[*reasons], notes=notes)


def _write_fif(outputs: Outputs, events: pd.DataFrame, summary: Summary, data: Samples, settings: Settings) -> None:
    """Save the kept trials for MNE, in volts. Its drop log names the reason for each of the others."""
    trials = trial_table(outputs.session, events, summary.reasons).assign(role=Trials(events).roles())
    kept, conditions = np.flatnonzero(~trials.rejected), conditions_of(events)
    if not len(kept):
        return
    info = with_positions(mne.create_info(summary.channels, settings.preprocessing.sampling_rate, "eeg"))
    info["description"] = f"n400lab-{outputs.session.info.mode}"
    volts = np.multiply(data[np.searchsorted(summary.rows, kept)], 1e-6, dtype=np.float64)
    names = {name: code for code, name in enumerate(CONDITION_NAMES, 1) if code - 1 in conditions[kept]}
    epochs = mne.EpochsArray(
        volts,
        info,
        events=np.column_stack([kept, np.zeros_like(kept), conditions[kept] + 1]),
        event_id=names,
        tmin=epoch_times(settings.preprocessing)[0],
        metadata=trials.iloc[kept].astype({"run": float, "position": float}),
        selection=kept,
        drop_log=tuple((reason,) if reason else () for reason in summary.reasons),
    )
    with replacing(outputs.fif) as draft:
        epochs.save(draft)
