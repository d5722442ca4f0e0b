"""Sessions on a network and a disk of the test's own making, in Linux namespaces that reach nothing else."""

import json
import shutil
import subprocess
from pathlib import Path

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
  until ip link show cable-b >/dev/null 2>&1; do sleep 0.05; done
  ip link set lo up; ip address add 10.40.0.2/24 dev cable-b; ip link set cable-b up
  ip route add default dev cable-b
  cd ../office; exec {second}' sh "$@" &
second=$!
until test -e ../made; do sleep 0.05; done
ip link add cable-a type veth peer name cable-b netns $second
ip address add 10.40.0.1/24 dev cable-a; ip link set cable-a up
ip route add default dev cable-a
{first}
wait $second
"""
CLIENT = f'"$1" {Path(__file__).with_name("other_program.py")}'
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
        command = [*unshare, "env", "--unset=LSLAPICFG", f"DISPLAY={display}", "sh", "-ec", script, "sh", *COMMAND]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=live.PATIENCE)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    return run


def test_companion_and_recorder_work_on_a_second_computer_that_shares_no_disk(tmp_path, in_namespaces):
    setup = live.make_study(tmp_path / "setup", 70, lsl={"scope": "lab"}, model={"tau": 7})
    office = live.make_study(tmp_path / "office", lsl={"scope": "lab"})
    first = '"$@" run . --subject 01 --simulate --plan plan.tsv'
    in_namespaces(TWO_COMPUTERS.format(first=first, second='"$@" companion . --record'), setup)
    session = find_session(setup, "01", 1, "simulated")
    (folder,) = (office / "sessions" / "companion").iterdir()
    live.assert_live_equals_offline(setup, session, folder / "surprise.tsv")
    contents = read_contents(folder / "recording-1.xdf")
    assert contents.markers == live.markers_of(session)[contents.markers[0]["seq"] :]
    assert contents.stretches[-1][1] > session.events().time.iloc[-1] + 0.9


@pytest.mark.parametrize(
    "lab_config", ["", "[ports]\nBasePort = 17000\n[lab]\nSessionID = booth-2\n"], ids=["stock", "own"]
)
def test_recorder_with_its_own_settings_finds_the_markers_on_a_computer_with_no_network(
    tmp_path, in_namespaces, lab_config
):
    study = live.make_study(tmp_path, 60, recording={"source": "none"})
    if lab_config:
        (study / "lsl_api.cfg").write_text(lab_config, encoding="utf-8")
    script = f'ip link set lo up; {CLIENT} heard.json & "$@" run . --subject 01 --simulate --plan plan.tsv; wait $!'
    assert ("the settings in lsl_api.cfg" in in_namespaces(script, study)) == bool(lab_config)
    heard = json.loads((study / "heard.json").read_bytes())
    assert json.loads(heard["n400lab-markers"][-1])["type"] == "end"
    assert {"n400lab-codes", "n400lab-surprise"} < set(heard)


def test_by_default_another_computer_reads_no_name_path_or_setting_from_any_stream(tmp_path, in_namespaces):
    setup = live.make_study(tmp_path / "setup", 90, analysis={"window": [0.3141, 0.5]})
    plan = live.read_tsv(setup / "plan.tsv")
    plan.assign(initials="Quixote").to_csv(setup / "plan.tsv", sep="\t", index=False)
    (tmp_path / "office").mkdir()
    (tmp_path / "office" / "lsl_api.cfg").write_text("[lab]\nKnownPeers = {10.40.0.1}\n", encoding="utf-8")
    first = '"$@" run . --subject Quixote --simulate --plan plan.tsv'
    in_namespaces(TWO_COMPUTERS.format(first=first, second=f"{CLIENT} heard.json"), setup)
    text = (tmp_path / "office" / "heard.json").read_text(encoding="utf-8")
    heard = json.loads(text)
    assert {"n400lab-markers", "n400lab-heartbeats"} < set(heard)
    assert any('"stimulus"' in marker for marker in heard["n400lab-markers"])
    assert "n400lab-history" not in heard
    assert [secret for secret in ("Quixote", "setup", tmp_path.name, "0.3141", "settings") if secret in text] == []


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
