import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.report.files import write_outputs
from analysis.report.summary import summary
from analysis.statistics.differences import Cells, differences
from study.errors import InputError
from tests.analysis.roving import results_of, roving


def mixed(subjects, assign, short, long):
    """Return a study whose amplitudes follow the options `short` in that level, and `long` in the other."""
    table, other = (roving(subjects, 400, noise=1.5, **options) for options in (short, long))
    table["block"] = 1 + (table.trial - 1) // 50
    is_long = assign(table.subject.factorize()[0], table.block) % 2 == 1
    return table.assign(
        level=np.where(is_long, "long", "short"), amplitude=table.amplitude.mask(is_long, other.amplitude)
    )


@pytest.mark.parametrize(
    ("subjects", "assign", "permuted"),
    [
        (14, lambda subject, block: subject, "subjects"),
        (10, lambda subject, block: subject + block, "levels"),
        (4, lambda subject, block: subject + block, "blocks"),
    ],
)
def test_taus_of_one_and_a_half_and_of_eight_are_recovered_and_told_apart(subjects, assign, permuted):
    by = summary(results_of(mixed(subjects, assign, {"tau": 1.5}, {"tau": 8}), by="level"))["by"]
    for name, planted in {"short": 1.5, "long": 8}.items():
        assert by["levels"][name]["tau"]["estimate"] == pytest.approx(planted, rel=0.3)
        assert by["levels"][name]["slope"] == pytest.approx(-6, rel=0.15)
    assert by["permuted"] == permuted
    assert by["tau_difference"]["p"] < 0.02


def test_groups_that_differ_in_slope_alone_are_reported_with_their_sizes_and_exclusions(tmp_path):
    table = mixed(14, lambda subject, block: subject, {"slope": -3}, {"slope": -6})
    people = table.drop_duplicates("subject")[["subject", "level"]].assign(exclude="", age=range(14))
    people = pd.concat([people, pd.DataFrame([{"subject": "x", "level": "long", "exclude": "slept", "age": 30}])])
    results = write_outputs(results_of(table, eeg={"participants": people}, by="level"), tmp_path)
    assert results["by"]["slope_difference"]["p"] < 0.02 < 0.05 < results["by"]["tau_difference"]["p"]
    assert results["participants"]["groups"] == {
        "level": {
            "long": {"recorded": 8, "excluded": 1, "analysed": 7},
            "short": {"recorded": 7, "excluded": 0, "analysed": 7},
        }
    }
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(text in report for text in ("x (slept)", "The slope differs by level", "figures/levels.svg"))


def test_with_equal_weights_the_test_of_slopes_is_a_permutation_of_welchs_t():
    scores, levels = np.random.default_rng(0).normal([0] * 5 + [1.5] * 7, [1] * 5 + [2] * 7), np.repeat([0, 1], [5, 7])
    cells = Cells(levels, np.zeros(12, int), np.ones((12, 1, 1)))

    def welch(first, second, axis):
        return abs(stats.ttest_ind(first, second, axis=axis, equal_var=False).statistic)

    exact = stats.permutation_test([scores[:5], scores[5:]], welch, alternative="greater").pvalue
    assert differences(cells, np.array([np.nan]), scores[None, :, None], 20_000)[0] == pytest.approx([exact], abs=0.01)
    assert cells.smallest_p == pytest.approx(1 / 792)


def test_too_few_subjects_for_any_difference_are_not_called_alike():
    findings = summary(results_of(mixed(4, lambda subject, block: subject, {}, {"slope": -12}), by="level"))["findings"]
    assert any("cannot be compared by level, since there are too few subjects" in sentence for sentence in findings)


@pytest.mark.parametrize(
    ("column", "message"),
    [("subject", "too unreliable"), ("kind", "1 different value"), ("trial", "2 to 12"), ("rare", "Only 3 of")],
)
def test_a_column_that_gives_no_levels_is_refused(column, message):
    table = roving(3, 60)
    with pytest.raises(InputError, match=message):
        results_of(table.assign(rare=np.where(table.trial == 5, "odd", "usual")), by=column)
