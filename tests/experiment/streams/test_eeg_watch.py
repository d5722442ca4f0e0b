"""The live watch on made-up arrivals, in which any load of the computer can be planted."""

import numpy as np
import pytest

from experiment.streams.announcement import Amplifier
from experiment.streams.eeg_watch import EegWatch
from experiment.streams.layout import Layout
from study.formats.xdf import stream_header
from study.settings import Settings
from tests.experiment.mock_amplifier import CAP

RATE = 200


def watched(seconds, *, error=np.zeros_like, spoil=lambda samples, _: samples, load=0.001, on_receipt=False):
    """Return the watch, and the times at which it had a problem. A chunk is `load` seconds late on average."""
    rng, settings = np.random.default_rng(0), Settings()
    header = stream_header("A", "EEG", "", "float32", RATE, [{"label": label, "unit": "uV"} for label in CAP])
    watch = EegWatch(Layout(header, settings), Amplifier(name="A", source_id="", hostname=""), settings)
    times = np.arange(seconds * RATE) / RATE
    samples = spoil(rng.normal(3000, 10, (len(times), len(CAP))), times)
    arrivals = np.maximum.accumulate(times[7::8] + rng.exponential(load, len(times) // 8))
    stamps = times + error(times) + on_receipt * (arrivals - times[7::8]).repeat(8)
    taken, troubled = 0, []
    for now in np.cumsum(rng.uniform(0.05, 0.15, seconds * 10) + rng.exponential(load, seconds * 10)):
        if (come := 8 * np.searchsorted(arrivals, now)) > taken:
            watch.add(samples[taken:come], stamps[taken:come], now - stamps[come - 1])
            troubled += [now] * bool(watch.problem)
            taken = come
    return watch, troubled


@pytest.mark.parametrize(("load", "on_receipt"), [(0.001, False), (0.03, False), (0.3, False), (0.02, True)])
def test_a_slow_computer_is_not_a_faulty_amplifier(load, on_receipt):
    watch, troubled = watched(100, load=load, on_receipt=on_receipt)
    assert (troubled, watch.clock.doubt_edges, watch.is_sound) == ([], [], True)


@pytest.mark.parametrize(("step", "load"), [(-0.25, 0.03), (0.25, 0.03), (-0.015, 0.001), (0.02, 0.001), (-50, 0.001)])
def test_stamps_that_step_are_doubted_from_that_sample_until_they_are_right_again(step, load):
    watch, troubled = watched(30, error=lambda times: step * ((times >= 10) & (times < 20)), load=load)
    first, last = np.divide(watch.clock.doubt_edges, RATE)
    assert 9.5 < first <= 10
    assert 20 <= last < 24
    assert 10 < troubled[0] < 13
    assert watch.is_sound


@pytest.mark.parametrize("drift", [0.0005, -0.0005])
def test_stamps_that_drift_are_doubted_from_where_they_are_about_10_ms_off(drift):
    watch, troubled = watched(110, error=lambda times: drift * times)
    assert 0.005 < abs(drift) * watch.clock.doubt_edges[0] / RATE <= 0.015
    assert troubled[-1] > 109


def test_a_program_that_comes_back_with_another_clock_is_never_sound():
    watch, _ = watched(6, error=lambda times: np.full_like(times, -0.25))
    assert (watch.clock.confirmed, watch.clock.doubt_edges) == (False, [0])
    assert "behind" in watch.problem


def test_a_dead_signal_is_a_problem_within_a_second_and_until_it_is_back():
    watch, troubled = watched(12, spoil=lambda samples, times: samples * (abs(times - 6) > 2)[:, None])
    assert (troubled[0], troubled[-1]) == pytest.approx((4.6, 9), abs=0.3)
    assert watch.is_sound


@pytest.mark.parametrize(("own", "is_a_problem"), [(0, True), (0.05, True), (0.3, False)])
def test_one_signal_in_every_live_channel_is_a_problem_and_a_shared_hum_on_quiet_eeg_is_not(own, is_a_problem):
    def spoil(samples, times):
        during = (times >= 4) & (times < 8)
        samples[during] = 3000 + own * (samples[during] - 3000) + 200 * np.sin(100 * np.pi * times[during, None] + 1)
        samples[:, CAP.index("Oz")] = 0
        return samples

    watch, troubled = watched(12, spoil=spoil)
    assert troubled[:1] + troubled[-1:] == pytest.approx([5, 9] * is_a_problem, abs=0.3)
    assert watch.is_sound


def test_short_holes_are_a_problem_once_they_keep_coming():
    def with_holes(every):
        return lambda samples, times: np.where((times % every < every - 0.02)[:, None], samples, np.nan)

    assert not watched(30, spoil=with_holes(12))[1]
    assert "dropping out" in watched(8, spoil=with_holes(1.5))[0].problem


def test_a_signal_that_changes_its_unit_is_a_problem():
    watch, _ = watched(8, spoil=lambda samples, times: samples * np.where(times < 3, 1, 1000)[:, None])
    assert "which EEG never is" in watch.problem


def test_single_flat_and_noisy_channels_are_named_and_stop_nothing():
    sizes = np.select([np.equal(CAP, "Pz"), np.equal(CAP, "Oz")], [0, 30], 1)
    hum = np.equal(CAP, "Cz") * 500
    watch, troubled = watched(4, spoil=lambda x, times: x * sizes + np.outer(np.sin(100 * np.pi * times), hum))
    assert (watch.signal.bad_channels(), troubled) == ({"Pz": "flat", "Oz": "noisy"}, [])
