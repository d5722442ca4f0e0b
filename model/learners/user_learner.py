"""A learner from a lab's own Python file, held to the interface so that a slip in it cannot pass as a result."""

import re
import runpy
import sys
import traceback
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import numpy as np

from model.learners.learner import Words
from study.arrays import Floats
from study.errors import InputError
from study.trials import OUR_COLUMNS, PAPER_MEASURES

COLUMNS = OUR_COLUMNS.difference(PAPER_MEASURES) | {"item", "word", "type"}
WORDS_CHECKED = 200


class UserLearner:
    """Wraps the class `Learner` of a file, and checks all that it returns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.tau, self.fresh, self.verified = 1.0, True, False
        if not path.is_file():
            raise InputError(f"{path}: there is no such file. Correct its name under model.learners.")
        with self._running("loading its class Learner"):
            self.learner = runpy.run_path(str(path), run_name=f"{_package_of(path.parent)}.learner")["Learner"]()
            measures = self.learner.measures
        if not isinstance(measures, Mapping) or not measures or not all(type(v) is bool for v in measures.values()):
            raise self._error('`measures` must say of each name whether it depends on tau, as in {"novelty": True}.')
        self.measures: dict[str, bool] = dict(measures)
        for name in measures:
            if not isinstance(name, str) or not re.fullmatch("[a-z][a-z0-9_]*", name):
                raise self._error(f'the measure "{name}" needs a name of a-z, 0-9 and _ that starts with a letter.')
            if name in COLUMNS:
                raise self._error(f'the measure "{name}" has the name of a column in the trial tables. Rename it.')

    def reset(self, tau: float) -> None:
        self.tau, self.fresh = tau, True
        with self._running("reset"):
            self.learner.reset(tau)

    def observe(self, words: Words) -> dict[str, Floats]:
        whole_session, tau = self.fresh and len(words) > 1, self.tau
        if whole_session and not self.verified:
            self._verify(words, tau)
            self.reset(tau)
        self.fresh = False
        return self._observe(words)

    def _observe(self, words: Words) -> dict[str, Floats]:
        with self._running("observe"):
            given = self.learner.observe(words.part(slice(None)))
            values = {name: np.array(value, dtype=np.float64) for name, value in given.items()}
        if values.keys() != self.measures.keys():
            raise self._error(f"`observe` returned {list(values)}, but `measures` names {list(self.measures)}.")
        identified = words.identified
        for name, value in values.items():
            if value.shape != (len(words),):
                raise self._error(
                    f'"{name}" has the shape {value.shape} for {len(words)} words. Give one value a word.'
                )
            if (wrong := identified & ~np.isfinite(value)).any():
                raise self._error(f'"{name}" is {value[wrong][0]} for "{words.text[wrong][0]}". Give a finite number.')
            value[~identified] = np.nan
        return {name: values[name] for name in self.measures}

    def _verify(self, words: Words, tau: float) -> None:
        """Run a session in each of the ways that must agree."""
        session = self._afresh(words, tau)
        if name := _differing(session, self._afresh(words, tau)):
            raise self._error(f'"{name}" differs when a session is run again. `reset` must forget all, and reseed.')
        constant = {name: session[name] for name, depends in self.measures.items() if not depends}
        if name := _differing(constant, self._afresh(words, 2 * tau)):
            raise self._error(f'"{name}" changes with tau, so it must be True in `measures`.')
        self.reset(tau)
        singly = [self._observe(words.part(slice(i, i + 1))) for i in range(min(len(words), WORDS_CHECKED))]
        if name := _differing({name: np.concatenate([one[name] for one in singly]) for name in session}, session):
            raise self._error(
                f'"{name}" differs between a whole session and one word at a time, as it would be computed live. '
                "Keep the learner's state between calls of `observe`, and do not look at later words."
            )
        self.verified = True

    def _afresh(self, words: Words, tau: float) -> dict[str, Floats]:
        self.reset(tau)
        return self._observe(words)

    @contextmanager
    def _running(self, action: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # the file is the user's own code
            lines = [
                frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self.path)
            ]
            place = f" at line {lines[-1]}" if lines else ""
            wants_own = isinstance(error, ImportError) or isinstance(getattr(error, "obj", None), ModuleType)
            hint = " Import a file that stands beside it as in `from . import model`." if wants_own else ""
            raise self._error(f"{action} failed{place} with {type(error).__name__}: {error}.{hint}") from error

    def _error(self, message: str) -> InputError:
        return InputError(f"{self.path}: {message} See docs/learners.md.")


def _package_of(folder: Path) -> str:
    """Make a folder a package under a new name, so that a learner in it can write `from . import model`."""
    package = ModuleType(f"n400lab_learner_{uuid.uuid4().hex}")
    package.__path__ = [str(folder.absolute())]
    sys.modules[package.__name__] = package
    return package.__name__


def _differing(first: Mapping[str, Floats], second: Mapping[str, Floats]) -> str | None:
    """Return a measure in `first` whose values are not those with which it begins in `second`."""
    for name, values in first.items():
        scale = np.abs(np.nan_to_num(values)).max()
        if not np.allclose(values, second[name][: len(values)], rtol=0, atol=1e-6 * scale, equal_nan=True):
            return name
    return None
