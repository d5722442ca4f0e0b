"""The lab's equipment, opened and checked: for a session, or for `n400lab check` alone."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from experiment.equipment.displays import require_display
from experiment.equipment.preflight import Preflight
from experiment.equipment.trigger_ports import TriggerPorts
from experiment.presentation.texts import Texts, load_texts
from experiment.simulation.participant import SimulatedParticipant
from experiment.streams import lsl
from model.learners.registry import load_learners
from model.learners.regressors import session_regressors
from stimuli.lists.word_lists import load_lists
from stimuli.planning import plan_from_lists
from study.errors import InputError
from study.settings import load_settings
from study.settings.session import TriggerSettings
from study.trials import Trials

if TYPE_CHECKING:
    from experiment.presentation.keys import Keys
    from experiment.presentation.screen import Screen


@dataclass(frozen=True)
class Setup:
    """Equipment that has passed the preflight."""

    screen: "Screen"
    keys: "Keys"
    ports: TriggerPorts
    texts: Texts


def check_study(study: str | Path, *, report: Callable[[str], object] = str) -> list[str]:
    """Check the display, keys, EEG stream, triggers and disk as a session would, and return what was found.

    The first fault raises an InputError that says what to do. `report` is called with each finding on the way.
    """
    study = Path(study)
    settings = load_settings(study)
    preflight = Preflight(settings)
    lists = load_lists(study, settings.stimuli)
    try:
        with open_setup(study, preflight, plan_from_lists(lists, settings, 0), lists.categories) as setup:
            preflight.check_response_keys(setup.screen, setup.keys)
    finally:
        for finding in preflight.findings:
            report(finding)
    return preflight.findings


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
    texts = load_texts(study, settings)
    timed = Trials(plan).with_planned_onsets(settings.timing.word)
    session_regressors(timed, categories, load_learners(study, settings.model), settings.model.tau)
    lsl.configure(settings.lsl)
    preflight.check_lsl()
    if not simulate:
        preflight.check_eeg()
    elif settings.recording.source == "builtin":
        SimulatedParticipant(study, settings, plan, categories, 0)
        preflight.eeg_bytes_a_second = settings.simulation.sampling_rate * (9 + 4 * (settings.simulation.channels + 6))
    preflight.check_disk(study, plan[done:])
    with ExitStack() as equipment:
        ports = equipment.enter_context(closing(_open_ports(settings.triggers, optional=simulate)))
        preflight.check_triggers(ports)
        screen, keys = _open_window(preflight, equipment, simulate=simulate)
        preflight.check_keyboard(keys)
        preflight.check_text(screen, plan, texts)
        preflight.check_refresh(screen)
        if not simulate:
            preflight.check_photodiode(screen)
        yield Setup(screen, keys, ports, texts)


def _open_ports(settings: TriggerSettings, *, optional: bool) -> TriggerPorts:
    try:
        return TriggerPorts(settings)
    except InputError:
        if optional:
            return TriggerPorts(TriggerSettings())
        raise


def _open_window(preflight: Preflight, equipment: ExitStack, *, simulate: bool) -> tuple["Screen", "Keys"]:
    require_display(virtual_will_do=simulate)
    try:
        from experiment.presentation.keys import open_keys
        from experiment.presentation.screen import Screen

        screen = equipment.enter_context(closing(Screen(preflight.settings.display, rehearsal=simulate)))
        return screen, open_keys()
    except InputError:
        raise
    except Exception as error:  # PsychoPy passes on whatever pyglet, OpenGL and Psychtoolbox raise
        raise InputError(
            f"PsychoPy could not open the window or the keyboard ({type(error).__name__}: {error}). Check the display "
            "and its driver. Debian and Ubuntu need libgl1, libglu1-mesa, libgl1-mesa-dri and libfontconfig1; "
            "macOS needs Input Monitoring for the terminal."
        ) from None
