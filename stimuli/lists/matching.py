"""`n400lab match`: the best-matched words of each category, picked from a larger pool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stimuli.lists.controls import LEXICAL, NUMBERING, Anova, anova, measure_words
from stimuli.lists.lexicon import load_lexicon
from stimuli.lists.word_lists import Listed, read_words, word_problems
from study.arrays import Floats
from study.errors import InputError, did_you_mean, option, spelled
from study.formats.tables import TableSource, write_table
from study.options import require_unused, seeded
from study.reporting import progress
from study.settings import load_settings, with_options

STARTS = 30
WORDS_TO_SEARCH = 30_000  # a large pool matches well from few starts
MOST_CANDIDATES = 100
SPREAD_WEIGHT = 0.25
DOUBTFUL_P = 0.2  # with few words, a large difference can miss p < .05


@dataclass(frozen=True)
class Match:
    """The chosen rows of the pool, each variable's ANOVA before and after, and why any words were passed over."""

    words: pd.DataFrame
    before: dict[str, Anova]
    after: dict[str, Anova]
    passed_over: list[str]
    others: dict[str, Anova]
    """The ANOVAs of the chosen words' other variables, on which they were not matched."""

    @property
    def unmatched(self) -> list[str]:
        """The variables in which the chosen categories still differ, at p < .05."""
        return [name for name, test in (self.after | self.others).items() if test.differs]

    def __repr__(self) -> str:
        lines = [
            *self.passed_over[:10],
            *([f"... and {len(self.passed_over) - 10} more"] if len(self.passed_over) > 10 else []),
        ]
        lines.append(f"Picked {len(self.words)} words. F over categories, in the pool and now:")
        for name, after in self.after.items():
            ratios = ("-" if test.F is None else f"{test.F:.2f}" for test in (self.before[name], after))
            lines.append(f"  {name}: {' to '.join(ratios)}")
        for name in self.unmatched:
            if test := self.after.get(name):
                mend = "Add words to the pool that lie between, or pick fewer."
            else:
                test = self.others[name]
                mend = f"To match on it too, name it and the others with {spelled(option('on'))}."
            lines.append(f"Warning: the categories still differ in {name} {test.describe()}. {mend}")
        for name, test in self.after.items():
            if not test.differs and test.p is not None and test.p < DOUBTFUL_P:
                lines.append(f"The match in {name} is only rough {test.describe()}.")
        verdict = "The list is NOT matched." if self.unmatched else "No variable above differs at p < .05."
        return "\n".join([*lines, f"{verdict} Whether each word belongs to its category was not examined."])


def match_words(
    study: str | Path,
    pool: TableSource,
    *,
    per_category: int = 10,
    on: Sequence[str] = (),
    seed: int = 1,
    out: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    lexicon: TableSource | None = None,
) -> Match:
    """Pick words so that the categories agree in the mean and the spread of each variable, and write them to `out`.

    The variables are those named in `on`, which may be the pool's own columns; by default length, frequency and
    both kinds of neighbours. Repeated words, and words that lack a variable, are passed over. The result's
    `unmatched` names any variables in which the categories still differ.
    """
    study, rng = Path(study), seeded(seed)
    stimuli = with_options(load_settings(study), "stimuli", columns=columns).stimuli
    if out:
        require_unused(Path(out))
    words = read_words(pool, stimuli)
    every, unreadable = measure_words(words, load_lexicon(study, stimuli, lexicon))
    for name in on:
        if name not in every:
            hint = did_you_mean(name, every.columns) + "".join(f" {problem.message}" for problem in unreadable)
            raise InputError(f'{words.path} has no numbers named "{name}", only {", ".join(every.columns)}.{hint}')
    measures = every[list(dict.fromkeys(on)) or [name for name in LEXICAL if name in every]]
    if measures.columns.empty:
        raise InputError(f"{words.path} has no written words. Name a column of numbers with {option('on')}.")
    usable, passed_over = _usable(words, measures)
    category = words.items.category[usable.index]
    sizes = category.value_counts().reindex(words.sound().category.unique(), fill_value=0)
    if len(sizes) < 2 or not 1 <= per_category <= sizes.min():
        raise InputError(
            f"{words.path}: {option('per_category')} is {per_category}, but "
            + (f'"{sizes.idxmin()}" has {sizes.min()} usable words.' if len(sizes) > 1 else "it has one category.")
            + " Add words that the lexicon knows, or ask for another number."
        )
    chosen = usable.index[_pick(usable.to_numpy(), pd.factorize(category, sort=True)[0], per_category, rng)]
    rows = words.table.cells.loc[chosen].assign(word=words.items.text, category=category)
    if out:
        write_table(Path(out), rows)
    before, after = (
        {name: anova(part[name], category) for name in part.columns} for part in (usable, usable.loc[chosen])
    )
    rest = [name for name in every.columns if name not in after and not NUMBERING.fullmatch(name)]
    return Match(rows, before, after, passed_over, {name: anova(every[name][chosen], category) for name in rest})


def _usable(words: Listed, measures: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    problems = list(word_problems(words))
    for row, lacking in measures.isna()[measures.isna().any(axis=1)].idxmax(axis=1).items():
        problems.append(words.problem(row, "unknown", f"has no {lacking}."))
    spoilt = {problem.text.lower() for problem in problems if problem.kind not in ("duplicate", "no_category")}
    usable = measures[~words.items.text[measures.index].str.lower().isin(spoilt)]
    return usable, [f"Passed over {problem.message}" for problem in problems]


def _pick(values: Floats, category: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the best choice of rows over several random starts."""
    scores = (values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0), values.std(axis=0), 1)
    features = np.hstack([scores, SPREAD_WEIGHT * scores**2])
    members = [np.flatnonzero(category == index) for index in range(category.max() + 1)]
    starts = range(np.clip(WORDS_TO_SEARCH // len(values), 1, STARTS))
    found = [_descend(features, list(map(rng.permutation, members)), count, rng) for _ in progress(starts, "Matching")]
    return min(found, key=lambda result: result[0])[1]


def _descend(
    features: Floats, members: list[np.ndarray], count: int, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """Swap each category's first `count` members for later ones while that brings it nearer the other categories."""
    sums = np.array([features[rows[:count]].sum(axis=0) for rows in members])
    improved = True
    while improved:
        improved = False
        for index, rows in enumerate(members):
            inside = rng.permutation(count)[:MOST_CANDIDATES]
            outside = count + rng.permutation(len(rows) - count)[:MOST_CANDIDATES]
            offset = sums[index] - (sums.sum(axis=0) - sums[index]) / (len(sums) - 1)
            spare, chosen = rows[outside], rows[inside]
            entering, leaving = features.take(spare, axis=0), features.take(chosen, axis=0)
            changes = entering - leaving[:, None]
            costs = ((offset + changes) ** 2).sum(axis=2)
            if costs.min(initial=np.inf) < offset @ offset - 1e-3:
                leaves, enters = np.unravel_index(costs.argmin(), costs.shape)
                pair = [inside[leaves], outside[enters]]
                rows[pair] = rows[pair[::-1]]
                sums[index] += changes[leaves, enters]
                improved = True
    kept: list[np.ndarray] = [rows[:count] for rows in members]
    picked, variances = np.concatenate(kept), sums.var(axis=0)
    return float(variances.sum()), np.sort(picked)
