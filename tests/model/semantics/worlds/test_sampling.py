import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.semantics.user_files import CHAPTER, read_world
from model.semantics.worlds.logic import Signature
from model.semantics.worlds.sampling import sample
from model.semantics.worlds.space import Space
from model.semantics.worlds.world import World
from study.errors import InputError

LETTERS = Signature({}, {name: [] for name in "abcde"})
EVERY_ROW = Space(LETTERS, np.array(list(itertools.product([False, True], repeat=5))))
formulas = st.recursive(
    st.sampled_from(["a", "b", "c", "d", "e", "not a", "not b", "not c"]),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or", "xor", "iff", "implies"]), inner),
    max_leaves=6,
)


def observe(constraints=(), rules=(), signature=LETTERS, count=40_000, **options):
    world = World(signature, **options)
    for constraint in constraints:
        world.add_constraint(constraint)
    for rule in dict(rules).items():
        world.add_rule(*rule)
    return sample(world, count, np.random.default_rng(1))


@given(st.lists(formulas, min_size=1, max_size=4))
def test_the_sampler_finds_the_rows_that_the_constraints_allow_and_no_others(constraints):
    allowed = EVERY_ROW.matrix[EVERY_ROW.vector(" and ".join(constraints)) == 1]
    if len(allowed):
        assert np.array_equal(np.unique(observe(constraints, count=2000), axis=0), allowed)
    else:
        with pytest.raises(InputError, match="cannot be satisfied"):
            observe(constraints)


def test_every_observation_of_the_chapter_obeys_its_constraints():
    world = read_world(CHAPTER / "world.yaml")
    matrix = sample(world, 10_000, np.random.default_rng(0))
    holds = dict(zip(world.signature.propositions, matrix.T, strict=True))
    assert matrix.shape == (10_000, 26) and matrix.any(axis=1).all()
    for who in ("john", "ellen"):
        orders = {item: holds[f"order({who},{item})"] for item in ("pizza", "fries", "wine", "beer")}
        ordered, paid = np.any(list(orders.values()), axis=0), holds[f"pay({who})"]
        restaurant, bar = holds[f"enter({who},restaurant)"], holds[f"enter({who},bar)"]
        assert not (restaurant & bar).any()
        for verb, item in zip(("eat", "eat", "drink", "drink"), orders, strict=True):
            assert (holds[f"{verb}({who},{item})"] <= orders[item]).all()
        assert ((paid & (restaurant | bar | holds[f"ask_menu({who})"])) <= ordered).all()
        assert ((ordered & holds[f"leave({who})"]) <= paid).all()
    assert holds["order(john,beer)"].mean() == pytest.approx(0.63, abs=0.02)
    assert holds["order(john,wine)"].mean() == pytest.approx(0.26, abs=0.02)


def test_rules_and_inference_give_the_frequencies_worked_out_by_hand():
    rules = {"a": 0.8, "b if a": 0.9, "b if a or e": 0.1, "b": 0.1, "c": 0.6, "d": 0.2, "e": 0}
    a, b, c, d, e = observe(["c implies d"], rules).mean(axis=0)
    # Either of two propositions comes first half of the time.
    assert b == pytest.approx(0.5 * 0.1 + 0.5 * (0.8 * 0.9 + 0.2 * 0.1), abs=0.01)
    assert c == pytest.approx(0.5 * 0.6 + 0.5 * 0.2 * 0.6, abs=0.01)
    assert d == pytest.approx(0.5 * 0.2 + 0.5 * (0.6 + 0.4 * 0.2), abs=0.01)
    assert (a, e) == (pytest.approx(0.8, abs=0.01), 0)


def test_no_proposition_is_favoured_by_its_place_in_the_file():
    exclusive = [f"not ({x} and {y})" for x, y in itertools.combinations("abcde", 2)]
    assert observe(exclusive, dict.fromkeys("abcde", 1)).mean(axis=0) == pytest.approx(0.2, abs=0.01)


def test_a_tight_world_that_chance_would_never_satisfy_is_sampled():
    seats = Signature({"n": [str(number) for number in range(8)]}, {"sit": ["n", "n"]})
    one_each = ["sit(?a,?x) and sit(?b,?x) implies ?a = ?b", "exists ?x in n (sit(?a,?x))"]
    seated = observe(one_each, signature=seats, count=500).reshape(-1, 8, 8)
    assert (seated.sum(axis=1) == 1).all() and (seated.sum(axis=2) == 1).all()


def test_empty_observations_are_dropped_only_on_request():
    rare = dict.fromkeys("abcde", 0.1)
    assert (~observe(rules=rare).any(axis=1)).mean() == pytest.approx(0.9**5, abs=0.01)
    assert observe(rules=rare, allow_empty=False).any(axis=1).all()
    with pytest.raises(InputError, match="allow_empty"):
        observe(rules=dict.fromkeys("abcde", 0), allow_empty=False)
