"""Preprocessing the sessions that need it: in turn, side by side, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from analysis.importing.attachments import sources_of, watched_files
from analysis.preprocessing.cache import Cached, Summary
from analysis.workers import Task
from study.errors import InputError, option
from study.reporting import progress
from study.settings import Settings

MAX_THREADS = 8
CONNECT_SECONDS = 10
WORTH_WORKERS = 2**30  # bytes of recordings
SESSION_BYTES = 2**25  # what the fixed costs of a session are worth
WORKER_BYTES = 2**29
BYTES_PER_BYTE = 4  # of memory for a file: 16-bit samples that are not thinned, and their epochs


def preprocess_all(
    work: list[Cached], settings: Settings, jobs: int | None, scheduler: str | None
) -> list[Summary | InputError]:
    """Return each session's summary or, so that it does not stop the others, its error."""
    if not work:
        return []
    import joblib

    jobs = min(jobs or _affordable_jobs(work), len(work))
    threads = 1 if scheduler else threads_for(jobs)
    calls = (joblib.delayed(Task(partial(_preprocess, cached, settings, threads)))() for cached in work)
    if scheduler:
        with _cluster(scheduler), joblib.parallel_config(backend="dask"):
            return list(joblib.Parallel(-1, batch_size=1)(progress(calls, "Preprocessing", len(work))))
    return list(progress(joblib.Parallel(jobs, return_as="generator")(calls), "Preprocessing", len(work)))


def _affordable_jobs(work: list[Cached]) -> int:
    """Return how many sessions the cores and the free memory allow at once; one where starting workers costs more."""
    import joblib
    import psutil

    sizes = [
        sum(part.stat().st_size for one in sources_of(cached.session) for part in watched_files(one)) for cached in work
    ]
    if sum(sizes) + SESSION_BYTES * len(work) < WORTH_WORKERS:
        return 1
    return max(
        1, min(joblib.cpu_count(), psutil.virtual_memory().available // (WORKER_BYTES + BYTES_PER_BYTE * max(sizes)))
    )


def threads_for(jobs: int) -> int:
    """Return the threads that each of so many sessions gets."""
    import joblib

    return max(1, min(MAX_THREADS, joblib.cpu_count() // jobs))


def _preprocess(cached: Cached, settings: Settings, threads: int) -> Summary | InputError:
    from analysis.preprocessing.pipeline import preprocess_session

    if not cached.session.folder.is_dir():
        return InputError(f"A worker cannot see {cached.session.folder}. Put the study on a disk that all share.")
    try:
        return preprocess_session(cached, settings, threads)
    except InputError as error:
        return error
    except Exception as error:  # damage deep in a file can surface as anything
        return InputError(f"{cached.session.folder} could not be preprocessed ({error!r}). Check its recordings.")


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            f'{option("scheduler")} needs Dask. Install it with `pip install "dask[distributed]"`.'
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f'No Dask scheduler answers at "{address}" ({error}). Check the address.') from None
    with client:
        yield
