"""Independent component analysis, with the components of the eyes chosen by rule."""

import re
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import mne
import numpy as np
from scipy.stats import kurtosis

from analysis.preprocessing.channels import Montage
from analysis.preprocessing.corrections.correction import Artefact, Component
from analysis.preprocessing.segments import Batch, Segments
from study.arrays import Flags, Floats, Indices, Samples
from study.errors import InputError

TRAINING_RATE = 64
TRAINING_SAMPLES = 2**15
SAMPLES_PER_WEIGHT = 20
MAX_ITERATIONS = 100
WILD_MICROVOLTS = 1500  # no blink is this large
AVERAGES_SHARE = 0.25
# An eye component must meet all three, and be largest near the eyes.
MIN_CORRELATION, MIN_KURTOSIS, MIN_MICROVOLTS = 0.3, 1.0, 30.0
FRONT_ROWS = (r"Fp[12z]", r"AF(\d+|z)", r"F[1-4z]")
TEMPLES = (("F9", "F10"), ("F7", "F8"), ("AF7", "AF8"), ("FT9", "FT10"))


@dataclass(frozen=True)
class Ica:
    """MNE's ICA by Picard, on a sample of the epochs. `remove` names components in place of the rule."""

    components: int
    seed: int
    remove: Sequence[int] | None
    session: str

    def fit(self, segments: Segments, montage: Montage, classes: Indices, pool: Executor) -> Artefact:
        names, count = (*montage.eeg, *montage.eog), len(montage.eeg)
        eyes, near = _eye_signals(montage)
        if not len(eyes) and self.remove is None:
            raise InputError(
                f"{self.session}: ICA finds the eyes by preprocessing.eog or by frontal channels such as Fp1, and "
                "there are neither. List the channels nearest to the eyes in preprocessing.eog."
            )
        epochs = _epochs(segments, montage, pool)
        tame = np.ptp(epochs, axis=-1).max(axis=1) < WILD_MICROVOLTS
        epochs, classes = (
            (epochs[tame], classes[segments.rows][tame]) if tame.any() else (epochs, classes[segments.rows])
        )
        sample = _induced(epochs, classes)
        mixing, unmixing = self._decompose(
            np.hstack([sample, _averages(epochs, classes, eyes, sample.shape[1])]), names
        )
        sources = unmixing @ sample
        if wrong := [number for number in self.remove or () if number >= len(sources)]:
            raise InputError(
                f"{self.session} has the components 0 to {len(sources) - 1}, and preprocessing.ica_remove names "
                f"{wrong[0]}. Take the numbers from its quality page."
            )
        correlations = np.nan_to_num(np.corrcoef(sources, eyes @ sample))[: len(sources), len(sources) :]
        # Against the back of the head, so that the choice of reference does not move the peak.
        far = np.flatnonzero(~near)
        back = mixing[far]
        level = np.median(back, axis=0) if len(far) else np.zeros(len(sources))
        maps = abs(mixing - level)
        components = []
        for number, source in enumerate(sources):
            peak, tails = int(maps[:, number].argmax()), float(kurtosis(source))
            size, correlation = maps[peak, number] * abs(source).max(), abs(correlations[number]).max(initial=0)
            is_eye = bool(
                near[peak] and correlation >= MIN_CORRELATION and tails >= MIN_KURTOSIS and size >= MIN_MICROVOLTS
            )
            removed = is_eye if self.remove is None else number in self.remove
            components.append(Component(mixing[:count, number], names[peak], size, correlation, tails, is_eye, removed))
        chosen = [component.removed for component in components]
        return Artefact(mixing[:count, chosen] @ unmixing[chosen], components=tuple(components))

    def _decompose(self, data: Floats, names: Sequence[str]) -> tuple[Floats, Floats]:
        """Return channels x components and components x channels, the largest component first."""
        variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(data)))
        rank = int(np.sum(variances > 1e-6 * variances.max()))  # a reference or an interpolation takes one away
        count = min(self.components, rank, int(np.sqrt(data.shape[1] / SAMPLES_PER_WEIGHT)))
        if count < 2:
            raise InputError(
                f"{self.session} has too few channels or trials for ICA. Set preprocessing.correction to regression."
            )
        ica = mne.preprocessing.ICA(count, method="picard", max_iter=MAX_ITERATIONS, rng=self.seed)
        with warnings.catch_warnings():
            # Components of mere noise never settle, while those of the eyes do so within a few steps.
            warnings.filterwarnings("ignore", "Picard did not converge")
            ica.fit(mne.io.RawArray(data, mne.create_info(list(names), TRAINING_RATE, "eeg")))
        unmixing = ica.unmixing_matrix_ @ ica.pca_components_[:count] / ica.pre_whitener_.T
        mixing = ica.get_components() * ica.pre_whitener_
        signs = np.sign(mixing[abs(mixing).argmax(axis=0), range(count)])
        return mixing * signs, unmixing * signs[:, None]


def _eye_signals(montage: Montage) -> tuple[Floats, Flags]:
    """Return signals x channels that show the eyes' movements, and which channels lie near the eyes."""
    names = np.array([*montage.eeg, *montage.eog])
    rows = [np.array([bool(re.fullmatch(row, name)) for name in names]) for row in FRONT_ROWS]
    front = next((row for row in rows if row.any()), rows[0])
    temples = [(names == left) * 1.0 - (names == right) for left, right in TEMPLES if {left, right} <= set(names)]
    signals = [*np.eye(len(names))[len(montage.eeg) :], *([front / front.sum()] if front.any() else []), *temples[:1]]
    near = np.isin(names, montage.eog) | front | rows[1] | np.isin(names, TEMPLES)
    return np.reshape(signals, (-1, len(names))), near


def _epochs(segments: Segments, montage: Montage, pool: Executor) -> Samples:
    """Return all epochs at a low rate and without their means, which serves as the high-pass filter that ICA needs."""
    matrix, step = montage.matrix.astype(np.float32), max(1, int(segments.rate // TRAINING_RATE))

    def thinned(batch: Batch) -> Samples:
        data = matrix @ batch.data(step)
        return data - data.mean(axis=-1, keepdims=True)

    return np.concatenate(list(pool.map(thinned, segments.batches)))


def _induced(epochs: Samples, classes: Indices) -> Floats:
    """Return some epochs end to end, each without its class's average.

    People blink more after some stimuli than after others. The blinks' map would then take on those stimuli's ERP.
    """
    numbers: list[int] = classes.tolist()
    means = {number: epochs[classes == number].mean(axis=0, dtype=np.float64) for number in set(numbers)}
    step = -(-epochs[:, 0].size // TRAINING_SAMPLES)
    induced = [epochs[row] - means[numbers[row]] for row in range(0, len(epochs), step)]
    return np.hstack(induced)


def _averages(epochs: Samples, classes: Indices, eyes: Floats, samples: int) -> Floats:
    """Return each class's average over its trials without blinks, enlarged until its noise is that of one trial.

    An ERP is too weak for ICA to give it a component, so part of it would leave with the blinks. These make it count.
    """
    movement = np.ptp(eyes.astype(np.float32) @ epochs, axis=-1).max(axis=1, initial=0)
    calm = movement <= 2 * np.quantile(movement, 0.25)
    groups = [epochs[calm & (classes == number)] for number in np.unique(classes[calm])]
    averages = np.hstack([group.sum(axis=0, dtype=np.float64) / np.sqrt(len(group)) for group in groups])
    return np.tile(averages, max(1, round(AVERAGES_SHARE * samples / averages.shape[1])))
