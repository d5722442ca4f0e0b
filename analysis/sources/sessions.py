"""A study's sessions as one single-trial dataset."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.dataset import Continuous, Dataset, SessionEeg
from analysis.importing.attachments import has_eeg
from analysis.importing.owners import counted_twice
from analysis.preprocessing.cache import Cached, Summary, input_key, label_of
from analysis.preprocessing.methods import TAKEN_AS_THEY_ARE, describe_preprocessing
from analysis.preprocessing.scheduling import preprocess_all, threads_for
from analysis.preprocessing.trials import trial_table
from analysis.sources.epochs.stored import EPOCH
from analysis.sources.people import Roll
from analysis.sources.pooling import Shown, expected_categories, unlike_sessions
from analysis.sources.publishing import Published
from analysis.sources.source import cropped, dataset_of, places_of, reduced, require_window, shared_names, shared_times
from analysis.workers import ahead, jobs_for
from study.arrays import Floats, Samples
from study.behaviour import score
from study.errors import InputError, did_you_mean, first_few, option
from study.participants import read_participants
from study.reporting import progress
from study.sessions import Mode, Session, list_sessions, sessions_of_one_mode
from study.settings import CONFIG_NAME, Settings, load_settings
from study.trials import PAPER_MEASURES, Trials
from study.usable_eeg import bad_channel_key
from study.windows import epoch_times

LISTED_ERRORS = 10


@dataclass
class _Loaded:
    """A session on its way into the dataset. One with behaviour only has no summary."""

    cached: Cached
    events: pd.DataFrame
    has_eeg: bool
    summary: Summary | None = None
    categories: tuple[str, ...] = ()

    @property
    def session(self) -> Session:
        return self.cached.session

    @property
    def key(self) -> tuple[str, str]:
        return self.session.info.subject, str(self.session.info.session)

    @cached_property
    def trials(self) -> pd.DataFrame:
        reasons = self.summary.reasons if self.summary else ["no EEG"] * len(self.events)
        return trial_table(self.session, self.events, reasons)


@dataclass(frozen=True)
class _Sessions:
    """An `EegSource`."""

    loaded: list[_Loaded]
    settings: Settings
    trials: pd.DataFrame
    times: Floats
    channels: tuple[str, ...]

    def epochs(self, subject: str) -> Samples:
        parts = [self._epochs_of(one) for one in self.loaded if one.key[0] == subject]
        if not parts:
            raise InputError(
                f'The dataset has no subject "{subject}". It has: {first_few(self.trials.subject.unique())}.'
            )
        return np.concatenate(parts) if parts[1:] else parts[0]

    def continuous(self, subject: str, session: str) -> Continuous | None:
        from analysis.preprocessing.continuous import continuous

        (one,) = (one for one in self.loaded if one.key == (subject, str(session)))
        is_recorded = one.summary and not one.summary.is_imported
        return continuous(one.session, self.settings, threads=threads_for(1)) if is_recorded else None

    def _epochs_of(self, one: _Loaded) -> Samples:
        shape = (len(one.events), len(self.channels), len(self.times))
        if not one.summary:
            return np.full(shape, np.nan, np.float32)
        held = cropped(one.cached.epochs(), np.array(one.summary.times), self.times)
        if tuple(one.summary.channels) != self.channels:
            held = held[:, places_of(self.channels, one.summary.channels)]
        if held.shape == shape:
            return held
        epochs = np.full(shape, np.nan, np.float32)
        epochs[one.summary.rows] = held
        return epochs


def load_study(
    study: str | Path,
    settings: Settings,
    *,
    mode: Mode | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_broken: bool = False,
    out: str | Path | None = None,
) -> Dataset:
    """Align and preprocess the sessions of one mode, by default the real ones if there are any.

    The work is kept in STUDY/results/.cache, and done again only when its inputs or settings change. `jobs` sessions
    are worked on at once, by default as many as the cores and the memory allow; or all go to the Dask `scheduler`.
    A broken session is an error once the others are done, unless `skip_broken` leaves it out with a note.
    The trials gain the columns of STUDY/participants.tsv, and the subjects whom it excludes are left out.
    Epochs and quality pages are written to `out`; without it to STUDY/results, if the settings are the study's own.
    """
    study = Path(study)
    if jobs is not None and jobs < 1:
        raise InputError(f"{option('jobs')} cannot be {jobs}. Give the number of sessions to work on at once.")
    sessions = sessions_of_one_mode(study.absolute(), mode)
    _require_known_subjects(study, settings)
    roll = Roll(read_participants(study, language=settings.stimuli.language))
    excluded = roll.excluded(session.info.subject for session in sessions)
    results = study.absolute() / "results"
    folder = Path(out) if out else results if _are_its_own(study, settings) else None
    wanted = [session for session in sessions if session.info.subject not in excluded]
    loaded, broken = _open_sessions(wanted, results, settings)
    empty = [f"{one.session.name} is left out because it has no trials." for one in loaded if one.events.empty]
    loaded = [one for one in loaded if not one.events.empty]
    pooled = _compare(loaded, settings)
    broken |= _preprocess(loaded, settings, jobs, scheduler)
    broken, loaded = dict(sorted(broken.items())), [one for one in loaded if one.session.name not in broken]
    if broken and not (skip_broken and loaded):
        raise _explain(broken, len(wanted))
    if not loaded:
        raise InputError(f"No session of {study} has a trial yet. Run one with `n400lab run`.")
    dataset = _assemble(loaded, settings, published=folder is not None)
    dataset = reduced(dataset, settings.analysis) if dataset.epochs else dataset
    if folder:
        _publish(loaded, sessions, settings, folder, jobs)
    notes = [f"{name} is left out because it is broken. {error}" for name, error in broken.items()]
    notes += counted_twice([one.session for one in loaded])
    dataset = replace(dataset, behaviour=_behaviour(loaded), notes=(*notes, *empty, *pooled, *dataset.notes))
    return roll.joined(dataset)


def _are_its_own(study: Path, settings: Settings) -> bool:
    own = load_settings(study)
    return all(getattr(own, name) == getattr(settings, name) for name in ("recording", "preprocessing", "model"))


def _require_known_subjects(study: Path, settings: Settings) -> None:
    """Refuse, before any long work, bad channels or components of no one."""
    for setting in ("bad_channels", "ica_remove"):
        if keys := getattr(settings.preprocessing, setting):
            infos = [session.info for session in list_sessions(study)]
            known = {name.casefold() for info in infos for name in (info.subject, f"{info.subject}/{info.session}")}
            for key in keys:
                if bad_channel_key(key) not in known:
                    raise InputError(
                        f'{study / CONFIG_NAME}: preprocessing.{setting} names "{key}", who has no session.'
                        f"{did_you_mean(key, known)} Write the ID as it stands in the sessions folder."
                    )


def _open_sessions(
    sessions: list[Session], results: Path, settings: Settings
) -> tuple[list[_Loaded], dict[str, InputError]]:
    loaded, broken = [], {}
    for session in sessions:
        try:
            cached = Cached(results, session, input_key(session, settings))  # first, as the log may still be growing
            events = session.events()
            loaded.append(_Loaded(cached, events, not events.empty and has_eeg(session)))
        except InputError as error:
            broken[session.name] = error
    return loaded, broken


def _compare(loaded: list[_Loaded], settings: Settings) -> list[str]:
    """Give each session its categories, and refuse what cannot be analysed before any long work. Return notes."""
    if not loaded:
        return []
    shown = [Shown(one.session, one.events) for one in loaded]
    for one, categories in zip(loaded, expected_categories(shown), strict=True):
        one.categories = categories
        if not categories and settings.analysis.measure in PAPER_MEASURES:
            raise InputError(
                f"No word of {one.session.name} has a category. Name a column to test with {option('measure')}, or "
                f"import it into a new study with {option('columns', {'category': 'NAME'})} or recording.categories."
            )
    if any(one.has_eeg and EPOCH not in one.events for one in loaded):
        require_window(epoch_times(settings.preprocessing), settings.analysis.window)
    with_eeg = [one for one, session in zip(shown, loaded, strict=True) if session.has_eeg]
    return unlike_sessions(with_eeg, pool=settings.analysis.pool) if with_eeg else []


def _preprocess(
    loaded: list[_Loaded], settings: Settings, jobs: int | None, scheduler: str | None
) -> dict[str, InputError]:
    """Give each session with EEG its summary, and return the errors of those that cannot have one."""
    broken = {}
    for one in loaded:
        one.summary = one.cached.finished() if one.has_eeg else None
    waiting = [one for one in loaded if one.has_eeg and not one.summary]
    results = preprocess_all([one.cached for one in waiting], settings, jobs, scheduler)
    for one, result in zip(waiting, results, strict=True):
        if isinstance(result, InputError):
            broken[one.session.name] = result
        elif len(result.reasons) == len(one.events):
            one.summary = result
        else:
            broken[one.session.name] = InputError(f"{one.session.folder} is still being recorded. Wait for it to end.")
    for one in loaded:
        if one.summary and (lacking := _missing_roi(one.session, one.summary, settings)):
            broken[one.session.name] = lacking
    return broken


def _missing_roi(session: Session, summary: Summary, settings: Settings) -> InputError | None:
    present, bad = ({name.casefold() for name in names} for names in (summary.channels, summary.bad_channels))
    missing = [name for name in settings.analysis.roi if name.casefold() not in present]
    if not missing:
        return None
    if missing[0].casefold() in bad:
        return InputError(
            f"{session.name}: {missing[0]} of analysis.roi is bad, and too few channels have known places to "
            "interpolate it. Take it out of analysis.roi, or leave this session out."
        )
    return InputError(
        f"{session.name} has no EEG channel {', '.join(missing)}, which analysis.roi asks for (it has: "
        f"{', '.join(summary.channels[:70])}). Change analysis.roi, or name the channels in "
        "recording.channel_names or recording.cap."
    )


def _explain(broken: dict[str, InputError], total: int) -> InputError:
    if total == 1:
        return next(iter(broken.values()))
    lines = [
        f"- {error}" if str(error).startswith((f"{name} ", f"{name}:")) else f"- {name}: {error}"
        for name, error in list(broken.items())[:LISTED_ERRORS]
    ]
    if len(broken) > LISTED_ERRORS:
        lines.append(f"- and {len(broken) - LISTED_ERRORS} more")
    rest = (
        f" The others are preprocessed; add {option('skip_broken', True)} to go on with them alone."
        if len(broken) < total
        else ""
    )
    return InputError("\n".join([f"{len(broken)} of {total} sessions cannot be analysed.{rest}", *lines]))


def _assemble(loaded: list[_Loaded], settings: Settings, *, published: bool) -> Dataset:
    """Return a dataset that has yet to be `reduced`."""
    summaries = {one.session.name: one.summary for one in loaded if one.summary}
    trials = pd.concat([one.trials for one in loaded], ignore_index=True)
    if "text" in trials:
        trials["text"] = trials.text.fillna(trials.item)
    categories, mode = {one.key: one.categories for one in loaded}, loaded[0].session.info.mode
    notes = [note for summary in summaries.values() for note in summary.notes]
    notes += [f"{one.session.name} has behaviour only, and no EEG." for one in loaded if not one.summary]
    if not summaries:
        return Dataset(trials.assign(amplitude=np.nan), categories, mode, notes=tuple(notes))
    channels, lacking = shared_names([summary.channels for summary in summaries.values()])
    times = shared_times({name: np.array(summary.times) for name, summary in summaries.items()})
    imported = {summary.is_imported for summary in summaries.values()}
    methods = [
        TAKEN_AS_THEY_ARE if kind else describe_preprocessing(settings.preprocessing) for kind in sorted(imported)
    ]
    sessions = {}
    for one in loaded:
        if summary := one.summary:
            page = (
                Published(Path(), label_of(one.session)).page
                if published
                else one.cached.page.relative_to(one.cached.results)
            )
            sessions[one.key] = SessionEeg(page.as_posix(), summary.bad_channels, summary.culprit, summary.header)
    return replace(
        dataset_of(_Sessions(loaded, settings, trials, times, channels), categories),
        mode=mode,
        sessions=sessions,
        preprocessing=" In other sessions: ".join(methods),
        notes=(*notes, *lacking),
    )


def _publish(loaded: list[_Loaded], sessions: list[Session], settings: Settings, out: Path, jobs: int | None) -> None:
    """Leave `out` with the epochs and quality pages of the loaded sessions, and of no other of the `sessions`."""
    for label in {*map(label_of, sessions)} - {label_of(one.session) for one in loaded if one.summary}:
        Published(out, label).withdraw()
    calls = []
    for one in loaded:
        files = Published(out, label_of(one.session))
        origin = f"{one.cached.key} {settings.model.tau} {settings.model.prior} {one.categories}"
        if one.summary and not files.is_current(origin, has_epochs="" in one.summary.reasons):
            calls.append(partial(_publish_one, files, origin, one, settings))
    with ahead(calls, min(jobs or len(calls), jobs_for(len(calls))) or 1) as done:
        list(progress(done, "Saving epochs", len(calls)))


def _publish_one(files: Published, origin: str, one: _Loaded, settings: Settings) -> None:
    files.write(origin, one.cached, _assemble([one], settings, published=True), settings.model)


def _behaviour(loaded: list[_Loaded]) -> pd.DataFrame | None:
    """Score the main blocks of the sessions whose logs have responses."""
    rows = [
        dict(zip(("subject", "session"), one.key, strict=True)) | asdict(score(one.events[Trials(one.events).scored]))
        for one in loaded
        if one.session.info.details.get("has_responses", True)
    ]
    return pd.DataFrame(rows) if rows else None
