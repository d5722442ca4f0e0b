import os
import shutil
import uuid

import pandas as pd
import pytest

from experiment.equipment.preflight import Preflight
from experiment.equipment.trigger_ports import TriggerPorts
from experiment.run import run_session
from study.errors import InputError
from study.plans import read_plan
from study.sessions import create_session
from study.settings import Settings, load_settings
from study.settings.session import TriggerSettings
from tests.experiment import live
from tests.experiment.mock_amplifier import amplifier, settings_for


def preflight_for(stream, *, display=None, **settings):
    return Preflight(Settings(**settings_for(stream, **settings), display=display))


def test_two_streams_of_one_name_are_refused():
    with amplifier() as name, amplifier(name=name), pytest.raises(InputError, match="Several EEG streams fit"):
        preflight_for(name).check_eeg()


def test_hidden_stream_times_out_with_advice_and_leaves_the_id_free(tmp_path):
    study = live.make_study(tmp_path, recording={"stream": uuid.uuid4().hex})
    with pytest.raises(InputError, match=r"No EEG stream named .* firewalls"):
        run_session(study, "01")
    assert not (study / "sessions").exists()


def test_disk_too_small_for_the_recording_is_refused(tmp_path):
    preflight = Preflight(Settings(), eeg_bytes_a_second=shutil.disk_usage(tmp_path).total)
    with pytest.raises(InputError, match="Make room"):
        preflight.check_disk(tmp_path, pd.DataFrame({"isi": [0.8]}))


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_serial_trigger_is_one_raw_byte_that_a_later_frame_resets():
    terminal, port = os.openpty()
    ports = TriggerPorts(TriggerSettings(serial_port=os.ttyname(port)))
    for code in (10, 13, 250):  # a terminal would take the first two for line ends
        ports.send(code, now=1.0)
        ports.end_pulse(1.004)
        assert os.read(terminal, 9) == bytes([code])
        ports.end_pulse(1.016)
        ports.end_pulse(1.033)
        assert os.read(terminal, 9) == b"\0"
    os.close(terminal)
    ports.send(1, now=2.0)
    assert "Check its cable" in str(ports.failure())
    ports.close()
    os.close(port)


def test_missing_trigger_port_is_named(tmp_path):
    with pytest.raises(InputError, match=r"triggers\.serial_port .* Plug the box in"):
        TriggerPorts(TriggerSettings(serial_port=str(tmp_path / "absent")))


def test_check_passes_a_sound_set_up_and_says_what_it_could_not_test(tmp_path, display):
    study = live.make_study(tmp_path, recording={"source": "none"})
    output = live.check(study, display).stdout
    for line in ("LSL: working", "not for participants", "Response keys: not tested", "Ready for a session"):
        assert line in output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subject": "02", "resume": True}, "no real session 1"),
        ({"subject": "01", "resume": True, "seed": 2}, "began with another plan"),
        ({"subject": "01"}, "nothing was changed"),
        ({"subject": "../x"}, "cannot be a subject's ID"),
        ({"subject": "02", "seed": 1, "plan": "plan.tsv"}, "not both"),
    ],
)
def test_run_refuses_bad_options_before_any_window(tmp_path, options, message):
    study = live.make_study(tmp_path, 5)
    plan, details = read_plan(study / "plan.tsv"), {"response_key": "f"}
    create_session(study, "01", 1, "real", settings=load_settings(study), plan=plan, seed=1, details=details)
    with pytest.raises(InputError, match=message):
        run_session(study, **options)
