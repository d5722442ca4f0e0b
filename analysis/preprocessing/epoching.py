"""The paper's preprocessing, from recordings with placed trials to finished epochs."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.alignment.onsets import Placed
from analysis.preprocessing.artefacts import (
    SAMPLED_BATCHES,
    broken_limits,
    channel_sizes,
    find_bad_channels,
    ocular_weights,
)
from analysis.preprocessing.channels import Montage, Roles, assign_roles, listed_bad_channels, make_montage
from analysis.preprocessing.segments import Batch, Segments, cut_segments
from analysis.readers.recording import NOWHERE, Recording
from study.arrays import Floats, Indices, Samples
from study.errors import InputError
from study.settings import Settings
from study.settings.preprocessing import PreprocessingSettings
from study.windows import epoch_times, within

SINC_LOBES = 4


@dataclass(frozen=True)
class Epochs:
    """The trials of recordings with one set-up, and what the quality page tells about them."""

    recordings: list[Recording]
    rows: Indices
    data: Samples
    """Trials x EEG channels x times, in µV."""
    reasons: NDArray[np.object_]
    montage: Montage
    bad_channels: dict[str, str]
    offences: Indices
    """For each EEG channel, the count of trials in which it broke a limit."""
    sizes: dict[str, float]
    frequencies: Floats
    spectra: Floats
    ocular_weights: Floats
    blink: Floats | None
    """A large eye movement, in the channel most affected: before and after the correction."""


def make_epochs(
    placed: list[Placed], settings: Settings, listed_bad: Sequence[str], conditions: Indices, pool: Executor
) -> list[Epochs]:
    """Preprocess a session. Recordings with the same channels and rate share their bad channels and regression."""
    groups: dict[tuple[Roles, float], list[Placed]] = {}
    for one in placed:
        if (one.onsets != NOWHERE).any():
            roles = assign_roles(one.recording, settings.preprocessing, settings.recording.online_reference)
            groups.setdefault((roles, one.recording.rate), []).append(one)
    parts = (
        _preprocess(group, roles, settings.preprocessing, listed_bad, conditions, pool)
        for (roles, _), group in groups.items()
    )
    return [part for part in parts if part]


def _preprocess(
    group: list[Placed],
    roles: Roles,
    steps: PreprocessingSettings,
    listed_bad: Sequence[str],
    conditions: Indices,
    pool: Executor,
) -> Epochs | None:
    recordings = [one.recording for one in group]
    bad = {name: why for one in recordings for name, why in listed_bad_channels(one, roles, listed_bad).items()}
    segments = cut_segments(group, roles, steps, pool)
    if not segments.batches:
        return None
    sizes = dict(zip(roles.used, channel_sizes(segments).tolist(), strict=True))
    # Reference channels that are all zero were the reference already, and say nothing about flat stretches.
    silent = {*roles.reference} if all(sizes[name] == 0 for name in roles.reference) else {roles.online_reference}
    found = {name: reason for name, reason in find_bad_channels(segments, roles).items() if name not in silent}
    bad = (found if steps.find_bad_channels else {}) | bad
    _require_reference(recordings[0], roles, bad, found)
    montage = make_montage(roles, bad, reference_eog=steps.reference_eog)
    weights = ocular_weights(segments, montage, conditions, pool)
    watched = np.array([name not in bad and name not in silent for name in roles.eeg] + [False] * len(roles.eog))
    data, reasons, offences = _finish(segments, montage, weights, watched, steps, pool)
    sample = montage.matrix.astype(np.float32) @ np.concatenate([b.data() for b in segments.some(SAMPLED_BATCHES // 4)])
    return Epochs(
        recordings,
        segments.rows,
        data,
        reasons,
        montage,
        bad,
        offences,
        sizes,
        *_spectra(sample[:, : len(montage.eeg)], segments.rate),
        weights,
        _blink(sample, weights),
    )


def _require_reference(recording: Recording, roles: Roles, bad: dict[str, str], found: dict[str, str]) -> None:
    """Refuse to spread a bad reference over every channel, or to choose another one unasked."""
    if all(name in bad for name in roles.eeg):
        raise InputError(
            f"{recording.path}: every EEG channel is flat or bad. If the signal is truly without noise, "
            "set preprocessing.min_range to []."
        )
    for name in roles.reference if roles.reference != roles.eeg else ():
        if name in found and bad.get(name) == found[name]:
            online = (
                " If the amplifier measured against it, set recording.online_reference."
                if found[name] == "flat"
                else ""
            )
            raise InputError(
                f"{recording.path}: the reference channel {name} is {found[name]}, which would spoil every channel. "
                f"List it for this subject in preprocessing.bad_channels to use the rest of the reference.{online}"
            )
    if roles.reference and all(name in bad for name in roles.reference):
        raise InputError(
            f"{recording.path}: every channel of preprocessing.reference is bad ({', '.join(roles.reference)}). "
            "Choose another reference, or leave this session out."
        )


def _finish(
    segments: Segments,
    montage: Montage,
    weights: Floats,
    watched: NDArray[np.bool_],
    settings: PreprocessingSettings,
    pool: Executor,
) -> tuple[Samples, NDArray[np.object_], Indices]:
    """Return the corrected and resampled epochs, each one's reason for rejection, and each channel's offences."""
    eeg, eyes = np.split(montage.matrix, [len(montage.eeg)])
    corrected, blinks = (eeg - weights @ eyes).astype(np.float32), (weights @ eyes).astype(np.float32)
    step = segments.step
    resamplers = {phase: _resampler(segments, phase, settings) for phase in range(-(step // 2), step - step // 2)}
    finished = np.empty((len(segments.rows), len(eeg), len(epoch_times(settings))), np.float32)

    def finish(batch: Batch, first: int) -> tuple[NDArray[np.object_], Indices]:
        recorded = batch.data()
        data = corrected @ recorded
        data += blinks @ recorded.mean(axis=-1, keepdims=True)  # only the eyes' changes within an epoch are taken off
        broken = broken_limits(data, segments.rate, settings)
        reasons = np.full(len(data), "", object)
        for reason, where in reversed({"flat": batch.flat_share()[:, watched] > 0, **broken}.items()):
            reasons[where.any(axis=1)] = reason
        for row, (epoch, phase) in enumerate(zip(data, batch.phases, strict=True), first):
            np.matmul(epoch, resamplers[phase], out=finished[row])
        return reasons, np.any([np.zeros(data.shape[:2], bool), *broken.values()], axis=0).sum(axis=0)

    firsts = np.cumsum([0, *(len(batch.rows) for batch in segments.batches)])
    reasons, offences = zip(*pool.map(finish, segments.batches, firsts), strict=True)
    return finished, np.concatenate(reasons), np.sum(offences, axis=0)


def _resampler(segments: Segments, phase: int, settings: PreprocessingSettings) -> Samples:
    """Return the matrix that takes the baseline off an epoch and gives its values at the finished epochs' times."""

    def interpolator(times: Floats, cutoff: float) -> Floats:
        distances = (segments.offsets[:, None] - phase / segments.step - times * segments.rate) * cutoff
        kernel = np.sinc(distances) * np.sinc(distances / SINC_LOBES) * (abs(distances) < SINC_LOBES)
        return kernel / kernel.sum(axis=0)

    # As in MNE, a band that ends below a third of the new rate needs no further guard against aliasing.
    smooth = bool(settings.band) and 3 * settings.band[1] <= settings.sampling_rate
    matrix = interpolator(epoch_times(settings), 1 if smooth else min(1, settings.sampling_rate / segments.rate))
    if settings.baseline:
        times = segments.offsets / segments.rate
        inside = within(times, settings.baseline)
        baseline = times[inside] if inside.any() else np.array([np.mean(settings.baseline)])
        matrix -= interpolator(baseline, 1).mean(axis=1, keepdims=True)
    return matrix.astype(np.float32)


def _spectra(epochs: Samples, rate: float) -> tuple[Floats, Floats]:
    """Return frequencies up to 60 Hz, and each channel's mean power at them in µV²/Hz."""
    taper = np.hanning(epochs.shape[-1])
    frequencies = np.fft.rfftfreq(len(taper), 1 / rate).astype(float)
    shown = (frequencies > 0) & (frequencies <= 60)
    amplitudes = np.fft.rfft((epochs - epochs.mean(axis=-1, keepdims=True)) * taper)[..., shown]
    return frequencies[shown], 2 * (abs(amplitudes) ** 2).mean(axis=0) / (rate * taper @ taper)


def _blink(epochs: Samples, weights: Floats) -> Floats | None:
    if not weights.size:
        return None
    eeg, eyes = np.split(epochs - epochs.mean(axis=-1, keepdims=True), [len(weights)], axis=1)
    trial = np.ptp(eyes, axis=-1).max(axis=1).argmax()
    removed = weights @ eyes[trial]
    channel = np.ptp(removed, axis=-1).argmax()
    return np.array([eeg[trial, channel], eeg[trial, channel] - removed[channel]])
