"""`export`: a study's sessions as a BIDS dataset, with each recording as a BrainVision run."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import mne
import mne_bids
import numpy as np
import pandas as pd
from mne.io.constants import FIFF

from analysis.alignment.onsets import Placed, place_trials
from analysis.bids.sidecars import SIDECAR_KEY, Origin, bids_label
from analysis.importing.attachments import has_eeg
from analysis.preprocessing.cache import bad_channels_of
from analysis.readers.recording import NOWHERE, Recording
from model.learners.learner import Learner
from model.learners.registry import load_learners
from model.learners.regressors import session_regressors
from study.errors import InputError, option
from study.formats.files import write_json, write_text
from study.formats.tables import write_table
from study.plans import PLAN_COLUMNS
from study.reporting import progress
from study.sessions import SIMULATED_LABEL, Mode, Session, sessions_of_one_mode
from study.settings import CONFIG_NAME, Settings, load_settings
from study.settings.template import config_text
from study.trials import Trials

TASK = "n400"
STEPS_PER_MICROVOLT = 10  # the resolution that mne-bids writes into the header
BLOCK_VALUES = 2**20
DESCRIPTIONS = {
    "trial_type": "The word's category, or nonword.",
    "sample": "The onset as a sample from 0, with the display's lag; n/a if the trial was shown but not recorded.",
    "trial": "The trial's number in the session.",
    "block": "The block; 0 is practice.",
    "kind": "word or nonword.",
    "text": "What was shown.",
    "category": "The word's category.",
    "run": "The number of the run of words from one category.",
    "position": "The word's place in that run, from 1.",
    "isi": "The planned fixation after the stimulus, in seconds.",
    "code": "The trigger code.",
    "interrupted": "Whether the session stopped during this trial.",
}


@dataclass(frozen=True)
class Exported:
    """Where the dataset is, which sessions it holds, and what was left out."""

    folder: Path
    sessions: list[Session]
    notes: list[str]


def export_bids(
    study: str | Path, folder: str | Path, *, mode: Mode | None = None, skip_broken: bool = False
) -> Exported:
    """Write the sessions of one mode, by default the real ones if there are any, into a new or empty folder.

    The folder appears whole or not at all. The regressors in events.tsv are unscaled, at `model.tau`.
    """
    study, folder = Path(study), Path(folder)
    settings, sessions = load_settings(study), sessions_of_one_mode(study, mode)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something, and nothing was changed. Name a new or empty folder.")
    _require_distinct_labels(sessions)
    learners, written, notes = load_learners(study, settings.model), list[Session](), list[str]()
    with _draft_beside(folder) as root:
        for session in progress(sessions, "Exporting"):
            try:
                with mne.use_log_level("error"):
                    notes += _write_session(root, session, settings, learners, written)
            except InputError as error:
                if not skip_broken:
                    raise InputError(
                        f"{error} To export the other sessions, add {option('skip_broken', True)}."
                    ) from None
                notes.append(f"{session.name} is left out because it is broken. {error}")
        if not written:
            raise InputError(f"No session of {study} has a recording to export. Attach some with `n400lab import`.")
        _describe_dataset(root, study, written[0].info.mode, settings)
        folder.mkdir(exist_ok=True)
        # Its description comes last, so that a dataset that has one is whole.
        for path in sorted(root.iterdir(), key=lambda path: path.name == "dataset_description.json"):
            shutil.move(path, folder)
    return Exported(folder, written, notes)


@contextmanager
def _draft_beside(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder. On Windows, what `tempfile` makes would stay readable by its owner alone."""
    draft = folder.absolute().parent / f".export-{uuid.uuid4().hex[:8]}"
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft)


def _require_distinct_labels(sessions: list[Session]) -> None:
    subjects: dict[str, str] = {}
    for subject in (session.info.subject for session in sessions):
        if (twin := subjects.setdefault(bids_label(subject).casefold(), subject)) != subject:
            raise InputError(f'BIDS allows only letters and digits, so "{twin}" and "{subject}" would be one subject.')


def _write_session(
    root: Path, session: Session, settings: Settings, learners: list[Learner], written: list[Session]
) -> list[str]:
    """Write a run for each recording that holds trials, add the session to `written`, and return any notes."""
    if not session.events().size or not has_eeg(session):
        return [f"{session.name} is left out because it has no EEG."]
    events, placed = place_trials(session, settings)
    runs = [one for one in placed if (one.onsets != NOWHERE).any()]
    notes = [f"{one.recording.path} is left out because it adds no trial." for one in placed if one.onsets.max() < 0]
    if not runs:
        return notes
    regressors = session_regressors(events, session.info.categories, learners, settings.model.tau)
    # A trial that was not recorded goes with the one before it, since the learner saw it all the same.
    holder = pd.Series(np.select([one.onsets != NOWHERE for one in runs], range(len(runs)), np.nan)).ffill().bfill()
    info = session.info
    origin = Origin(
        subject=info.subject,
        mode=info.mode,
        categories=info.categories,
        channel_names=settings.recording.channel_names,
        has_responses=info.details.get("has_responses", True),
    )
    for number, run in enumerate(runs):
        path = mne_bids.BIDSPath(
            bids_label(info.subject), str(info.session), TASK, run=number + 1, root=root, datatype="eeg"
        )
        table = _events_table(events, run).join(regressors)[holder == number]
        _write_run(path, run.recording, table, origin, settings, bad_channels_of(session, settings))
        measures = dict.fromkeys(regressors, f"The learner's measure, unscaled, at tau = {settings.model.tau:g}.")
        own = dict.fromkeys(Trials(events).own_columns, "A column of the study's own word list, plan or log.")
        described = {name: {"Description": text} for name, text in (DESCRIPTIONS | measures | own).items()}
        write_json(path.copy().update(suffix="events", extension=".json").fpath, described)
    written.append(session)
    return notes


def _events_table(events: pd.DataFrame, run: Placed) -> pd.DataFrame:
    samples = pd.Series(run.onsets, dtype="Int64").mask(run.onsets == NOWHERE)
    own = [name for name in Trials(events).own_columns if name != "trial_type"]
    return events.assign(
        onset=samples / run.recording.rate,
        trial_type=events.get("trial_type", events.category.mask(events.kind == "nonword", "nonword")),
        sample=samples,
        interrupted=events.interrupted.astype(int),
    )[["onset", "duration", "trial_type", "sample", *PLAN_COLUMNS, "response_time", "code", "interrupted", *own]]


def _write_run(
    path: mne_bids.BIDSPath,
    recording: Recording,
    table: pd.DataFrame,
    origin: Origin,
    settings: Settings,
    bad: list[str],
) -> None:
    """Let mne-bids write everything for an empty recording, since it needs all samples in memory; then add them."""
    stub = mne.io.RawArray(np.zeros((len(recording.channels), 2)), _info(recording, settings, bad))
    header = mne_bids.write_raw_bids(stub, path, format="BrainVision", allow_preload=True, readme=False)
    gains, step = (STEPS_PER_MICROVOLT * recording.gains).astype(np.float32), BLOCK_VALUES // len(recording.channels)
    with header.fpath.with_suffix(".eeg").open("wb") as file:
        for start in range(0, recording.length, step):
            file.write((recording.read(start, min(start + step, recording.length)).T * gains).astype("<f4").tobytes())
    coded = table.dropna(subset=["sample", "code"])
    markers = [(piece.start, "New Segment,", 1, 0) for piece in recording.pieces[1:]]
    markers += [(at, f"Stimulus,S{code:>3}", 1, 0) for at, code in zip(coded["sample"], coded.code, strict=True)]
    numbers = {None: 0} | {name: number for number, name in enumerate(recording.channels, 1)}
    marks = [mark for mark in recording.marks if mark.channel in numbers]
    markers += [(mark.start, "Bad Interval,", mark.stop - mark.start, numbers[mark.channel]) for mark in marks]
    with header.fpath.with_suffix(".vmrk").open("a", encoding="utf-8") as file:
        for number, (sample, name, length, channel) in enumerate(sorted(markers), 1):
            file.write(f"Mk{number}={name},{sample + 1},{length},{channel}\n")
    with header.fpath.open("a", encoding="utf-8") as file:
        file.write(f"{SIMULATED_LABEL}\n" if origin.mode == "simulated" else "")
    write_table(path.copy().update(suffix="events", extension=".tsv").fpath, table, missing="n/a")
    facts = {
        "RecordingDuration": (recording.length - 1) / recording.rate,
        "RecordingType": "discontinuous" if len(recording.pieces) > 1 else "continuous",
        "Manufacturer": "n/a",  # not the maker of the format that the samples were converted to
        SIDECAR_KEY: origin.model_dump(),
    }
    mne_bids.update_sidecar_json(header.copy().update(extension=".json"), facts)


def _info(recording: Recording, settings: Settings, bad: list[str]) -> mne.Info:
    steps = settings.preprocessing
    eyes, reference, listed = ({name.casefold() for name in names} for names in (steps.eog, steps.reference, bad))
    kinds = [
        "eog" if name.casefold() in eyes else "eeg" if eeg or name.casefold() in reference else "misc"
        for name, eeg in zip(recording.channels, recording.is_eeg, strict=True)
    ]
    info = mne.create_info(list(recording.channels), recording.rate, kinds)
    info["bads"] = [name for name in recording.channels if name in recording.bad_channels or name.casefold() in listed]
    for channel in info["chs"]:
        channel["unit"] = FIFF.FIFF_UNIT_V
    return info


def _describe_dataset(root: Path, study: Path, mode: Mode, settings: Settings) -> None:
    name = study.resolve().name + ("" if mode == "real" else f" ({mode})")
    made_by = [{"Name": "n400lab", "Version": metadata.version("n400lab")}]
    mne_bids.make_dataset_description(path=root, name=name, generated_by=made_by, overwrite=True, verbose="error")
    warning = {"simulated": "Simulated data: nothing here was recorded from a person.\n\n", "pilot": "Pilot data.\n\n"}
    write_text(
        root / "README",
        f"{name}\n\n{warning.get(mode, '')}EEG recorded while a stream of stimuli from several categories was shown. "
        "The samples are unprocessed. Each events.tsv lists every stimulus with the learners' measures of surprise, "
        f"and code/{CONFIG_NAME} holds the settings with which n400lab analyses them.\n",
    )
    write_text(root / "code" / CONFIG_NAME, config_text(settings))
