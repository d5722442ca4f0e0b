import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from analysis.alignment.order_matching import match_by_order
from analysis.alignment.trigger_matching import Events, match

RATE = 512


def session(rng, count, *, codes, jitter, interval=1.65):
    category = np.repeat(np.cumsum(rng.integers(1, 10, count)) % 10, rng.integers(4, 9, count))[:count]
    labels = {
        "item": 10 * category + rng.integers(10, size=count),
        "category": category,
        "oddball": (rng.random(count) < 0.15).astype(int),
        "none": np.zeros(count, int),
    }[codes]
    steps = np.rint(60 * (interval + rng.uniform(0, jitter, count))) / 60
    steps[250::250] += rng.uniform(10, 200, len(steps[250::250]))
    return Events(np.cumsum(steps), labels)


def recorded(rng, trials, *, lost=0.05, spurious=0.01, drift=50e-6, pauses=0, fitting=False):
    """Return triggers, and the trial that each belongs to (-1 for none).

    After a `fitting` pause, the next trigger comes just when the first of the missed trials was due.
    """
    times, truth = trials.times * (1 + drift) + rng.uniform(-500, 500), np.arange(len(trials))
    kept = rng.random(len(trials)) >= lost
    paused = np.zeros(len(trials), bool)
    for start in rng.integers(len(trials) - 30, size=pauses):
        stop = start + rng.integers(1, 30)
        if paused[start : stop + 1].any():
            continue
        kept[start:stop], paused[start : stop + 1] = False, True
        times[stop:] -= max(times[stop] - times[start] - (0 if fitting else rng.uniform(0, 1)), 0)
    extra = round(spurious * len(trials))
    times = np.concatenate([times[kept], rng.uniform(times[0], times[-1], extra)])
    codes = np.concatenate([trials.codes[kept], rng.choice(trials.codes, extra)])
    order = np.argsort(times)
    return Events(np.rint(times[order] * RATE) / RATE, codes[order]), np.concatenate([truth[kept], [-1] * extra])[order]


def check(trials, triggers, truth, *, found_share):
    rows, found = match(trials, triggers, RATE)
    real = truth[found] >= 0
    assert (truth[found][real] == rows[real]).all()
    # A spurious trigger can pass only by falling where, to a frame, a real one with its code was due.
    for row, trigger in zip(rows[~real], found[~real], strict=True):
        near = np.flatnonzero(real)[np.argsort(abs(rows[real] - row))[:4]]
        expected = triggers.times[found[near]] + trials.times[row] - trials.times[rows[near]]
        assert abs(triggers.times[trigger] - expected).min() < 0.04
    assert real.sum() >= found_share * np.count_nonzero(truth >= 0)
    return np.count_nonzero(~real)


@pytest.mark.slow
def test_lost_and_spurious_triggers_with_drift_misassign_no_trial_in_100_sessions():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        trials = session(rng, 3200, codes="item", jitter=0.3)
        assert check(trials, *recorded(rng, trials), found_share=0.999) == 0


@pytest.mark.parametrize(
    ("codes", "jitter", "interval"),
    [("category", 0.3, 1.65), ("category", 0, 1.8), ("oddball", 0, 1), ("none", 0.3, 1.65), ("item", 0.03, 0.08)],
)
@pytest.mark.parametrize("pauses", [0, 4])
def test_either_codes_or_jitter_alone_are_enough(codes, jitter, interval, pauses):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        trials = session(rng, 800, codes=codes, jitter=jitter, interval=interval)
        # With few codes, many trials beside a pause would fit on its other side too.
        share = {"oddball": 0.7, "none": 0.85}.get(codes, 0.9)
        check(trials, *recorded(rng, trials, pauses=pauses), found_share=share if pauses else 0.9)


def test_one_code_at_a_fixed_interval_is_not_guessed_once_a_trigger_is_lost():
    trials = Events(1.5 * np.arange(200), np.zeros(200, int))
    assert len(match(trials, Events(trials.times[1:], trials.codes[1:]), RATE)[0]) == 0
    assert len(match(trials, trials, RATE)[0]) == 200


@pytest.mark.parametrize(("codes", "jitter"), [("item", 0.3), ("category", 0), ("oddball", 0), ("none", 0.3)])
def test_someone_elses_triggers_match_next_to_nothing(codes, jitter):
    ours, theirs = (session(np.random.default_rng(seed), 800, codes=codes, jitter=jitter) for seed in (1, 2))
    assert len(match(ours, theirs, RATE)[0]) < 0.2 * len(ours)


def test_a_log_stamped_up_to_a_frame_off_is_matched_whole():
    rng = np.random.default_rng(0)
    trials = session(rng, 500, codes="category", jitter=0.3)
    triggers = Events(trials.times + rng.uniform(0, 1 / 60, 500), trials.codes)
    check(trials, Events(triggers.times[5:], triggers.codes[5:]), np.arange(5, 500), found_share=1)


@given(st.integers(0, 2**32), st.sampled_from(["item", "category"]), st.floats(0, 0.1))
@example(1309929597, "item", 0.09375)  # losses merge two showings of one word into a run
def test_a_log_without_times_is_never_shifted(seed, codes, lost):
    rng = np.random.default_rng(seed)
    trials = session(rng, 300, codes=codes, jitter=0)
    triggers, truth = recorded(rng, trials, lost=lost, spurious=0)
    rows, found = match_by_order(trials.codes, triggers)
    assert (truth[found] == rows).all()


def test_a_log_without_times_loses_only_the_run_of_a_lost_trigger():
    trials = session(np.random.default_rng(0), 300, codes="category", jitter=0)
    rows, _ = match_by_order(trials.codes, Events(np.delete(trials.times, 150), np.delete(trials.codes, 150)))
    assert 292 <= len(rows) < 299
    assert 150 not in rows


@given(
    st.integers(0, 2**32),
    st.sampled_from([("oddball", 0, 1), ("oddball", 0.3, 1.65), ("none", 0.3, 1.65), ("category", 0, 1.8)]),
    st.booleans(),
)
@example(1, ("oddball", 0, 1), True)  # the first trigger after the pause is followed by a lost one
@example(100, ("oddball", 0, 1), True)  # two pauses within five trials
@example(102, ("none", 0.3, 1.65), True)
@example(161, ("oddball", 0, 1), True)  # a guess outlives two wrong codes
@example(277, ("oddball", 0, 1), True)
def test_no_trial_beside_a_pause_is_misassigned_even_if_the_pause_fits_the_intervals(seed, design, fitting):
    rng, (codes, jitter, interval) = np.random.default_rng(seed), design
    trials = session(rng, 400, codes=codes, jitter=jitter, interval=interval)
    triggers, truth = recorded(rng, trials, pauses=3, fitting=fitting)
    rows, found = match(trials, triggers, RATE)
    assert ((truth[found] == rows) | (truth[found] < 0)).all()


@given(st.integers(0, 2**32), st.sampled_from(["item", "category", "oddball"]), st.sampled_from([0, 0.3]))
def test_a_run_that_lost_a_trigger_and_gained_one_is_never_shifted_in_a_log_without_times(seed, codes, jitter):
    rng = np.random.default_rng(seed)
    trials = session(rng, 300, codes=codes, jitter=jitter)
    gone = rng.integers(10, 290)
    stray = trials.times[gone] + rng.choice([-1, 1]) * rng.uniform(0.4, 6)
    times, truth = np.append(np.delete(trials.times, gone), stray), np.append(np.delete(np.arange(300), gone), -1)
    order = np.argsort(times)
    rows, found = match_by_order(
        trials.codes, Events(times[order], trials.codes[np.where(truth < 0, gone, truth)][order])
    )
    assert (truth[order][found] == rows).all()


@pytest.mark.parametrize("jitter", [0, 0.3])
def test_a_whole_recording_loses_no_trial_to_doubt_in_a_log_without_times(jitter):
    trials = session(np.random.default_rng(0), 1000, codes="category", jitter=jitter)
    assert len(match_by_order(trials.codes, trials)[0]) == 1000
