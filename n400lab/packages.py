"""Keeping our packages importable beside a user's own analysis.py, model.py or study.py."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

PACKAGES = ("study", "model", "stimuli", "analysis", "experiment")


def claim_package_names() -> None:
    """Make each name mean our package from now on. A module that the user has imported already goes on working."""
    for name in PACKAGES:
        spec = _our_spec(name)
        if spec and spec.loader and getattr(sys.modules.get(name), "__file__", None) != spec.origin:
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])


def claim_when_unpickling() -> None:
    """Where a user's file hides one of our packages, claim the names as soon as an object of ours is unpickled.

    A worker process, or its parent, may receive such an object before it has called any of our functions.
    """
    if any(PathFinder.find_spec(name) not in (None, _our_spec(name)) for name in PACKAGES):
        sys.addaudithook(_claim_for_pickle)


def _claim_for_pickle(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "pickle.find_class":
        package, _, module = arguments[0].partition(".")
        if package in PACKAGES and module:
            claim_package_names()


def _our_spec(name: str) -> ModuleSpec | None:
    return PathFinder.find_spec(name, [str(Path(__file__).parent.parent)])
