import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import minmax_scale, scale

from analysis.statistics.paper.ridge import PENALTIES, holm, pooled_ridge, subject_ridge
from analysis.statistics.sample import Rows
from tests.analysis.roving import roving


@pytest.mark.parametrize("effect", [0.1, 0.3, 3])
def test_the_pooled_fit_is_scikit_learns(effect):
    rng = np.random.default_rng(0)
    regressor = rng.exponential(size=300)
    eeg = 5 + effect * regressor[:, None] + rng.normal(size=(300, 6)) * np.arange(1, 7)
    expected = RidgeCV(alphas=PENALTIES).fit(minmax_scale(regressor)[:, None], scale(eeg))
    ours = pooled_ridge(regressor, eeg)
    assert ours.penalty == expected.alpha_
    np.testing.assert_allclose(ours.table.coefficient, expected.coef_[:, 0])


def test_subjects_coefficients_get_a_t_test_or_wilcoxons_where_they_are_skewed():
    table = roving(24, 60, slope=0)
    eeg = np.column_stack(
        [table.amplitude - 3 * table.planted, table.amplitude - 99 * table.planted * (table.subject == "s0")]
    )
    ours = subject_ridge(Rows.where(table, table.trial > 0), table.planted.to_numpy(), eeg)
    each = np.array(
        [
            Ridge(ours.penalty).fit(own[["planted"]], scale(eeg[own.index])).coef_[:, 0]
            for _, own in table.groupby("subject")
        ]
    )
    assert ours.table.test.tolist() == ["t", "wilcoxon"]
    assert ours.table.p.tolist() == pytest.approx(
        [stats.ttest_1samp(each[:, 0], 0).pvalue, stats.wilcoxon(each[:, 1]).pvalue]
    )


def test_holm_steps_down_and_never_falls():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])
