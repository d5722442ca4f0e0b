import json
import uuid
from contextlib import closing

import numpy as np
import pytest

from experiment.equipment.cap_view import CapView
from tests.experiment.live import make_study, wait_until
from tests.experiment.mock_amplifier import CAP, Program, sending


def test_traces_are_in_microvolts_and_bad_channels_are_named_while_the_amplifier_is_there(tmp_path):
    def spoil(samples, times):
        samples[:, CAP.index("Cz")] += 2 * 50 * np.sin(2 * np.pi * 5 * times)
        samples[:, CAP.index("Pz")] += 2 * 500 * np.sin(2 * np.pi * 5 * times)
        samples[:, CAP.index("M1")] = np.nan
        return samples, times

    name, program = uuid.uuid4().hex, Program(fields={"scaling_factor": "0.5"}, microvolts_a_unit=0.5, offset=9000)
    make_study(tmp_path, recording={"stream": name}, preprocessing={"bad_channels": {"01": ["Fz"]}})
    with closing(CapView(tmp_path, "01")) as cap:
        wait_until(lambda: "No EEG stream" in cap.view()["problem"])
        with sending(program, name=name, spoil=spoil):
            view = wait_until(lambda: cap.view()["channels"] and cap.view())
        wait_until(lambda: not cap.view()["channels"])
    channels = {channel["name"]: channel for channel in json.loads(json.dumps(view, allow_nan=False))["channels"]}
    bad = {name: (each["state"], each["needed"]) for name, each in channels.items() if each["state"] != "good"}
    assert bad == {"M1": ("flat", True), "Pz": ("noisy", False), "Fz": ("given up", False)}
    assert np.sqrt(np.mean(np.square(channels["Cz"]["trace"]))) == pytest.approx(50 / np.sqrt(2), rel=0.05)
    assert "flat or empty in M1" in view["problem"]
