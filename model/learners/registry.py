"""The learners that a study's settings ask for."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from model.learners.categorical import CategoricalLearner
from model.learners.graded import EmbeddingLearner, FeatureLearner, Vocabulary
from model.learners.learner import Learner
from model.learners.user_learner import UserLearner
from model.learners.vectors import read_vectors
from study.arrays import Floats
from study.errors import InputError
from study.settings import CONFIG_NAME, load_settings
from study.settings.design import StimuliSettings
from study.settings.model import ModelSettings


def load_learners(study: Path, settings: ModelSettings, stimuli: StimuliSettings | None = None) -> list[Learner]:
    """Return the categorical learner, then any others, each reset to `settings.tau`.

    A learner raises InputError when it meets a word that it lacks, so run them over a plan before showing it.
    `stimuli` gives the tables' language and column names, and is by default the study's.
    """
    if not stimuli and (settings.features or settings.embeddings) and Path(study, CONFIG_NAME).is_file():
        stimuli = load_settings(study).stimuli
    learners = list(_learners(Path(study), settings, stimuli))
    names = [name for learner in learners for name in learner.measures]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'Two learners give the measure "{name}". Rename the one in model.learners.')
    for learner in learners:
        learner.reset(settings.tau)
    return learners


def _learners(study: Path, settings: ModelSettings, stimuli: StimuliSettings | None) -> Iterator[Learner]:
    yield CategoricalLearner(tau=settings.tau, prior=settings.prior)
    if settings.features:
        yield FeatureLearner(*_features(study / settings.features, stimuli), tau=settings.tau, prior=settings.prior)
    if settings.embeddings:
        yield EmbeddingLearner(
            *_embeddings(study / settings.embeddings, stimuli), tau=settings.tau, noise=settings.embedding_noise
        )
    if settings.network:
        from model.semantics.networks.comprehension import NetworkLearner
        from model.semantics.networks.stored import load_network

        yield NetworkLearner(load_network(study / settings.network), str(study / settings.network))
    if settings.language_model:
        from model.learners.language_model.learner import LanguageModelLearner, study_model

        yield LanguageModelLearner(study_model(study, settings.language_model))
    for name in settings.learners:
        yield UserLearner(study / name)


def _features(path: Path, stimuli: StimuliSettings | None) -> tuple[Vocabulary, Floats]:
    table = _word_table(path, stimuli)
    values = table.to_numpy(dtype=np.float64)
    if (outside := (values < 0) | (values > 1)).any():
        row, column = np.argwhere(outside)[0].tolist()
        raise InputError(
            f'{path}: "{table.index[row]}" has {values[row, column]:g} for "{table.columns[column]}", but features lie '
            "between 0 and 1. Divide counts by the number of raters, or name the file under model.embeddings."
        )
    return Vocabulary(table.index.tolist(), f"{path} (model.features)"), values


def _embeddings(path: Path, stimuli: StimuliSettings | None) -> tuple[Vocabulary, Floats]:
    table = _word_table(path, stimuli)
    values = table.to_numpy(dtype=np.float64)
    variances = values.var(axis=0)
    widest = int(variances.argmax())
    if len(variances) > 2 and variances[widest] > variances.sum() / 2 and not (values[:, widest] % 1).any():
        raise InputError(
            f'{path}: column "{table.columns[widest]}" holds whole numbers that outweigh all other columns, as an ID '
            "or a count would. Delete it, or bring it to the scale of the others."
        )
    return Vocabulary(table.index.tolist(), f"{path} (model.embeddings)"), values


def _word_table(path: Path, stimuli: StimuliSettings | None) -> pd.DataFrame:
    table = read_vectors(path, stimuli)
    if (table == table.iloc[0]).all(axis=None):
        raise InputError(f"{path}: all words have the same numbers, so none can surprise. Check the table.")
    return table
