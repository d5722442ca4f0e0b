"""The confounds that `simulate` and `power` plant. Their shapes are not those of the terms that adjust for them."""

import numpy as np
import pandas as pd

from model.nuisance import after_nonword, block_start, is_sentences, word_lags, words_are_categories
from study.arrays import Floats
from study.settings.simulation import SimulationSettings
from study.trials import Trials

TYPICAL_LAG, NEW_WORD_LAG = 100, 3000
EARLY_TRIALS = 100


def planted_confounds(plan: pd.DataFrame, simulation: SimulationSettings) -> Floats:
    """Return the µV that each trial of one session gets from everything but surprise, its word, person and noise."""
    trial = Trials(plan).scored.cumsum().to_numpy()
    amplitudes = (
        simulation.after_nonword * after_nonword(plan)
        + simulation.block_start * block_start(plan)
        + simulation.early_drift * np.exp(-trial / EARLY_TRIALS)
        + simulation.drift * trial / max(trial.max(), 1)
    )
    # In an oddball, a word's repetitions are what the learner counts, so they are the effect and no confound.
    if simulation.repetition and not words_are_categories(plan):
        lags = np.nan_to_num(word_lags(plan), nan=NEW_WORD_LAG).clip(max=NEW_WORD_LAG)
        amplitudes += simulation.repetition * np.log(lags / TYPICAL_LAG)
    if simulation.word_position and is_sentences(plan):
        amplitudes += simulation.word_position * (plan.position.fillna(1).to_numpy(dtype=np.float64) - 1)
    return amplitudes
