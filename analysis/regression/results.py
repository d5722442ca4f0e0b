"""What a regression at every channel and time has found, as tables and as sentences."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analysis.statistics import LEVEL
from study.arrays import Floats
from study.sessions import Mode

if TYPE_CHECKING:
    from mne import Evoked


@dataclass(frozen=True, repr=False)
class RegressionErps:
    """Every term of a model at every channel and time."""

    formula: str
    coefficients: pd.DataFrame
    """A row for each `term`, `channel` and `time`: `estimate` and `se` in µV, `t`, `df`, `p` and `p_corrected`."""
    trials: int
    subjects: int
    mode: Mode | None
    method: str
    preprocessing: str
    notes: tuple[str, ...]
    report: Path | None = None

    @property
    def terms(self) -> list[str]:
        return self.coefficients.term.unique().tolist()

    @property
    def channels(self) -> list[str]:
        return self.coefficients.channel.unique().tolist()

    @property
    def times(self) -> Floats:
        return np.asarray(self.coefficients.time.unique())

    def array(self, term: str, column: str = "estimate") -> Floats:
        """Return a column of one term's coefficients as channels x times."""
        return self.coefficients[column][self.coefficients.term == term].to_numpy().reshape(len(self.channels), -1)

    def to_mne(self) -> list["Evoked"]:
        """Return each term's estimates as an Evoked, in volts, with the term as its comment."""
        import mne

        from analysis.preprocessing.channels import with_positions

        times = self.times
        rate = (len(times) - 1) / np.ptp(times) if len(times) > 1 else 1
        with mne.use_log_level("error"):
            info = with_positions(mne.create_info(self.channels, rate, "eeg"))
            info["description"] = f"n400lab-{self.mode}" if self.mode else None
            return [mne.EvokedArray(1e-6 * self.array(term), info, times[0], term, self.trials) for term in self.terms]

    def findings(self) -> list[str]:
        """Return a sentence for each term."""
        return [self._finding(term) for term in self.terms]

    def _finding(self, term: str) -> str:
        own = self.coefficients[self.coefficients.term == term]
        if own.p_corrected.isna().all():
            return f"{term} was estimated, but could not be tested."
        significant = own[own.p_corrected < LEVEL]
        if significant.empty:
            return f"{term} is not significant anywhere, after correcting for all channels and times."
        peak = significant.iloc[int(np.argmax(significant.t.abs()))]
        channels = significant.channel.unique().tolist()
        places = ", ".join(channels) if len(channels) <= 6 else f"{len(channels)} channels"
        return (
            f"{term} is significant at times between {1000 * significant.time.min():.0f} and "
            f"{1000 * significant.time.max():.0f} ms, at {places}. It is clearest at {peak.channel} at "
            f"{1000 * peak.time:.0f} ms: {peak.estimate:.3g} µV (SE {peak.se:.2g})."
        )

    def __repr__(self) -> str:
        label = [f"These are {self.mode} data."] if self.mode in ("simulated", "pilot") else []
        size = f"Trials: {self.trials:,}; subjects: {self.subjects:,}"
        lines = [*label, self.formula, size, *self.findings(), *(f"Note: {note}" for note in self.notes)]
        return "\n".join([*lines, f"Report: {self.report}"] if self.report else lines)
