import numpy as np
import pytest

from analysis.readers.triggers import channel_triggers, trigger_label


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
