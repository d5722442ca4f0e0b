"""Whether each word sits nearer its own category than any other, by embeddings or feature norms."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stimuli.lists.word_lists import Listed, Problem
from study.arrays import Floats
from study.errors import InputError, option
from study.formats.tables import write_table


@dataclass(frozen=True)
class Coherence:
    """Cosine similarities to the categories' mean vectors. A word never counts towards its own category's."""

    source: str
    words: pd.DataFrame
    """`text`, `category`, `own`, and the `rival` category that is nearest, with its similarity `other`."""
    categories: pd.DataFrame
    """The mean similarity of each category's words (rows) to each category (columns)."""


def judge_coherence(words: Listed, vectors: pd.DataFrame, source: str) -> tuple[Coherence, list[Problem]]:
    """Return the similarities, with the words that have no vector or sit nearer another category."""
    items = words.sound()
    vectors = vectors[(vectors != 0).any(axis=1)]
    rows = {text.lower(): row for row, text in enumerate(vectors.index)}
    rows |= {text: row for row, text in enumerate(vectors.index)}
    found = items.text.map(lambda text: rows.get(text, rows.get(text.lower(), -1)))
    problems = [
        words.problem(row, "no_vector", f"has no row in {source}, or one of zeros. Add its numbers there.")
        for row in items.index[found < 0]
    ]
    items = items[(found >= 0) & ((found >= 0).groupby(items.category).transform("sum") > 1)]
    category, names = pd.factorize(items.category, sort=True)
    if len(names) < 2:
        raise InputError(f"{source} must cover two words in each of two categories. Check its `word` column.")
    similarity = _similarities(_unit(vectors.to_numpy()[found[items.index]]), category)
    is_own = category[:, None] == np.arange(len(names))
    others = np.where(is_own, -np.inf, similarity)
    table = items.assign(own=similarity[is_own], rival=names[others.argmax(axis=1)], other=others.max(axis=1))
    for row, word in table[table.other > table.own + 1e-9].iterrows():
        complaint = f"is nearer to {word.rival} ({word.other:.2f}) than to its own {word.category} ({word.own:.2f})."
        problems.append(words.problem(row, "nearer_other_category", f"{complaint} Move or replace it."))
    means = pd.DataFrame(similarity, columns=names).groupby(names[category]).mean()
    return Coherence(source, table, means), problems


def embed_words(texts: Sequence[str], model: str, out: Path) -> pd.DataFrame:
    """Return a sentence-transformers model's vectors for some words, and save them as a table."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError(
            f"{option('embed')} needs sentence-transformers. Install n400lab again with its extra `embeddings`, "
            f"or give a table of your own with {option('vectors')}."
        ) from None
    try:
        values = SentenceTransformer(model).encode(list(texts), normalize_embeddings=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f'The model "{model}" could not be loaded. Check its name and the connection. {error}'
        ) from None
    vectors = pd.DataFrame(values, index=pd.Index(texts, name="word")).add_prefix("d")
    write_table(out, vectors.reset_index())
    return vectors.astype(float)


def _similarities(vectors: Floats, category: np.ndarray) -> Floats:
    sums = pd.DataFrame(vectors).groupby(category).sum().to_numpy()
    similarity = vectors @ _unit(sums).T
    similarity[np.arange(len(vectors)), category] = (vectors * _unit(sums[category] - vectors)).sum(axis=1)
    return similarity


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
