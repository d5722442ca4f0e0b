"""GPT-2 against minicons, on one core: agreement, distinct sentences, and items that share their contexts.

It needs the extra `language-model`, minicons, and the sentences of Frank et al. (2015) as all_measures.csv of
Andrea-de-Varda/prediction-resource:

    python -m benchmarks.language_model all_measures.csv
"""

import sys
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import torch
from minicons.scorer import IncrementalLMScorer

from model.learners.language_model.passages import Passage
from model.learners.language_model.scoring import Scorer

MODEL = "openai-community/gpt2"
BATCHES = (16, 32)
CONTEXTS, ENDINGS = 40, 4


def timed(work: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def minicons_words(peer: IncrementalLMScorer, texts: list[str], batch: int) -> list[np.ndarray]:
    """Return each word's surprisal, from batches that are sorted by length so that little is padded."""
    order = np.argsort([len(tokens) for tokens in peer.tokenizer(texts).input_ids], kind="stable")
    found = {}
    for start in range(0, len(texts), batch):
        chosen = order[start : start + batch]
        scored = peer.token_score([texts[i] for i in chosen], surprisal=True, bos_token=True, bow_correction=True)
        for number, (_, *tokens) in zip(chosen, scored, strict=True):
            starts = [place for place, (token, _) in enumerate(tokens) if place == 0 or token[0] in "Ġ "]
            found[number] = np.array([sum(x for _, x in tokens[a:b]) for a, b in pairwise([*starts, len(tokens)])])
    return [found[number] for number in range(len(texts))]


def compare(name: str, ours: Scorer, peer: IncrementalLMScorer, passages: list[Passage], target: float) -> None:
    texts = [" ".join([context, *words]).strip() for context, words in passages]
    seconds, values = timed(ours.score, passages)
    theirs, expected = min((timed(minicons_words, peer, texts, batch) for batch in BATCHES), key=lambda run: run[0])
    gap = max(np.abs(mine[:, 0] - other[-len(mine) :]).max() for mine, other in zip(values, expected, strict=True))
    print(
        f"{name}: {seconds:.1f} s; minicons {theirs:.1f} s; {theirs / seconds:.2f}x (target {target}x); "
        f"largest difference {gap:.1e} nats (target 1e-3)"
    )


def main() -> None:
    torch.set_num_threads(1)
    sentences = [text.split() for text in pd.read_csv(sys.argv[1]).sentence.unique()]
    ours, peer = Scorer(MODEL), IncrementalLMScorer(MODEL)
    minicons_words(peer, ["A first call is slower."], 1)
    compare(f"{len(sentences)} distinct sentences", ours, peer, [Passage("", tuple(words)) for words in sentences], 1.5)
    items = [
        Passage(" ".join(sentences[context][:-1]), (sentences[context + ending][-1],))
        for context in range(CONTEXTS)
        for ending in range(ENDINGS)
    ]
    compare(f"{CONTEXTS} contexts with {ENDINGS} endings each", ours, peer, items, 3)


if __name__ == "__main__":
    main()
