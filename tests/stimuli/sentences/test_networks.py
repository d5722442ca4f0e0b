from collections import Counter

import pandas as pd
import pytest

from experiment.companion.live_surprise import LiveSurprise
from model.learners.registry import load_learners
from model.semantics.building import copy_example, train_network
from model.semantics.networks.stored import load_network
from model.semantics.networks.training import Training
from stimuli.new_study import init_study
from stimuli.planning import make_plan
from stimuli.sentences.networks import plan_sentences
from study.errors import InputError
from study.log import plan_rows
from study.plans import read_plan
from study.settings import Settings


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


def test_a_networks_plan_has_the_pace_of_a_table_where_the_study_has_settings_for_sentences(study, tmp_path):
    config = f"model: {{network: '{study / 'net.npz'}'}}\ndesign: {{catch_trials: 0}}\nsentences: {{pause: [2, 2]}}"
    (tmp_path / "config.yaml").write_text(config, encoding="utf-8")
    plan = plan_sentences(tmp_path, seed=1, sentences=5)
    assert set(plan.planned_duration) == {0.3}
    assert plan.isi.tolist() == [0.2 if more else 3 for more in plan.run.duplicated(keep="last")]


def test_a_network_gives_the_live_values_of_a_table_that_has_no_categories(study, tmp_path):
    network = load_network(study / "net.npz")
    sentences = [network.sentences[number] for number in (0, 50, 100)]
    pd.DataFrame({"sentence": [" ".join(words) for words in sentences]}).to_csv(tmp_path / "s.csv", index=False)
    settings = Settings(sentences={"table": "s.csv"}, model={"network": str(study / "net.npz")})
    rows = plan_rows(plan := make_plan(tmp_path, settings, 1))
    start = {"type": "start", "time": 0, "wall_time": 0}
    live = LiveSurprise(rows, [], load_learners(tmp_path, settings.model), 3, [start])
    for row in rows:
        live.take({"type": "stimulus", "time": row["trial"], **row})
        live.look_ahead()
    expected = [state.measures[0] for _, words in plan.groupby("run").text for state in network.read([*words])]
    assert [*live.series("network_surprisal")[1].values()] == pytest.approx(expected)
