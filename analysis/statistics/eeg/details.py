"""The effect over time and over channels, in the sharpened amplitude, and in an ROI that the data choose."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.statistics import LEVEL
from analysis.statistics.adjustment import Adjustment
from analysis.statistics.candidates import Candidates
from analysis.statistics.eeg.erp import subject_means
from analysis.statistics.eeg.maps import Map, mixed_map
from analysis.statistics.eeg.sharpened import Sharpening, sharpen
from analysis.statistics.paper.ridge import Ridge, pooled_ridge, subject_ridge
from analysis.statistics.paper.roi import HeldOutRoi, held_out_amplitudes, held_out_roi
from analysis.statistics.paper.slopes import Model, intercept_model
from analysis.statistics.regression import Regression
from analysis.statistics.sample import MIN_TRIALS, Rows, Sample, Selection, sample_of
from analysis.statistics.tau import TauEstimate
from analysis.statistics.verdict import Search
from model.nuisance import Nuisance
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
class Sharpened:
    """The lead measure's model of the sharpened amplitude."""

    sharpening: Sharpening
    slope: float
    se: float
    F: float
    tau: TauEstimate | None


@dataclass(frozen=True)
class Details:
    """The analyses of one measure that need more EEG than an amplitude. Each is None where the data cannot give it."""

    dataset: Dataset
    selection: Selection
    roles: pd.Series
    nuisance: Nuisance
    adjustment: Adjustment
    ratio: float
    measure: Floats
    """At the adjusted model's tau, for each row of the dataset."""
    paper_measure: Floats
    """At the tau of the paper's model."""
    settings: AnalysisSettings

    def over_time(self) -> Detail | None:
        eeg = self.dataset.time_courses
        if eeg is None or not (adjustment := self._adjustment(eeg)):
            return None
        ridge = subject_ridge(self._clean_rows(eeg), self.paper_measure, eeg)
        return Detail(self._erp(eeg), ridge, self._mixed(adjustment, eeg))

    def over_channels(self) -> Detail | None:
        eeg = self.dataset.channel_means
        if eeg is None or not (adjustment := self._adjustment(eeg)):
            return None
        rows = self._clean_rows(eeg).index
        return Detail(self._erp(eeg), pooled_ridge(self.paper_measure[rows], eeg[rows]), self._mixed(adjustment, eeg))

    def full_map(self) -> Map | None:
        """Fit the model at each channel and time; the cells run through the times of each channel in turn."""
        epochs, rows = self.dataset.epochs, self.adjustment.sample.rows
        if epochs is None:
            return None
        within_subject = self.dataset.trials.groupby("subject").cumcount().to_numpy()[rows.index]

        def load(subject: str) -> np.ndarray:
            chosen = epochs(subject)[within_subject[rows.subjects[subject]]]
            return chosen.reshape(len(chosen), -1)

        return mixed_map(self._regression(self.adjustment, self.measure), load, self.settings.permutations)

    def sharpened(self, preset: Floats, candidates: Candidates) -> Sharpened | None:
        """Find the weights for the measure at a `preset` tau, which no data chose, then fit its `candidates`."""
        eeg, times = self.dataset.time_courses, self.dataset.times
        if eeg is None or times is None or len(times) < 2 or not (adjustment := self._adjustment(eeg)):
            return None
        index, window = adjustment.sample.rows.index, adjustment.sample.amplitude
        courses = eeg[index]
        regression = self._regression(adjustment, preset)
        if not (regression.information.any() and np.ptp(courses, axis=0).any()):
            return None
        sharpening = sharpen(regression, times, courses, window, self.settings.permutations)
        amplitude = sharpening.amplitude[:, None]
        own = replace(candidates, values=candidates.values[np.isin(self.adjustment.sample.rows.index, index)])
        search = Search(adjustment, own, self.settings.taus, adjustment.item_ratio(amplitude))
        sums = search.regression.sums(amplitude)
        fits, profile = search.fit(own.labels.measure[0], sums, search.regression.scores(sums))
        fit = fits.iloc[0]
        if sharpening.p >= LEVEL:
            fit, profile = regression.model(sharpening.amplitude), None
        return Sharpened(sharpening, fit.slope, fit.se, fit.F, profile.of_study(0) if profile else None)

    def own_roi(self) -> tuple[HeldOutRoi, Model] | None:
        """Return the ROI that the other subjects choose for each, and the paper's model of its amplitudes."""
        eeg, trials = self.dataset.channel_means, self.dataset.trials
        if eeg is None or not self._sample(eeg):
            return None
        deviant, standard = subject_means(trials, self.roles, eeg)
        differences = (deviant - standard).set_axis(self.dataset.channels, axis=1)
        roi = held_out_roi(differences, len(self.settings.roi), self.settings.permutations)
        if roi is None:
            return None
        amplitude = held_out_amplitudes(roi, trials.subject, self.dataset.channels, eeg)
        sample = self._sample(amplitude[:, None])
        if sample is None:
            return None
        sample = replace(sample, amplitude=amplitude[sample.rows.index])
        return roi, intercept_model(sample, sample.regressor(self.paper_measure))

    def _sample(self, eeg: np.ndarray) -> Sample | None:
        chosen, whole = (self.selection.reasons == "") & complete(eeg), self.adjustment.sample
        if chosen.sum() == len(whole.amplitude):
            return whole
        if chosen.sum() < MIN_TRIALS:
            return None
        return sample_of(self.dataset.trials, chosen, self.settings.covariates, column=whole.column)

    def _adjustment(self, eeg: np.ndarray) -> Adjustment | None:
        sample = self._sample(eeg)
        if sample is self.adjustment.sample:
            return self.adjustment
        return Adjustment(sample, self.nuisance) if sample else None

    def _regression(self, adjustment: Adjustment, measure: Floats) -> Regression:
        return Regression(adjustment, adjustment.sample.regressor(measure)[:, None], self.ratio)

    def _clean_rows(self, eeg: np.ndarray) -> Rows:
        return Rows.where(self.dataset.trials, self.selection.clean & np.isfinite(self.paper_measure) & complete(eeg))

    def _mixed(self, adjustment: Adjustment, eeg: np.ndarray) -> Map:
        rows, regression = adjustment.sample.rows, self._regression(adjustment, self.measure)
        places = {name: rows.index[own] for name, own in rows.subjects.items()}
        return mixed_map(regression, lambda name: eeg.take(places[name], axis=0), self.settings.permutations)

    def _erp(self, eeg: np.ndarray) -> pd.DataFrame | None:
        deviant, standard = subject_means(self.dataset.trials, self.roles.where(complete(eeg), ""), eeg)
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
