"""Kill the presenter, the companion or the recorder at 100 random moments, and check every session afterwards.

python -m benchmarks.faults [KILLS] takes about a quarter of an hour, and needs Linux with Xvfb.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from experiment.processes.recorded import read_contents
from study.sessions import find_session
from tests.experiment import live
from tests.support import n400lab

TRIALS, KILLS_A_SESSION = 240, 10
VICTIMS = ("presenter", "companion", "recorder")
START_UP_SHARE = 0.25


def strike(run: live.Run, rng: random.Random) -> str | None:
    """Kill one process, mostly amid the trials and sometimes while something starts. Return which."""
    victim = rng.choice(VICTIMS)
    if rng.random() < START_UP_SHARE:
        time.sleep(rng.uniform(0, 6))
    else:
        shown = len(run.records("stimulus"))
        live.wait_until(lambda: len(run.records("stimulus")) > shown or run.process.poll() is not None)
        time.sleep(rng.uniform(0, 3))
    with suppress(psutil.NoSuchProcess):
        if victim == "presenter" and run.process.poll() is None:
            run.kill_presenter()
            return victim
        if process := run.helper(victim):
            process.kill()
            return victim
    return None


def survive(study: Path, limit: int, rng: random.Random) -> Counter[str]:
    """Run one session to its end through up to `limit` kills, check it, and return the counts."""
    kills: Counter[str] = Counter()
    while True:
        resume = ["--resume"] if find_session(study, "01", 1, "simulated") else []
        with live.running(study, "--simulate", "--plan", study / "plan.tsv", *resume) as run:
            while kills.total() < limit and run.process.poll() is None:
                kills.update(filter(None, [strike(run, rng)]))
            if run.process.poll() in (None, 0):
                run.finish()
                break
            assert run.process.returncode == -9, run.output()
    session = find_session(study, "01", 1, "simulated")
    live.assert_each_trial_is_accounted_for(session)
    live.assert_live_equals_offline(study, session)
    n400lab("analyze", study)
    events = session.events()
    markers = [marker for path in session.folder.glob("*.xdf") for marker in read_contents(path).markers]
    unlogged = {marker["time"] for marker in markers if marker["type"] == "stimulus"} - set(events.time)
    return kills + Counter({"interrupted trials": int(events.interrupted.sum()), "shown but not logged": len(unlogged)})


def main(folder: Path, kills: int) -> None:
    rng, totals, sessions = random.Random(0), Counter(), 0
    while (left := kills - sum(totals[victim] for victim in VICTIMS)) > 0:
        sessions += 1
        totals += survive(live.make_study(folder / str(sessions), TRIALS), min(left, KILLS_A_SESSION), rng)
        print(f"{sessions} sessions passed: {dict(totals)}", flush=True)
    print("In each, all trials are accounted for, live surprise equals offline to 1e-12, and `analyze` works.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100)
