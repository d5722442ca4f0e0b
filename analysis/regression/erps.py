"""`fit` with `eeg` as its response: every term of a model at every channel and time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import pandas as pd

from analysis.dataset import Dataset
from analysis.fit import EEG
from analysis.mixed import RandomEffects
from analysis.mixed.coding import Coding
from analysis.mixed.design import Design, independent_columns
from analysis.mixed.formula import parse_formula
from analysis.regression.cells import Estimates, fit_cells, over_subjects
from analysis.regression.correction import Correction, corrected_p
from analysis.regression.inputs import Inputs, read_inputs
from analysis.regression.overlap import deconvolve, from_baseline, overlaps
from analysis.regression.report import TABLE_NAME, write_regression
from analysis.regression.results import RegressionErps
from analysis.sources.origin import Origin
from analysis.statistics.flips import MIN_SUBJECTS
from study.arrays import Flags, Floats, Indices
from study.errors import InputError, first_few, option, spelled
from study.formats.tables import TableSource
from study.reporting import progress
from study.sessions import Mode

if TYPE_CHECKING:
    from analysis.sources.epochs.loading import MneEpochs

ROI = "ROI"


def fit_eeg(
    source: "TableSource | MneEpochs",
    formula: str,
    *,
    out: str | Path | None = None,
    overlap: bool = False,
    correction: Correction = "max-t",
    coding: Mapping[str, Coding] | None = None,
    reference: Mapping[str, Any] | None = None,
    where: str | None = None,
    settings: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    mode: Mode | None = None,
    pool: bool | None = None,
) -> RegressionErps:
    """Fit a formula such as "eeg ~ cloze * group + (1 | subject) + (1 | item)" at every channel and time.

    `source` is a study, epochs, or a table with a column for each time. The formula may name any column of the trials
    or the word list, `role`, and the learners' measures. With `overlap`, each subject's continuous EEG is deconvolved,
    and the estimates are tested over subjects. `correction` is "max-t" or "cluster". `coding`, `reference` and `where`
    are as in `fit`, and the last four as in `analyze`. If `out` is given, the table, an Evoked file and a report are
    written there.
    """
    if parse_formula(formula).response_name != EEG:
        raise InputError(f'A model of every channel and time has the response "{EEG}". Write "{EEG} ~ ...".')
    if correction not in get_args(Correction):
        raise InputError(f"{option('correction')} cannot be {correction!r}. Write max-t or cluster.")
    if out is not None:
        _require_own_folder(Path(out))
    origin = Origin.of(source, settings).with_options("tables", columns=columns).with_options("analysis", pool=pool)
    inputs = read_inputs(origin, formula, where, mode)
    dataset, design = inputs.dataset, inputs.design(coding, reference, keep_rejected=overlap)
    notes = [*dataset.notes, *inputs.notes(design)]
    found = _deconvolved(inputs, design, notes) if overlap else _epoched(dataset, design, notes)
    channels, permutations = dataset.channels if dataset.epochs else (ROI,), inputs.settings.analysis.permutations
    cells = pd.MultiIndex.from_product(
        [pd.Index(design.fixed_names), pd.Index(channels), pd.Index(np.asarray(dataset.times))],
        names=["term", "channel", "time"],
    )
    with np.errstate(all="ignore"):
        values = {"estimate": found.estimate, "se": found.se, "t": found.estimate / found.se, "df": found.df}
    values |= {"p": found.p, "p_corrected": corrected_p(found, channels, correction, permutations)}
    result = RegressionErps(
        formula=formula,
        coefficients=pd.DataFrame({name: np.ravel(value) for name, value in values.items()}, cells).reset_index(),
        trials=len(design.rows),
        subjects=found.subjects,
        mode=dataset.mode,
        method=_method(found, overlap, correction, permutations),
        preprocessing=dataset.preprocessing,
        notes=tuple(notes),
    )
    if out is None:
        return result
    return replace(result, report=write_regression(result, inputs.settings.analysis.window, Path(out)))


def _require_own_folder(out: Path) -> None:
    if out.is_file() or ((out / "report.html").exists() and not (out / TABLE_NAME).exists()):
        raise InputError(f"{out} holds something else, and nothing was changed. Give {option('out')} a new folder.")


def _epoched(dataset: Dataset, design: Design, notes: list[str]) -> Estimates:
    subjects = dataset.trials.subject.to_numpy()
    names = pd.unique(subjects[design.rows])

    def each() -> Iterator[tuple[Indices, np.ndarray]]:
        for name in names:
            own = np.flatnonzero(subjects[design.rows] == name)
            if dataset.epochs:
                eeg = dataset.epochs(name)[np.flatnonzero(subjects == name).searchsorted(design.rows[own])]
            else:
                eeg = np.asarray(dataset.time_courses)[design.rows[own]]
            yield own, eeg.reshape(len(own), -1)

    typical = dataset.trials.amplitude.to_numpy()[design.rows]
    found = fit_cells(design.fixed, RandomEffects(design.terms), typical, each(), len(names))
    if failed := int(np.isnan(found.estimate[0]).sum()):
        notes.append(f"The model could not be fitted at {failed:,} of {found.estimate.shape[1]:,} channels and times.")
    if len(names) < MIN_SUBJECTS:
        notes.append(
            "With so few subjects, the result holds for these people only. A term that can differ between people, "
            "such as the intercept, needs six of them to be significant."
        )
    if overlaps(dataset):
        mend = spelled(f" Add {option('overlap', True)} to separate them.") if dataset.continuous else ""
        notes.append(f"The responses to successive words overlap, and these estimates mix them.{mend}")
    return found


def _deconvolved(inputs: Inputs, design: Design, notes: list[str]) -> Estimates:
    dataset, estimates, kept = inputs.dataset, [], []
    if not dataset.continuous:
        raise InputError(f"{option('overlap')} needs continuous recordings, and these data have none. Leave it out.")
    subjects = dataset.trials.subject.to_numpy()[design.rows]
    rows = {name: subjects == name for name in pd.unique(subjects)}
    within = {name: _within_subject(design.fixed[own]) for name, own in rows.items()}
    _loadings(within, design)  # a refusal should not wait for the long work
    for name, own in progress(rows.items(), "Deconvolving"):
        columns = design.fixed[own][:, within[name][0]]
        sizes = np.sqrt(np.mean(columns**2, axis=0))
        predictors = np.zeros((len(dataset.trials), len(sizes)))
        predictors[design.rows[own]] = columns / sizes
        modelled = np.isin(np.arange(len(predictors)), design.rows[own])
        if responses := deconvolve(dataset, name, modelled, predictors):
            values = responses.values[: len(sizes)] / sizes[:, None, None]
            values = from_baseline(values, np.asarray(dataset.times), inputs.settings.preprocessing.baseline)
            estimates.append(values.reshape(len(sizes), -1))
            kept.append(name)
    if not estimates:
        raise InputError(f"{option('overlap')} needs continuous recordings, and no subject has one. Leave it out.")
    if lacking := [name for name in rows if name not in kept]:
        notes.append(f"Subjects with no continuous recording are left out: {first_few(lacking)}.")
    if any(term.name != "subject" for term in design.terms):
        notes.append("Each subject is fitted alone, so the random terms play no part: the test is over subjects only.")
    if len(estimates) < 6:
        notes.append("A test over subjects needs at least six of them to be significant after the correction.")
    return over_subjects(np.array(estimates), _loadings({name: within[name] for name in kept}, design))


def _within_subject(fixed: Floats) -> tuple[Flags, Floats]:
    """Return the columns that one subject's trials can tell apart, and how much of each the model's columns hold."""
    distinct = independent_columns(fixed)[0]
    sizes = np.linalg.norm(fixed, axis=0)
    loadings = np.linalg.lstsq(fixed[:, distinct] / sizes[distinct], fixed)[0]
    return distinct, np.where(abs(loadings) > 1e-8 * sizes, loadings / sizes[distinct, None], 0)


def _loadings(within: Mapping[str, tuple[Flags, Floats]], design: Design) -> Floats:
    """Return subjects x responses x terms, if every subject has the same responses and each term belongs to one."""
    richest = max((distinct for distinct, _ in within.values()), key=np.sum)
    mend = f"Take it out of the formula, or choose the subjects with {option('where')}."
    for name, (distinct, _) in within.items():
        if distinct.sum() < richest.sum():
            raise InputError(
                f'Within subject {name}, "{design.fixed_names[(richest & ~distinct).argmax()]}" is constant or follows '
                f"from the other terms, and {option('overlap')} fits each subject alone. {mend}"
            )
    loadings = np.array([own for _, own in within.values()])
    unclear = (loadings.any(axis=0).sum(axis=0) != 1) | ~independent_columns(np.vstack([*loadings]))[0]
    if unclear.any():
        raise InputError(
            f'"{design.fixed_names[unclear.argmax()]}" cannot be told from the other terms when {option("overlap")} '
            f"fits each subject alone. {mend}"
        )
    return loadings


def _method(found: Estimates, overlap: bool, correction: Correction, permutations: int) -> str:
    model = "The model was fitted by REML at every channel and time, with Satterthwaite's degrees of freedom."
    if overlap:
        model = (
            "Each subject's continuous EEG was deconvolved by least squares. Non-words, key presses and the words "
            "outside the model were events of their own, and stretches with artefacts were left out. The estimates "
            "were baseline-corrected like epochs, and tested over subjects."
        )
    whole = all(len(scores) == found.subjects for scores in found.scores)
    units = "subjects" if whole else "stretches of each subject's trials"
    statistic = "the largest t over all channels and times"
    if correction == "cluster":
        statistic = (
            "the summed t of clusters of neighbouring channels and times with p < .05. A cluster's p shows that there "
            "is an effect, but not exactly where or when"
        )
    return (
        f"{model} Each term's p values were corrected with up to {permutations:,} sign flips of the "
        f"{units}, by {statistic}. They were not corrected for the number of terms."
    )
