import mne
import numpy as np
import pytest

from study.usable_eeg import dead_blocks, is_one_signal, judge_trials

REFERENCE = np.arange(12) >= 10


@pytest.mark.parametrize("value", [0, 187_500, np.nan, np.inf, -np.inf])
def test_zeros_a_rail_and_missing_numbers_are_dead(value):
    values = np.random.default_rng(0).normal(20_000, 5, (2, 105)).astype(np.float32)
    values[1, 25:75] = value
    assert dead_blocks(values, 25, 0.05).tolist() == [[False] * 5, [False, True, True, False, False]]
    assert dead_blocks(values[1], 25, None).any() == (not np.isfinite(value))


def test_no_second_of_real_eeg_is_one_signal_even_under_a_large_hum(shared_data):
    raw = mne.io.read_raw_edf(shared_data / "resting_eeg" / "Subject00_1.edf", verbose="error")
    values = 1e6 * raw.get_data(["EEG Fz", "EEG F3", "EEG F4"], tmax=60) + 500 * np.sin(
        100 * np.pi * raw.times[:30_000]
    )
    assert not any(map(is_one_signal, np.split(values, 60, axis=1)))
    assert all(map(is_one_signal, np.split(values[[0, 0, 0]], 60, axis=1)))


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
