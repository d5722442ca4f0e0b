import numpy as np
import pytest
from scipy import signal

from analysis.preprocessing.recursion import BLOCK, PART, ZeroPhaseFilter


@pytest.mark.parametrize("order", [1, 2, 3, 8])
@pytest.mark.parametrize(
    ("rate", "band"),
    [(512, [0.023, 30]), (100, [0.1, 45]), (999, [0.01, 10]), (500, [8, 12]), (128, 32), (128, [16, 48]), (4096, 400)],
)
def test_the_result_is_scipys_on_a_large_drifting_offset(order, rate, band):
    rng, sections = (
        np.random.default_rng(0),
        signal.butter(order, band, "low" if np.isscalar(band) else "band", fs=rate, output="sos"),
    )
    for length in (5, 2 * BLOCK, 2 * PART * BLOCK + 7):
        values = (30_000 + rng.normal(0, 20, length) + rng.normal(0.01, 1, length).cumsum()).astype(np.float32)
        expected = signal.sosfiltfilt(sections, values.astype(float), padtype=None)
        ZeroPhaseFilter(sections).apply(values)
        np.testing.assert_allclose(values, expected, atol=0.01)
