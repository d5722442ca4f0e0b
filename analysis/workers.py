"""Handing the work of many sessions to other processes."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path
from pkgutil import resolve_name
from typing import Generic, TypeVar

T = TypeVar("T")
SESSIONS_PER_JOB = 30  # for fewer, starting a worker costs more than it saves
MOST_JOBS = 4  # beyond that, the disk is the limit


@dataclass(frozen=True)
class Task(Generic[T]):
    """A call that a worker can unpickle even where the lab's own analysis.py or study.py hides our packages."""

    call: Callable[[], T]

    def __call__(self) -> T:
        return self.call()

    def __reduce__(self) -> tuple[object, ...]:
        return itemgetter(1), ((_FirstUse(), self.call),)


class _FirstUse:
    """Unpickling this uses a public name, which makes the names of our packages mean ours."""

    def __reduce__(self) -> tuple[object, ...]:
        return resolve_name, ("n400lab:InputError",)


def jobs_for(sessions: int) -> int:
    """Return how many processes should read or write so many sessions' files."""
    if sessions < 2 * SESSIONS_PER_JOB:
        return 1
    import joblib

    return int(min(joblib.cpu_count(), sessions // SESSIONS_PER_JOB, MOST_JOBS))


@contextmanager
def ahead(calls: Sequence[Callable[[], T]], jobs: int) -> Iterator[Iterator[T]]:
    """Yield the results of calls in order, which workers compute in advance. They stop when the block is left."""
    if jobs == 1:
        yield (call() for call in calls)
        return
    import joblib

    tasks = (joblib.delayed(Task(partial(_within, Path.cwd(), call)))() for call in calls)
    results = joblib.Parallel(jobs, return_as="generator")(tasks)
    try:
        yield results
    finally:
        with warnings.catch_warnings(action="ignore"):  # about the results that were not asked for
            results.close()


def _within(folder: Path, call: Callable[[], T]) -> T:
    os.chdir(folder)  # a worker outlives its caller's changes of folder
    return call()
