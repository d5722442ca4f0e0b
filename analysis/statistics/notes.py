"""What a reader of the report must be told about the models."""

from collections.abc import Iterator

import numpy as np

from analysis.dataset import Dataset
from analysis.statistics.adjustment import ABSORBED, COVARIATE, Adjustment
from analysis.statistics.eeg.details import complete
from analysis.statistics.paper.search import PaperSearch
from analysis.statistics.sample import Sample, Selection
from analysis.statistics.verdict import Verdict
from model.nuisance import Nuisance
from study.settings import Settings

MOSTLY_ABSORBED = 0.1
NO_ORDER = (
    'The table has no column "trial", so the order of the trials is unknown and the model does not adjust for time on '
    "task or repetition. Add the column if you can."
)


def model_notes(selection: Selection, sample: Sample, paper: PaperSearch) -> Iterator[str]:
    for name, why in selection.left_out.items():
        yield f"The measure {name} {why}, and is left out."
    if "subject" not in sample.terms:
        yield "There is one subject, so the paper's model has no random term for subjects."
    if "item" not in sample.terms:
        yield "There are no repeated items to tell apart, so the models have no random term for items."
    for measure, failed in paper.failed.items():
        yield (
            f"Of the paper's models of {measure}, {failed} could not be fitted and are left out. The usual cause is a "
            "measure that is constant or follows from the covariates."
        )


def adjustment_notes(nuisance: Nuisance, adjustment: Adjustment, verdict: Verdict) -> Iterator[str]:
    for term, why in nuisance.left_out.items():
        yield f"The model does not adjust for {term}: {why}. An effect of {term} cannot be told from one of surprise."
    for name in adjustment.sample.covariates:
        if COVARIATE + name not in adjustment.spreads:
            yield f"The covariate {name} follows from the nuisance terms, so it has no estimate in the adjusted model."
    for measure, left in verdict.left[verdict.left < MOSTLY_ABSORBED].items():
        share = "all" if left <= ABSORBED else f"{np.floor(100 * (1 - left)):.0f}%"
        yield (
            f"The nuisance terms, items and covariates account for {share} of {measure}, so little or nothing "
            "is left to test. If a nuisance term is itself what you study, take it out of analysis.adjust_for."
        )


def eeg_notes(dataset: Dataset, selection: Selection, settings: Settings) -> Iterator[str]:
    for name, eeg in [("time courses", dataset.time_courses), ("channel means", dataset.channel_means)]:
        if eeg is not None and (lacking := (selection.clean & ~complete(eeg)).sum()):
            yield f"The analyses of the {name} leave out {lacking:,} of the trials, which lack a value there."
    if settings.analysis.map and dataset.epochs is None:
        yield "The map of channels by time needs epochs, which tables do not hold, so it is left out."
