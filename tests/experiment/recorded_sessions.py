"""Sessions with the real preflight, log, recorder, summary and analysis, but with no window, in this process."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import mne
import numpy as np
import yaml

from experiment.equipment.preflight import Preflight
from experiment.presentation.event_log import EventLog
from experiment.processes.recorder import record
from experiment.run import with_equipment
from experiment.streams.announcement import Announcement
from experiment.streams.heartbeat import Listener
from stimuli.new_study import init_study
from study.errors import InputError
from study.log import LOG_FORMAT, plan_rows
from study.plans import read_plan
from study.sessions import create_session, find_session
from study.settings import load_settings
from tests.experiment.live import wait_until

TRIAL_SECONDS = 1.05
WORDS = {"bird": ("owl", "robin", "eagle"), "tool": ("saw", "axe", "drill")}


def make_study(folder, stream, trials=6):
    init_study(folder, language="en")
    (folder / "config.yaml").write_text(f"stimuli: {{language: en}}\nrecording: {{stream: '{stream}'}}\n")
    rows = ["trial,block,kind,text,category,run,position,isi"]
    for number in range(trials):
        (run, place), category = divmod(number, 3), list(WORDS)[number // 3 % 2]
        rows.append(f"{number + 1},1,word,{WORDS[category][place]},{category},{run + 1},{place + 1},0.1")
    (folder / "plan.tsv").write_text("\n".join(rows).replace(",", "\t") + "\n")
    return folder


def take_advice(study, message):
    """Put the lines that end a message into config.yaml, as a user would."""
    assert "config.yaml" in message, message
    config = yaml.safe_load((study / "config.yaml").read_text())
    for section, values in yaml.safe_load(message.rpartition("\n\n")[2]).items():
        config[section] = config.get(section, {}) | values
    (study / "config.yaml").write_text(yaml.safe_dump(config))


def checked(study, *, advice=0):
    """Return the preflight of the study's amplifier, after taking its advice that many times."""
    settings, begun = load_settings(study), find_session(study, "01", 1, "real")
    preflight = Preflight(with_equipment(begun.settings(), settings, simulate=False) if begun else settings)
    try:
        preflight.check_eeg()
    except InputError as error:
        if not advice:
            raise
        take_advice(study, str(error))
        return checked(study, advice=advice - 1)
    assert not advice
    preflight.check_photodiode(None)
    return preflight


def record_session(study, preflight, onsets, *, until_problem=False, last=None):
    """Show the trials up to the `last`, adding their times to `onsets`. Return the session and the recorder's problem.

    A session that has begun goes on.
    """
    plan, stop = read_plan(study / "plan.tsv"), threading.Event()
    session = find_session(study, "01", 1, "real") or create_session(
        study, "01", 1, "real", settings=load_settings(study), plan=plan, seed=1
    )
    rows = [row | {"code": session.code(row)} for row in plan_rows(plan)]
    announcement = Announcement(info=session.info, settings=preflight.settings, amplifier=preflight.amplifier)
    with (
        closing(EventLog(session.log_path, announcement, rows, session.records())) as log,
        closing(Listener(session.info.id, 1)) as listener,
        ThreadPoolExecutor(1) as thread,
    ):
        recorder, problems = thread.submit(record, session, stop), []
        try:
            wait_until(lambda: recorder.done() or any(beat["ready"] for beat in listener.beats("recorder")))
            log.add("start", format=LOG_FORMAT, wall_time=time.time(), **preflight.facts)
            for row in rows[len(onsets) : last]:
                onsets.append(log.add("stimulus", **row)["time"])
                time.sleep(TRIAL_SECONDS)
                log.add("trial_end", trial=row["trial"], duration=0.9, response_time=None, late_frames=0)
            if until_problem:
                problems = wait_until(lambda: [b["problem"] for b in listener.beats("recorder") if b.get("problem")])
            time.sleep(1)
            log.add("end", reason="quit" if last else "completed")
        finally:
            stop.set()
        recorder.result()
    return session, "".join(problems)


def measured_wave(study):
    """Return how many trials the analysis kept, and the time and the size in µV of their mean's peak in the ROI."""
    epochs = mne.read_epochs(study / "results" / "epochs" / "sub-01_ses-1_epo.fif", verbose="error")
    mean = 1e6 * epochs.get_data(list(load_settings(study).analysis.roi)).mean(axis=(0, 1))
    weights = np.clip(mean / mean.min() - 0.5, 0, None)
    return len(epochs), weights @ epochs.times / weights.sum(), mean.min()
