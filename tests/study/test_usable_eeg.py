import numpy as np
import pytest

from study.usable_eeg import dead_blocks, judge_trials

REFERENCE = np.arange(12) >= 10


@pytest.mark.parametrize("value", [0, 187_500, np.nan, np.inf, -np.inf])
def test_zeros_a_rail_and_missing_numbers_are_dead(value):
    values = np.random.default_rng(0).normal(20_000, 5, (2, 105)).astype(np.float32)
    values[1, 25:75] = value
    assert dead_blocks(values, 25, 0.05).tolist() == [[False] * 5, [False, True, True, False, False]]
    assert dead_blocks(values[1], 25, None).any() == (not np.isfinite(value))


def verdict(*spans):
    dead = np.zeros((40, 12), bool)
    for span in spans:
        dead[span] = True
    found = judge_trials(dead, REFERENCE)
    return np.flatnonzero(found.unusable).tolist(), np.flatnonzero(found.flat_channels).tolist()


@pytest.mark.parametrize("channels", [slice(None), 10, slice(0, 6)])
def test_a_session_that_dies_keeps_its_good_part_and_all_its_channels(channels):
    assert verdict(np.s_[11:, channels]) == (list(range(11, 40)), [])


def test_one_dead_channel_costs_a_few_trials_or_else_is_given_up():
    assert verdict(np.s_[5:7, 3]) == ([5, 6], [])
    assert verdict(np.s_[25:, 3]) == ([], [3])


def test_sockets_that_were_never_connected_cost_no_trial():
    assert verdict(np.s_[:, :6], np.s_[30:]) == (list(range(30, 40)), list(range(6)))
    assert verdict(np.s_[:]) == (list(range(40)), list(range(12)))
