"""The effect over time and over channels, and in an ROI that the data choose."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.statistics.erp import subject_means
from analysis.statistics.maps import Map, mixed_map
from analysis.statistics.ridge import Ridge, pooled_ridge, subject_ridge
from analysis.statistics.roi import HeldOutRoi, held_out_amplitudes, held_out_roi
from analysis.statistics.sample import MIN_TRIALS, Rows, Sample, Selection, sample_of
from analysis.statistics.slopes import Model, intercept_model
from study.arrays import Floats
from study.settings.analysis import AnalysisSettings


@dataclass(frozen=True)
class Detail:
    """Three views of the same columns of EEG. Each table has a row for each time point or channel."""

    erp: pd.DataFrame | None
    """The mean over subjects of `deviant`, `standard` and their `difference`, each with its standard error."""
    ridge: Ridge
    mixed: Map


@dataclass(frozen=True)
class Details:
    """The analyses of one measure that need more EEG than an amplitude. Each is None where the data cannot give it."""

    dataset: Dataset
    selection: Selection
    conditions: pd.Series
    measure: Floats
    settings: AnalysisSettings

    def over_time(self) -> Detail | None:
        eeg = self.dataset.time_courses
        if eeg is None or not (sample := self._sample(eeg)):
            return None
        ridge = subject_ridge(self._clean_rows(eeg), self.measure, eeg)
        return Detail(self._erp(eeg), ridge, self._mixed(sample, eeg))

    def over_channels(self) -> Detail | None:
        eeg = self.dataset.channel_means
        if eeg is None or not (sample := self._sample(eeg)):
            return None
        rows = self._clean_rows(eeg).index
        return Detail(self._erp(eeg), pooled_ridge(self.measure[rows], eeg[rows]), self._mixed(sample, eeg))

    def full_map(self, sample: Sample) -> Map | None:
        """Fit the mixed model at each channel and time; the cells run through the times of each channel in turn."""
        epochs, trials = self.dataset.epochs, self.dataset.trials
        if epochs is None:
            return None
        within_subject = trials.groupby("subject").cumcount().to_numpy()[sample.rows.index]

        def load(subject: str) -> np.ndarray:
            chosen = epochs(subject)[within_subject[sample.rows.subjects[subject]]]
            return chosen.reshape(len(chosen), -1)

        return mixed_map(sample, sample.rows.scaled(self.measure), load, self.settings.permutations)

    def own_roi(self) -> tuple[HeldOutRoi, Model] | None:
        """Return the ROI that the other subjects choose for each, and the mixed model of its amplitudes."""
        eeg, trials = self.dataset.channel_means, self.dataset.trials
        if eeg is None or not self._sample(eeg):
            return None
        deviant, standard = subject_means(trials, self.conditions, eeg)
        differences = (deviant - standard).set_axis(self.dataset.channels, axis=1)
        roi = held_out_roi(differences, len(self.settings.roi), self.settings.permutations)
        if roi is None:
            return None
        amplitude = held_out_amplitudes(roi, trials.subject, self.dataset.channels, eeg)
        sample = self._sample(amplitude[:, None])
        if sample is None:
            return None
        sample = replace(sample, amplitude=amplitude[sample.rows.index])
        return roi, intercept_model(sample, sample.rows.scaled(self.measure))

    def _sample(self, eeg: np.ndarray) -> Sample | None:
        chosen = (self.selection.reasons == "") & complete(eeg)
        return sample_of(self.dataset.trials, chosen, self.settings.covariates) if chosen.sum() >= MIN_TRIALS else None

    def _clean_rows(self, eeg: np.ndarray) -> Rows:
        return Rows.where(self.dataset.trials, self.selection.clean & np.isfinite(self.measure) & complete(eeg))

    def _mixed(self, sample: Sample, eeg: np.ndarray) -> Map:
        rows = sample.rows
        return mixed_map(
            sample,
            rows.scaled(self.measure),
            lambda subject: eeg[rows.index[rows.subjects[subject]]],
            self.settings.permutations,
        )

    def _erp(self, eeg: np.ndarray) -> pd.DataFrame | None:
        deviant, standard = subject_means(self.dataset.trials, self.conditions.where(complete(eeg), ""), eeg)
        if deviant.empty:
            return None
        means = {"deviant": deviant, "standard": standard, "difference": deviant - standard}
        return pd.DataFrame(
            {name: each.mean() for name, each in means.items()}
            | {f"{name}_se": each.sem() for name, each in means.items()}
        )


def complete(eeg: np.ndarray) -> np.ndarray:
    """Mark the trials that have a value in every column."""
    return np.isfinite(eeg).all(axis=1)
