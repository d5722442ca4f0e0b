"""The lab's equipment, opened and checked: for a session, or for `n400lab check` alone."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from experiment.equipment.displays import require_display
from experiment.equipment.preflight import Preflight
from experiment.equipment.stimulus_check import require_glyphs, require_playable
from experiment.equipment.trigger_ports import TriggerPorts
from experiment.presentation.stimuli import open_stimulus
from experiment.presentation.stimuli.sound import Sound
from experiment.presentation.stimuli.stimulus import Stimulus
from experiment.presentation.texts import Texts, load_texts
from experiment.processes.activity import Activity, Finding, Tracker, tracking
from experiment.simulation.participant import SimulatedParticipant
from experiment.streams import lsl
from model.learners.registry import load_learners
from model.learners.regressors import session_regressors
from stimuli.media.files import MediaFile, check_files
from stimuli.planning import make_plan
from study.errors import InputError
from study.log import plan_rows
from study.plans import Cue, Medium, categories_of, files_of
from study.sessions import subject_label
from study.settings import Settings, load_settings
from study.settings.session import TriggerSettings
from study.trials import Trials
from study.usable_eeg import listed_as_bad

if TYPE_CHECKING:
    from experiment.presentation.keys import Keys
    from experiment.presentation.screen import Screen

MEDIA_NAMES: dict[Medium, str] = {"text": "Text", "picture": "Pictures", "sound": "Sounds"}


@dataclass(frozen=True)
class Setup:
    """Equipment that has passed the preflight."""

    screen: "Screen"
    keys: "Keys"
    ports: TriggerPorts
    texts: Texts
    stimuli: dict[Medium, Stimulus]
    files: dict[str, MediaFile]


def check_study(
    study: str | Path, *, subject: str | None = None, session: int = 1, report: Callable[[str], object] = str
) -> list[str]:
    """Check the display, keys, EEG stream, triggers and disk as a session would, and return what was found.

    Faults raise an InputError that says what to do. `report` is called with each finding on the way.
    Channels that the settings list as bad for `subject` are not required.
    """
    study, subject = Path(study), subject and subject_label(subject)
    settings = load_settings(study)
    plan = make_plan(study, settings, 0)
    with tracking(study, Activity(task="check", subject=subject, session=session)) as tracker:
        preflight = new_preflight(settings, tracker, report)
        with (
            open_setup(study, preflight, plan, categories_of(plan)) as setup,
            preflight.checking("Response keys"),
        ):
            preflight.check_response_keys(setup.screen, setup.keys)
    return preflight.findings


def new_preflight(settings: Settings, tracker: Tracker, report: Callable[[str], object]) -> Preflight:
    """Return the preflight of a tracked check or session. `report` hears the lines that pass."""

    def hear(finding: Finding) -> None:
        tracker.found(finding)
        if finding.passed:
            report(str(finding))

    subject, session = tracker.activity.subject, tracker.activity.session
    return Preflight(settings, listed_as_bad(settings.preprocessing, subject, session) if subject else (), hear)


@contextmanager
def open_setup(
    study: Path,
    preflight: Preflight,
    plan: pd.DataFrame,
    categories: list[str],
    *,
    done: int = 0,
    simulate: bool = False,
) -> Iterator[Setup]:
    """Open and check everything that the trials after the first `done` need; the quick checks come first."""
    settings = preflight.settings
    cues = [Cue.of(row, settings.timing.word) for row in plan_rows(plan)]
    with preflight.checking("Stimuli", go_on=True):
        texts = load_texts(study, settings, plan)
        require_glyphs(plan, texts, settings)
    with preflight.checking("Files", go_on=True):
        files = check_files(study, files_of(plan))
        require_playable(cues, files, settings)
    with preflight.checking("Learners", go_on=True):
        timed = Trials(plan).with_planned_onsets(settings.timing.word)
        session_regressors(timed, categories, load_learners(study, settings.model), settings.model.tau)
        if simulate and settings.recording.source == "builtin":
            SimulatedParticipant(study, settings, plan, categories, 0)
    with preflight.checking("LSL"):
        lsl.configure(settings.lsl)
    preflight.search(for_eeg=not simulate)
    with preflight.checking("Display", go_on=True), _psychopy_errors():
        require_display(virtual_will_do=simulate)
        import_module("experiment.presentation.screen")  # PsychoPy takes as long to load as the searches do
    with preflight.checking("LSL"):
        preflight.check_lsl()
    with preflight.checking("EEG", go_on=True):
        if not simulate:
            preflight.check_eeg()
        elif settings.recording.source == "builtin":
            simulation = settings.simulation
            preflight.eeg_bytes_a_second = simulation.sampling_rate * (9 + 4 * (simulation.channels + 6))
    with preflight.checking("Disk", go_on=True):
        preflight.check_disk(study, plan[done:])
    with ExitStack() as equipment:
        with preflight.checking("Triggers", go_on=True):
            ports = equipment.enter_context(closing(_open_ports(settings.triggers, optional=simulate)))
            preflight.check_triggers(ports)
        preflight.require_sound()
        with preflight.checking("Display"):
            screen, keys = _open_window(settings, equipment, simulate=simulate)
        with preflight.checking("Keyboard"):
            preflight.check_keyboard(keys)
        stimuli: dict[Medium, Stimulus] = {}
        for medium, name in MEDIA_NAMES.items():
            if own := [cue for cue in cues if cue.medium == medium]:
                with preflight.checking(name):
                    stimuli[medium] = open_stimulus(medium, screen, files, settings, simulate=simulate)
                    equipment.callback(stimuli[medium].close)
                    preflight.check_stimuli(name, stimuli[medium], own)
        preflight.check_instructions(len(stimuli))
        with preflight.checking("Display"):
            preflight.check_refresh(screen, cues)
        if not simulate:
            with preflight.checking("Photodiode"):
                preflight.check_photodiode(screen)
            if isinstance(sound := stimuli.get("sound"), Sound):
                with preflight.checking("Sound lag"):
                    preflight.check_sound_lag(screen, sound.speaker)
        yield Setup(screen, keys, ports, texts, stimuli, files)


def _open_ports(settings: TriggerSettings, *, optional: bool) -> TriggerPorts:
    try:
        return TriggerPorts(settings)
    except InputError:
        if optional:
            return TriggerPorts(TriggerSettings())
        raise


def _open_window(settings: Settings, equipment: ExitStack, *, simulate: bool) -> tuple["Screen", "Keys"]:
    with _psychopy_errors():
        from experiment.presentation.keys import open_keys
        from experiment.presentation.screen import Screen

        screen = Screen(settings.display, language=settings.stimuli.language, rehearsal=simulate)
        return equipment.enter_context(closing(screen)), open_keys()


@contextmanager
def _psychopy_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # PsychoPy passes on whatever pyglet, OpenGL and Psychtoolbox raise
        raise InputError(
            f"PsychoPy could not open the window or the keyboard ({type(error).__name__}: {error}). Check the display "
            "and its driver. Debian and Ubuntu need libgl1, libglu1-mesa, libgl1-mesa-dri and libfontconfig1; "
            "macOS needs Input Monitoring for the terminal."
        ) from None
