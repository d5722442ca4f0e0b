import json

import mne
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.fit import fit
from analysis.regression.erps import fit_eeg
from study.errors import InputError
from tests.analysis.made_up import load
from tests.analysis.regression.planted import fast_study
from tests.support import address_of, n400lab

FORMULA = "eeg ~ cloze * cue + (1 | subject) + (1 | item)"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Ten people who read a word every 300 to 450 ms, with 6 µV for a unit of cloze."""
    folder = tmp_path_factory.mktemp("fast")
    return fast_study(folder, subjects=10, interval=0.3, jitter=0.15, trials=250, effect=lambda log: 6 * log.cloze)


def window_mean(table, term, channel):
    return table.query("term == @term and channel == @channel and 0.3 <= time < 0.5").estimate.mean()


def test_each_cell_is_the_model_that_fit_gives(study):
    table, dataset = fit_eeg(study, FORMULA).coefficients, load(study)
    epochs = np.concatenate([dataset.epochs(subject) for subject in dataset.trials.subject.unique()])
    for channel, moment in [("Cz", 60), ("Pz", 20)]:
        eeg = epochs[:, dataset.channels.index(channel), moment].astype(float)
        expected = fit(dataset.trials.assign(eeg=eeg), FORMULA).fixed
        cell = table[(table.channel == channel) & (table.time == dataset.times[moment])].set_index("term")
        assert list(cell.index) == list(expected) == ["(Intercept)", "cloze", "cueb", "cloze:cueb"]
        for term, one in expected.items():
            assert [*cell.loc[term, ["estimate", "se", "p"]]] == pytest.approx([one.estimate, one.se, one.p], rel=1e-3)


def test_overlap_recovers_what_plain_epochs_miss(study, tmp_path, page):
    plain = fit_eeg(study, "eeg ~ cloze + (1 | subject)")
    assert "overlap=True" in plain.notes[-1]
    assert window_mean(plain.coefficients, "(Intercept)", "Cz") != pytest.approx(-4, rel=0.1)

    output = n400lab("fit", study, "eeg ~ cloze + (1 | subject)", "--overlap", "--out", tmp_path).stdout
    table = pd.read_csv(tmp_path / "coefficients.tsv", sep="\t")
    assert window_mean(table, "(Intercept)", "Cz") == pytest.approx(-4, rel=0.1)
    assert window_mean(table, "cloze", "Cz") == pytest.approx(6, rel=0.1)
    significant = table.query("term == 'cloze' and p_corrected < 0.05 and abs(estimate) > 1")
    assert set(significant.channel) == {"Fz", "C3", "Cz", "C4"}
    assert "simulated" in output
    evoked = mne.read_evokeds(tmp_path / "coefficients-ave.fif", "cloze", verbose="error")
    assert evoked.get_data("Cz", "uV", 0.3, 0.5).mean() == pytest.approx(6, rel=0.1)
    page.goto(address_of(tmp_path / "report.html"))
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]


def test_with_overlap_a_group_is_tested_between_subjects(study):
    each = fit_eeg(study, "eeg ~ 0 + subject + subject:cloze", overlap=True).coefficients
    group = "I(subject %in% c('01', '02', '03', '04'))"
    table = fit_eeg(study, f"eeg ~ cloze * {group}", overlap=True).coefficients
    cell = (each.channel == "Cz") & (each.time == each.time.unique()[60])
    slopes = each.estimate[cell & each.term.str.contains("cloze")].to_numpy()
    assert each.p.isna().all()
    expected = stats.ttest_ind(slopes[:4], slopes[4:])
    found = table[(table.channel == "Cz") & (table.time == each.time.unique()[60])].iloc[-1]
    assert [found.t, found.df, found.p] == pytest.approx([expected.statistic, 8, expected.pvalue], rel=1e-4)


def test_a_cluster_covers_the_planted_channels_and_times(study):
    table = fit_eeg(study, FORMULA, correction="cluster", where="trial > 10").coefficients
    planted = table.query("term == 'cloze' and channel in ['C3', 'Cz', 'C4'] and 0.3 <= time < 0.5")
    assert (planted.p_corrected < 0.05).all()
    assert table.query("term == 'cloze:cueb'").p_corrected.min() > 0.05


def test_a_table_of_time_courses_needs_no_categories():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"subject": np.repeat([*"abc"], 80), "cloze": rng.uniform(size=240)})
    table = table.assign(**{f"{ms}": rng.normal(5 * table.cloze * (ms == 400), 1) for ms in range(0, 700, 100)})
    found = fit_eeg(table, "eeg ~ cloze + (1 | subject)")
    assert found.coefficients.query("p_corrected < 0.05")[["term", "channel", "time"]].to_numpy().tolist() == [
        ["cloze", "ROI", 0.4]
    ]
    assert "these people only" in repr(found)
    with pytest.raises(InputError, match="needs continuous recordings"):
        fit_eeg(table, "eeg ~ cloze", overlap=True)


@pytest.mark.parametrize(
    ("formula", "options", "complaint"),
    [
        ("eeg ~ close", {}, '"close" is not a column.*Did you mean "cloze"'),
        ("amplitude ~ cloze", {}, 'has the response "eeg"'),
        ("eeg ~ cue", {"overlap": True, "where": "subject != '03' | cue == 'a'"}, "subject 03.*cueb.*is constant"),
        ("eeg ~ cloze", {"correction": "fdr"}, "max-t or cluster"),
    ],
)
def test_what_cannot_be_fitted_is_refused(study, formula, options, complaint):
    with pytest.raises(InputError, match=complaint):
        fit_eeg(study, formula, **options)


def test_a_column_named_eeg_is_an_ordinary_response(tmp_path):
    pd.DataFrame({"EEG": [1, 3, 4, 8], "x": [0, 0, 1, 1]}).to_csv(tmp_path / "t.csv", index=False)
    assert json.loads(n400lab("fit", tmp_path / "t.csv", "eeg ~ x", "--json").stdout)["fixed"]["x"][
        "estimate"
    ] == pytest.approx(4)


def test_another_analysis_is_not_overwritten(study, tmp_path):
    (tmp_path / "report.html").write_text("the main analysis", encoding="utf-8")
    with pytest.raises(InputError, match="holds something else"):
        fit_eeg(study, FORMULA, out=tmp_path)
