import random
import re

import numpy as np
import pytest

from model.semantics.user_files import CHAPTER, read_grammar, read_space, read_world
from model.semantics.worlds.sampling import sample
from model.semantics.worlds.space import Space
from study.errors import InputError

WORLD = """entities:
  person: [ann, no]
  food: [soup, pie]
predicates:
  eat: [person, food]
  rain: []
constraints:
  - not (eat(?p, soup) and eat(?p, pie))
probabilities:
  eat(?p, soup) if rain: 0.9
  eat(?p, soup): 0.2
"""
GRAMMAR = """phrases:
  sentence:
    <person> ate <dish>: eat(<person>, <dish>)
    it did not <weather>: not <weather>
  dish: [soup, pie]
  weather:
    rain: rain
    pour: rain and eat(ann, soup)
"""


@pytest.fixture
def read(tmp_path):
    def read(world=WORLD, grammar=GRAMMAR):
        (tmp_path / "world.yaml").write_text(world, encoding="utf-8")
        (tmp_path / "grammar.yaml").write_text(grammar, encoding="utf-8")
        described = read_world(tmp_path / "world.yaml")
        language = read_grammar(tmp_path / "grammar.yaml", described.signature)
        space = Space(described.signature, sample(described, 100, np.random.default_rng(0)))
        return space, dict(zip(map(" ".join, language.sentences), map(space.evaluate, language.meanings), strict=True))

    return read


def test_the_chapter_has_its_stated_size_and_meanings(read):
    space, meanings = read(*((CHAPTER / name).read_text(encoding="utf-8") for name in ("world.yaml", "grammar.yaml")))
    tokens = " ".join(meanings).split()
    assert (len(space.signature.propositions), len(set(tokens)), len(meanings), len(tokens)) == (26, 22, 176, 948)
    for sentence, formula in {
        "everyone left": "leave(john) and leave(ellen)",
        "ellen paid and ordered wine": "pay(ellen) and order(ellen,wine)",
        "someone entered the bar and left": "enter(john,bar) and leave(john) or enter(ellen,bar) and leave(ellen)",
    }.items():
        assert np.array_equal(meanings[sentence], space.vector(formula))


def test_a_phrases_meaning_stays_whole_inside_another(read):
    space, meanings = read()
    assert np.array_equal(meanings["it did not pour"], space.vector("not (rain and eat(ann,soup))"))
    assert np.array_equal(meanings["no ate pie"], space.vector("eat(no,pie)"))


def test_numbered_slots_are_chosen_apart(read):
    _, meanings = read(grammar="phrases:\n  sentence:\n    <food1> or <food2>: eat(ann,<food1>) or eat(ann,<food2>)")
    assert list(meanings) == ["soup or soup", "soup or pie", "pie or soup", "pie or pie"]


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("[person, food]", "Person, Food"),
        ("rain: []", "rain:"),
        ("0.9", "0,9"),
        ("- not", "- forall ?p in person: not"),
        ("eat(?p, soup):", "EAT( ?p,Soup ):"),
    ],
)
def test_a_world_may_be_typed_in_other_ways(read, usual, other):
    assert np.array_equal(read(WORLD.replace(usual, other))[0].matrix, read()[0].matrix)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("[person, food]", "[person, fod]", 'line 5: "fod" is not a kind of entity. Did you mean "food"'),
        ("[ann, no]", "[ann, food]", 'line 2: "food" is a kind that is not complete yet'),
        ("[ann, no]", "[ann, mary jane]", 'line 2: .*"mary jane" cannot be a name'),
        ("rain: []", "Eat: []", 'line 6: "Eat" is given twice'),
        (
            "rain: []",
            "rain: [" + "food, " * 8 + "]\n" + "".join(f"  {x}: [{'food, ' * 8}]\n" for x in "abcdefg"),
            "2,000",
        ),
        ("eat(?p, pie)", "eat(?p, pi)", 'line 8: .*no entity "pi"'),
        ("eat(?p, pie)", "eat(ann, ?p)", r"line 8: no entity fits every place where \?p stands"),
        ("0.9", "90", "line 10: .*less than or equal to 1"),
        ("0.2\n", "0.2\n  eat(ann, soup): 0.7", "line 12: the rule .* can never apply"),
    ],
)
def test_a_fault_in_a_world_is_shown_with_its_line(read, right, wrong, message):
    with pytest.raises(InputError, match=f"world.yaml, .*{message}"):
        read(WORLD.replace(right, wrong))


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("sentence:", "start:", 'no phrase is named "sentence"'),
        ("ate <dish>", "ate <dsh>", 'line 3: <dsh> is neither .* Did you mean "dish"'),
        ("ate <dish>", "ate <dish", "line 3: .*stray"),
        ("ate <dish>", "ate", "line 3: the meaning uses <dish>"),
        ("ate <dish>", "ate <dish> <dish>", "line 3: <dish> stands twice"),
        ("[soup, pie]", "[soup, cake]", 'in the meaning of "ann ate cake".*no entity "cake"'),
        ("pour: rain", "really <weather>: rain", "line 6: <weather> contains itself"),
        ("pour: rain", "Rain: rain", "has two meanings"),
        ("ate <dish>", "ate <dish>" + "".join(f" <food{n}>" for n in range(38)), "limit of 10,000 sentences"),
        ("it did not", "very " * 40, "line 4: .*over 40 words"),
    ],
)
def test_a_fault_in_a_grammar_is_shown_with_its_line(read, right, wrong, message):
    with pytest.raises(InputError, match=f"grammar.yaml, .*{message}"):
        read(grammar=GRAMMAR.replace(right, wrong))


def test_randomly_damaged_files_are_read_or_clearly_refused(read):
    rng, outcomes = random.Random(0), set()
    pieces = [*re.findall(r"\w+|\W", WORLD + GRAMMAR), "", "~", "{", "}", "&a ", "*a", "'", "\t", "- ", "1e999", "ü"]
    for _ in range(400):
        files = [re.findall(r"\w+|\W", text) for text in (WORLD, GRAMMAR)]
        tokens = rng.choice(files)
        for _ in range(rng.randint(1, 2)):
            start = rng.randrange(len(tokens))
            tokens[start : start + rng.randint(0, 4)] = [rng.choice(pieces)]
        try:
            outcomes.add(bool(read(*map("".join, files))[1]))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_a_table_of_observations_may_be_real_valued_but_not_beyond_1(read, tmp_path):
    signature, path = read()[0].signature, tmp_path / "space.tsv"
    header = "\t".join(reversed(signature.propositions))
    path.write_text(f"{header}\n0.25\t0\t0\t0\t1\n1\t0\t0\t0\t0\n", encoding="utf-8")
    assert read_space(path, signature).vector("rain and eat(ann,soup)").tolist() == [0.25, 0]
    path.write_text(f"{header}\n2\t0\t0\t0\t1\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"row 2: .* is not between 0 and 1"):
        read_space(path, signature)
