"""Words that follow each other so closely that their responses overlap, and what to do about it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.regression.deconvolution import TINY_PENALTY, Events, NormalEquations, neighbours_share, summed
from analysis.sources.source import reduced
from study.arrays import Flags, Floats, Indices, Samples
from study.errors import InputError
from study.reporting import progress
from study.settings import Settings
from study.settings.analysis import AnalysisSettings
from study.trials import PAPER_MEASURES, SESSION, Trials
from study.windows import within

CATEGORY_MEASURES = (*PAPER_MEASURES, "run_length")
OVERLAPPING_SHARE = 0.1
MAX_UNKNOWNS = 8000
# As much as one more event with no response. It calms what evenly spaced words cannot tell apart.
PENALTY = 1.0
WEAK_DIRECTION = 0.05


@dataclass(frozen=True)
class SessionEvents:
    """One session's stimuli that have a place in its EEG, and then its key presses."""

    rows: Indices
    """The stimuli's rows in the dataset."""
    events: Events


@dataclass(frozen=True)
class Responses:
    """One subject's responses: to the modelled predictors, and then to other words, non-words and key presses."""

    values: Floats
    """Predictors x channels x times, in µV and with no baseline."""
    sessions: list[SessionEvents]


def overlaps(dataset: Dataset) -> bool:
    """Say whether many words come so soon after another that the epochs of the two overlap."""
    trials = dataset.trials
    if dataset.times is None or "onset" not in trials or not pd.api.types.is_numeric_dtype(trials.onset):
        return False
    intervals = trials.groupby(SESSION, sort=False).onset.diff()[Trials(trials).learned]
    return bool(intervals.between(0, np.ptp(dataset.times), inclusive="neither").mean() > OVERLAPPING_SHARE)


def deconvolve(
    dataset: Dataset, subject: str, modelled: Flags, predictors: Floats, penalty: float = TINY_PENALTY
) -> Responses | None:
    """Fit all of a subject's continuous EEG at once; None if there is none. Both arrays have the dataset's rows."""
    assert dataset.times is not None and dataset.continuous
    trials, parts, sessions = dataset.trials, [], []
    if (unknowns := (predictors.shape[1] + 3) * len(dataset.times)) > MAX_UNKNOWNS:
        raise InputError(
            f"Correcting for overlap would take {unknowns:,} unknowns (terms times samples in an epoch), and the limit "
            f"is {MAX_UNKNOWNS:,}. Use fewer terms, or lower preprocessing.sampling_rate."
        )
    own = trials[trials.subject == subject]
    for number in own.session.unique():
        if (eeg := dataset.continuous(subject, number)) is None:
            continue
        placed, pressed = np.isfinite(eeg.onsets), np.isfinite(eeg.presses)
        rows = own.index[own.session == number].to_numpy()[placed]
        other, nonword = ~modelled[rows], (trials.kind.iloc[rows] == "nonword").to_numpy()
        table = np.zeros((len(rows) + pressed.sum(), predictors.shape[1] + 3))
        own_predictors = np.where(other[:, None], 0, predictors[rows])
        table[: len(rows), :-3] = own_predictors
        table[: len(rows), -3], table[: len(rows), -2], table[len(rows) :, -1] = other & ~nonword, other & nonword, 1
        events = Events(np.rint(np.concatenate([eeg.onsets[placed], eeg.presses[pressed]])).astype(np.intp), table)
        part = NormalEquations.of(eeg.data, ~eeg.bad, events, np.rint(dataset.times * eeg.rate).astype(np.intp))
        parts.append(replace(part, by_eeg=part.by_eeg[:, [*map(eeg.channels.index, dataset.channels)]]))
        sessions.append(SessionEvents(rows, events))
    return Responses(summed(parts).solve(penalty), sessions) if parts else None


def from_baseline(values: np.ndarray, times: Floats, baseline: Sequence[float]) -> np.ndarray:
    """Return the values less their mean over the baseline, along the last axis."""
    if not baseline:
        return values
    inside = within(times, baseline)
    inside[abs(times - np.mean(baseline)).argmin()] = True
    return values - values[..., inside].mean(axis=-1, keepdims=True)


def without_overlap(dataset: Dataset, measures: Mapping[str, Floats], settings: Settings) -> Dataset:
    """Return the dataset with the neighbours' responses taken out of each epoch, if its responses overlap.

    A word's response is modelled as a mean plus an effect of the `measures` and the numeric covariates, at every
    channel and time.
    """
    if not overlaps(dataset):
        return dataset
    if not (dataset.continuous and dataset.epochs):
        warning = (
            "The words follow each other so closely that their responses overlap. That cannot be corrected without "
            "the continuous EEG, so import the recordings if you have them."
        )
        return replace(dataset, notes=(*dataset.notes, warning))
    trials, plain, times = dataset.trials, dataset.epochs, np.asarray(dataset.times)
    words = Trials(trials).learned.to_numpy()
    columns = _predictors(trials, measures, settings.analysis)
    fitted = dict(_fit_each(dataset, words, columns))

    def epochs(subject: str) -> Samples:
        own, corrected = np.flatnonzero(trials.subject == subject), np.array(plain(subject))
        if responses := fitted[subject]:
            for session in responses.sessions:
                shares = neighbours_share(session.events, responses.values)[: len(session.rows)]
                corrected[own.searchsorted(session.rows)] -= from_baseline(
                    shares, times, settings.preprocessing.baseline
                )
        return corrected

    method = (
        "Because the responses to successive words overlapped, each subject's continuous EEG was deconvolved by least "
        f"squares, with responses to words (a mean{''.join(f', {name}' for name in columns)}), to non-words and to "
        "key presses. The neighbouring events' fitted responses were subtracted from each epoch."
    )
    told = "The responses to successive words overlap, so those of its neighbours were taken out of each word's epoch."
    preprocessing = f"{dataset.preprocessing} {method}"
    corrected = replace(dataset, epochs=epochs, preprocessing=preprocessing, notes=(*dataset.notes, told))
    return reduced(corrected, settings.analysis)


def _predictors(trials: pd.DataFrame, measures: Mapping[str, Floats], settings: AnalysisSettings) -> pd.DataFrame:
    """Of the measures of a word's category only one is taken: together they come close to that of the word before."""
    lead = settings.measure if settings.measure in CATEGORY_MEASURES else CATEGORY_MEASURES[0]
    chosen = {name: values for name, values in measures.items() if name == lead or name not in CATEGORY_MEASURES}
    return trials[list(settings.covariates)].select_dtypes("number").astype(float).assign(**chosen)


def _fit_each(dataset: Dataset, words: Flags, columns: pd.DataFrame) -> Iterator[tuple[str, Responses | None]]:
    for subject in progress(dataset.trials.subject.unique(), "Correcting for overlap"):
        own = words & (dataset.trials.subject == subject).to_numpy()
        directions = _directions(columns[own])
        predictors = np.ones((len(own), 1 + directions.shape[1]))
        predictors[own, 1:] = directions
        yield subject, deconvolve(dataset, subject, own, predictors, PENALTY)


def _directions(columns: pd.DataFrame) -> Floats:
    """Return uncorrelated columns with a variance of 1 that span these. A missing value counts as the mean."""
    standard = ((columns - columns.mean()) / columns.std().where(columns.std() > 1e-12)).fillna(0).to_numpy()
    if not standard.size:
        return standard
    directions, sizes, _ = np.linalg.svd(standard, full_matrices=False)
    return directions[:, sizes > WEAK_DIRECTION * np.sqrt(len(standard))] * np.sqrt(len(standard))
