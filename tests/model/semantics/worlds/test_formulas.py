import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from model.semantics.worlds import space as dss
from model.semantics.worlds.logic import Signature
from study.errors import InputError

SIGNATURE = Signature({"person": ["ann", "bo"], "place": ["bar"]}, {"rain": [], "wind": [], "left": ["person"]})
TABLE = dss.Space(SIGNATURE, np.array(list(itertools.product([False, True], repeat=4))))
RAIN, WIND, ANN, BO = TABLE.matrix.T
CONNECTIVES = {
    "and": np.logical_and,
    "or": np.logical_or,
    "xor": np.not_equal,
    "iff": np.equal,
    "implies": np.less_equal,
}
formulas = st.recursive(
    st.sampled_from(list(zip(SIGNATURE.propositions, TABLE.matrix.T, strict=True))),
    lambda inner: (
        st.builds(lambda a: (f"not {a[0]}", ~a[1]), inner)
        | st.builds(
            lambda a, word, b: (f"({a[0]} {word} {b[0]})", CONNECTIVES[word](a[1], b[1])),
            inner,
            st.sampled_from(list(CONNECTIVES)),
            inner,
        )
    ),
    max_leaves=8,
)
samples = arrays(bool, (12, 4)).map(lambda matrix: dss.Space(SIGNATURE, matrix))


@given(formulas)
def test_a_formula_has_its_truth_table(formula):
    assert (TABLE.vector(formula[0]) == formula[1]).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("not rain and wind or left(ann)", (~RAIN & WIND) | ANN),
        ("rain implies wind implies left(ann)", ~RAIN | ~WIND | ANN),
        ("rain or wind implies left(ann) iff left(bo)", (~(RAIN | WIND) | ANN) == BO),
        ("¬Rain ∧ LEFT( Ann ) → wind()", RAIN | ~ANN | WIND),
        ("forall ?p in person (left(?p))", ANN & BO),
        ("not exists p in person (left(p))", ~ANN & ~BO),
        ("exists ?p in person (left(?p)) implies rain", ~(ANN | BO) | RAIN),
        ("exists ?p in person: left(?p) implies rain", ~ANN | ~BO | RAIN),
        ("exists ?p in person, ?q in person (?p != ?q and left(?p) and not left(?q))", ANN ^ BO),
        ("with ?p = bo (left(?p)) and true or false", BO),
    ],
)
def test_connectives_and_quantifiers_bind_as_documented(text, expected):
    assert (TABLE.vector(text) == expected).all()


@given(samples, formulas, formulas)
def test_probabilities_obey_the_laws(space, first, second):
    a, b = space.vector(first[0]), space.vector(second[0])
    p, both = dss.probability, dss.joint_probability(a, b)
    assert p(a) + p(space.vector(f"not {first[0]}")) == pytest.approx(1)
    assert p(space.vector(f"{first[0]} or {second[0]}")) == pytest.approx(p(a) + p(b) - both)
    assert both + dss.joint_probability(a, 1 - b) == pytest.approx(p(a))
    assert dss.entails(a, b) == space.vector(f"{first[0]} implies {second[0]}").all()
    if a.any() and b.any():
        assert dss.conditional_probability(a, b) * p(b) == pytest.approx(dss.conditional_probability(b, a) * p(a))
        score = dss.comprehension_score(a, b)
        assert -1 <= score <= 1
        assert dss.comprehension_score(1 - a, b) == pytest.approx(-score)
        assert (score == 1) == (dss.entails(b, a) and not a.all())


@given(arrays(float, (6, 4), elements=st.floats(0, 1, width=16), unique=True))
def test_real_valued_vectors_follow_fuzzy_logic(matrix):
    space, (rain, wind, *_) = dss.Space(SIGNATURE, matrix), matrix.T
    assert space.vector("rain and not wind") == pytest.approx(rain * (1 - wind))
    assert space.vector("rain or wind") == pytest.approx(rain + wind - rain * wind)
    assert space.vector("rain and rain") == pytest.approx(rain)
    assert dss.conditional_probability(rain, rain) == 1
    assert dss.entails(space.vector("rain and wind"), rain)


def test_comprehension_score_is_the_share_of_the_possible_change():
    a = np.array([1.0, 0, 0, 0])
    assert dss.comprehension_score(a, np.array([1.0, 1, 0, 0])) == pytest.approx((0.5 - 0.25) / 0.75)
    assert dss.comprehension_score(a, np.array([0.5, 1, 1, 1])) == pytest.approx((1 / 7 - 0.25) / 0.25)
    with pytest.raises(InputError, match="true in no observation"):
        dss.comprehension_score(a, np.zeros(4))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lefft(ann)", 'no predicate "lefft". Did you mean "left"'),
        ("left(anne)", 'no entity "anne". Did you mean "ann"'),
        ("left(bar)", 'In place of "bar", use: ann, bo'),
        ("left", r"Write left\(person\)"),
        ("left(?p)", r"nothing says what \?p stands for"),
        ("forall ?p in people (rain)", 'kind of entity "people"'),
        ("rain | wind", 'Write "or"'),
        ("rain and", "but it ends there"),
        ("(" * 500 + "rain" + ")" * 500, "nested more than"),
        ("rain and " * 2000 + "rain", "longer than"),
        (" iff ".join(["rain", "wind"] * 15), "terms"),
        ("__import__('os').getcwd()", "needs an entity"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_formula_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        TABLE.vector(text)


def test_random_text_gives_a_vector_or_a_clear_error():
    rng = random.Random(0)
    pieces = (
        "rain wind left(ann) left(?p) left ( ) ( ) , not and or xor iff -> = != ?p ann in person forall exists with"
    )
    pieces = [*pieces.split(), "exists ?p in person", "true", ":", "", "?", "'", "\0", "é", "İ", "\ud800", "{", "1e9"]
    read = 0
    for _ in range(10_000):
        try:
            vector = TABLE.vector(rng.choice([" ", " ", ""]).join(rng.choices(pieces, k=rng.randint(0, 6))))
        except InputError:
            continue
        assert np.isin(vector, (0, 1)).all()
        read += 1
    assert read > 100
