"""Run and analyse EEG experiments that test whether the N400 tracks Bayesian surprise.

Each command is a function here; docs/python.md lists them. A name is imported when it is first used.
"""

from importlib import import_module
from typing import Any

from n400lab.packages import claim_package_names

_NAMES = {
    "n400lab.demonstration": ["demo"],
    "study.errors": ["InputError"],
    "study.sessions": ["list_sessions"],
    "study.settings": ["load_settings"],
    "stimuli.new_study": ["init_study"],
    "stimuli.planning.design": ["design_study"],
    "stimuli.piloting": ["pilot_study"],
    "stimuli.lists.matching": ["match_words"],
    "stimuli.lists.nonwords": ["make_nonwords"],
    "stimuli.sentences": ["plan_sentences"],
    "model.semantics.networks.stored": ["load_network"],
    "model.semantics.networks.training": ["Training"],
    "experiment.equipment.setup": ["check_study"],
    "experiment.run": ["run_session"],
    "experiment.companion.remote": ["run_companion"],
    "experiment.simulation.simulate": ["simulate"],
    "analysis.importing.importing": ["import_recordings"],
    "analysis.bids.exporting": ["export_bids"],
    "analysis.sources.sessions": ["load_study"],
    "analysis.analyze": ["analyze"],
    "analysis.surprise": ["add_surprise"],
    "analysis.fit": ["fit"],
    "analysis.power.planning": ["power"],
    "model.semantics.chapter": ["reproduce_chapter"],
    "model.semantics.building": ["copy_example", "sample_world", "train_network"],
    "model.semantics.asking": ["open_space", "query", "read_sentence", "write_word_vectors"],
    "model.semantics.figures": ["plot_reading"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'n400lab' has no attribute {name!r}")
    claim_package_names()
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
