"""A dataset as MNE's epochs, with a header that says what was done to them."""

import json
from typing import Any

import mne
import numpy as np
import pandas as pd

from analysis.dataset import DROPPED_TRIAL, Dataset, Header, SessionEeg
from analysis.preprocessing.channels import with_positions
from analysis.preprocessing.trials import CONDITION_NAMES, conditions_of
from analysis.regressors import Regressors
from model.learners.categorical import CategoricalLearner
from study.arrays import Indices, Samples
from study.errors import InputError, first_few
from study.settings.model import ModelSettings
from study.trials import SESSION, Trials


def as_mne(dataset: Dataset, subject: str | None, model: ModelSettings) -> mne.EpochsArray:
    """Return the kept trials of one subject, or of all, in volts. The drop log has the reason for each other one."""
    subjects = dataset.trials.subject.unique().tolist()
    if subject is not None and str(subject) not in subjects:
        raise InputError(f'The dataset has no subject "{subject}". It has: {first_few(subjects)}.')
    subjects = subjects if subject is None else [str(subject)]
    trials = pd.concat([dataset.trials[dataset.trials.subject == name] for name in subjects])
    channels, data = _eeg(dataset, subjects, trials.index.to_numpy())
    assert dataset.times is not None
    rate = round((len(dataset.times) - 1) / float(np.ptp(dataset.times)), 4)
    if abs(np.diff(dataset.times) * rate - 1).max() > 0.25:
        raise InputError(
            "MNE needs evenly spaced times, and the time courses have gaps. Give a column for each sample."
        )
    trials = _described(trials.reset_index(drop=True), dataset, model)
    reasons = trials.reason.mask(~trials.rejected & np.isnan(data[:, 0, 0]), "no EEG")
    kept = np.flatnonzero(reasons == "")
    if not len(kept):
        raise InputError("Every trial is rejected, so there are no epochs. The column `reason` of the trials says why.")
    headers = {key: dataset.sessions.get(key, SessionEeg()).header for key in _sessions(trials)}
    header, samples = _shared(list(headers.values())), _samples(trials, headers, kept, rate, len(dataset.times))
    conditions = conditions_of(trials)[kept]
    with mne.use_log_level("error"):
        info = with_positions(mne.create_info(channels, rate, "eeg"))
        info["description"] = f"n400lab-{dataset.mode}" if dataset.mode else None
        with info._unlock():  # MNE has no public way to state a filter that it did not apply
            info["highpass"], info["lowpass"] = header.band[0], min(header.band[1] or rate / 2, rate / 2)
            info["custom_ref_applied"] = int(header.is_referenced)
        epochs = mne.EpochsArray(
            np.multiply(data[kept], 1e-6, dtype=np.float64),
            info,
            events=np.column_stack([samples[kept], np.zeros_like(kept), conditions + 1]),
            event_id={name: code for code, name in enumerate(CONDITION_NAMES, 1) if code - 1 in conditions},
            tmin=dataset.times[0],
            metadata=trials.astype(dict.fromkeys(trials.columns[trials.dtypes == "Int64"], float)).iloc[kept],
            selection=kept,
            drop_log=tuple((reason,) if reason else () for reason in reasons),
            raw_sfreq=header.recording_rate or rate,
        )
        epochs.baseline = header.baseline  # as an argument, it would be taken off a second time
        if len(dropped := trials[reasons != ""]):
            rows = json.loads(dropped.assign(slot=dropped.index).to_json(orient="records", double_precision=15))
            onsets = samples[dropped.index] / (header.recording_rate or rate)
            epochs.set_annotations(
                mne.Annotations(onsets, 0, DROPPED_TRIAL, extras=[{"row": json.dumps(row)} for row in rows])
            )
    return epochs


def _eeg(dataset: Dataset, subjects: list[str], rows: Indices) -> tuple[list[str], Samples]:
    if dataset.epochs is not None:
        parts = [dataset.epochs(name) for name in subjects]
        return list(dataset.channels), np.concatenate(parts) if parts[1:] else parts[0]
    if dataset.time_courses is None:
        raise InputError("The dataset has amplitudes only. MNE's epochs need recordings, epochs or time courses.")
    return ["ROI"], dataset.time_courses[rows, None]


def _described(trials: pd.DataFrame, dataset: Dataset, model: ModelSettings) -> pd.DataFrame:
    """Add each trial's role, and the categorical learner's unscaled measures at `model.tau`."""
    added: dict[str, Any] = {"role": Trials(trials).roles()}
    if all(dataset.categories[key] for key in _sessions(trials)):
        learner = CategoricalLearner(tau=model.tau, prior=model.prior)
        added |= {"tau": model.tau, **Regressors(trials, dataset.categories, [learner]).at(model.tau)}
    return trials.assign(**{name: values for name, values in added.items() if name not in trials})


def _sessions(trials: pd.DataFrame) -> dict[tuple[str, str], Indices]:
    """Return the rows of each subject and session."""
    groups = trials.groupby(SESSION, sort=False)
    return {(str(subject), str(session)): rows.index.to_numpy() for (subject, session), rows in groups}


def _shared(headers: list[Header]) -> Header:
    """Return what all of several sessions' headers say."""
    first = vars(headers[0])
    return Header(**{name: value for name, value in first.items() if all(vars(one)[name] == value for one in headers)})


def _samples(
    trials: pd.DataFrame, headers: dict[tuple[str, str], Header], kept: Indices, rate: float, length: int
) -> Indices:
    """Return each trial's sample in its recording, or else its onset. Later sessions go on where the last one ends."""
    clock = _shared(list(headers.values())).recording_rate or rate
    samples, start = np.zeros(len(trials), np.intp), 0
    for key, rows in _sessions(trials).items():
        header = headers[key]
        if header.samples and header.recording_rate:
            seconds = pd.Series(header.samples, dtype=float) / header.recording_rate
        else:
            seconds = pd.to_numeric(trials.reindex(columns=["onset"]).onset[rows], errors="coerce")
        own, is_kept = (seconds * clock).round(), np.isin(rows, kept)
        if not ((own[is_kept] >= 0).all() and own[is_kept].is_unique):
            own = pd.Series(np.arange(len(rows), dtype=float))  # MNE's own numbers for epochs that have no times
        samples[rows] = start + own.ffill().fillna(0)
        start = int(samples.max()) + round(length * clock / rate)
    return samples
