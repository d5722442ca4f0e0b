"""Whole sessions through PsychoPy, real LSL and separate processes. Each is slow, so each test checks much."""

import hashlib
import json
import os
import socket
import sys
import uuid

import numpy as np
import pytest
import pyxdf

from analysis.analyze import analyze
from stimuli.planning import make_plan
from study.sessions import create_session, find_session
from study.settings import load_settings
from study.triggers import CODE_STREAM, MARKER_STREAM
from tests.experiment import live
from tests.experiment.keyboard import other_window, press
from tests.experiment.mock_amplifier import amplifier, settings_for
from tests.support import SHARED_DATA, n400lab

pytestmark = pytest.mark.usefixtures("display")
PLANTED_SLOPE = -50
# The shortest trials in which one word's N400 is over before the next word's baseline.
UNHURRIED = {"word": 0.5, "isi": [0.15, 0.2]}


def session_of(study, mode="simulated"):
    return find_session(study, "01", 1, mode)


def fingerprint(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


def slope_at_the_planted_tau(study):
    models = analyze(study).results["models"]
    return next(model for model in models if (model["measure"], model["tau"]) == ("bayesian_surprise", 3))


def assert_recording_holds_every_marker_at_its_flip(session):
    streams, _ = pyxdf.load_xdf(session.folder / "recording-1.xdf")
    markers, codes = ({s["info"]["name"][0]: s for s in streams}[name] for name in (MARKER_STREAM, CODE_STREAM))
    records, events = session.records(), session.events()
    assert [json.loads(sample[0]) for sample in markers["time_series"]] == live.markers_of(session)
    assert (records[0]["type"], records[-1]["type"]) == ("start", "end")
    assert codes["time_series"].ravel().tolist() == events.code.tolist()
    np.testing.assert_allclose(codes["time_stamps"], events.time, rtol=0, atol=1e-3)
    assert float(markers["info"]["nominal_srate"][0]) == float(codes["info"]["nominal_srate"][0]) == 0
    assert markers["info"]["source_id"][0].endswith(session.info.id)


def test_analyze_recovers_a_planted_slope_from_a_live_session_and_finds_none_without(tmp_path):
    recording = SHARED_DATA / "resting_eeg" / "Subject00_1.edf"
    simulation = {"background": str(recording)} if recording.exists() else {"noise": 10}
    planted = live.make_study(tmp_path / "a", 50, timing=UNHURRIED, simulation=simulation | {"slope": PLANTED_SLOPE})
    null = live.make_study(tmp_path / "b", 50, timing=UNHURRIED, simulation={"slope": 0, "blinks_per_minute": 30})
    for name in ("analysis.py", "model.py"):
        (planted / name).write_text("raise SystemExit('the user\\'s own file was imported')")
    module = [sys.executable, "-m", "experiment"]
    with (
        live.running(planted, "--simulate", "--plan", "plan.tsv", command=module, cwd=planted) as run,
        live.running(null, "--simulate", "--plan", null / "plan.tsv") as other,
    ):
        assert "0 markers lost, 0 trials without EEG" in run.finish()
        other.finish()

    session = session_of(planted)
    live.assert_each_trial_is_accounted_for(session)
    live.assert_live_equals_offline(planted, session)
    assert_recording_holds_every_marker_at_its_flip(session)
    found, nothing = slope_at_the_planted_tau(planted), slope_at_the_planted_tau(null)
    assert abs(PLANTED_SLOPE) > 8 * found["se"]
    assert abs(found["slope"] - PLANTED_SLOPE) < 3 * found["se"]
    assert abs(nothing["slope"]) < 3 * nothing["se"]

    online = live.read_tsv(session_of(null).folder / "live_amplitudes.tsv")
    both = live.read_tsv(null / "results" / "trials.tsv").query("rejected == 0").merge(online, on="trial")
    assert len(both) > 25
    assert both.amplitude_x.corr(both.amplitude_y) > 0.9

    before = fingerprint(planted)
    assert "nothing was changed" in n400lab("run", planted, "--subject", "01", "--simulate", expect=2).stderr
    assert fingerprint(planted) == before


def test_real_key_presses_are_scored_whatever_has_the_focus_and_the_operator_can_pause_and_quit(tmp_path, display):
    stream = uuid.uuid4().hex
    study = live.make_study(tmp_path, timing={"word": 1.5}, **settings_for(stream))
    (study / "plan.tsv").write_text(
        "trial,block,kind,text,category,run,position,isi\n"
        "1,1,nonword,Blorf,,,,0.1\n2,1,word,Möhre,*neu*,1,1,0.1\n3,2,nonword,Plimp,,,,5\n4,3,word,Straße,*neu*,2,1,0.1\n",
        encoding="utf-8",
    )

    with amplifier(name=stream), live.running(study, "--plan", study / "plan.tsv", display=display) as run:
        run.wait_for_record("screen", name="instructions")
        second = n400lab("run", study, "--subject", "01", "--resume", expect=2)
        assert "is running in another window" in second.stderr
        press(display, "f")
        run.wait_for_record("stimulus", trial=1)
        press(display, "f", "f", "p")
        run.wait_for_record("screen", name="paused")
        press(display, "space")
        run.wait_for_record("stimulus", trial=2)
        press(display, "j")
        run.wait_for_record("screen", name="break")
        press(display, "space")
        run.wait_for_record("stimulus", trial=3)
        with other_window(display):
            press(display, "f")
            run.wait_for_record("key", elsewhere=True)
            press(display, "p", "f", "w", "Escape", "Return")
            run.wait_for_record("screen", 2, name="break")
            press(display, "space")
        press(display, "Escape")
        run.wait_for_record("screen", name="confirm_quit")
        press(display, "Return")
        output = run.finish()
    assert "2 of 2 hits (100%), 0 false alarms in 1 word," in output
    assert "0 markers lost, 0 trials without EEG" in output

    session = session_of(study, "real")
    keys = run.records("key")
    assert [(key["key"], key["trial"]) for key in keys] == [
        *[("f", None), ("f", 1), ("f", 1), ("p", 1), ("space", None)],
        *[("j", 2), ("space", None), ("f", 3), ("escape", None), ("return", None)],
    ]
    assert [key["trial"] for key in keys if key.get("elsewhere")] == [3]
    events = session.events()
    assert events.response_time[0] == pytest.approx(keys[1]["time"] - events.time[0])
    assert 0 < events.response_time[0] < 1.6
    assert np.isnan(events.response_time[1])
    start, end = session.records()[0], session.records()[-1]
    assert start["keyboard"] in ("ptb", "window")
    assert (start["paced"], start["host"], end["reason"]) == (True, socket.gethostname(), "quit")
    live.assert_live_equals_offline(study, session)


@pytest.fixture
def trigger_box():
    """A serial port's name and a function that reads what it got. Windows has no pseudo-terminals."""
    if sys.platform == "win32":
        yield None, bytes
        return
    terminal, port = os.openpty()
    os.set_blocking(terminal, False)
    yield os.ttyname(port), lambda: os.read(terminal, 4096)
    os.close(terminal)
    os.close(port)


def test_session_survives_the_death_of_each_of_its_processes(tmp_path, trigger_box):
    port, received = trigger_box
    study = live.make_study(tmp_path, 90, triggers={"serial_port": port, "reset": False})
    with live.running(study, "--simulate", "--plan", study / "plan.tsv") as run:
        run.wait_for_record("stimulus", trial=20)
        run.helper("companion").kill()
        run.helper("recorder").kill()
        paused = run.wait_for_record("screen", name="not_recording")
        run.wait_for(lambda: run.records("stimulus")[-15]["time"] > paused["time"])
        run.helper("amplifier").kill()
        paused = run.wait_for_record("screen", 2, name="not_recording")
        run.wait_for(lambda: run.records("stimulus")[-3]["time"] > paused["time"])
        run.kill_presenter()
    assert "No EEG is being saved. Check the amplifier" in run.output()
    session = session_of(study)
    assert all("footer" in stream for stream in pyxdf.load_xdf(session.folder / "recording-3.xdf")[0])
    notes = " ".join(record["text"] for record in run.records("note"))
    assert all(f"The {role} died" in notes for role in ("companion", "recorder", "amplifier"))
    with session.log_path.open("ab") as log:
        log.write(b'{"type":"stimulus","ti')
    before = session.log_path.read_bytes()
    received()

    with live.running(study, "--simulate", "--resume") as run:
        assert "is complete" in run.finish()
    assert session.log_path.read_bytes().startswith(before)
    live.assert_each_trial_is_accounted_for(session)
    live.assert_live_equals_offline(study, session)
    resumed = session.events().query("segment == 2")
    assert list(received()) == ([1, 2, 4, 8, 16, 32, 64, 128, *resumed.code] if port else [])
    assert analyze(study).results["n_trials"] > 30


def test_pilot_is_short_needs_no_eeg_and_gets_its_own_plan_and_the_other_hand(tmp_path, display):
    study = live.make_study(tmp_path, response={"pilot_blocks": 1}, timing={"word": 0.02, "isi": [0.02, 0.02]})
    settings = load_settings(study)
    plan = make_plan(study, settings, 0)
    create_session(study, "A", 1, "pilot", settings=settings, plan=plan, seed=0, details={"response_hand": "left"})
    with live.running(study, "--pilot", display=display) as run:
        run.wait_for_record("screen", name="instructions")
        press(display, "j")
        run.wait_for_record("screen", name="break")
        press(display, "space")
        assert "is complete" in run.finish()
    session = session_of(study, "pilot")
    assert (
        session.events().text.tolist() == make_plan(study, settings, session.info.seed).query("block < 2").text.tolist()
    )
    assert not list(session.folder.glob("recording*"))
