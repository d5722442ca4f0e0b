import tracemalloc

import mne
import numpy as np
import pytest

from benchmarks.plain_mne import plain_amplitudes, plain_epochs
from study.errors import InputError
from tests.analysis.made_up import CAP, add, assert_recognised, configure, load, make_eeg, make_log

EYES = ["LO1", "SO1"]


def lifelike(log, rate, *, blinks=True):
    """Return 1/f noise on large offsets, with blinks that fade from the front to the back."""
    rng, eeg = np.random.default_rng(1), make_eeg(log.assign(signature=3.0), rate=rate, channels=CAP + EYES, noise=3)
    noise = np.fft.irfft(
        np.fft.rfft(rng.standard_normal(eeg.data.shape)) / np.sqrt(np.arange(eeg.data.shape[1] // 2 + 1) + 20)
    )
    eeg.data += 15 * noise / noise.std() + rng.uniform(-9000, 9000, (len(eeg.data), 1))
    times = np.arange(eeg.data.shape[1]) / rate
    for peak in rng.uniform(0, times[-1], blinks * len(log) // 3):
        eeg.data += np.outer([*np.linspace(0.9, 0, len(CAP)), 0.2, 1], 250 * np.exp(-(((times - peak) / 0.07) ** 2)))
    return eeg


@pytest.mark.parametrize(
    ("rate", "count", "interval", "suffix", "bads"),
    [(2048, 40, 1.3, ".bdf", ()), (512, 60, 1.3, ".fif", ("Cz",)), (1024, 100, 0.1, ".fif", ())],
)
def test_amplitudes_and_rejections_equal_those_of_plain_mne(study, tmp_path, rate, count, interval, suffix, bads):
    log = make_log(count, interval=interval, jitter=interval / 4)
    eeg = lifelike(log, rate)
    eeg.row("P3")[round((log.onset[9] + 0.3) * rate) :][: rate // 10] += 400
    path = eeg.save(tmp_path / f"a_raw{suffix}")
    add(configure(study, preprocessing={"eog": EYES, "bad_channels": {"01": list(bads)}}), log, path)
    trials = load(study).trials
    deviant, standard = (log.category != log.category.shift(step) for step in (1, -1))
    samples, conditions = np.rint(log.onset * rate).astype(int), np.select([deviant, standard], [1, 2], 3)
    epochs, rejected = plain_epochs(mne.io.read_raw(path, preload=True), samples, conditions, EYES, bads)
    assert rejected[9]
    assert trials.rejected.tolist() == rejected.tolist()
    assert np.sqrt(np.mean((trials.amplitude - plain_amplitudes(epochs, ["Fz", "Cz"])) ** 2)) < 0.05


@pytest.mark.parametrize("rate", [100, 250, 1000, 2500])
def test_any_rate_gives_a_wave_at_its_true_times(study, log, tmp_path, rate):
    log = log[:12].assign(signature=0)
    eeg = make_eeg(log, rate=rate, noise=0.2)
    eeg.data[:3] += 40 * np.sin(2 * np.pi * 6 * np.arange(eeg.data.shape[1]) / rate)
    add(configure(study, preprocessing={"band": [], "baseline": []}), log, eeg.save(tmp_path / "a_raw.fif"))
    dataset = load(study)
    expected = 40 * np.sin(2 * np.pi * 6 * (np.rint(log.onset.to_numpy() * rate)[:, None] / rate + dataset.times))
    np.testing.assert_allclose(dataset.time_courses[:, 3:], expected[:, 3:], atol=1)


def test_the_display_lag_is_added_once(study, log, eeg, tmp_path):
    eeg.data = np.roll(eeg.data, eeg.rate // 8, axis=1)
    add(configure(study, display={"lag": 0.125}), log, eeg.save(tmp_path / "a_raw.fif"))
    dataset = load(configure(study, display={"lag": 0}))
    course = np.mean(dataset.time_courses * np.sign(log.signature.to_numpy())[:, None], axis=0)
    assert np.average(dataset.times, weights=course) == pytest.approx(0.4, abs=0.01)


def test_recording_of_a_test_signal_is_refused(study, log, tmp_path):
    eeg = make_eeg(log.assign(signature=0))
    eeg.data += 50 * np.sin(2 * np.pi * 5 * np.arange(eeg.data.shape[1]) / eeg.rate)
    add(study, log, eeg.save(tmp_path / "a_raw.fif"))
    with pytest.raises(InputError, match=r"a_raw\.fif: every channel carries the same signal"):
        load(study)


def test_each_artefact_is_rejected_for_its_own_reason(study, log, tmp_path):
    log = log.assign(signature=0)
    eeg = make_eeg(log, rate=500)
    pz, at = eeg.row("Pz"), np.rint((log.onset.to_numpy() + 0.2) * 500).astype(int)
    pz[at[3] : at[3] + 100] += 250 * np.hanning(100)
    pz[at[6] : at[6] + 100] += 150 * np.sin(np.linspace(0, 2 * np.pi, 100))
    pz[at[9] : at[9] + 3] += 150
    pz[at[12] : at[12] + 120] = 0
    pz[at[15] : at[15] + 5] = np.nan
    pz[at[18] : at[18] + 350] += np.interp(np.arange(350), [0, 30, 320, 350], [0, -110, 110, 0])  # wide, but slow
    add(configure(study, preprocessing={"band": []}), log, eeg.save(tmp_path / "a_raw.fif"))
    reasons = load(study).trials.reason
    assert reasons[reasons != ""].to_dict() == {3: "voltage", 6: "range", 9: "step", 12: "flat", 15: "flat"}
    off = dict.fromkeys(["band", "max_voltage", "max_step", "max_range", "min_range"], ())
    assert np.flatnonzero(load(configure(study, preprocessing=off)).trials.rejected).tolist() == [15]


def test_flat_and_wild_channels_are_interpolated_and_merely_noisy_ones_are_not(study, log, tmp_path):
    eeg = make_eeg(log, channels=CAP)
    eeg.row("Cz")[:] = 77
    eeg.row("Pz")[:] += np.random.default_rng(0).normal(0, 400, len(eeg.status))
    eeg.row("Oz")[:] += np.random.default_rng(1).normal(0, 25, len(eeg.status))
    add(study, log, eeg.save(tmp_path / "a_raw.fif"))
    dataset = load(study)
    assert dataset.notes == ("sub-01_ses-1 has bad channels: Cz (flat; interpolated), Pz (noisy; interpolated).",)
    assert not dataset.trials.rejected.any()
    assert np.corrcoef(dataset.channel_means[:, CAP.index("Cz")], log.signature)[0, 1] > 0.98


def test_a_bad_roi_channel_of_a_small_cap_is_not_made_up(study, log, eeg, tmp_path):
    eeg.row("Cz")[:] = 0
    add(study, log, eeg.save(tmp_path / "a_raw.fif"))
    with pytest.raises(InputError, match=r"Cz of analysis\.roi is bad"):
        load(study)
    assert_recognised(load(configure(study, analysis={"roi": ["Fz"]})).trials, log)


@pytest.mark.parametrize(("gain", "state"), [(0, "flat"), (2000, "noisy")])
def test_a_bad_mastoid_is_refused_until_it_is_listed(study, log, eeg, tmp_path, gain, state):
    eeg.row("M2")[:] *= gain
    add(study, log, eeg.save(tmp_path / "a_raw.fif"))
    with pytest.raises(InputError, match=rf"reference channel M2 is {state}.*preprocessing\.bad_channels"):
        load(study)
    assert_recognised(load(configure(study, preprocessing={"bad_channels": {"sub-01": "M2"}})).trials, log)


def test_bad_channels_of_an_unknown_subject_are_an_error(study, log, eeg, tmp_path):
    add(study, log, eeg.save(tmp_path / "a_raw.fif"))
    with pytest.raises(InputError, match='names "1", who has no session'):
        load(configure(study, preprocessing={"bad_channels": {"1": ["Pz"]}}))


def test_the_amplifiers_own_reference_is_put_back(study, log, eeg, tmp_path):
    eeg.row("M1")[:] += 20 * np.sin(np.arange(len(eeg.status)) / 20)
    eeg.row("M2")[:] -= 20 * np.sin(np.arange(len(eeg.status)) / 20)
    eeg.data = (eeg.data - eeg.row("M2"))[:-1]
    eeg.channels.pop()
    add(configure(study, recording={"online_reference": "M2"}), log, eeg.save(tmp_path / "a_raw.fif"))
    assert_recognised(load(study).trials, log)


@pytest.mark.parametrize("reference_eog", [False, True])
def test_blinks_are_taken_off_even_in_a_file_that_has_one(study, log, tmp_path, reference_eog):
    log["signature"] = 0.0
    eeg = make_eeg(log, channels=[*CAP, "SO1"])
    times = np.arange(len(eeg.status)) / eeg.rate
    blinks = sum(600 * np.exp(-(((times - onset - 0.4) / 0.07) ** 2)) for onset in log.onset[::11])
    eeg.data += np.outer([*[0.4] * 14, 0, 0, 1], blinks)
    # What the amplifier's reference picks up is in every channel, unless that is bipolar.
    eeg.data += np.outer([*[1] * 16, reference_eog], 30 * np.sin(9 * times))
    cut = round((log.onset[9] + 1.2) * eeg.rate)
    files = eeg[:cut].save(tmp_path / "a_raw.fif"), eeg[cut:].save(tmp_path / "b_raw.fif")
    add(configure(study, preprocessing={"eog": ["SO1"], "reference_eog": reference_eog}), log, *files)
    assert_recognised(load(study).trials, log)


def test_the_average_reference_sums_to_zero(study, log, eeg, tmp_path):
    add(configure(study, preprocessing={"reference": ["average"]}), log, eeg.save(tmp_path / "a_raw.fif"))
    dataset = load(study)
    np.testing.assert_allclose(dataset.channel_means.sum(axis=1), 0, atol=1e-3)
    assert_recognised(dataset.trials, log.assign(signature=0.4 * log.signature))


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"preprocessing": {"eog": ["VEOG"]}}, r'no channel "VEOG".*preprocessing\.eog; \[\]'),
        ({"preprocessing": {"band": [0.1, 70]}}, r"sampled at 128 Hz.*preprocessing\.band"),
        ({"analysis": {"window": [300, 500]}}, r"analysis\.window"),
    ],
)
def test_a_setting_that_the_recording_cannot_meet_is_named(study, log, eeg, tmp_path, sections, message):
    add(study, log, eeg.save(tmp_path / "a_raw.fif"))
    with pytest.raises(InputError, match=message):
        load(configure(study, **sections))


def test_a_fast_recording_keeps_one_sample_triggers_and_is_never_held_whole(study, tmp_path):
    log = make_log(80)
    eeg = make_eeg(log, rate=16384)
    eeg.status[1:] *= eeg.status[:-1] == 0
    add(study, log, eeg.save(tmp_path / "a.bdf"))
    load(configure(study, preprocessing={"crop": 0.7}))  # so that no import is counted
    tracemalloc.start()
    trials = load(configure(study)).trials
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_recognised(trials, log)
    assert peak < eeg.data.nbytes * 0.8
