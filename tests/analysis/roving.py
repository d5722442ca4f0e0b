"""Small simulated roving studies, with a learner that shares no code with the real one."""

import math

import numpy as np
import pandas as pd
from scipy.special import digamma, gammaln

from analysis.dataset import Dataset
from analysis.results import run_analyses
from model.learners.categorical import CategoricalLearner
from study.settings import Settings


def plain_surprise(categories, known, tau):
    """Bayesian surprise, word by word from its definition. A category that is not known only decays the counts."""
    counts, values = np.zeros(len(known)), []
    for category in categories:
        a = 1 + counts
        counts = math.exp(-1 / tau) * counts + [category == name for name in known]
        b = 1 + counts
        log_betas = gammaln(a.sum()) - gammaln(a).sum() - gammaln(b.sum()) + gammaln(b).sum()
        values.append(log_betas + (a - b) @ (digamma(a) - digamma(a.sum())) if category in known else np.nan)
    return np.array(values)


def roving(subjects=4, words=200, *, categories=5, slope=-6.0, tau=3.0, noise=3.0, seed=0):
    """Return a table whose amplitudes follow `planted`, the scaled surprise at `tau`."""
    rng, known, tables = np.random.default_rng(seed), [f"c{number}" for number in range(categories)], []
    item_effects = rng.normal(0, 0.2 * noise, 4 * categories)
    for subject in range(subjects):
        runs = rng.integers(1, categories, words).cumsum() % categories
        category = runs.repeat(rng.integers(2, 8, words))[:words]
        item = 4 * category + rng.integers(4, size=words)
        surprise = plain_surprise([known[number] for number in category], known, tau)
        planted = (surprise - surprise.min()) / np.ptp(surprise)
        amplitude = slope * planted + rng.normal(0, 0.3 * noise) + item_effects[item] + rng.normal(0, noise, words)
        columns = {"trial": np.arange(words) + 1, "item": [f"w{number}" for number in item]}
        columns |= {"category": np.array(known)[category], "amplitude": amplitude, "planted": planted}
        tables.append(pd.DataFrame({"subject": f"s{subject}", **columns}))
    return pd.concat(tables, ignore_index=True)


def dataset_of(table, **eeg):
    unknown = pd.array([None] * len(table), "Int64")
    defaults = {"session": "1", "block": 1, "kind": "word", "run": unknown, "position": unknown, "rejected": False}
    trials = table.assign(**{name: value for name, value in (defaults | {"reason": ""}).items() if name not in table})
    known = tuple(sorted(set(table.category) - {""}))
    return Dataset(trials, dict.fromkeys(zip(trials.subject, trials.session, strict=True), known), **eeg)


def results_of(table, *, learners=(), eeg=None, **analysis):
    settings = Settings.model_validate({"analysis": {"permutations": 200} | analysis})
    return run_analyses(dataset_of(table, **eeg or {}), settings, [CategoricalLearner(tau=3, prior=1), *learners])


def saved(table, path):
    table.to_csv(path, index=False)
    return path
