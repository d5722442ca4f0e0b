"""What every correction gives: one channel matrix, which is applied as the epochs stream by."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Protocol

from analysis.preprocessing.channels import Montage
from analysis.preprocessing.segments import Segments
from study.arrays import Floats, Indices


@dataclass(frozen=True)
class Component:
    """An independent component, as the quality page shows it."""

    scalp_map: Floats
    """Its weight in each EEG channel of the montage."""
    peak: str
    """The channel in which it is largest."""
    microvolts: float
    """How far it reaches in that channel."""
    correlation: float
    """The largest with a signal from near the eyes, without its sign."""
    kurtosis: float
    is_eye: bool
    removed: bool


@dataclass(frozen=True)
class Artefact:
    """`weights` turns the montage's EEG and eye channels into what is taken off each of its EEG channels."""

    weights: Floats
    keeps_mean: bool = False
    """Whether only the changes within an epoch are taken off."""
    components: tuple[Component, ...] = ()


class Correction(Protocol):
    """A way to find the eyes' part of the EEG."""

    def fit(self, segments: Segments, montage: Montage, classes: Indices, pool: Executor) -> Artefact:
        """Learn from these trials. Trials of one of the `classes` share an evoked response, which must survive."""
