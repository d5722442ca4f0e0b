import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from experiment.processes.activity import Activity, Process, activity_path, current_activity, end_activity, tracking
from experiment.processes.detached import start_check, start_session
from experiment.run import run_session
from study.errors import InputError, option
from study.log import read_log
from tests.experiment import live


def ended(study):
    return live.wait_until(lambda: not (now := current_activity(study)).is_under_way and now)


def test_session_outlives_its_starter_cannot_start_twice_and_can_be_ended(tmp_path, display, monkeypatch):
    monkeypatch.setenv("DISPLAY", display)
    study = live.make_study(tmp_path, recording={"source": "none"})
    starter = "import sys, experiment.processes.detached as d; d.start_session(sys.argv[1], '01', simulate=True)"
    subprocess.run([sys.executable, "-c", starter, study], check=True)
    try:
        for start in (start_check, lambda study: start_session(study, "02"), lambda study: run_session(study, "02")):
            with pytest.raises(InputError, match='Session 1 of subject "01" is running'):
                start(study)
        live.wait_until(lambda: (now := current_activity(study)).page or not now.is_under_way)
        running = current_activity(study)
        assert (running.state, running.mode, bool(running.page_key)) == ("running", "simulated", True), running.error
        assert {"LSL", "Disk", "Display"} <= {finding.name for finding in running.findings if finding.passed}
        live.wait_until(lambda: any(record["type"] == "stimulus" for record in read_log(running.folder / "log.jsonl")))
    finally:
        end_activity(study)
    assert current_activity(study).state == "crashed"


def test_one_of_many_clicks_starts_a_check_which_names_every_fault(tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", "")
    study = live.make_study(tmp_path, recording={"stream": uuid.uuid4().hex}, triggers={"serial_port": "absent"})
    with ThreadPoolExecutor(4) as threads:
        clicks = [threads.submit(start_check, study) for _ in range(4)]
    (started,) = [click.result() for click in clicks if not click.exception()]
    check = ended(study)
    assert (check.id, check.state) == (started.id, "failed")
    faults = [finding.name for finding in check.findings if not finding.passed]
    assert faults == ["Display"] * (sys.platform == "linux") + ["EEG", "Triggers"]
    assert "No EEG stream named" in check.error
    assert "Plug the box in" in check.error


def test_error_is_spelled_by_its_reader(tmp_path):
    with pytest.raises(InputError), tracking(tmp_path, Activity(task="check")):
        raise InputError(f"Use {option('resume', True)}.")
    assert current_activity(tmp_path).error == "Use `resume=True`."


def test_neither_a_reused_process_number_nor_a_torn_file_blocks_the_study(tmp_path):
    assert current_activity(tmp_path) is None
    earlier = Process(pid=Process.of().pid, started=Process.of().started - 1)
    with tracking(tmp_path, Activity(task="run", process=earlier)):
        assert current_activity(tmp_path).state == "crashed"
    activity_path(tmp_path).write_text('{"task": "ru')
    with tracking(tmp_path, Activity(task="check")):
        assert current_activity(tmp_path).state == "checking"
