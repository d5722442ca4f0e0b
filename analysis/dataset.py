"""The single-trial dataset: all that the statistics see, whether it came from recordings or from tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.arrays import Flags, Floats, Samples
from study.errors import InputError, counted, option
from study.sessions import Mode
from study.settings.model import ModelSettings

if TYPE_CHECKING:
    import mne

DROPPED, MARKED = "dropped", "marked in the file"
DROPPED_TRIAL = "dropped trial"
"""The annotation in which our exported epochs keep the row of a rejected trial, which the learners need."""
QUALITY_COLUMNS = ["subject", "session", "trials", "rejected", "share", "reason", "bad_channels", "page"]
LIMITS = ("voltage", "step", "range")
PLAIN_REASONS = dict.fromkeys(LIMITS, "artefacts") | {"flat": "a flat signal"}


@dataclass(frozen=True)
class Continuous:
    """One session's cleaned EEG. Its unbroken pieces stand in a row, with two epochs' length of bad samples around."""

    data: Samples
    """Channels x samples, in µV."""
    rate: float
    channels: tuple[str, ...]
    onsets: Floats
    """For each of the session's rows of `Dataset.trials`, its sample, with a fraction. NaN where it has none."""
    presses: Floats
    """The same for the key press in each trial."""
    bad: Flags
    """For each sample, whether it is made up, flat, marked in the file or close to where a limit is broken."""


@dataclass(frozen=True)
class Header:
    """What was done to a session's epochs, as MNE's files state it."""

    band: tuple[float, float | None] = (0, None)
    baseline: tuple[float, float] | None = None
    is_referenced: bool = False
    recording_rate: float | None = None
    samples: tuple[int | None, ...] = ()
    """Each trial's sample in the recording, where its `onset` is on another clock."""


@dataclass(frozen=True)
class SessionEeg:
    """What is known about one session's EEG, apart from its values."""

    page: str = ""
    """The path of its quality page from the results folder."""
    bad_channels: Mapping[str, str] = field(default_factory=dict)
    """Each with the reason."""
    culprit: str = ""
    """A phrase that names the channels behind most rejections, such as "Cz alone spoiled 242"."""
    header: Header = Header()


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
    continuous: Callable[[str, str], Continuous | None] | None = None
    """Preprocesses a subject's session anew, without cutting epochs. It gives None where there is no such EEG."""
    roi: tuple[str, ...] | None = None
    """The channels of `amplitude`. This and the window are None where a table's author chose them."""
    window: tuple[float, float] | None = None
    behaviour: pd.DataFrame | None = None
    """A row for each session: `subject`, `session` and the fields of `study.behaviour.Behaviour`."""
    sessions: Mapping[tuple[str, str], SessionEeg] = field(default_factory=dict)
    """Each (subject, session) that has epochs."""
    participants: pd.DataFrame | None = None
    """From participants.tsv, a row for everyone with data: `subject`, `exclude` (a reason, or "") and its own columns.
    Those who are excluded have no trials."""
    ordered: bool = True
    """Whether the source states the order of its trials. A table with no column `trial` does not."""
    preprocessing: str = ""
    """How the EEG was preprocessed, in sentences for the methods paragraph."""
    notes: tuple[str, ...] = ()
    """What a reader must know about the data, such as sessions left out, in whole sentences."""

    @property
    def quality_pages(self) -> dict[str, str]:
        """Each session's name, and the path of its quality page from the results folder."""
        return {f"sub-{subject}_ses-{number}": one.page for (subject, number), one in self.sessions.items() if one.page}

    def quality(self) -> pd.DataFrame:
        """Return a row for each session, the worst first: the `share` of its trials that are rejected, and why."""
        lacking = self.trials.amplitude.isna() & ~self.trials.rejected
        reasons = self.trials.reason.mask(lacking, "no amplitude")
        rows = []
        for key, own in reasons.groupby([self.trials.subject, self.trials.session], sort=False):
            subject, session = map(str, key)
            eeg = self.sessions.get((subject, session), SessionEeg())
            counts = own[own != ""].replace(PLAIN_REASONS).value_counts()
            reason = str(counts.index[0]) if len(counts) else ""
            if eeg.culprit and reason in PLAIN_REASONS.values():
                reason += f": {eeg.culprit}"
            lost = int(counts.sum())
            rows.append(
                (subject, session, len(own), lost, lost / len(own), reason, ", ".join(eeg.bad_channels), eeg.page)
            )
        table = pd.DataFrame(rows, columns=QUALITY_COLUMNS)
        return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)

    def to_mne(self, subject: str | None = None, *, tau: float = 3.0, prior: float = 1.0) -> "mne.EpochsArray":
        """Return the kept trials of one subject, or of all, as MNE's epochs. Time courses become the channel "ROI".

        The metadata are the trials, with each one's role and the categorical learner's unscaled measures at `tau`.
        """
        from analysis.as_mne import as_mne

        if not (tau > 0 and prior > 0):
            raise InputError(f"{option('tau')} and {option('prior')} must be above 0.")
        return as_mne(self, subject, ModelSettings(tau=tau, prior=prior))

    def __repr__(self) -> str:
        trials, label = self.trials, f", {self.mode}" if self.mode in ("simulated", "pilot") else ""
        parts = [
            counted(trials.subject.nunique(), "subject"),
            f"{len(trials):,} trials ({trials.rejected.sum():,} rejected)",
        ]
        parts += [counted(len(self.channels), "channel")] if self.channels else []
        parts += [f"{self.times[0]:.3g} to {self.times[-1]:.3g} s"] if self.times is not None else []
        return "\n".join([f"<Dataset{label}: {', '.join(parts)}>", *(f"Note: {note}" for note in self.notes)])
