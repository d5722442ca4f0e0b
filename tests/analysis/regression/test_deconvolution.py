import mne
import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from analysis.regression.deconvolution import Events, NormalEquations, neighbours_share


def written_out(events, lags, length):
    """Return X, with a row for each sample."""
    matrix = np.zeros((length, events.predictors.shape[1], len(lags)))
    for sample, predictors in zip(events.samples, events.predictors, strict=True):
        for column, lag in enumerate(lags):
            if 0 <= sample + lag < length:
                matrix[sample + lag, :, column] += predictors
    return matrix.reshape(length, -1)


@given(st.lists(st.integers(-12, 70), min_size=1, max_size=40), st.integers(-5, 2), st.integers(0, 99))
def test_the_equations_are_those_of_the_written_out_matrix_without_its_artefacts(samples, first_lag, seed):
    rng, lags = np.random.default_rng(seed), first_lag + np.arange(9)
    events = Events(np.array(samples), rng.standard_normal((len(samples), 2)))
    usable = rng.uniform(size=60) > 0.2
    eeg = np.where(usable, rng.standard_normal((3, 60)), np.nan)
    matrix, found = written_out(events, lags, 60)[usable], NormalEquations.of(eeg, usable, events, lags)
    np.testing.assert_allclose(found.products, matrix.T @ matrix, atol=1e-10)
    np.testing.assert_allclose(found.by_eeg.mT.reshape(-1, 3), matrix.T @ eeg[:, usable].T, atol=1e-10)


def test_the_estimates_are_mnes():
    rng, count = np.random.default_rng(0), 300
    samples, kinds = 5 + np.cumsum(rng.integers(20, 45, count)), 1 + (rng.uniform(size=count) < 0.2)
    eeg, cloze = rng.standard_normal((4, samples[-1] + 30)), rng.uniform(size=count)
    raw = mne.io.RawArray(eeg, mne.create_info(4, 100, "eeg"), verbose="error")
    with mne.use_log_level("error"):
        events, names = np.column_stack([samples, 0 * samples, kinds]), {"word": 1, "nonword": 2}
        theirs = mne.stats.linear_regression_raw(raw, events, names, -0.1, 0.8, pd.DataFrame({"cloze": cloze}))
    ours = Events(samples, np.column_stack([kinds == 1, kinds == 2, cloze]))
    found = NormalEquations.of(eeg, np.ones(eeg.shape[1], bool), ours, np.arange(-10, 81)).solve()
    np.testing.assert_allclose(found, [theirs[name].data for name in ("word", "nonword", "cloze")], rtol=0, atol=1e-8)


def test_each_epoch_less_its_neighbours_share_is_its_own_response():
    rng, lags = np.random.default_rng(1), np.arange(20)
    events = Events(np.cumsum(rng.integers(1, 12, 30)), rng.standard_normal((30, 2)))
    responses = rng.standard_normal((2, 3, 20))
    eeg = (written_out(events, lags, 400) @ responses.mT.reshape(-1, 3)).T
    epochs = np.stack([eeg[:, sample + lags] for sample in events.samples])
    own = np.tensordot(events.predictors, responses, 1)
    np.testing.assert_allclose(epochs - neighbours_share(events, responses), own, atol=1e-4)
