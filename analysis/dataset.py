"""The single-trial dataset: all that the statistics see, whether it came from recordings or from tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.arrays import Samples
from study.sessions import Mode


@dataclass(frozen=True)
class Dataset:
    """Every stimulus shown, in order within each session, with whatever EEG there is for it.

    `trials` has the index 0, 1, 2, ... and these columns, to which a table's own may be added:

    - `subject`, `session`, `item`, `category` and `kind` are text; an unknown item or category is "".
    - `trial` and `block` are integers; `run` and `position` are Int64, missing where unknown.
    - `rejected` is true or false, and `reason` says why ("" for a kept trial).
    - `amplitude` is the mean over the ROI and window in µV; NaN where no EEG covers the trial.

    The arrays have a row for each row of `trials`, with NaN where no EEG covers it.
    """

    trials: pd.DataFrame
    categories: Mapping[tuple[str, str], tuple[str, ...]]
    """The categories that the learner expects, for each (subject, session)."""
    mode: Mode | None = None
    """None for a table that does not say where it came from."""
    times: NDArray[np.float64] | None = None
    channels: tuple[str, ...] = ()
    time_courses: Samples | None = None
    """Trials x times: the mean over the ROI."""
    channel_means: Samples | None = None
    """Trials x channels: the mean over the window."""
    epochs: Callable[[str], Samples] | None = None
    """Loads one subject's rows as trials x channels x times, so that all subjects need not fit in memory."""
    behaviour: pd.DataFrame | None = None
    """A row for each session: `subject`, `session` and the fields of `study.behaviour.Behaviour`."""
    quality_pages: Mapping[str, str] = field(default_factory=dict)
    """Each session's name, and the path of its quality page from the results folder."""
    preprocessing: str = ""
    """How the EEG was preprocessed, in sentences for the methods paragraph."""
    notes: tuple[str, ...] = ()
    """What a reader must know about the data, such as sessions left out, in whole sentences."""
