"""One session, from its log and recordings to its cached epochs and its quality page."""

from concurrent.futures import ThreadPoolExecutor

import mne
import numpy as np
import pandas as pd
from filelock import FileLock
from threadpoolctl import threadpool_limits

from analysis.alignment.onsets import Placed, place_trials
from analysis.dataset import Header
from analysis.importing.attachments import sources_of
from analysis.preprocessing.cache import Cached, Summary
from analysis.preprocessing.cleaning import clean, require_epochs, shared_channels
from analysis.preprocessing.epoching import Epochs, make_epochs
from analysis.preprocessing.quality.page import write_quality_page
from analysis.preprocessing.trials import conditions_of, evoked_classes
from analysis.readers.recording import NOWHERE
from analysis.sources.epochs.session import imported_epochs
from study.arrays import Indices, Samples
from study.formats.files import replacing, write_text
from study.sessions import Session
from study.settings import Settings
from study.settings.preprocessing import PreprocessingSettings
from study.setups import setup_of
from study.windows import epoch_times

MANY_REJECTED = 0.25
MANY_FOR_A_CHANNEL = 0.1


def preprocess_session(cached: Cached, settings: Settings, threads: int) -> Summary:
    """Fill a session's cache, unless another run has just done so."""
    cached.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{cached.folder}.lock"), mne.use_log_level("error"):
        if finished := cached.finished():
            return finished
        cached.make_room()
        session, source = cached.session, sources_of(cached.session)[0]
        placed: list[Placed] = []
        parts: list[Epochs] = []
        if source.entry.clock == "epochs":
            events = session.events()
            conditions = conditions_of(events)
            summary, data = imported_epochs(session, events, source.path, setup_of(session, source.name), settings)
        else:
            events, placed = place_trials(session, settings)
            conditions = conditions_of(events)
            parts = _epochs_of(session, placed, settings, evoked_classes(events, conditions), threads)
            rows, channels, data = _joined(session, parts)
            summary = _summarise(session, events, placed, parts, rows, channels, settings.preprocessing)
        if summary.bad_channels:
            states = {name: "interpolated" if name in summary.channels else "left out" for name in summary.bad_channels}
            listed = ", ".join(f"{name} ({why}; {states[name]})" for name, why in summary.bad_channels.items())
            summary.notes.append(f"{session.name} has bad channels: {listed}.")
        with replacing(cached.array) as draft:
            np.save(draft, data)
        write_quality_page(cached, events, conditions, placed, parts, summary, data, settings.preprocessing)
        write_text(cached.summary, summary.model_dump_json())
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
    events: pd.DataFrame,
    placed: list[Placed],
    parts: list[Epochs],
    rows: Indices,
    channels: list[str],
    settings: PreprocessingSettings,
) -> Summary:
    reasons = np.full(len(events), "not recorded", object)
    bad: dict[str, str] = {}
    for one in placed:
        found = np.flatnonzero(np.isfinite(one.alignment.times))
        if len(found):
            reasons[found[0] : found[-1]] = "no trigger"
    for one in placed:
        reasons[np.isfinite(one.alignment.times)] = "not recorded"
    for part in parts:
        reasons[part.rows] = part.reasons
        bad |= part.bad_channels
    rejected = np.count_nonzero(reasons[rows] != "")
    reasons[events.interrupted] = "interrupted"
    notes = [note for one in placed for note in one.notes]
    if len(rows) < len(events):
        notes.append(f"{session.name}: the recordings cover {len(rows):,} of the {len(events):,} trials in the log.")
    if len(parts) > 1:
        notes.append(f"{session.name}: its recordings differ in channels or rate, and were preprocessed apart.")
    culprit, alone = _culprit(parts)
    if rejected > MANY_REJECTED * len(rows) or alone > MANY_FOR_A_CHANNEL * len(rows):
        note = (
            f"{session.name}: {rejected:,} of {len(rows):,} recorded trials have artefacts{culprit and f'; {culprit}'}."
        )
        mend = " To interpolate that channel, list it in preprocessing.bad_channels." if "alone" in culprit else ""
        notes.append(note + mend)
    if any(part.artefact.components and not part.artefact.weights.any() for part in parts):
        notes.append(f"{session.name}: ICA removed no component. Its quality page shows them all.")
    return Summary(
        channels=channels,
        times=epoch_times(settings).tolist(),
        bad_channels=bad,
        rows=rows.tolist(),
        reasons=[*reasons],
        notes=notes,
        header=_header(placed, len(events), settings),
        culprit=culprit,
    )


def _culprit(parts: list[Epochs]) -> tuple[str, int]:
    """Return a phrase on the channels behind the rejections, and the most trials that any one spoiled alone."""
    offences = pd.concat([pd.DataFrame(part.offences, columns=part.montage.eeg, dtype=float) for part in parts]) > 0
    counts = offences.sum(axis=1)
    alone, together = offences[counts == 1].sum(), offences.sum().nlargest(3)
    if not counts.any():
        return "", 0
    if 3 * alone.max() >= np.count_nonzero(counts):
        return f"{alone.idxmax()} alone spoiled {alone.max():,}", int(alone.max())
    if counts[counts > 0].median() > offences.shape[1] / 2:
        return "most channels at once", int(alone.max())
    return f"most often in {', '.join(together.index[together > 0])}", int(alone.max())


def _header(placed: list[Placed], trials: int, settings: PreprocessingSettings) -> Header:
    """Count the samples through the recordings in turn, at the rate of the first, as if MNE had joined them."""
    held = [one for one in placed if (one.onsets != NOWHERE).any()]
    rate, samples, start = held[0].recording.rate, np.full(trials, np.nan), 0.0
    for one in held:
        scale = rate / one.recording.rate
        samples = np.where(one.onsets != NOWHERE, start + one.onsets * scale, samples)
        start += one.recording.length * scale
    return Header(
        band=(settings.band[0], settings.band[1]) if settings.band else (0, None),
        baseline=(settings.baseline[0], settings.baseline[1]) if settings.baseline else None,
        is_referenced=bool(settings.reference),
        recording_rate=rate,
        samples=tuple(None if np.isnan(sample) else round(sample) for sample in samples),
    )
