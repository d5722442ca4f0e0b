import numpy as np
import pytest
from scipy import integrate, stats

from model.learners.categorical import CategoricalLearner
from model.learners.graded import EmbeddingLearner, FeatureLearner, Vocabulary
from model.learners.learner import UNKNOWN, Words
from study.errors import InputError

BIRDS = {"robin": [1, 1, 0.9, 0], "finch": [1, 1, 1, 0], "wren": [1, 1, 0.8, 0], "penguin": [1, 0, 0.1, 1]}
LEARNERS = {
    "feature_surprise": lambda names, table: FeatureLearner(Vocabulary(names, "table"), table, tau=3, prior=1.5),
    "embedding_surprise": lambda names, table: EmbeddingLearner(Vocabulary(names, "table"), table, tau=3, noise=2),
}
REMEMBERED = np.exp(-np.arange(200) / 3).sum()
each_learner = pytest.mark.parametrize("measure", LEARNERS)


def words(*texts):
    category = np.array([UNKNOWN if text == "?" else 0 for text in texts], dtype=np.intp)
    return Words(np.array(texts, dtype=object), category, np.zeros(len(texts), np.intp), 1)


def surprise(measure, *texts):
    return LEARNERS[measure](list(BIRDS), np.array(list(BIRDS.values()))).observe(words(*texts))[measure]


def divergence(before, after, low, high):
    x = np.linspace(low, high, 20_001)[1:-1, None]
    return integrate.simpson(before.pdf(x) * (before.logpdf(x) - after.logpdf(x)), x=x[:, 0], axis=0).sum()


def test_feature_surprise_is_the_summed_divergence_between_beta_beliefs():
    average = np.mean(list(BIRDS.values()), axis=0)
    yes, no, beliefs = REMEMBERED * average, REMEMBERED * (1 - average), []
    for name in ("robin", "?", "penguin"):
        x = np.array(BIRDS.get(name, 0))
        yes, no = np.exp(-1 / 3) * yes + x, np.exp(-1 / 3) * no + (1 - x) * (name != "?")
        beliefs.append(stats.beta(1.5 + yes, 1.5 + no))
    values = surprise("feature_surprise", "robin", "?", "penguin")
    assert values[2] == pytest.approx(divergence(*beliefs[1:], 0, 1), rel=1e-4)
    assert np.isnan(values[1])


def test_embedding_surprise_is_the_divergence_between_gaussian_beliefs():
    table = np.array(list(BIRDS.values()))
    scaled = dict(zip(BIRDS, (table - table.mean(axis=0)) / np.sqrt(table.var(axis=0).mean()), strict=True))
    count, total, beliefs = REMEMBERED, 0, []
    for name in ("robin", "?", "penguin"):
        count, total = np.exp(-1 / 3) * count + (name != "?"), np.exp(-1 / 3) * total + scaled.get(name, 0)
        precision = 1 + count / 2
        beliefs.append(stats.norm(total / 2 / precision, precision**-0.5))
    values = surprise("embedding_surprise", "robin", "?", "penguin")
    assert values[2] == pytest.approx(divergence(*beliefs[1:], -12, 12), rel=1e-9)


def test_one_binary_feature_is_the_categorical_learner_with_two_categories():
    category = np.random.default_rng(0).integers(2, size=150)
    shown = Words(np.array(["no", "yes"], dtype=object)[category], category, category, 2)
    graded = LEARNERS["feature_surprise"](["no", "yes"], np.array([[0.0], [1.0]])).observe(shown)
    categorical = CategoricalLearner(tau=3, prior=1.5).observe(shown)
    assert graded["feature_surprise"][100:] == pytest.approx(categorical["bayesian_surprise"][100:], abs=1e-12)


@each_learner
@pytest.mark.parametrize("tau", [1, 3, 30])
def test_a_sessions_first_words_surprise_no_more_than_later_ones(measure, tau):
    rng, names = np.random.default_rng(0), [f"w{number}" for number in range(100)]
    learner = LEARNERS[measure](names, (rng.random((100, 300)) < 0.1).astype(float))
    sessions = []
    for _ in range(20):
        learner.reset(tau)
        sessions.append(learner.observe(words(*rng.choice(names, 200)))[measure])
    means = np.mean(sessions, axis=0)
    ratios = means[:5] / means[100:].mean()
    assert ratios[0] < 1.15 and ratios[1:] == pytest.approx(1, abs=0.15)


@each_learner
def test_words_of_sentences_have_no_category_and_are_found_without_their_marks(measure):
    texts = np.array(["“Robin,", "", "penguin."], dtype=object)
    sentence = Words(texts, np.full(3, UNKNOWN), np.arange(1, 4), 0)
    found = LEARNERS[measure](list(BIRDS), np.array(list(BIRDS.values()))).observe(sentence)[measure]
    np.testing.assert_array_equal(found, surprise(measure, "robin", "?", "penguin"))


@each_learner
def test_a_penguin_surprises_more_than_a_robin_among_birds(measure):
    assert surprise(measure, "finch", "wren", "penguin")[-1] > 2 * surprise(measure, "finch", "wren", "robin")[-1]


@each_learner
def test_live_and_offline_values_agree(measure):
    rng = np.random.default_rng(0)
    names = [f"w{number}" for number in range(30)]
    learner = LEARNERS[measure](names, (rng.random((30, 400)) < 0.1) * rng.choice([0.4, 1], (30, 400)))
    texts = [*rng.choice(names, 150), *rng.choice([*names[:6], "?"], 350)]
    live = np.concatenate([learner.observe(words(text))[measure] for text in texts])
    for cuts in ([], [150, 150, 400]):
        learner.reset(3)
        offline = [learner.observe(words(*piece))[measure] for piece in np.split(np.array(texts), cuts)]
        np.testing.assert_allclose(np.concatenate(offline), live, rtol=0, atol=1e-12)


@each_learner
def test_a_word_is_found_in_any_case_and_a_missing_one_is_named(measure):
    assert surprise(measure, "ROBIN") == surprise(measure, "robin")
    with pytest.raises(InputError, match=r'table has no row for "pinguin", "owl". Did you mean "penguin"'):
        surprise(measure, "robin", "pinguin", "owl")
    with pytest.raises(InputError, match="only a category"):
        surprise(measure, "")


def test_words_that_differ_in_case_alone_are_not_confused():
    vocabulary = Vocabulary(["Essen", "essen"], "table")
    assert vocabulary.find(words("essen", "Essen")).tolist() == [1, 0]
    with pytest.raises(InputError, match="no row"):
        vocabulary.find(words("ESSEN"))
