import numpy as np
import pytest

from study.lag import trial_lags
from study.settings import Settings
from study.stamps import doubts_from_steps, recorded_doubts, stretches, true_rate, without

RATE = 250


def stamps(*steps, rate=RATE, jitter=0.0):
    """A minute of stamps, made for chunks of ten samples, with each (sample, seconds) added from there on."""
    times = np.arange(60 * RATE) / rate + np.random.default_rng(0).exponential(jitter, 6 * RATE).repeat(10)
    for sample, seconds in steps:
        times[sample:] += seconds
    return times


def sound(times):
    parts = stretches(times, RATE)
    return [part[:2] for part in without(parts, doubts_from_steps(times, parts, 0.01))]


@pytest.mark.parametrize("jitter", [0, 0.004])
@pytest.mark.parametrize("rate", [250, 240, 275])
def test_true_rate_is_found_between_gaps(rate, jitter):
    times = stamps((5000, 3.0), rate=rate, jitter=jitter)
    assert true_rate(times, stretches(times, RATE), RATE) == pytest.approx(rate, abs=0.1)


def test_lost_samples_break_a_stream_and_leave_no_doubt():
    assert sound(stamps((3000, 0.02), (9000, 5))) == [(0, 3000), (3000, 9000), (9000, 15000)]


def test_stamps_are_in_doubt_from_a_step_back_until_it_is_undone():
    assert sound(stamps((3000, -0.25))) == [(0, 3000)]
    assert sound(stamps((3000, -0.25), (6000, 1), (9000, 0.25))) == [(0, 3000), (9000, 15000)]


def test_a_step_back_that_undoes_a_jump_puts_the_part_between_in_doubt():
    assert sound(stamps((3000, 0.25), (9000, -0.25))) == [(0, 3000), (9000, 15000)]


def test_a_program_that_stalls_and_catches_up_loses_only_that_moment():
    times = stamps()
    times[3000:3400] = times[3400] + np.tile(np.arange(-10, 0), 40) / RATE
    (_, stop), *_, (start, end) = sound(times)
    assert (stop, end) == (3000, 15000)
    assert start <= 3400


def test_a_recorded_doubt_with_no_end_lasts_to_the_end_of_the_file():
    assert recorded_doubts([10, 20, 50], 80) == [(10, 20), (50, 80)]
    assert recorded_doubts([], 80) == []


def test_a_lag_measured_over_lsl_holds_for_its_own_run_and_not_for_hardware_triggers():
    stimulus = {"type": "stimulus"}
    records = [{"type": "start", "measured_lag": -0.02001}, stimulus, {"type": "start"}, stimulus]
    assert trial_lags(records, Settings(display={"lag": 0.012}), by_lsl=True).tolist() == [-0.02001, 0.012]
    assert trial_lags(records, Settings(display={"lag": 0.012}), by_lsl=False).tolist() == [0.012, 0.012]
    released = [{"type": "start", "measured_lag": 0.03401}, stimulus]
    assert trial_lags(released, Settings(display={"lag": 0.034}), by_lsl=False).tolist() == [0]
