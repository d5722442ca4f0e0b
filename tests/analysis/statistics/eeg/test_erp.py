import pandas as pd
import pytest
from scipy import stats

from analysis.statistics.eeg.erp import contrast
from study.trials import Trials
from tests.analysis.roving import dataset_of, roving


def conditions(categories, **columns):
    table = pd.DataFrame({"category": [letter.strip() for letter in categories], "subject": "1"})
    trials = dataset_of(table.assign(**{"trial": table.index + 1} | columns)).trials
    return "".join(name[:1] or "-" for name in Trials(trials).roles())


def test_a_run_opens_with_a_deviant_and_closes_with_a_standard_and_a_lone_word_is_neither():
    assert conditions("aaabccd") == "d-s-ds-"


def test_a_nonword_does_not_break_a_run():
    assert conditions("aa abb", kind=["word"] * 2 + ["nonword"] + ["word"] * 3) == "d--sds"


def test_the_word_that_is_left_of_a_cut_run_is_a_standard():
    assert conditions("aabcc", trial=[1, 2, 9, 10, 11]) == "dssds"


def test_sentences_have_no_deviants():
    assert conditions("aabbcc", position=pd.array([1, 2, 3, 4, 5, 6], "Int64")) == "------"


@pytest.mark.parametrize("subjects", [1, 5])
def test_the_contrast_is_scipys_t_test(subjects):
    trials = dataset_of(roving(subjects, 100)).trials
    labels = Trials(trials).roles()
    groups = [trials[labels == name] for name in ("deviant", "standard")]
    if subjects == 1:
        expected = stats.ttest_ind(*(group.amplitude for group in groups), equal_var=False)
    else:
        expected = stats.ttest_rel(*(group.groupby("subject").amplitude.mean() for group in groups))
    ours = contrast(trials, labels)
    assert [ours.t, ours.df, ours.p] == pytest.approx([expected.statistic, expected.df, expected.pvalue])
