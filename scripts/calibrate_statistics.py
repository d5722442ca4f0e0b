"""Measure how often the adjusted model of `analyze` is right, in seeded simulated studies. Takes about 8 minutes.

Run it from the project's root: python -m scripts.calibrate_statistics [--published FOLDER] [WORD ...]
The studies share a few sets of plans, and with them the regressors and weights. Rows with the same plans and kind of
noise share that noise too, and differ only in what is added to it.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from analysis.dataset import Dataset
from analysis.measures import regressors_of
from analysis.results import BAYESIAN_SURPRISE
from analysis.sources.tables.loading import Tables, load_tables
from analysis.statistics import LEVEL
from analysis.statistics.adjustment import Adjustment
from analysis.statistics.candidates import SEARCH_TAUS, candidates_at
from analysis.statistics.comparison import SUPPORT
from analysis.statistics.eeg.maps import mixed_map
from analysis.statistics.eeg.sharpened import sharpen
from analysis.statistics.flips import MIN_SUBJECTS
from analysis.statistics.regression import Regression, Sums
from analysis.statistics.sample import sample_of, select
from analysis.statistics.verdict import Search
from model import nuisance
from model.learners.registry import load_learners
from stimuli.lists.word_lists import load_lists
from stimuli.planning import plan_from_lists
from study.arrays import Floats
from study.settings import Settings, read_settings, with_options
from study.trials import Trials

ROOT = Path(__file__).parent.parent
SETTINGS = Settings()
TAUS, FLIPS = SETTINGS.analysis.taus, SETTINGS.analysis.permutations
TAU, SLOPE, ITEM_SD, RESIDUAL_SD = 3.0, -0.738, 0.42, 10.9  # the paper's estimates
SUBJECTS, DESIGNS, BATCH, TIMES = 40, 4, 50, 24
Rng = np.random.Generator
Confound = Callable[[pd.DataFrame], Floats]


class Design:
    """One study's trials, which many simulated studies share. Arrays are fitted trials x studies."""

    def __init__(self, dataset: Dataset, measure: str = BAYESIAN_SURPRISE, item_sd: float = ITEM_SD) -> None:
        settings = with_options(SETTINGS, "analysis", measure=measure)
        self.trials, self.item_sd = dataset.trials, item_sd
        self.regressors = regressors = regressors_of(dataset, settings, load_learners(ROOT, settings.model))
        values, learned = regressors.at(TAU), not regressors.columns
        chosen = select(self.trials, values, settings.analysis, learned=learned).reasons == ""
        self.sample = sample_of(self.trials, chosen, column=regressors.column)
        self.candidates = candidates_at(regressors, self.sample, list(values), sorted({*TAUS, *SEARCH_TAUS}))
        self.planted = self.sample.regressor(values[measure])[:, None]
        self.adjustment = Adjustment(self.sample, nuisance.nuisance_terms(self.trials))
        self.ratio = self.adjustment.item_ratio(self.white(np.random.default_rng(0), 1))
        self.search = Search(self.adjustment, self.candidates, TAUS, self.ratio)
        self.added = cache(self._added)

    @cached_property
    def unadjusted(self) -> Search:
        """The same test with an intercept for each subject, and no other nuisance term."""
        adjustment = Adjustment(self.sample, nuisance.nuisance_terms(self.trials, ()))
        return Search(adjustment, self.candidates.where(self.candidates.scanned(TAUS)), TAUS, self.ratio)

    @cached_property
    def regression(self) -> Regression:
        return Regression(self.adjustment, self.planted, self.ratio)

    def _added(self, search: Search, confound: Confound, slope: float) -> tuple[Floats, Sums]:
        """Return what all studies add to their noise, centred as the model does, and its sums."""
        values = confound(self.trials)[self.sample.rows.index, None] + slope * self.planted
        return search.regression.adjustment.centred(values), search.regression.sums(values)

    def effects(self, rng: Rng, count: int, sd: float, *columns: str) -> Floats:
        groups = self.trials.groupby(list(columns)).ngroup().to_numpy()[self.sample.rows.index]
        return rng.normal(0, sd, (groups.max() + 1, count))[groups]

    def white(self, rng: Rng, count: int) -> Floats:
        noise = rng.normal(0, RESIDUAL_SD, (len(self.planted), count))
        return noise + self.effects(rng, count, self.item_sd, "item")

    def realistic(self, rng: Rng, count: int, slope_sd: float = 0) -> Floats:
        """Return noise like the authors': subjects' SDs from 6 to 20 µV, heavy tails, and blocks that differ."""
        noise = rng.standard_normal((count, len(self.planted)), np.float32)
        noise *= np.exp(0.35 * rng.standard_normal(noise.shape, np.float32) - 0.35**2)
        noise[:, 1:] += 0.05 * noise[:, :-1]
        spread = np.clip(10 * np.exp(self.effects(rng, count, 0.28, "subject")), 6, 20)
        blocks = self.effects(rng, count, 1.3, "subject", "block")
        slopes = self.effects(rng, count, slope_sd, "subject") * self.planted if slope_sd else 0
        return noise.T * spread + blocks + slopes + self.effects(rng, count, self.item_sd, "item")

    def versions(self, rng: Rng, count: int, sd: float) -> Floats:
        """Return realistic noise in which an item's versions differ by chance, for everyone who reads them."""
        return self.realistic(rng, count) + self.effects(rng, count, sd, "item", "cloze")

    def shifted(self, rng: Rng, count: int) -> Floats:
        """Return each subject's recorded amplitudes less the effect, rotated in time by at least 100 trials."""
        rest, noise = self.sample.amplitude - SLOPE * self.planted[:, 0], self.effects(rng, count, ITEM_SD, "item")
        for own in self.sample.rows.subjects.values():
            size = own.stop - own.start
            noise[own] += rest[own][(np.arange(size)[:, None] + rng.integers(100, size - 100, count)) % size]
        return noise


class Studies:
    """A batch of studies' noise. The model's sums are linear, so the noise is summed once, whatever is added to it."""

    def __init__(self, design: Design, noise: Floats) -> None:
        self.design, self.noise = design, noise
        self._sums = cache(lambda search: search.regression.sums(noise))

    def sums(self, search: Search, confound: Confound, slope: float = 0) -> Sums:
        own, (values, added) = self._sums(search), self.design.added(search, confound, slope)
        squares = own.squares + 2 * values[:, 0] @ self.noise + added.squares
        return Sums(own.by_unit + added.by_unit, own.by_item + added.by_item, squares)

    def fire(self, search: Search, confound: Confound) -> pd.Series:
        return search.corrected_p(search.regression.scores(self.sums(search, confound)), FLIPS).min() < LEVEL


def nothing(trials: pd.DataFrame) -> Floats:
    return np.zeros(len(trials))


def repetition(trials: pd.DataFrame) -> Floats:
    return -0.19 * np.log(np.nan_to_num(nuisance.word_lags(trials), nan=1000))


def drift(trials: pd.DataFrame) -> Floats:
    return (5 * np.exp(-trials.trial / 100) + 3 * trials.trial / trials.trial.max()).to_numpy()


def habituation(trials: pd.DataFrame) -> Floats:
    """Each earlier showing of a word adds to a store that never fades, and the last one fades as a power."""
    count = trials.groupby(["subject", "item"]).cumcount().to_numpy()
    return 0.5 * np.log1p(count) + 2 / np.sqrt(np.nan_to_num(nuisance.word_lags(trials), nan=np.inf))


def fatigue(trials: pd.DataFrame) -> Floats:
    """The amplitude sags through each block, and a break restores it."""
    return 3 * np.exp(-trials.groupby(["subject", "block"]).cumcount().to_numpy() / 40)


def lingering(trials: pd.DataFrame) -> Floats:
    """The after-effect of a non-word halves with each further word."""
    return 2 * lfilter([1], [1, -0.5], nuisance.after_nonword(trials))


def everything(trials: pd.DataFrame) -> Floats:
    return repetition(trials) + drift(trials) + nuisance.after_nonword(trials) - 3 * nuisance.block_start(trials)


def in_sentences(trials: pd.DataFrame) -> Floats:
    return everything(trials) + 4 * np.sqrt(trials.position.to_numpy(dtype=float, na_value=0) / 12)


Noise = Callable[[Design, Rng, int], Floats]
Rows = Mapping[str, tuple[Noise, Confound]]
DIFFERING = partial(Design.realistic, slope_sd=0.44)
CONFOUNDS: Rows = {
    "White noise": (Design.white, nothing),
    "Realistic noise": (Design.realistic, nothing),
    "Slope SD of 0.44": (DIFFERING, nothing),
    "Slope SD of 0.74": (partial(Design.realistic, slope_sd=0.74), nothing),
    "Repetition": (Design.realistic, repetition),
    "1 µV after a non-word": (Design.realistic, nuisance.after_nonword),
    "2 µV after a non-word": (Design.realistic, lambda trials: 2 * nuisance.after_nonword(trials)),
    "A block's first word": (Design.realistic, lambda trials: -3 * nuisance.block_start(trials)),
    "Drift": (Design.realistic, drift),
    "All of these": (DIFFERING, everything),
    "Habituation": (Design.realistic, habituation),
    "Fatigue in each block": (Design.realistic, fatigue),
    "A lingering after-effect": (Design.realistic, lingering),
}


def false_alarms(studies: Studies, confound: Confound) -> dict[str, pd.Series]:
    return {"false alarms": studies.fire(studies.design.search, confound)}


def in_full(studies: Studies, confound: Confound) -> dict[str, pd.Series]:
    """Return the outcomes with no effect, and then with the paper's effect in the same noise."""
    search = studies.design.search
    sums = studies.sums(search, confound, SLOPE)
    scores = search.regression.scores(sums)
    fits = {name: search.fit(name, sums, scores) for name in search.labels.measure.unique()}
    (own, tau), best = fits[BAYESIAN_SURPRISE], np.min([table.aic for table, _ in fits.values()], axis=0)
    assert tau is not None
    return false_alarms(studies, confound) | {
        "unadjusted": studies.fire(studies.design.unadjusted, confound),
        "tau covered": pd.Series(~(tau.low > TAU) & ~(tau.high < TAU)),
        "supported": own.aic <= best + SUPPORT,
    }


def over_time(studies: Studies, confound: Confound) -> dict[str, pd.Series]:
    """Take the batch as one study's time points, with slow noise shared between neighbours."""
    design, rows = studies.design, studies.design.sample.rows.subjects
    courses = lfilter([0.6], [1, -0.8], studies.noise) + design.added(design.search, confound, 0)[0]
    cells = mixed_map(design.regression, lambda subject: courses[rows[subject]], FLIPS).cells
    sharpened = sharpen(design.regression, np.arange(TIMES) / 30, courses, courses[:, 9:15].mean(axis=1), FLIPS)
    return {"some time": pd.Series([cells.p_corrected.min() < LEVEL]), "sharpened": pd.Series([sharpened.p < LEVEL])}


@cache
def plan(seed: int) -> pd.DataFrame:
    return plan_from_lists(load_lists(ROOT, SETTINGS.stimuli), SETTINGS, seed)


def dataset_of(plans: Sequence[pd.DataFrame], words: int | None = None) -> Dataset:
    shown = [plan[Trials(plan).learned.cumsum() <= (words or len(plan))] for plan in plans]
    trials = pd.concat([own.assign(subject=str(i), session="1") for i, own in enumerate(shown)], ignore_index=True)
    trials = trials.assign(item=trials.text, amplitude=trials.index % 2, rejected=False, reason="")
    categories = tuple(sorted(set(trials.category) - {""}))
    return Dataset(trials, {(subject, "1"): categories for subject in trials.subject.unique()})


def sentences(rng: Rng, subjects: int) -> Dataset:
    """Return 200 sentences that everyone reads in their own order. Surprisal and word class follow the position."""
    lengths = rng.integers(5, 13, 200)
    position = np.concatenate([np.arange(length) + 1 for length in lengths])
    kind, rank = (position + (rng.random(len(position)) < 0.3)) % 4, rng.zipf(1.4, len(position)) % 150
    words = pd.DataFrame({"run": np.repeat(range(200), lengths), "position": position, "category": kind.astype(str)})
    words["text"], words["kind"] = words.category + "-" + rank.astype(str), "word"
    words["surprisal"] = (np.log1p(rank) - np.log(position) + rng.normal(0, 1, len(words))) / 8
    orders = (words.iloc[rng.permutation(200)[words.run].argsort(kind="stable")] for _ in range(subjects))
    count = np.arange(len(words))
    return dataset_of([own.assign(trial=count + 1, block=1 + 4 * count // len(count)) for own in orders])


def latin_square(subjects: int) -> Dataset:
    """Return 80 items with a low and a high cloze, of which each subject reads one, in an order of their own."""
    rng, count = np.random.default_rng(subjects), np.arange(80)
    plans = [
        pd.DataFrame({"text": items.astype(str), "cloze": (items + subject) % 2 * 0.8, "trial": count + 1})
        for subject, items in enumerate(rng.permutation(80) for _ in range(subjects))
    ]
    return dataset_of([own.assign(block=1, kind="word", category="", position=np.nan) for own in plans])


def published(folder: Path) -> Dataset:
    settings, _ = read_settings(ROOT / "examples" / "lindborg2023.yaml")
    tables = Tables(folder / str(settings.tables.trials), items=folder / str(settings.tables.items))
    return load_tables(tables, settings.tables, settings.analysis)


Outcomes = Callable[[Studies, Confound], dict[str, pd.Series]]
Group = tuple[Callable[[int], Design], Outcomes, Rows]


def groups(folder: Path | None) -> Iterator[Group]:
    """Yield how to make a design, what to record, and the rows of the table that share both."""

    def roving(subjects: int, words: int | None = None) -> Callable[[int], Design]:
        return lambda number: Design(dataset_of([plan(number * SUBJECTS + i) for i in range(subjects)], words))

    def read(subjects: int, measure: str) -> Callable[[int], Design]:
        return lambda number: Design(sentences(np.random.default_rng(number), subjects), measure, item_sd=1.5)

    def among(subjects: int, confound: Confound = everything) -> tuple[Noise, Confound]:
        """With few subjects the result is about those people, so none of them may have an effect."""
        return DIFFERING if subjects >= MIN_SUBJECTS else Design.realistic, confound

    yield roving(SUBJECTS), in_full, CONFOUNDS
    if folder:
        recorded = cache(lambda: Design(published(folder)))
        yield lambda _: recorded(), in_full, {"The recorded noise, shifted": (Design.shifted, nothing)}
    for subjects in (1, 4, 10, 20):
        yield roving(subjects), false_alarms, {f"Subjects: {subjects}": among(subjects)}
    yield roving(4), false_alarms, {"Subjects: 4, who differ in slope": (DIFFERING, everything)}
    for subjects in (1, 4, 20):
        yield roving(subjects, 400), false_alarms, {f"400 words, subjects: {subjects}": among(subjects)}
        yield roving(subjects, 400), over_time, {f"Over time, subjects: {subjects}": among(subjects)}
        for measure in ("surprisal", BAYESIAN_SURPRISE):
            row = {f"Sentences, {measure}, subjects: {subjects}": among(subjects, in_sentences)}
            yield read(subjects, measure), false_alarms, row
    for subjects in (4, 20, 40):
        rows = {
            f"Latin square, versions' SD of {sd}, subjects: {subjects}": (partial(Design.versions, sd=sd), drift)
            for sd in (0, 2)
        }
        yield partial(lambda count, _: Design(latin_square(count), "cloze", item_sd=1.5), subjects), false_alarms, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows whose titles hold one of these")
    parser.add_argument("--studies", type=int, default=1000, help="for each row")
    parser.add_argument("--published", type=Path, metavar="FOLDER", help="a copy of the authors' repository")
    options = parser.parse_args()
    for make, outcomes, rows in groups(options.published):
        titles = [title for title in rows if any(word in title for word in options.words or [""])]
        found: dict[str, list[pd.DataFrame]] = {title: [] for title in titles}
        columns, studies = (TIMES, 1) if outcomes is over_time else (BATCH, BATCH)
        for number in range(DESIGNS if titles else 0):
            design = make(number)
            for batch in range(options.studies // DESIGNS // studies):
                seed, made = [number, batch, *next(iter(rows)).encode()], {}
                for title in titles:
                    noise, confound = rows[title]
                    if noise not in made:
                        made[noise] = Studies(design, noise(design, np.random.default_rng(seed), columns))
                    found[title].append(pd.DataFrame(outcomes(made[noise], confound)))
        for title, parts in found.items():
            table = pd.concat(parts)
            rates = ", ".join(f"{name} {rate:.1%}" for name, rate in table.mean().items())
            print(f"{title} ({len(table):,} simulated studies): {rates}", flush=True)


if __name__ == "__main__":
    main()
