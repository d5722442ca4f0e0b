"""Whole simulated sessions, with logs and recordings, and no window."""

import itertools
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from experiment.simulation.eeg import SimulatedEeg
from experiment.simulation.participant import SimulatedParticipant, join_group
from experiment.simulation.simulated_files import WRITERS, SimulatedRecording
from model.planted import lacks_categories
from stimuli.media.files import with_sound_lengths
from stimuli.planning import PlanMaker, plan_maker
from study.arrays import Floats, Samples
from study.errors import InputError, option
from study.formats.tables import TableSource
from study.lag import trial_lags
from study.log import LOG_FORMAT, Record, append_records, plan_rows
from study.plans import read_plan
from study.reporting import note, progress
from study.sessions import Session, create_session, find_session
from study.settings import Settings, load_settings, with_effect
from study.trials import Trials
from study.turns import turn_details

REFRESH_RATE = 60
MARGIN_SECONDS = 3  # of EEG before each block and after the last
ANSWER_SECONDS = 1
MAX_SUBJECTS = 2000
# A session's files cost as much time as 500 trials, and a new process must have several seconds of work.
SESSION_TRIALS, TRIALS_PER_WORKER = 500, 12_000
WORKER_BYTES, BYTES_PER_BYTE = 400_000_000, 8  # of memory: in all, and for each byte of a recording
MAX_VALUES_IN_MEMORY, MAX_VALUES = 250e6, 5e9  # only XDF is written piece by piece


def simulate(
    study: str | Path,
    *,
    subjects: int = 1,
    seed: int = 1,
    tau: float | None = None,
    slope: float | None = None,
    format: str = "fif",
    plan: TableSource | None = None,
) -> list[Session]:
    """Add simulated sessions to a study, for the first free IDs among sim01, sim02, ...

    `tau` and `slope` take the place of the `simulation` settings. `format` is fif, bdf, xdf or vhdr.
    Each subject gets a plan of their own, unless `plan` names one for all.
    """
    study, suffix = Path(study), "." + format.lower().removeprefix(".")
    settings = with_effect(load_settings(study), slope=slope, tau=tau)
    if suffix not in WRITERS:
        raise InputError(f'{option("format")} "{format}" is unknown. Use one of: {", ".join(s[1:] for s in WRITERS)}.')
    if not 1 <= subjects <= MAX_SUBJECTS or seed < 0:
        raise InputError(
            f"{option('subjects')} must be from 1 to {MAX_SUBJECTS:,}, and {option('seed')} must not be negative."
        )
    given = None if plan is None else with_sound_lengths(study, read_plan(plan, settings.stimuli.language))
    free = (n for n in itertools.count(1) if not find_session(study, _subject(n), 1, "simulated"))
    numbers, make = list(itertools.islice(free, subjects)), plan_maker(study, settings) if given is None else given
    try:
        return list(progress(_sessions(study, settings, numbers, seed, make, suffix), "Simulating sessions", subjects))
    except BaseException:
        for session in filter(None, (find_session(study, _subject(n), 1, "simulated") for n in numbers)):
            if not (session.folder / "events.tsv").exists():
                shutil.rmtree(session.folder, ignore_errors=True)  # half a made-up session is of use to no one
        raise


def _sessions(
    study: Path, settings: Settings, numbers: list[int], seed: int, make: PlanMaker | pd.DataFrame, suffix: str
) -> Iterator[Session]:
    """Make the first session here. If that shows the rest to be slow, share them among the cores."""
    import joblib
    import psutil

    simulation, (first, *rest) = settings.simulation, numbers
    plan = _plan(make, seed, first)
    if simulation.slope and not simulation.levels and (why := lacks_categories(plan, simulation.measure)):
        note(why)
    for number in numbers:
        join_group(study, settings, plan, _subject(number), number - 1)
    one = partial(_simulate_session, settings, make, seed, suffix)
    yield (session := one(study, first, plan))
    each = WORKER_BYTES + BYTES_PER_BYTE * max(path.stat().st_size for path in session.folder.iterdir())
    worthwhile = len(rest) * (len(plan) + SESSION_TRIALS) // TRIALS_PER_WORKER
    jobs = min(joblib.cpu_count(), psutil.virtual_memory().available // each, worthwhile)
    if jobs < 2 or settings.model.language_model:
        yield from (one(study, number) for number in rest)
        return
    home = study.absolute()  # a worker may have been started in another folder
    for session in joblib.Parallel(jobs, return_as="generator")(joblib.delayed(one)(home, number) for number in rest):
        yield Session(study / session.folder.relative_to(home), session.info)


def _subject(number: int) -> str:
    return f"sim{number:02d}"


def _seed_of(seed: int, number: int) -> int:
    return int(np.random.default_rng([seed, number]).integers(2**31))


def _plan(make: PlanMaker | pd.DataFrame, seed: int, number: int) -> pd.DataFrame:
    return make if isinstance(make, pd.DataFrame) else make(_seed_of(seed, number), number - 1)


def _simulate_session(
    settings: Settings,
    make: PlanMaker | pd.DataFrame,
    seed: int,
    suffix: str,
    study: Path,
    number: int,
    plan: pd.DataFrame | None = None,
) -> Session:
    plan = _plan(make, seed, number) if plan is None else plan
    subject, seed = _subject(number), _seed_of(seed, number)
    details = {} if isinstance(make, pd.DataFrame) else turn_details(number - 1, plan, settings)
    session = create_session(study, subject, 1, "simulated", settings=settings, plan=plan, seed=seed, details=details)
    participant = SimulatedParticipant(study, settings, plan, session.info.categories, seed, subject)
    records = list(_records(session, settings, plan, participant))
    channels, eeg = participant.eeg()
    _require_room(len(channels) * eeg.rate * records[-1]["time"], suffix)
    pieces = _pieces(eeg, records, participant, trial_lags(records, settings, by_lsl=False))
    recording = SimulatedRecording(session.info.id, channels, eeg.rate, pieces, records)
    WRITERS[suffix](session.new_recording_path(suffix), recording)
    append_records(session.log_path, records)
    session.write_events()
    return session


def _require_room(values: float, suffix: str) -> None:
    limit = MAX_VALUES if suffix == ".xdf" else MAX_VALUES_IN_MEMORY
    if values > limit:
        raise InputError(
            f"A recording would hold {values / 1e6:,.0f} million values, and the limit for {suffix} is "
            f"{limit / 1e6:,.0f} million. Lower simulation.channels or simulation.sampling_rate"
            + (f", or add {option('format', 'xdf')}." if values <= MAX_VALUES else ".")
        )


def _records(
    session: Session, settings: Settings, plan: pd.DataFrame, participant: SimulatedParticipant
) -> Iterator[Record]:
    """Yield the log that a presenter would write on a faultless screen, on a clock that starts with the EEG."""
    yield {"type": "start", "format": LOG_FORMAT, "time": 0.0, "wall_time": time.time(), "refresh_rate": REFRESH_RATE}
    frame, block, durations = 0, None, map(_frames, Trials(plan).durations(settings.timing.word))
    trials = zip(plan_rows(plan), durations, participant.response_times, participant.answers, strict=True)
    for row, word_frames, response, answer in trials:
        frame += MARGIN_SECONDS * REFRESH_RATE * (row["block"] != block)
        yield {"type": "stimulus", "time": frame / REFRESH_RATE, **row, "code": session.code(row)}
        frame, block = frame + word_frames + _frames(row["isi"]), row["block"]
        frame += ANSWER_SECONDS * REFRESH_RATE * bool(answer)
        yield {
            "type": "trial_end",
            "time": frame / REFRESH_RATE,
            "trial": row["trial"],
            "duration": word_frames / REFRESH_RATE,
            "response_time": None if np.isnan(response) else float(response),
            "late_frames": 0,
        } | ({"answer_given": answer, "answer_time": float(ANSWER_SECONDS)} if answer else {})
    yield {"type": "end", "time": frame / REFRESH_RATE, "reason": "completed"}


def _frames(seconds: float) -> int:
    return max(1, round(seconds * REFRESH_RATE))


def _pieces(
    eeg: SimulatedEeg, records: list[Record], participant: SimulatedParticipant, lags: Floats
) -> Iterator[Samples]:
    """Yield the session's EEG, which ends on a whole second as BDF needs."""
    for record in records:
        if record["type"] == "stimulus":
            yield eeg.read(int(record["time"] * eeg.rate) - eeg.samples_read)
            eeg.add_word(record["time"] + lags[record["trial"] - 1], participant.amplitudes[record["trial"] - 1])
    yield eeg.read(int(records[-1]["time"] + MARGIN_SECONDS) * eeg.rate - eeg.samples_read)
