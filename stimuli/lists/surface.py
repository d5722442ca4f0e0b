"""Whether non-words can be told from the words by their surface alone, with no need to read them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from stimuli.lists.lexicon import Lexicon
from stimuli.lists.spelling import Shape, Trigrams, shape_of
from study.arrays import Floats

HIGHEST_AUC, ALPHA = 0.6, 0.05
FEWEST_ITEMS = 10
FOLDS, REPEATS, SHRINKAGE = 10, 5, 0.3
TRIGRAM_MEASURES = ("trigram_probability", "trigram_frequency", "trigram_frequency_in_text", "rarest_trigram")


@dataclass(frozen=True)
class Surface:
    """An AUC of 0.5 means that non-words look like the words, and one of 1 that every one can be spotted."""

    auc: float
    """That of a cross-validated classifier which uses all the features."""
    p: float
    features: pd.DataFrame
    """For each feature, the means of the `words` and `nonwords`, its `auc` and `p`; the most telling first."""

    @property
    def gives_away(self) -> bool:
        """Whether the classifier, or one feature by itself, does better than is allowed and better than chance."""
        alone = (self.features.auc > HIGHEST_AUC) & (self.features.p < ALPHA / len(self.features))
        return bool(alone.any()) or (self.auc > HIGHEST_AUC and self.p < ALPHA)

    @property
    def telling(self) -> str:
        """The features that differ most, for a message."""
        rows = self.features[self.features.auc >= min(HIGHEST_AUC, self.features.auc.max())].head(3)
        return "; ".join(
            f"{str(name).replace('_', ' ')} ({row.nonwords:.2f}, and {row.words:.2f} in the words)"
            for name, row in rows.iterrows()
        )


def compare_surfaces(words: Sequence[str], nonwords: Sequence[str], lexicon: Lexicon | None) -> Surface | None:
    """Return how well the two lists can be told apart; None if one is too short to say."""
    if min(len(words), len(nonwords)) < FEWEST_ITEMS:
        return None
    texts = [*words, *nonwords]
    table = pd.DataFrame([shape_of(text.lower()) for text in texts], columns=Shape._fields, dtype=float)
    table["capitals"] = [sum(map(str.isupper, text)) for text in texts]
    table["spaces_and_marks"] = [len(text) - sum(map(str.isalpha, text)) for text in texts]
    if lexicon and lexicon.common_words:
        table[list(TRIGRAM_MEASURES)] = Trigrams(lexicon).measure(list(map(lexicon.fold, texts)))
    is_nonword = np.arange(len(texts)) >= len(words)
    features = pd.DataFrame({"words": table[~is_nonword].mean(), "nonwords": table[is_nonword].mean()})
    features["auc"] = [0.5 + abs(_auc(table[name].to_numpy(), is_nonword) - 0.5) for name in table]
    ranks = table.rank()  # the Mann-Whitney test, with ties
    errors = ranks.std().clip(lower=1e-9) * np.sqrt(1 / len(words) + 1 / len(nonwords))
    features["p"] = 2 * ndtr(-(ranks[is_nonword].mean() - ranks[~is_nonword].mean()).abs() / errors)
    table = table.join(pd.get_dummies(table.letters.clip(upper=9), prefix="letters", dtype=float))  # for gaps
    auc = _classified(table.loc[:, table.nunique() > 1].to_numpy(), is_nonword)
    spread = np.sqrt((len(texts) + 1) / (12 * len(words) * len(nonwords)))
    p = float(ndtr((0.5 - auc) / (np.sqrt(2) * spread)))  # folds share their training, which doubles the variance
    return Surface(auc, p, features.sort_values("auc", ascending=False, kind="stable"))


def _classified(values: Floats, is_nonword: np.ndarray) -> float:
    """Return the AUC of a linear discriminant of the features and their squares, on items that it was not fitted to."""
    scores = (values - values.mean(axis=0)) / values.std(axis=0)
    scores = np.hstack([scores, scores.clip(-3, 3) ** 2 / 2])
    rng, found = np.random.default_rng(0), []
    for _ in range(REPEATS):
        fold = np.concatenate([rng.permutation(part.sum()) for part in (~is_nonword, is_nonword)]) % FOLDS
        for held_out in fold == np.arange(FOLDS)[:, None]:
            known = scores[~held_out] - scores[~held_out].mean(axis=0)
            covariance = known.T @ known / len(known) + SHRINKAGE * np.eye(known.shape[1])
            weights = np.linalg.solve(covariance, known[is_nonword[~held_out]].mean(axis=0))
            found.append(_auc(scores[held_out] @ weights, is_nonword[held_out]))
    return float(np.mean(found))


def _auc(scores: Floats, is_nonword: np.ndarray) -> float:
    """Return the chance that a non-word scores above a word, with a tie as half."""
    words, nonwords = np.sort(scores[~is_nonword]), scores[is_nonword]
    below = np.searchsorted(words, nonwords, "left") + np.searchsorted(words, nonwords, "right")
    return float(below.mean() / 2 / len(words))
