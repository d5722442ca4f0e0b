import numpy as np
import pytest

from model.semantics.user_files import CHAPTER, read_grammar, read_world
from model.semantics.worlds.reduction import agreement, competitive_layer, inference_scores, select_observations
from model.semantics.worlds.sampling import sample
from model.semantics.worlds.space import Space, comprehension_score
from study.errors import InputError


@pytest.fixture(scope="module")
def chapter():
    world = read_world(CHAPTER / "world.yaml")
    space = Space(world.signature, sample(world, 10_000, np.random.default_rng(0)))
    language = read_grammar(CHAPTER / "grammar.yaml", world.signature)
    return space.matrix, np.array([space.evaluate(meaning) for meaning in language.meanings])


def test_the_table_of_inferences_holds_each_pairs_score(chapter):
    columns = chapter[0][:300, :8].T.astype(float)
    expected = [[comprehension_score(a, b) for b in columns] for a in columns]
    assert inference_scores(columns.T) == pytest.approx(np.array(expected))


def test_150_observations_keep_the_inferences_and_their_certainties(chapter):
    matrix, meanings = chapter
    rows = select_observations(matrix, meanings, 150, np.random.default_rng(0))
    assert len(set(rows)) == 150
    assert agreement(matrix, matrix[rows]) > 0.98 > agreement(matrix, matrix[:150])
    assert np.array_equal(np.abs(inference_scores(matrix)) == 1, np.abs(inference_scores(matrix[rows])) == 1)


@pytest.mark.parametrize("keep", [20, 40, 150])
def test_every_meaning_stays_distinct_and_not_empty(chapter, keep):
    matrix, meanings = chapter
    kept = meanings[:, select_observations(matrix, meanings, keep, np.random.default_rng(keep))]
    assert kept.any(axis=1).all() and len(np.unique(kept, axis=0)) == 176


def test_too_few_observations_for_the_meanings_are_refused(chapter):
    with pytest.raises(InputError, match="7 observations are too few to keep 176 meanings apart"):
        select_observations(*chapter, 7, np.random.default_rng(0))


def test_a_competitive_layer_gives_real_values_with_like_inferences(chapter):
    prototypes = competitive_layer(chapter[0][:1000], 50, np.random.default_rng(0))
    assert ((prototypes > 0.1) & (prototypes < 0.9)).any() and 0 <= prototypes.min() <= prototypes.max() <= 1
    assert agreement(chapter[0], prototypes) > 0.9
