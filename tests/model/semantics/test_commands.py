import json
import subprocess
import sys

import pandas as pd
import pytest

from model.learners.vectors import read_vectors
from model.semantics.asking import open_space, query, read_sentence, write_word_vectors
from model.semantics.building import copy_example, sample_world, train_network
from model.semantics.chapter import reproduce_chapter
from model.semantics.networks.stored import load_network
from model.semantics.networks.training import Training
from study.errors import InputError
from tests.support import n400lab

QUICK = Training(hidden=10, epochs=5)


@pytest.fixture
def files(tmp_path):
    return copy_example(tmp_path / "Meine Wörter")


@pytest.fixture
def network(files):
    train_network(*files, out=files[0].with_name("network.npz"), observations=2000, keep=30, training=QUICK)
    return files[0].with_name("network.npz")


def test_the_demo_reproduces_the_chapter_and_its_figure(tmp_path):
    for own in ("analysis.py", "model.py"):
        (tmp_path / own).write_text("raise SystemExit(1)", encoding="utf-8")
    n400lab("semantics", "demo", "chapter", cwd=tmp_path)
    results = json.loads((tmp_path / "chapter" / "results.json").read_bytes())
    assert [results[key] for key in ("propositions", "words", "sentences", "meanings", "correct")] == [
        26,
        22,
        *[176] * 3,
    ]
    at = pd.DataFrame(results["scores"], index=["john", "entered", "the", "restaurant", "and", "ordered", "wine"]).T
    assert at.restaurant["enter(john,restaurant)"] > 0.5 and at.restaurant["enter(john,bar)"] < -0.5
    assert at.ordered["order(john,beer)"] > at.ordered["order(john,wine)"]
    assert at.wine["order(john,wine)"] > 0.5 and at.wine["order(john,beer)"] < 0 and at.wine["drink(john,wine)"] > 0.2
    assert at.loc["leave(ellen)"].abs().max() < 0.2
    assert (tmp_path / "chapter" / "figure1.png").read_bytes().startswith(b"\x89PNG")

    network, sentence = tmp_path / "chapter" / "network.npz", "John entered the restaurant and ordered wine."
    reading = json.loads(n400lab("semantics", "read", network, sentence, "--json").stdout)
    assert reading["scores"]["order(john,wine)"] == results["scores"]["order(john,wine)"]
    assert reading["measures"] == results["measures"]


def test_sample_query_train_and_plot_work_on_each_others_files(files, tmp_path):
    (world, grammar), table, network = files, tmp_path / "space.csv", tmp_path / "net.npz"
    n400lab("semantics", "sample", world, "--keep", 40, "--grammar", grammar, "--out", table)
    rows = pd.read_csv(table)
    question = "order(john,wine)", "--given", "drink(john,wine)", "--json"
    answer = json.loads(n400lab("semantics", "query", world, *question, "--space", table).stdout)
    assert answer == {
        "observations": 40,
        "prior": rows["order(john,wine)"].mean(),
        "joint": rows["drink(john,wine)"].mean(),
        "conditional": 1,
        "comprehension_score": 1,
        "entailed": True,
        "entails": False,
    }
    done = n400lab("semantics", "train", world, grammar, "--space", table, "--epochs", 3, "--out", network)
    assert "of 176 sentences" in done.stdout and "Missed" in done.stdout
    assert query(open_space(network), "order(john,wine)").prior == answer["prior"]
    n400lab("semantics", "plot", network, "ellen paid", "--formula", "not pay(john)", "--out", tmp_path / "plot.svg")
    assert "not pay(john)" in (tmp_path / "plot.svg").read_text(encoding="utf-8")


def test_a_network_learns_real_valued_meanings(files, tmp_path):
    sample_world(files[0], observations=400, keep=30, competitive=True, out=tmp_path / "space.tsv")
    files[1].write_text("phrases:\n  sentence:\n    <person> ate <food>: eat(<person>, <food>)", encoding="utf-8")
    trained = train_network(*files, space=tmp_path / "space.tsv", training=Training(hidden=20, epochs=300))
    assert trained.correct == 4 and len(set(trained.comprehender.targets.ravel())) > 100


def test_a_seed_fixes_the_network(files):
    first, again, other = (
        train_network(*files, seed=seed, observations=2000, keep=30, training=QUICK).comprehender.network.weights
        for seed in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).all()


def test_situation_vectors_become_a_feature_table(files, tmp_path):
    (tmp_path / "words.csv").write_text(
        'word,formula\nthirst,"drink(john,beer)"\nsober,"not drink(john,beer)"', "utf-8"
    )
    space = open_space(files[0], observations=50)
    write_word_vectors(space, tmp_path / "words.csv", out=tmp_path / "features.csv")
    features = read_vectors(tmp_path / "features.csv")
    assert (
        features.loc["thirst"].tolist() == (1 - features.loc["sober"]).tolist() == [*space.vector("drink(john,beer)")]
    )


def test_an_unsatisfiable_world_is_one_message(files):
    world = files[0]
    contradiction = "constraints:\n  - eat(john, pizza) and leave(john) and not pay(john)"
    world.write_text(world.read_text(encoding="utf-8").replace("constraints:", contradiction), encoding="utf-8")
    done = n400lab("semantics", "query", world, "pay(john)", expect=2)
    assert "world.yaml: the constraints cannot be satisfied" in done.stderr


def test_a_sentence_that_cannot_be_true_is_named(files):
    files[1].write_text(
        "phrases:\n  sentence:\n    john went everywhere: forall ?x in place (enter(john, ?x))", "utf-8"
    )
    with pytest.raises(InputError, match=r'grammar.yaml: "john went everywhere" is true in none of 10,000'):
        train_network(*files)


def test_a_sentence_outside_the_grammar_is_read_only_on_request(network):
    loaded = load_network(network)
    with pytest.raises(InputError, match='"john drank pizza" is impossible'):
        read_sentence(loaded, "john drank pizza")
    with pytest.raises(InputError, match=r'does not know the word "piza". Did you mean "pizza"'):
        read_sentence(loaded, "john drank piza", novel=True)
    assert str(read_sentence(loaded, "john drank pizza", novel=True)).split()[:3] == ["john", "drank", "pizza"]


def test_no_file_of_the_users_is_replaced(files, network):
    world, grammar = files
    grammar.write_text(grammar.read_text(encoding="utf-8") + "# mine\n", encoding="utf-8")
    before = {path: path.read_bytes() for path in world.parent.iterdir()}
    for attempt in (
        lambda: copy_example(world.parent),
        lambda: reproduce_chapter(world.parent),
        lambda: sample_world(world, out=grammar),
        lambda: train_network(world, grammar, out=network),
    ):
        with pytest.raises(InputError, match="nothing was changed"):
            attempt()
    assert {path: path.read_bytes() for path in world.parent.iterdir()} == before


def test_a_query_imports_neither_pandas_nor_matplotlib():
    code = "import sys, model.semantics.asking; print({'pandas', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True).stdout == "set()\n"
