"""Live sessions as processes, for the tests and for the long fault run."""

import os
import re
import subprocess
import time
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import psutil
import yaml

from experiment.presentation.commands import COMMAND_KEYS
from experiment.processes.child import MODULES
from model.learners.registry import load_learners
from model.learners.regressors import session_regressors
from stimuli.new_study import init_study
from stimuli.planning import make_plan
from study.formats.tables import write_table
from study.log import as_marker, read_log
from study.settings import load_settings
from tests.support import COMMAND, n400lab

PATIENCE = 120
RUN = (*COMMAND, "run")
QUICK = {"word": 0.05, "isi": [0.04, 0.06]}
SMALL_DESIGN = {"run_lengths": [4, 5, 6], "repetitions": 3, "blocks": 10, "catch_trials": 20, "practice_trials": 4}


def make_study(folder, trials=None, **sections):
    """Make a quick study. With `trials`, its plan.tsv holds that many."""
    init_study(folder)
    config = {"design": SMALL_DESIGN, "timing": QUICK, "lsl": {"page_port": 0}} | sections
    (folder / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    if trials:
        write_table(folder / "plan.tsv", make_plan(folder, load_settings(folder), 1)[:trials])
    return folder


def wait_until(condition, what="a condition"):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


class Run:
    """A running command, with its output in a file."""

    def __init__(self, process, output, log):
        self.process, self._output, self._log = process, output, log

    def output(self):
        return self._output.read_text(encoding="utf-8")

    def records(self, kind, **fields):
        wanted = {"type": kind, **fields}.items()
        return [record for record in read_log(self._log) if wanted <= record.items()]

    def wait_for(self, condition):
        def met():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, self.output()
            return value

        return wait_until(met, self._output)

    def wait_for_record(self, kind, count=1, **fields):
        return self.wait_for(lambda: self.records(kind, **fields)[count - 1 :])[0]

    def page_address(self):
        return self.wait_for(lambda: re.search(r"http://127\.0\.0\.1:\d+/", self.output()))[0]

    def presenter(self):
        return self._innermost("--subject")

    def helper(self, role):
        return self._innermost(MODULES[role])

    def _innermost(self, argument):
        """Return the process with this argument. On Windows, those before it have only started the real Python."""
        found = None
        with suppress(psutil.Error):
            for process in [own := psutil.Process(self.process.pid), *own.children(recursive=True)]:
                with suppress(psutil.Error):
                    found = process if argument in process.cmdline() else found
        return found

    def kill_presenter(self):
        """SIGKILL the presenter, and wait until all that it started has gone by itself."""
        children = psutil.Process(self.process.pid).children(recursive=True)
        self.process.kill()
        self.process.wait()
        with suppress(AssertionError):
            wait_until(lambda: not any(map(_is_running, children)))
        left = [child.cmdline() for child in children if _is_running(child)]
        assert not left, f"these have not stopped: {left}"

    def finish(self, expect=0):
        assert self.process.wait(PATIENCE) == expect, self.output()
        assert "Traceback" not in self.output(), self.output()
        return self.output()


@contextmanager
def running(study, *options, subject="01", command=RUN, display="", cwd=None):
    """Start `run`. With no `display`, a simulated session starts its own."""
    output = study / f"output-{time.monotonic_ns()}.txt"
    with output.open("wb") as file:
        process = subprocess.Popen(
            [*map(str, command), str(study), "--subject", subject, *map(str, options)],
            cwd=cwd,
            env=os.environ | {"DISPLAY": display, "PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=subprocess.STDOUT,
        )
    with process:
        try:
            yield Run(process, output, study / "sessions" / f"sub-{subject}" / "ses-1" / "log.jsonl")
        finally:
            process.kill()


def check(study, display, *, expect=0):
    """Run `check` to its end."""
    return n400lab("check", study, env={"DISPLAY": display}, expect=expect)


def read_tsv(path):
    return pd.read_csv(path, sep="\t")


def assert_live_equals_offline(study, session, path=None):
    settings, events = session.settings(), session.events()
    learners = load_learners(study, settings.model)
    offline = session_regressors(events, session.info.categories, learners, settings.model.tau).dropna()
    live = read_tsv(path or session.folder / "surprise.tsv")
    assert live.trial.tolist() == events.trial[offline.index].tolist()
    assert list(live.columns[1:]) == list(offline.columns)
    np.testing.assert_allclose(live.iloc[:, 1:], offline, rtol=0, atol=1e-12)


def markers_of(session):
    """Return the log as it goes out on LSL."""
    return [as_marker(record, [*session.settings().response.keys, *COMMAND_KEYS]) for record in session.records()]


def assert_each_trial_is_accounted_for(session):
    """Each planned trial was shown once, in order, and only one that ends a segment is interrupted."""
    events = read_tsv(session.folder / "events.tsv")
    assert events.trial.tolist() == session.plan().trial.tolist()
    assert events.text.tolist() == session.plan().text.tolist()
    assert not events.interrupted[events.duplicated("segment", keep="last")].any()
    records = session.records()
    assert [record["seq"] for record in records] == list(range(len(records)))


def _is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
