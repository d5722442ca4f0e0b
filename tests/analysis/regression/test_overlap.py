from dataclasses import replace

import pandas as pd
import pytest

from analysis.analyze import analyze
from analysis.regression.overlap import without_overlap
from study.settings import load_settings
from tests.analysis.made_up import load
from tests.analysis.regression.planted import fast_study
from tests.analysis.roving import plain_surprise


def surprise_of(log):
    values = pd.Series(plain_surprise(log.category.tolist(), sorted(set(log.category)), 3))
    return (values - values.min()) / (values.max() - values.min())


def slope_in(trials):
    surprise = trials.groupby("subject", group_keys=False).apply(lambda own: surprise_of(own).set_axis(own.index))
    return surprise.cov(trials.amplitude) / surprise.var()


@pytest.mark.parametrize("jitter", [0.15, 0.0])
def test_analyze_finds_the_planted_slope_that_overlap_would_hide(tmp_path, jitter):
    study = fast_study(tmp_path, subjects=2, interval=0.3, jitter=jitter, effect=lambda log: -8 * surprise_of(log))
    assert slope_in(load(study).trials) != pytest.approx(-8, rel=0.1)
    finished = analyze(study)
    assert slope_in(pd.read_csv(study / "results" / "trials.tsv", sep="\t")) == pytest.approx(-8, rel=0.05)
    assert any("overlap" in note for note in finished.results["notes"])


def test_slow_words_are_left_alone_and_epochs_without_a_recording_get_a_warning(tmp_path):
    study = fast_study(tmp_path, subjects=1, interval=1.0, jitter=0.2, trials=30, effect=lambda log: log.cloze)
    dataset, settings = load(study), load_settings(study)
    assert without_overlap(dataset, {}, settings) is dataset
    hurried = replace(dataset, trials=dataset.trials.assign(onset=dataset.trials.onset / 3), continuous=None)
    assert "cannot be corrected" in without_overlap(hurried, {}, settings).notes[-1]
