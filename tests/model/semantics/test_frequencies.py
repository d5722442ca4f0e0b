import numpy as np
import pandas as pd
import pytest

from model.semantics.asking import open_space, read_sentence, write_word_vectors
from model.semantics.building import train_network
from model.semantics.networks.training import Training
from model.semantics.user_files import read_grammar, read_world
from study.errors import InputError

WORLD = "entities: {person: [ann, bob], food: [popcorn, dinner]}\npredicates: {eat: [person, food]}"
GRAMMAR = "phrases:\n  sentence:\n    <person> ate <food>: eat(<person>, <food>)\n"


@pytest.fixture
def files(tmp_path):
    def write(grammar):
        (tmp_path / "world.yaml").write_text(WORLD, encoding="utf-8")
        (tmp_path / "grammar.yaml").write_text(grammar, encoding="utf-8")
        return tmp_path / "world.yaml", tmp_path / "grammar.yaml"

    return write


@pytest.fixture
def language(files):
    def read(grammar):
        world, path = files(grammar)
        return read_grammar(path, read_world(world).signature)

    return read


def meals(popcorn):
    """Return 100 observations in which each person eats one food, and popcorn in this many."""
    ann = np.arange(100) < popcorn
    bob = np.random.default_rng(0).permutation(ann)
    columns = {"eat(ann,popcorn)": ann, "eat(ann,dinner)": ~ann, "eat(bob,popcorn)": bob, "eat(bob,dinner)": ~bob}
    return pd.DataFrame(columns).astype(int)


@pytest.mark.parametrize(("popcorn", "said"), [(50, 1), (50, 9), (50, 1 / 9), (80, 1), (20, 1)])
def test_surprisal_follows_frequency_in_one_world_and_the_world_at_one_frequency(files, popcorn, said):
    """After "ann ate", an ideal network gives popcorn the share q. It stops 0.05 short of its final targets."""
    q = said * popcorn / (said * popcorn + 100 - popcorn)
    ideal = np.log((0.95 * q + 0.05 * (1 - q)) / (0.95 * (1 - q) + 0.05 * q))
    grammar = f'{GRAMMAR}frequencies: {{"<person> ate popcorn": {said}}}'
    training = Training(hidden=20, epochs=3000)
    network = train_network(*files(grammar), space=meals(popcorn), training=training).comprehender
    last = [
        read_sentence(network, f"ann ate {food}").measures["network_surprisal"][-1] for food in ("dinner", "popcorn")
    ]
    assert last[0] - last[1] == pytest.approx(ideal, abs=0.2)


def test_the_first_frequency_that_fits_counts(language):
    made = language(GRAMMAR + "frequencies:\n  Bob ate popcorn: 0,5\n  <person> ate popcorn: 9")
    given = dict(zip(map(" ".join, made.sentences), made.frequencies, strict=True))
    assert given == {"ann ate popcorn": 9, "ann ate dinner": 1, "bob ate popcorn": 0.5, "bob ate dinner": 1}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ate dinner: 2", 'fits no whole sentence.*Did you mean "... ate dinner"'),
        ("<persn> ate dinner: 2", 'Did you mean "person"'),
        ("ann ate popcorn: 2", "earlier lines"),
        ("ann ate dinner: 0", "greater than"),
        ("ann ate dinner: 1,000", "decimals or thousands"),
    ],
)
def test_a_frequency_that_would_do_nothing_or_is_unclear_is_refused_with_its_line(language, line, message):
    with pytest.raises(InputError, match=f"line 6: .*{message}"):
        language(f"{GRAMMAR}frequencies:\n  <person> ate popcorn: 9\n  {line}")


def test_a_sentence_derived_twice_is_named(language, capsys):
    assert language(GRAMMAR + "    ann ate dinner: eat(ann, dinner)").frequencies == (1,) * 4
    assert '"ann ate dinner". Each counts once' in capsys.readouterr().out


def test_marks_stay_on_their_word_and_each_word_keeps_its_own_phrase(language):
    made = language(
        "phrases:\n  sentence:\n    <person>'s <meal>.: eat(<person>, <meal>)\n"
        "    the (<food>) went: eat(ann, <food>)\n"
        "  meal:\n    had the <food>: <food>"
    )
    phrases = dict(zip(made.sentences, made.phrases, strict=True))
    assert phrases["ann's", "had", "the", "dinner."] == ("person", "meal", "meal", "food")
    assert phrases["the", "(dinner)", "went"] == ("sentence", "food", "sentence")


def test_observations_and_meanings_may_be_data_frames(files, tmp_path):
    space = open_space(files(GRAMMAR)[0], space=meals(30))
    write_word_vectors(
        space, pd.DataFrame({"word": ["snack"], "formula": ["eat(ann,popcorn)"]}), out=tmp_path / "v.csv"
    )
    assert pd.read_csv(tmp_path / "v.csv", index_col="word").loc["snack"].sum() == 30
