from collections import Counter

import pandas as pd
import pytest

from model.semantics.building import copy_example, train_network
from model.semantics.networks.training import Training
from stimuli.new_study import init_study
from stimuli.sentences.networks import plan_sentences
from study.errors import InputError
from study.plans import read_plan


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentences") / "study"
    init_study(folder)
    train_network(*copy_example(folder), out=folder / "net.npz", keep=30, training=Training(hidden=4, epochs=1))
    (folder / "config.yaml").write_text("model: {network: net.npz}", encoding="utf-8")
    return folder


def test_a_plan_shows_whole_sentences_equally_often_and_nonwords_only_between_them(study):
    plan = plan_sentences(study, seed=1, sentences=352, out=study / "plan.tsv")
    pd.testing.assert_frame_equal(read_plan(study / "plan.tsv"), plan)
    words = plan[plan.kind == "word"]
    shown = Counter(words[words.block > 0].groupby("run").text.agg(" ".join))
    assert len(shown) == 176 and set(shown.values()) == {2}
    assert (words.position == words.groupby("run").cumcount() + 1).all()
    assert (words.groupby("run").block.nunique() == 1).all() and set(plan.block) == set(range(13))
    assert 20 <= (words.block == 0).sum() < 30
    assert set(plan.position.shift(-1)[plan.kind == "nonword"].dropna()) == {1}
    assert words.groupby((plan.kind == "nonword").cumsum()).size()[:-1].between(8, 24 + 8).all()
    assert plan.isi.between(0.65, 0.95).all()


def test_a_seed_fixes_the_plan(study):
    assert plan_sentences(study, seed=1).equals(plan_sentences(study, seed=1))
    assert not plan_sentences(study, seed=1).text.equals(plan_sentences(study, seed=2).text)


def test_a_study_without_a_network_is_told_how_to_get_one(tmp_path):
    (tmp_path / "config.yaml").touch()
    with pytest.raises(InputError, match=r"names no network.*semantics train"):
        plan_sentences(tmp_path, seed=1)
