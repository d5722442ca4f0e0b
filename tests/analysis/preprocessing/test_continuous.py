import numpy as np
import pytest

from tests.analysis.made_up import add, assert_recognised, configure, load, make_eeg


@pytest.mark.parametrize("rate", [128, 250, 1024])
def test_a_wave_comes_back_at_its_true_times_around_each_onset_and_press(study, log, tmp_path, rate):
    log = log[:12].assign(signature=0, response_time=[0.5, *[np.nan] * 11])
    eeg = make_eeg(log, rate=rate, noise=0.1)
    eeg.data[:3] += 40 * np.sin(2 * np.pi * 6 * np.arange(eeg.data.shape[1]) / rate)
    add(configure(study, preprocessing={"band": []}), log, eeg.save(tmp_path / "a_raw.fif"))
    whole = load(study).continuous("01", "1")
    seconds = (np.arange(len(whole.bad)) - whole.onsets[0]) / whole.rate + round(log.onset[0] * rate) / rate
    inner = np.flatnonzero(~whole.bad)[8:-8]
    assert len(inner) == pytest.approx(len(eeg.status) / rate * 128 - 16, abs=1)
    np.testing.assert_allclose(whole.data[1, inner], 40 * np.sin(2 * np.pi * 6 * seconds[inner]), atol=1)
    np.testing.assert_allclose(np.diff(whole.onsets) / 128, np.diff(log.onset), atol=1 / rate)
    assert whole.presses[0] - whole.onsets[0] == pytest.approx(64)
    assert np.isnan(whole.presses[1:]).all()


def test_artefacts_and_the_break_between_two_files_are_masked(study, log, eeg, tmp_path):
    at = np.rint(log.onset.to_numpy() * 128).astype(int)
    eeg.row("Pz")[at[5] + 40 : at[5] + 60] += 400 * np.hanning(20)
    eeg.row("Fz")[at[40] + 30 : at[40] + 70] = 0
    cut = at[29] + 160
    add(study, log, eeg[:cut].save(tmp_path / "a_raw.fif"), eeg[cut:].save(tmp_path / "b_raw.fif"))
    whole = load(study).continuous("01", "1")
    onsets = np.rint(whole.onsets).astype(int)
    assert np.flatnonzero([whole.bad[onset : onset + 100].any() for onset in onsets]).tolist() == [5, 40]
    assert whole.bad[onsets[29] : onsets[30]].sum() >= 128


@pytest.mark.parametrize(
    ("channels", "last", "level"), [(slice(None), 60, 0), (slice(None), 16, 0), (slice(4, 5), 60, 262_000)]
)
def test_a_signal_that_dies_leaves_the_good_part_whole(study, log, eeg, tmp_path, channels, last, level):
    eeg.data += np.array([20_000, -15_000, 9_000, 4_000, -22_000])[:, None]
    start, stop = (round((log.onset.get(trial, 999) - 0.4) * 128) for trial in (12, last))
    eeg.data[channels, start:stop] = level
    eeg.data[0, stop:] += 8_000
    add(study, log, eeg.save(tmp_path / "a_raw.fif"))
    trials = load(study).trials
    assert_recognised(trials, log, lost=range(12, last))
    assert set(trials.reason[12:last]) == {"flat"}
