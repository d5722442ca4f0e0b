"""Run and analyse EEG experiments that test whether the N400 tracks Bayesian surprise.

Each command is a function here; docs/python.md lists them. __init__.pyi names them, and each is imported when it is
first used.
"""

import ast
from importlib import import_module
from pathlib import Path
from types import FunctionType

from n400lab.packages import claim_package_names, claim_when_unpickling

_MODULES = {
    alias.name: str(statement.module)
    for statement in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_MODULES)
claim_when_unpickling()


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'n400lab' has no attribute {name!r}")
    claim_package_names()
    value = getattr(import_module(_MODULES[name]), name)
    if isinstance(value, FunctionType):
        value.__module__ = __name__  # so that a worker that is sent the function fetches it from here
    return value


def __dir__() -> list[str]:
    return __all__
