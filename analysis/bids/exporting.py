"""`export`: a study's sessions as a BIDS dataset, with each recording as a BrainVision run."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from analysis.alignment.onsets import place_trials
from analysis.bids.events import DESCRIPTIONS, events_table
from analysis.bids.media import STIM_FILE, export_media
from analysis.bids.people import export_participants
from analysis.bids.runs import TASK, write_samples, write_sidecars
from analysis.bids.sidecars import DESCRIPTION, SIDECAR_KEY, Origin, bids_label
from analysis.importing.attachments import has_eeg, read_attachments, sources_of
from analysis.preprocessing.cache import bad_channels_of
from analysis.readers.recording import NOWHERE
from analysis.workers import ahead, jobs_for
from model.learners.categorical import CategoricalLearner
from model.learners.learner import Learner
from model.learners.registry import load_learners
from model.learners.regressors import session_regressors
from study.errors import InputError, option
from study.formats.files import write_json, write_text
from study.formats.tables import write_table
from study.participants import read_participants
from study.reporting import progress
from study.sessions import Mode, Session, sessions_of_one_mode
from study.settings import CONFIG_NAME, Settings, load_settings
from study.settings.template import config_text
from study.trials import Trials

BIDS_VERSION = "1.9.0"


@dataclass(frozen=True)
class Exported:
    """Where the dataset is, which sessions it holds, and what was left out."""

    folder: Path
    sessions: list[Session]
    notes: list[str]


@dataclass(frozen=True)
class _Dataset:
    """A dataset while it is being written."""

    root: Path
    study: Path
    settings: Settings
    learners: list[Learner]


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
    people, notes = read_participants(study, language=settings.stimuli.language), list[str]()
    people.of(session.info.subject for session in sessions)  # a fault in the table shows before the long work
    with _draft_beside(folder) as root:
        dataset, written = _Dataset(root, study, settings, load_learners(study, settings.model)), list[Session]()
        # A lab's own learner may not survive the way to a worker, and a language model is too large to copy.
        jobs = 1 if settings.model.learners or settings.model.language_model else jobs_for(len(sessions))
        with ahead([partial(_try_session, dataset, session) for session in sessions], jobs) as outcomes:
            for session, outcome in zip(progress(sessions, "Exporting"), outcomes, strict=True):
                if not isinstance(outcome, InputError):
                    written += [session] * _folder_of(root, session).exists()
                    notes += outcome
                elif skip_broken:
                    notes.append(f"{session.name} is left out because it is broken. {outcome}")
                else:
                    raise InputError(f"{outcome} To export the other sessions, add {option('skip_broken', True)}.")
        if not written:
            why = f" {notes[0]}" if notes else ""
            raise InputError(
                f"No session of {study} has a recording to export.{why} Attach some with `n400lab import`."
            )
        notes += export_participants(root, people, [session.info.subject for session in written])
        _describe_dataset(root, study, written[0].info.mode, settings)
        folder.mkdir(exist_ok=True)
        # Its description comes last, so that a dataset that has one is whole.
        for path in sorted(root.iterdir(), key=lambda path: path.name == DESCRIPTION):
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


def _folder_of(root: Path, session: Session) -> Path:
    return root / f"sub-{bids_label(session.info.subject)}" / f"ses-{session.info.session}"


def _try_session(dataset: _Dataset, session: Session) -> list[str] | InputError:
    """Write a session whole or not at all, and return its notes or its error."""
    draft = dataset.root / f".{session.name}"
    try:
        with mne.use_log_level("error"):
            notes = _write_session(dataset, session, draft)
    except InputError as error:
        shutil.rmtree(draft, ignore_errors=True)
        return error
    if draft.exists():
        (folder := _folder_of(dataset.root, session)).mkdir(parents=True)
        draft.rename(folder / "eeg")
    return notes


def _write_session(dataset: _Dataset, session: Session, draft: Path) -> list[str]:
    """Write a run for each recording that holds trials, and return any notes."""
    settings, info = dataset.settings, session.info
    if any(entry.clock == "epochs" for entry in read_attachments(session)):
        return [f"{session.name} is left out because it was imported as epochs, and BIDS holds raw recordings."]
    if not (sources_of(session) or (session.events().size and has_eeg(session))):
        return [f"{session.name} is left out because it has no EEG."]
    events, placed = place_trials(session, settings)
    runs = [one for one in placed if (one.onsets != NOWHERE).any()]
    idle = [one.recording.path for one in placed if (one.onsets == NOWHERE).all()]
    notes = [f"{path} is left out because it adds no trial." for path in idle]
    if not runs:
        return notes
    counts = len(info.categories) > 1  # with fewer, the paper's learner has nothing to count
    learners = [learner for learner in dataset.learners if counts or not isinstance(learner, CategoricalLearner)]
    added = session_regressors(events, info.categories, learners, settings.model.tau)
    measures = dict.fromkeys(added.columns, f"The learner's measure, unscaled, at tau = {settings.model.tau:g}.")
    if "file" in events:
        files, told = export_media(dataset.root, dataset.study, session, events)
        notes += told
        if files.notna().any() and STIM_FILE not in events:
            added[STIM_FILE] = files
    own = dict.fromkeys(Trials(events).own_columns, "A column of the study's own word list, plan or log.")
    described = {name: {"Description": text} for name, text in (DESCRIPTIONS | measures | own).items()}
    # A trial that was not recorded goes with the one before it, since the learner saw it all the same.
    holder = pd.Series(np.select([one.onsets != NOWHERE for one in runs], range(len(runs)), np.nan)).ffill().bfill()
    subject, number = f"sub-{bids_label(info.subject)}", f"ses-{info.session}"
    for place, run in enumerate(runs):
        stem, recording = draft / f"{subject}_{number}_task-{TASK}_run-{place + 1}", run.recording
        origin = Origin(
            subject=info.subject,
            mode=info.mode,
            categories=info.categories,
            channel_names=settings.recording.channel_names,
            has_responses=info.details.get("has_responses", True),
            online_reference=recording.online_reference,
            text_columns=[name for name in own if events[name].dtype == "str"],
            added_columns=list(added.columns),
        )
        table = events_table(events, run.onsets, recording.rate).join(added)[holder == place]
        write_table(draft / f"{stem.name}_events.tsv", table, missing="n/a")
        write_json(draft / f"{stem.name}_events.json", described)
        write_samples(stem, recording, table, simulated=info.mode == "simulated")
        bad = bad_channels_of(session, settings)
        write_sidecars(stem, recording, settings.preprocessing, bad, {SIDECAR_KEY: origin.model_dump()})
    return notes


def _describe_dataset(root: Path, study: Path, mode: Mode, settings: Settings) -> None:
    name = study.resolve().name + ("" if mode == "real" else f" ({mode})")
    made_by = [{"Name": "n400lab", "Version": metadata.version("n400lab")}]
    description = {"Name": name, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw", "GeneratedBy": made_by}
    write_json(root / DESCRIPTION, description | {"Authors": ["[Unspecified]"]})
    warning = {"simulated": "Simulated data: nothing here was recorded from a person.\n\n", "pilot": "Pilot data.\n\n"}
    write_text(
        root / "README",
        f"{name}\n\n{warning.get(mode, '')}EEG recorded while stimuli were presented one by one. "
        "The samples are unprocessed. Each events.tsv lists every stimulus with the learners' measures of surprise, "
        f"and code/{CONFIG_NAME} holds the settings with which n400lab analyses them.\n",
    )
    write_text(root / "code" / CONFIG_NAME, config_text(settings))
