"""Sessions on a network and a disk of the test's own making, in Linux namespaces that reach nothing else."""

import shutil
import subprocess

import pytest

from experiment.processes.recorded import read_contents
from study.sessions import find_session
from tests.experiment import live
from tests.support import COMMAND

# Two computers joined by one cable. The second cannot see the first one's study.
TWO_COMPUTERS = """
ip link set lo up
unshare --net --mount sh -ec '
  mount -t tmpfs none ../setup
  touch ../made
  until ip link show cable-b 2>/dev/null; do sleep 0.05; done
  ip link set lo up; ip address add 10.40.0.2/24 dev cable-b; ip link set cable-b up
  ip route add default dev cable-b
  cd ../office; exec "$@" companion . --record' sh "$@" &
until test -e ../made; do sleep 0.05; done
ip link add cable-a type veth peer name cable-b netns $!
ip address add 10.40.0.1/24 dev cable-a; ip link set cable-a up
ip route add default dev cable-a
"$@" run . --subject 01 --simulate --plan plan.tsv
wait $!
"""
FULL_DISK = """
mkdir sessions; mount -t tmpfs -o size=8m none sessions
"$@" run . --subject 01 --simulate --plan plan.tsv &
until grep -qs '"trial":5,' sessions/*/*/log.jsonl; do kill -0 $!; sleep 0.05; done
cat /dev/zero > sessions/filler || true
wait $! || echo "exit code $?"
rm sessions/filler; cp -r sessions kept
"""


@pytest.fixture
def in_namespaces(display):
    unshare = ["unshare", "--user", "--map-root-user", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("needs iproute2 and the right to make namespaces")

    def run(script, folder):
        command = [*unshare, "env", f"DISPLAY={display}", "sh", "-ec", script, "sh", *COMMAND]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=live.PATIENCE)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    return run


def test_companion_and_recorder_work_on_a_second_computer_that_shares_no_disk(tmp_path, in_namespaces):
    setup = live.make_study(tmp_path / "setup", 70, lsl={"scope": "lab"}, model={"tau": 7})
    office = live.make_study(tmp_path / "office", lsl={"scope": "lab"})
    in_namespaces(TWO_COMPUTERS, setup)
    session = find_session(setup, "01", 1, "simulated")
    (folder,) = (office / "sessions" / "companion").iterdir()
    live.assert_live_equals_offline(setup, session, folder / "surprise.tsv")
    contents = read_contents(folder / "recording-1.xdf")
    assert contents.markers == session.records()[contents.markers[0]["seq"] :]
    assert contents.stretches[-1][1] > session.events().time.iloc[-1] + 0.9


def test_full_disk_stops_the_session_cleanly_with_the_log_whole(tmp_path, in_namespaces):
    study = live.make_study(tmp_path, 300)
    output = in_namespaces("ip link set lo up" + FULL_DISK, study)
    assert "No space left on device" in output
    assert "go on with --resume" in output
    assert "exit code 2" in output
    (study / "sessions").rmdir()
    (study / "kept").rename(study / "sessions")
    session = find_session(study, "01", 1, "simulated")
    records = session.records()
    assert len(records) == len(session.log_path.read_bytes().splitlines())
    assert [record["seq"] for record in records] == list(range(len(records)))
    assert (records[-1]["type"], records[-1]["reason"]) == ("end", "error")
    assert not session.events().interrupted.any()
