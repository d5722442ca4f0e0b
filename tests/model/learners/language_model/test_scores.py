import json
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analysis.surprise import add_surprise
from experiment.companion.live_surprise import LiveSurprise
from model.learners.language_model.learner import LanguageModel
from model.learners.language_model.passages import Passage
from model.learners.registry import load_learners
from model.learners.regressors import session_regressors
from n400lab.cli import app
from study.errors import InputError
from study.settings import load_settings
from study.trials import PLAN_TYPES, Trials
from tests.support import ROOT

MODEL = "distilbert/distilgpt2"
# From minicons 0.3.39: token_score(surprisal=True, bos_token=True, bow_correction=True), summed over each word.
MINICONS = {
    "She spread the warm bread with socks.": [7.1896, 9.8107, 0.8491, 8.1398, 8.3505, 3.2001, 13.3373],
    "She spread the warm bread with butter.": [7.1896, 9.8107, 0.8491, 8.1398, 8.3505, 3.2001, 7.4314],
    "The naïve café owner paid 1,250 euros, didn't he?": [
        *(4.5506, 13.719, 12.5809, 1.3065, 7.7455, 13.1796, 5.2501, 8.6894, 8.2395)
    ],
}
WORDS = pd.DataFrame(
    [
        (number, place + 1, word, " ".join(sentence.split()[:place]), values[place])
        for number, (sentence, values) in enumerate(MINICONS.items())
        for place, word in enumerate(sentence.split())
    ],
    columns=["sentence", "position", "text", "context", "minicons"],
)
SMALL = {"vocab_size": 50257, "hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch", reason="needs the extra language-model")
    return pytest.importorskip("transformers", reason="needs the extra language-model")


@pytest.fixture(scope="module")
def tokenizer(transformers):
    try:
        return transformers.AutoTokenizer.from_pretrained(MODEL)
    except OSError:
        pytest.skip(f"needs {MODEL} from the Hugging Face hub")


@pytest.fixture
def untrained(transformers, tokenizer, tmp_path):
    """Save a small model with random weights, and return it with its folder."""

    def save(kind, **settings):
        transformers.set_seed(0)
        config = transformers.AutoConfig.for_model(kind, **SMALL, initializer_range=0.5, **settings)
        model = transformers.AutoModelForCausalLM.from_config(config).eval()
        model.save_pretrained(tmp_path / kind)
        tokenizer.save_pretrained(tmp_path / kind)
        return model, tmp_path / kind

    return save


def by_definition(model, tokenizer, before, word):
    """Return a word's surprisal and entropy from one plain pass over its own tokens."""
    import torch

    tokens = [tokenizer.bos_token_id, *before, *word]
    with torch.no_grad():
        chances = model(torch.tensor([tokens]), use_cache=False).logits[0].double().softmax(1).numpy()
    spaced = [number for token, number in tokenizer.get_vocab().items() if token.startswith("Ġ")]
    first = chances[len(before), spaced]
    chance = chances[len(before) + np.arange(len(word)), word].prod() * chances[-1, spaced].sum() / first.sum()
    return -np.log(chance), -(first / first.sum()) @ np.log(first / first.sum())


@pytest.mark.parametrize("layout", [["context"], ["sentence", "position"]])
def test_surprisal_is_minicons(tokenizer, layout):
    shuffled = WORDS.sample(frac=1, random_state=1)
    scored = add_surprise(shuffled[["text", *layout]], language_model=MODEL).table
    assert list(scored) == ["text", *layout, "lm_surprisal", "lm_entropy"]
    np.testing.assert_allclose(scored.lm_surprisal, shuffled.minicons, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("bloom", {}), ("mistral", {"intermediate_size": 8, "num_key_value_heads": 2, "sliding_window": 5})],
)
def test_models_that_cannot_share_beginnings_are_scored_by_the_definition(untrained, tokenizer, kind, settings):
    model, folder = untrained(kind, **settings)
    rows = WORDS[WORDS.position.isin([2, 7])]
    scored = add_surprise(rows, language_model=folder).table
    pairs = [(tokenizer.encode(row.context), tokenizer.encode(f" {row.text}")) for row in rows.itertuples()]
    expected = [by_definition(model, tokenizer, *pair) for pair in pairs]
    np.testing.assert_allclose(scored[["lm_surprisal", "lm_entropy"]], expected, atol=1e-4)


def test_a_word_past_the_window_keeps_at_least_half_of_it(untrained, tokenizer):
    model, folder = untrained("gpt2", n_positions=9)
    words = "one two three four five six seven eight nine ten red green blue black".split()  # noqa: SIM905
    scored = add_surprise(pd.DataFrame({"text": words, "sentence": 1}), language_model=folder).table
    tokens = tokenizer.encode(" ".join(words))
    for place, start in [(7, 0), (8, 4), (11, 4), (12, 8)]:
        expected, _ = by_definition(model, tokenizer, tokens[start:place], [tokens[place]])
        assert scored.lm_surprisal[place] == pytest.approx(expected, abs=1e-4)


def test_a_shared_context_is_run_once(untrained):
    from model.learners.language_model.scoring import Scorer

    scorer, run = Scorer(str(untrained("gpt2")[1])), []
    scorer.network.model.get_input_embeddings().register_forward_hook(lambda _, given, __: run.extend(given[0][0]))
    scorer.score([Passage("She spread the warm bread with", (word,)) for word in ("butter", "jam", "socks")])
    assert len(run) == 1 + 6 + 3


def test_a_language_that_the_model_hardly_knows_is_pointed_out(untrained, capsys):
    folder = untrained("gpt2")[1]
    for lists, foreign in [("stimuli/en/words.csv", False), ("stimuli/words.csv", True)]:
        add_surprise(pd.read_csv(ROOT / lists)[["word"]].assign(sentence=1), language_model=folder)
        assert ("does not know their language" in capsys.readouterr().out) == foreign


def test_a_models_own_code_is_never_run(untrained, tmp_path):
    _, folder = untrained("gpt2")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')", encoding="utf-8")
    config = json.loads((folder / "config.json").read_bytes())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    with pytest.raises(InputError, match="never runs"):
        add_surprise(WORDS, language_model=folder)
    assert not (tmp_path / "ran").exists()


def test_a_model_that_sees_later_words_is_refused(untrained):
    with pytest.raises(InputError, match="sees the words after"):
        add_surprise(WORDS, language_model=untrained("roberta", intermediate_size=8)[1])


def test_live_values_are_the_offline_ones_and_need_no_model(untrained, tmp_path, monkeypatch):
    untrained("gpt2")
    (tmp_path / "config.yaml").write_text("model: {language_model: gpt2}", encoding="utf-8")
    plan = WORDS[["text", "position"]].assign(
        trial=WORDS.index + 1, block=1, kind="word", category="any", run=WORDS.sentence, isi=0.5
    )
    settings = load_settings(tmp_path).model
    offline = session_regressors(plan, ["any"], load_learners(tmp_path, settings), 3).lm_surprisal
    direct = add_surprise(WORDS, language_model=tmp_path / "gpt2").table.lm_surprisal
    np.testing.assert_allclose(offline, direct, atol=1e-4)

    monkeypatch.delattr(LanguageModel, "_scorer")
    live = LiveSurprise(Trials(plan).rows(PLAN_TYPES), ["any"], load_learners(tmp_path, settings), 3, [])
    monkeypatch.setattr(live._clock, "onset", lambda record: record["trial"])
    for trial, expected in zip(plan.trial, offline, strict=True):
        assert live.take({"trial": trial})[live.columns.index("lm_surprisal")] == expected
        live.look_ahead()

    monkeypatch.undo()
    untrained("gpt2", n_inner=4)
    assert not np.allclose(
        session_regressors(plan, ["any"], load_learners(tmp_path, settings), 3).lm_surprisal, offline
    )


def test_the_worked_example_finds_its_planted_slope(tokenizer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples" / "sentences.csv", tmp_path)
    page = (ROOT / "docs" / "language-models.md").read_text(encoding="utf-8").replace("openai-community/gpt2", MODEL)
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(block, {})
        elif block.startswith("n400lab"):
            output = CliRunner().invoke(app, shlex.split(block)[1:], catch_exceptions=False).output
    means = pd.read_csv("scored.csv").groupby("condition").lm_surprisal.mean()
    assert means.expected < means.unexpected < means.anomalous
    assert float(re.search(r"^lm_surprisal +(\S+)", output, re.MULTILINE)[1]) == pytest.approx(-0.3, abs=0.08)
