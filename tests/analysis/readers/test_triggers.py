import edfio
import numpy as np
import pytest

from analysis.readers.opening import open_recording
from analysis.readers.triggers import channel_triggers, trigger_label
from study.settings.recording import RecordingSettings


def decoded(values, rate=2048):
    triggers = channel_triggers("Status", np.array(values), rate, lambda samples: samples)[-1]
    return list(zip(triggers.times.tolist(), triggers.labels.tolist(), strict=True)), triggers.glitches


@pytest.mark.parametrize("idle", [0xFF00, 0x98FF00, -6815744])
def test_biosemis_status_bits_and_idle_inputs_are_not_part_of_the_code(idle):
    assert decoded([idle] * 9 + [idle | 202] * 9 + [idle] * 9) == ([(9, "202")], 0)


def test_a_code_that_settles_over_a_sample_is_one_trigger_and_counts_as_a_glitch():
    assert decoded([0] * 5 + [16] + [17] * 20 + [1] + [0] * 5) == ([(5, "17")], 2)


def test_pulses_of_one_sample_and_codes_that_follow_without_a_rest_are_kept():
    assert decoded([0, 0, 2, 0, 0, 1, 0] + [5] * 9 + [3] * 9 + [0])[0] == [(2, "2"), (5, "1"), (7, "5"), (16, "3")]


def test_lines_that_rest_above_zero_give_only_their_pulses():
    assert decoded(([254] * 30 + [255] * 5) * 2 + [254])[0] == [(30, "255"), (65, "255")]


def test_a_button_on_the_upper_byte_does_not_split_a_pulse():
    assert decoded([0] * 5 + [7] * 5 + [256 + 7] * 5 + [256] * 5 + [0])[0] == [(5, "7")]


@pytest.mark.parametrize("text", ["17", "17.0", "S 17", "s17", "Stimulus/S 17", "17@1574241", " 017 "])
def test_a_code_has_one_label_in_every_format(text):
    assert trigger_label(text) == "17"
    assert trigger_label("Response/R 17") != "17"


@pytest.mark.parametrize(
    "text", ["Event/3", "Event/E  3", "condition 3", "mk12=S  3", "Comment/Trigger 3", "DIN3", "Marker: 3", "Stim_3"]
)
def test_vendors_forms_give_the_code(text):
    assert trigger_label(text) == "3"


@pytest.mark.parametrize("bit", [0x80, 0x100, 0x8000, 0x10000, 0x400000])
def test_a_bit_that_goes_on_and_off_during_a_held_code_makes_no_new_stimulus(bit):
    lines = np.repeat([0, 1, 0, 2, 0, 3, 0], 100)
    for start in (130, 160, 280, 580):
        lines[start : start + (10 if start < 200 else 40)] |= bit
    assert [pulse for pulse in decoded(lines)[0] if pulse[1] != "128"] == [(100, "1"), (300, "2"), (500, "3")]


@pytest.mark.parametrize("scale", [0.99999, 1.00002, 1e-6])
def test_codes_that_were_scaled_are_rounded(scale):
    assert decoded(scale * np.repeat([0, 2, 0, 200, 0], 9))[0] == [(9, "2"), (27, "200")]


@pytest.mark.parametrize("limits", [(0, 255), (-3, 7000), (-32768, 32767)])
def test_an_edfs_status_channel_gives_its_codes_under_any_scale(tmp_path, limits):
    status = edfio.EdfSignal(np.repeat([0.0, 2, 0, 17, 0], 20), 100, label="Status", physical_range=limits)
    cz = edfio.EdfSignal(np.arange(100.0) % 7, 100, label="Cz", physical_dimension="uV")
    edfio.Edf([cz, status]).write(tmp_path / "a.edf")
    (triggers,) = open_recording(tmp_path / "a.edf", RecordingSettings()).triggers
    assert (triggers.times.round(2).tolist(), triggers.labels.tolist()) == ([0.2, 0.6], ["2", "17"])
