"""`run`: one session, from the preflight to its summary."""

import gc
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import filelock
import pandas as pd

from experiment.equipment.preflight import Preflight
from experiment.equipment.setup import Setup, new_preflight, open_setup
from experiment.presentation.event_log import EventLog
from experiment.presentation.presenter import Presenter, Task
from experiment.presentation.progress import Progress
from experiment.processes.activity import Activity, Tracker, mode_of, tracking
from experiment.processes.supervisor import Supervisor
from experiment.simulation.amplifier import participant_of, simulated_amplifier
from experiment.simulation.participant import join_group
from experiment.streams.announcement import Announcement
from experiment.summary import SUMMARY_NAME, Summary, summarise
from model.learners.kept_files import keep_learner_files
from stimuli.media.files import keep_hashes, with_sound_lengths
from stimuli.planning import make_plan
from study.errors import InputError, option
from study.formats.tables import TableSource
from study.formats.yaml_files import Section
from study.log import plan_rows
from study.plans import categories_of, read_plan, resume_at
from study.reporting import note
from study.sessions import Mode, Session, create_session, find_session, list_sessions, require_new, subject_label
from study.settings import Settings, load_settings
from study.settings.session import TriggerSettings
from study.setups import LATEST, SETUP_FIELDS, store_setup
from study.turns import next_turn, turn_details

HANDS = ("left", "right")
AMPLIFIER_KEYS = {
    "recording": (*SETUP_FIELDS, "max_jitter"),
    "preprocessing": ("reference", "eog", "reference_eog", "ignore", "bad_channels", "min_range"),
    "analysis": ("roi",),
    "display": ("photodiode", "photodiode_channel", "lsl_lag"),
    "sound": ("device", "channel", "lsl_lag"),
}


def run_session(
    study: str | Path,
    subject: str,
    *,
    session: int = 1,
    seed: int | None = None,
    plan: TableSource | None = None,
    resume: bool = False,
    simulate: bool = False,
    pilot: bool = False,
) -> Summary:
    """Run a session in a PsychoPy window, with its companion and recorder, and return its summary.

    The trials come from the `plan` file, or else from `seed`, which by default is drawn anew and stored.
    `resume` goes on after the last trial in the log. `simulate` adds a simulated participant and amplifier.
    `pilot` is a short session with no EEG. Progress is reported on the way.
    """
    study = Path(study)
    if seed is not None and (plan is not None or seed < 0):
        raise InputError(f"Give either {option('plan')} or a {option('seed')} of 0 or more, but not both.")
    mode = mode_of(simulate, pilot)
    settings = load_settings(study)
    trials = None if plan is None else with_sound_lengths(study, read_plan(plan, settings.stimuli.language))
    activity = Activity(task="run", subject=subject_label(subject), session=session, mode=mode)
    if resume:
        existing = _session_to_resume(study, subject, session, mode, seed, trials)
        settings = _for_mode(settings, simulate=simulate, pilot=existing.info.details["pilot"])
        with _only_presenter(existing), tracking(study, activity) as tracker:
            return _resume(study, existing, settings, tracker)
    require_new(study, subject, session, mode)
    settings = _for_mode(settings, simulate=simulate, pilot=pilot)
    if trials is None:
        seed = secrets.randbelow(2**31) if seed is None else seed
        turn = next_turn(study, settings, subject, mode)
        trials = make_plan(study, settings, seed, turn)
        names, details = categories_of(trials), turn_details(turn, trials, settings)
        trials = trials[trials.block <= settings.response.pilot_blocks] if pilot else trials
    else:
        names, details = categories_of(trials), {}
    if simulate:
        join_group(study, settings, trials, subject_label(subject), len(list_sessions(study, mode)))
    hand = _next_hand(study, subject, mode, details.get("list"))
    details |= {"response_hand": hand, "response_key": settings.response.keys[HANDS.index(hand)], "pilot": pilot}
    with tracking(study, activity) as tracker, ExitStack() as equipment, ExitStack() as lock:
        preflight = new_preflight(settings, tracker, note)
        setup = equipment.enter_context(open_setup(study, preflight, trials, names, simulate=simulate))
        made = create_session(
            study,
            subject,
            session,
            mode,
            settings=settings,
            plan=trials,
            seed=seed,
            categories=names,
            details=details,
        )
        lock.enter_context(_set_aside_if_unstarted(study, made))
        lock.enter_context(_only_presenter(made))
        return _play(study, made, preflight, setup, tracker)


def _resume(study: Path, session: Session, current: Settings, tracker: Tracker) -> Summary:
    records, plan = session.records(), session.plan()
    shown = [(record["trial"], record["text"]) for record in records if record["type"] == "stimulus"]
    if not {*shown} <= {*zip(plan.trial, plan.text, strict=True)}:
        raise InputError(f"{session.folder}: plan.tsv is not the plan in the log. Restore both from a backup.")
    simulate = session.info.mode == "simulated"
    settings = with_equipment(session.settings(), current, simulate=simulate)
    if records and records[-1].get("reason") == "completed":
        tracker.update(folder=session.folder.resolve())
        return summarise(session, settings)
    preflight, done = new_preflight(settings, tracker, note), resume_at(plan_rows(plan), shown[-1][0] if shown else 0)
    with open_setup(study, preflight, plan, session.info.categories, done=done, simulate=simulate) as setup:
        return _play(study, session, preflight, setup, tracker)


def _play(study: Path, session: Session, preflight: Preflight, setup: Setup, tracker: Tracker) -> Summary:
    """Play the rest of a session, and wind everything up however that ends."""
    keep_hashes(session.folder, setup.files)
    tracker.update(state="running", folder=session.folder.resolve())
    (session.folder / SUMMARY_NAME).unlink(missing_ok=True)
    settings, earlier = preflight.settings, session.records()
    keep_learner_files(study, settings.model, session.folder)
    if settings.recording.source == "external":
        store_setup(session, LATEST, settings.recording)
    task = _task(study, session, settings, setup)
    progress = Progress(task.plan, task.word_seconds)
    for record in earlier:
        progress.add(record)
    simulated_eeg = session.info.mode == "simulated" and settings.recording.source == "builtin"
    amplifier = simulated_amplifier(session) if simulated_eeg else preflight.amplifier
    announcement = Announcement(info=session.info, settings=settings, amplifier=amplifier)
    try:
        with (
            closing(EventLog(session.log_path, announcement, task.plan, earlier)) as event_log,
            closing(Supervisor(study, session, settings, event_log, progress, tracker)) as supervisor,
            _without_long_collections(),
        ):
            presenter = Presenter(
                task, setup.screen, setup.stimuli, setup.keys, setup.ports, event_log, progress, supervisor
            )
            presenter.play(session=session.info.id, mode=session.info.mode, response_key=task.key, **preflight.facts)
        if failure := event_log.failure():
            raise failure
    except InputError as error:
        if not progress.trial:
            raise
        with suppress(OSError):
            session.write_events()
        raise InputError(
            f"{error} The session stopped after trial {progress.trial}; go on with {option('resume', True)}."
        ) from None
    return summarise(session, settings)


def _task(study: Path, session: Session, settings: Settings, setup: Setup) -> Task:
    hand = session.info.details["response_hand"]
    participant = participant_of(study, session) if session.info.mode == "simulated" else None
    return Task(
        plan=[row | {"code": session.code(row)} for row in plan_rows(session.plan())],
        word_seconds=settings.timing.word,
        epoch_seconds=settings.preprocessing.epoch[1] if settings.recording.source != "none" else 0,
        texts=setup.texts,
        hand=hand,
        key=settings.response.keys[HANDS.index(hand)],
        other_key=settings.response.keys[1 - HANDS.index(hand)],
        simulated_response_times=participant.response_times.tolist() if participant else None,
        simulated_answers=participant.answers if participant else (),
    )


def _session_to_resume(
    study: Path, subject: str, number: int, mode: Mode, seed: int | None, plan: pd.DataFrame | None
) -> Session:
    session = find_session(study, subject, number, mode)
    if session is None:
        raise InputError(
            f'{study} has no {mode} session {number} of subject "{subject}" to resume. '
            f"Give {option('subject')}, {option('session')}, {option('simulate')} and {option('pilot')} as at its "
            f"start, or leave out {option('resume')}."
        )
    if "response_key" not in session.info.details:
        raise InputError(f"{session.folder} was not made by `n400lab run`, so it cannot be resumed.")
    if seed not in (None, session.info.seed) or not (plan is None or plan.equals(session.plan())):
        raise InputError(
            f"{session.folder} began with another plan. Leave out {option('seed')} and {option('plan')} to go on with "
            "it."
        )
    return session


def _for_mode(settings: Settings, *, simulate: bool, pilot: bool) -> Settings:
    """Return the settings as they hold for a pilot, which has no EEG, or a simulation, which records its own."""
    source = settings.recording.source
    source = "none" if pilot else "builtin" if simulate and source == "external" else source
    changes: dict[str, Section] = {"recording": settings.recording.model_copy(update={"source": source})}
    if pilot:
        changes |= {
            "triggers": TriggerSettings(),
            "display": settings.display.model_copy(update={"photodiode": False, "photodiode_channel": None}),
            "sound": settings.sound.model_copy(update={"channel": None}),
        }
    return settings.model_copy(update=changes)


def with_equipment(frozen: Settings, current: Settings, *, simulate: bool) -> Settings:
    """Return a session's settings with today's ports, keys, network, screen and amplifier, which repairs change."""
    values = frozen.model_dump() | current.model_dump(include={"lsl", "triggers", "response"})
    values["display"]["screen"] = current.display.screen
    for section, keys in ({} if simulate else AMPLIFIER_KEYS).items():
        values[section] |= getattr(current, section).model_dump(include={*keys})
    return Settings.model_validate(values)


def _next_hand(study: Path, subject: str, mode: Mode, own_list: str | None) -> str:
    """Return the hand that this person has used before, or else the one that fewer people have.

    People with the same list or order of conditions count first, so that the hand is not confounded with it.
    """
    people = {other.info.subject.casefold(): other.info.details for other in list_sessions(study, mode)}
    everyone = Counter(one.get("response_hand") for one in people.values())
    alike = Counter(one.get("response_hand") for one in people.values() if one.get("list") == own_list)
    used = people.get(subject_label(subject).casefold(), {}).get("response_hand")
    return used or min(HANDS, key=lambda hand: (alike[hand], everyone[hand]))


@contextmanager
def _only_presenter(session: Session) -> Iterator[None]:
    try:
        lock = filelock.FileLock(session.folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{session.name} is running in another window. Quit that one first.") from None
    with lock:
        yield


@contextmanager
def _set_aside_if_unstarted(study: Path, session: Session) -> Iterator[None]:
    """Free the ID of a new session that fails before its first trial."""
    try:
        yield
    except Exception:
        if not any(record["type"] == "stimulus" for record in session.records()):
            aside = study / "sessions" / "unstarted"
            aside.mkdir(exist_ok=True)
            session.folder.rename(aside / f"{session.name}_{session.info.id[:8]}")
        raise


@contextmanager
def _without_long_collections() -> Iterator[None]:
    """Keep the garbage collector off all that is loaded by now: a pass over it would take several frames."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
