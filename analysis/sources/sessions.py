"""A study's sessions as one single-trial dataset."""

import shutil
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.dataset import Continuous, Dataset, SessionEeg
from analysis.importing.attachments import has_eeg
from analysis.preprocessing.cache import Outputs, Summary, input_key
from analysis.preprocessing.methods import describe_preprocessing
from analysis.preprocessing.scheduling import preprocess_all, threads_for
from analysis.preprocessing.trials import trial_table
from study.arrays import Samples
from study.behaviour import score
from study.errors import InputError, did_you_mean, option
from study.formats.files import replacing
from study.sessions import Mode, Session, list_sessions, sessions_of_one_mode
from study.settings import CONFIG_NAME, Settings
from study.trials import Trials
from study.usable_eeg import bad_channel_key
from study.windows import epoch_times, in_window

LISTED_ERRORS = 10


@dataclass
class _Loaded:
    """A session on its way into the dataset. One with behaviour only has no summary."""

    outputs: Outputs
    events: pd.DataFrame
    summary: Summary | None = None

    @property
    def session(self) -> Session:
        return self.outputs.session


def load_study(
    study: str | Path,
    settings: Settings,
    *,
    mode: Mode | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    skip_broken: bool = False,
    out: str | Path | None = None,
) -> Dataset:
    """Align and preprocess the sessions of one mode, by default the real ones if there are any.

    Epochs and quality pages are kept in STUDY/results, and made again only when their inputs or settings change.
    `jobs` sessions are worked on at once, or all go to the Dask `scheduler`. A broken session is an error once the
    others are done, unless `skip_broken` leaves it out with a note. The pages are copied to `out` if that is given.
    """
    study = Path(study)
    if jobs < 1:
        raise InputError(f"{option('jobs')} cannot be {jobs}. Give the number of sessions to work on at once.")
    sessions = sessions_of_one_mode(study.absolute(), mode)
    _require_usable(study, settings)
    results = study.absolute() / "results"
    loaded, broken = _load_sessions(sessions, results, settings, jobs, scheduler)
    if broken and not (skip_broken and loaded):
        raise _explain(broken, len(sessions))
    notes = [f"{name} is left out because it is broken. {error}" for name, error in broken.items()]
    notes += [f"{one.session.name} is left out because it has no trials." for one in loaded if one.events.empty]
    loaded = [one for one in loaded if not one.events.empty]
    if not loaded:
        raise InputError(f"No session of {study} has a trial yet. Run one with `n400lab run`.")
    return _assemble(loaded, settings, notes, results, Path(out or results))


def _require_usable(study: Path, settings: Settings) -> None:
    """Refuse, before any long work, a window outside the epochs and bad channels of no one."""
    times, (start, stop) = epoch_times(settings.preprocessing), settings.analysis.window
    period = 1 / settings.preprocessing.sampling_rate
    if start <= times[0] - period or stop >= times[-1] + period or not in_window(times, (start, stop)).any():
        raise InputError(
            f"{study / CONFIG_NAME}: analysis.window must hold a sample of the epochs, and lie within them "
            f"({times[0]:.2f} to {times[-1]:.2f} s). Change it, or preprocessing.epoch and preprocessing.crop."
        )
    if settings.preprocessing.bad_channels:
        infos = [session.info for session in list_sessions(study)]
        known = {name.casefold() for info in infos for name in (info.subject, f"{info.subject}/{info.session}")}
        for key in settings.preprocessing.bad_channels:
            if bad_channel_key(key) not in known:
                raise InputError(
                    f'{study / CONFIG_NAME}: preprocessing.bad_channels names "{key}", who has no session.'
                    f"{did_you_mean(key, known)} Write the ID as it stands in the sessions folder."
                )


def _load_sessions(
    sessions: list[Session], results: Path, settings: Settings, jobs: int, scheduler: str | None
) -> tuple[list[_Loaded], dict[str, InputError]]:
    loaded, broken, waiting = {}, {}, []
    for session in sessions:
        outputs = Outputs(results, session)
        try:
            key = input_key(session, settings)  # before the log is read, which may still be growing
            one = _Loaded(outputs, session.events())
            if not one.events.empty and has_eeg(session):
                one.summary = outputs.finished(key)
                if one.summary is None:
                    waiting.append((outputs, key))
            loaded[session.name] = one
        except InputError as error:
            outputs.clear()
            broken[session.name] = error
    for (outputs, _), result in zip(waiting, preprocess_all(waiting, settings, jobs, scheduler), strict=True):
        name = outputs.session.name
        if isinstance(result, Summary) and len(result.reasons) == len(loaded[name].events):
            loaded[name].summary = result
        else:
            running = InputError(f"{outputs.session.folder} is still being recorded. Wait for it to end.")
            broken[name] = result if isinstance(result, InputError) else running
    for name, one in loaded.items():
        if one.summary and (lacking := _missing_roi(one.session, one.summary, settings)):
            broken[name] = lacking
    return [one for name, one in loaded.items() if name not in broken], dict(sorted(broken.items()))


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
    lines = [f"- {name}: {error}" for name, error in list(broken.items())[:LISTED_ERRORS]]
    if len(broken) > LISTED_ERRORS:
        lines.append(f"- and {len(broken) - LISTED_ERRORS} more")
    rest = (
        f" The others are preprocessed; add {option('skip_broken', True)} to go on with them alone."
        if len(broken) < total
        else ""
    )
    return InputError("\n".join([f"{len(broken)} of {total} sessions cannot be analysed.{rest}", *lines]))


def _assemble(loaded: list[_Loaded], settings: Settings, notes: list[str], results: Path, out: Path) -> Dataset:
    summaries = [one.summary for one in loaded if one.summary]
    counts = pd.Series([name for summary in summaries for name in summary.channels]).value_counts(sort=False)
    channels = tuple(counts.index[counts == len(summaries)])
    notes += [note for summary in summaries for note in summary.notes]
    notes += [f"{one.session.name} has behaviour only, and no EEG." for one in loaded if not one.summary]
    if partial_channels := counts.index[counts < len(summaries)].tolist():
        notes.append(f"Channels that some sessions lack are left out of the maps: {', '.join(partial_channels)}.")
    trials = pd.concat(
        [
            trial_table(one.session, one.events, one.summary.reasons if one.summary else ["no EEG"] * len(one.events))
            for one in loaded
        ],
        ignore_index=True,
    )
    if "text" in trials:
        trials["text"] = trials.text.fillna(trials.item)
    times = epoch_times(settings.preprocessing)
    time_courses, channel_means = _reduce(loaded, channels, settings)
    trials["amplitude"] = time_courses[:, in_window(times, settings.analysis.window)].mean(axis=1, dtype=np.float64)
    return Dataset(
        trials=trials,
        categories={_key(one.session): tuple(one.session.info.categories) for one in loaded},
        mode=loaded[0].session.info.mode,
        times=times if summaries else None,
        channels=channels,
        time_courses=time_courses if summaries else None,
        channel_means=channel_means if summaries else None,
        epochs=partial(_subject_epochs, loaded, channels, len(times)) if summaries else None,
        continuous=partial(_continuous, loaded, settings) if summaries else None,
        roi=settings.analysis.roi,
        window=settings.analysis.window,
        time_course_roi=settings.analysis.roi,
        channel_mean_window=settings.analysis.window,
        behaviour=_behaviour(loaded),
        sessions={
            _key(one.session): SessionEeg(_page(one.outputs, results, out), one.summary.bad_channels)
            for one in loaded
            if one.summary
        },
        preprocessing=describe_preprocessing(settings.preprocessing) if summaries else "",
        notes=tuple(notes),
    )


def _key(session: Session) -> tuple[str, str]:
    return session.info.subject, str(session.info.session)


def _columns(summary: Summary, channels: tuple[str, ...]) -> list[int]:
    places = {name.casefold(): place for place, name in enumerate(summary.channels)}
    return [places[name] for name in dict.fromkeys(map(str.casefold, channels))]


def _reduce(loaded: list[_Loaded], channels: tuple[str, ...], settings: Settings) -> tuple[Samples, Samples]:
    """Return the ROI's time course and each channel's mean over the window, holding one session at a time."""
    times = epoch_times(settings.preprocessing)
    window = np.flatnonzero(in_window(times, settings.analysis.window))
    starts = np.cumsum([0, *(len(one.events) for one in loaded)])
    time_courses = np.full((starts[-1], len(times)), np.nan, np.float32)
    channel_means = np.full((starts[-1], len(channels)), np.nan, np.float32)
    for one, start in zip(loaded, starts, strict=False):
        if one.summary:
            epochs, rows = one.outputs.epochs(one.summary), start + np.array(one.summary.rows)
            time_courses[rows] = epochs[:, _columns(one.summary, settings.analysis.roi)].mean(axis=1)
            means = epochs[:, :, window[0] : window[-1] + 1].mean(axis=2)
            channel_means[rows] = means[:, _columns(one.summary, channels)]
    return time_courses, channel_means


def _subject_epochs(loaded: list[_Loaded], channels: tuple[str, ...], length: int, subject: str) -> Samples:
    own = [one for one in loaded if one.session.info.subject == subject]
    starts = np.cumsum([0, *(len(one.events) for one in own)])
    epochs = np.full((starts[-1], len(channels), length), np.nan, np.float32)
    for one, start in zip(own, starts, strict=False):
        if one.summary:
            rows = start + np.array(one.summary.rows)
            epochs[rows] = one.outputs.epochs(one.summary)[:, _columns(one.summary, channels)]
    return epochs


def _continuous(loaded: list[_Loaded], settings: Settings, subject: str, session: str) -> Continuous | None:
    from analysis.preprocessing.continuous import continuous

    (one,) = (one for one in loaded if _key(one.session) == (subject, str(session)))
    return continuous(one.session, settings, threads=threads_for(1)) if one.summary else None


def _behaviour(loaded: list[_Loaded]) -> pd.DataFrame | None:
    """Score the main blocks of the sessions whose logs have responses."""
    rows = [
        dict(zip(("subject", "session"), _key(one.session), strict=True))
        | asdict(score(one.events[Trials(one.events).scored]))
        for one in loaded
        if one.session.info.details.get("has_responses", True)
    ]
    return pd.DataFrame(rows) if rows else None


def _page(outputs: Outputs, results: Path, out: Path) -> str:
    place = outputs.page.relative_to(results)
    if out.resolve() != results.resolve():
        with replacing(out / place) as draft:
            shutil.copyfile(outputs.page, draft)
    return place.as_posix()
