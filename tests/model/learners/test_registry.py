import numpy as np
import pytest

from model.learners.learner import Words
from model.learners.registry import load_learners
from model.learners.regressors import observe_session
from study.errors import InputError
from study.settings.model import ModelSettings
from tests.support import ROOT

WORDS = Words(np.array(["owl", "saw", "owl"], dtype=object), np.array([0, 1, 0]), np.array([1, 1, 1]), 2)
EXAMPLE = (ROOT / "examples" / "repetition_learner.py").read_text(encoding="utf-8")


def regressors(study, files, **settings):
    for name, text in files.items():
        (study / name).write_text(text, encoding="utf-8")
    return observe_session(load_learners(study, ModelSettings(**settings)), WORDS, 2)


def test_settings_add_graded_learners_and_the_example_to_the_categorical_one(tmp_path):
    files = {"norms.csv": "Word;flies;cuts\nowl;0,9;0\nsaw;0;1\n", "own.py": EXAMPLE}
    values = regressors(tmp_path, files, features="norms.csv", embeddings="norms.csv", learners=["own.py"])
    assert list(values)[4:] == ["feature_surprise", "embedding_surprise", "word_novelty"]
    assert values["word_novelty"] == pytest.approx([1, 1, 1 / (1 + np.exp(-1))])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("word,flies\nowl,17\nsaw,0\n", '"owl" has 17 for "flies", but features lie between 0 and 1'),
        ("word,flies\nowl,1\nsaw,1\n", "all words have the same numbers"),
        ("word,flies\nowl,1\naxe,0\n", r'norms.csv \(model.features\) has no row for "saw"'),
    ],
)
def test_an_unusable_feature_table_is_explained(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        regressors(tmp_path, {"norms.csv": table}, features="norms.csv")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("class Learner", "class Other", "loading its class Learner failed"),
        ("import math", "import math(", "SyntaxError"),
        ("self.now += 1", "self.now += 1 / 0", r"observe failed at line \d+ with ZeroDivisionError"),
        ('{"word_novelty": True}', '["word_novelty"]', "must say of each name"),
        ("word_novelty", "amplitude", "has the name of a column"),
        ("word_novelty", "word novelty", "needs a name of a-z"),
        ("word_novelty", "bayesian_surprise", "Two learners give"),
        ('{"word_novelty": novelty}', '{"novelty": novelty}', "`observe` returned"),
        (": novelty}", ": novelty[1:]}", r"shape \(2,\) for 3 words"),
        ("1 / (1 + strength)", "strength or math.nan", 'is nan for "owl"'),
        ('"word_novelty": True', '"word_novelty": False', "changes with tau"),
        ("self.traces = {}", "self.traces = getattr(self, 'traces', {})", "differs when a session is run again"),
        ("novelty = []", "novelty, self.traces = [], {}", "differs between a whole session and one word at a time"),
        (": novelty}", ": [x / sum(novelty) for x in novelty]}", "do not look at later words"),
    ],
)
def test_a_slip_in_a_labs_own_learner_is_an_error(tmp_path, right, wrong, message):
    with pytest.raises(InputError, match=message):
        regressors(tmp_path, {"own.py": EXAMPLE.replace(right, wrong)}, learners=["own.py"])


def test_a_learner_that_changes_its_words_harms_no_other(tmp_path):
    regressors(
        tmp_path, {"own.py": EXAMPLE.replace("novelty = []", "novelty, words.category[:] = [], 0")}, learners=["own.py"]
    )
    assert WORDS.category.tolist() == [0, 1, 0]


def test_a_column_of_ids_does_not_pass_for_a_dimension(tmp_path):
    with pytest.raises(InputError, match='column "nr" holds whole numbers that outweigh'):
        regressors(tmp_path, {"e.csv": "nr,word,x,y\n1,owl,0.1,-0.3\n2,saw,0.4,0.2\n3,axe,0.3,0.1"}, embeddings="e.csv")
