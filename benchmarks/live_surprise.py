"""From a marker to its surprise on the companion's stream, against a bare LSL round trip in the same run.

The recorder, a simulated 64-channel 2048 Hz amplifier and the page in Chromium run beside it. The 3,000 words come
60 times faster than in a session. With --console, Chromium shows the console in the place of the companion's own page.
"""

import multiprocessing
import shutil
import sys
import tempfile
import time
from contextlib import closing, nullcontext, suppress
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from pylsl import StreamInlet, StreamOutlet, local_clock

from benchmarks.console import watching
from experiment.presentation.event_log import EventLog
from experiment.presentation.progress import Progress
from experiment.processes.activity import Activity, tracking
from experiment.processes.supervisor import Supervisor
from experiment.simulation.amplifier import simulated_amplifier
from experiment.streams import lsl
from experiment.streams.announcement import Announcement
from experiment.streams.heartbeat import Listener
from stimuli.new_study import init_study
from stimuli.planning import make_plan
from study.log import LOG_FORMAT, Record, encode, plan_rows
from study.sessions import create_session
from study.settings import Settings, load_settings
from study.triggers import SURPRISE_STREAM

CONFIG = "simulation: {channels: 64, sampling_rate: 2048}\nlsl: {page_port: 0}\n"
REST_SECONDS = 0.014
STRETCH = 300


def connect(name: str, session_id: str) -> StreamInlet:
    while True:
        try:
            return lsl.connect_own([name], session_id, own_clock=False)[0]
        except lsl.STREAM_GONE:
            continue


def echo(session_id: str) -> None:
    lsl.configure(Settings().lsl)
    inlet = connect("ping", session_id)
    outlet = lsl.event_outlet("pong", session_id, "string", kind="Markers", labels=["record"])
    with suppress(*lsl.STREAM_GONE):
        while True:
            outlet.push_sample(inlet.pull_sample()[0])


def page_address(session_id: str) -> str:
    with closing(Listener(session_id, expected=2)) as listener:
        while not (beats := listener.beats("companion")):
            time.sleep(0.1)
    return beats[0]["page"]


def measure(plan: list[Record], event_log: EventLog, ping: StreamOutlet, session_id: str) -> np.ndarray:
    """Return each word's two round trips in milliseconds: the companion's and the bare one."""
    surprise, pong = connect(SURPRISE_STREAM, session_id), connect("pong", session_id)
    event_log.add("start", format=LOG_FORMAT, wall_time=time.time())
    trips = []
    for row in plan:
        time.sleep(REST_SECONDS)
        record = event_log.add("stimulus", **row)
        if row["kind"] == "word" and row["block"]:
            answer, _ = surprise.pull_sample(10)
            ours = local_clock() - record["time"]
            if answer[0] != row["trial"]:
                raise RuntimeError(f"trial {row['trial']} got the answer {answer}")
            time.sleep(REST_SECONDS)
            marker, began = [encode(record)], local_clock()
            ping.push_sample(marker)
            pong.pull_sample(10)
            trips.append((ours, local_clock() - began))
    return 1000 * np.array(trips)


def main(study: Path) -> None:
    init_study(study)
    (study / "config.yaml").write_text(CONFIG, encoding="utf-8")
    settings = load_settings(study)
    lsl.configure(settings.lsl)
    plan = make_plan(study, settings, 1)
    session = create_session(study, "1", 1, "simulated", settings=settings, plan=plan, seed=1)
    rows = [row | {"code": session.code(row)} for row in plan_rows(plan)]
    announcement = Announcement(info=session.info, settings=settings, amplifier=simulated_amplifier(session))
    ping = lsl.event_outlet("ping", session.info.id, "string", kind="Markers", labels=["record"])
    multiprocessing.get_context("spawn").Process(target=echo, args=[session.info.id], daemon=True).start()
    in_console = "--console" in sys.argv
    with (
        watching(study) if in_console else nullcontext(),
        tracking(study, Activity(task="run", subject="1", mode="simulated")) as tracker,
        closing(EventLog(session.log_path, announcement, rows, [])) as event_log,
        closing(Supervisor(study, session, settings, event_log, Progress(rows, 1), tracker)) as supervisor,
        sync_playwright() as playwright,
    ):
        deadline = time.monotonic() + 60
        while not supervisor.has_started():
            if time.monotonic() > deadline:
                raise RuntimeError(supervisor.trouble())
            time.sleep(0.1)
        if not in_console:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            browser.new_page().goto(page_address(session.info.id))
        trips = measure(rows, event_log, ping, session.info.id)
    print(f"{'words':<12}{'median ms':>10}{'bare ms':>10}{'ratio':>8}{'p99 ms':>9}{'bare p99':>10}")
    for name, part in [("all", trips), (f"first {STRETCH}", trips[:STRETCH]), (f"last {STRETCH}", trips[-STRETCH:])]:
        (ours, bare), (worst, bare_worst) = np.percentile(part, [50, 99], axis=0)
        print(f"{name:<12}{ours:>10.3f}{bare:>10.3f}{ours / bare:>8.2f}{worst:>9.2f}{bare_worst:>10.2f}")
    print("Targets: a ratio of at most 2, and p99 under 16.7 ms.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
