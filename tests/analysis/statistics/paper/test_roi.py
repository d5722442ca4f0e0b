import numpy as np
import pandas as pd

from analysis.statistics.paper.roi import held_out_amplitudes, held_out_roi


def test_a_subjects_own_data_never_choose_their_roi():
    differences = pd.DataFrame(0.0, index=list("abcd"), columns=["Fz", "Cz", "Pz", "Oz"]).assign(Cz=[-1, -2, -3, -4])
    differences.loc["a", "Oz"] = -100
    roi = held_out_roi(differences, 15, 100)
    assert roi.channels == {"a": ["Cz"], "b": ["Oz"], "c": ["Oz"], "d": ["Oz"]}
    assert roi.difference == -0.25
    amplitudes = held_out_amplitudes(roi, pd.Series(["b", "a", "e"]), differences.columns, np.arange(12).reshape(3, 4))
    np.testing.assert_array_equal(amplitudes, [3, 5, np.nan])


def test_noise_gives_no_difference_on_average_and_a_real_one_is_confirmed():
    noise = np.random.default_rng(0).normal(size=(60, 12, 16))
    empty = [held_out_roi(pd.DataFrame(study), 4, 100) for study in noise]
    assert abs(np.mean([roi.difference for roi in empty])) < 0.08  # choosing on the tested data gives -0.35
    assert sum(roi.p < 0.05 for roi in empty) <= 7
    assert held_out_roi(pd.DataFrame(noise[0] - (np.arange(16) < 4)), 4, 100).p < 0.05
