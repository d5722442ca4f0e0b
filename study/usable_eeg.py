"""What counts as usable EEG, for the preflight, the live watch, a session's summary and the analysis alike.

A trial's EEG is usable when its whole epoch lies in one unbroken stretch whose stamps are not in doubt (see
`study.stamps`), and no channel that takes part is dead in it. Artefacts, such as blinks, are judged afterwards.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from study.arrays import Flags, Floats
from study.settings.preprocessing import PreprocessingSettings

BLOCK_SECONDS = 0.1
MOST_CHANNELS_DEAD = 0.25
"""With a larger share of its channels dead, a trial is beyond repair."""
MOST_TRIALS_DEAD = 0.1
"""A channel that is dead in a larger share of the trials is given up, so that it does not cost them all."""
NOISY_RATIO = 5
NOISY_MICROVOLTS = 50  # an SD at which a channel alone would reject most trials
PLAUSIBLE_MICROVOLTS = (0.1, 1000.0)
ALIKE_MICROVOLTS, ALIKE_RATIO = 1.0, 20  # an amplifier's own noise is about half of that, and EEG is several times it


@dataclass(frozen=True)
class Verdict:
    """Which trials and channels of a recording are dead."""

    lost: Flags
    """For each trial: the signal as a whole was dead. Such a trial says nothing about single channels."""
    flat_channels: Flags
    """For each channel: it is bad throughout, and spoils no trial."""
    unusable: Flags
    """For each trial: it is lost, or a channel that is otherwise good was dead in it."""


def dead_blocks(values: NDArray[np.floating], block: int, min_range: float | None) -> Flags:
    """Say for each `block` samples along the last axis, in µV, whether they are flat or not all numbers.

    A channel at its amplifier's rail is flat too. A last, shorter block is dead only if it lacks a number.
    """
    whole = values.shape[-1] // block
    blocks = values[..., : whole * block].reshape(*values.shape[:-1], whole, block)
    starts, least = np.arange(0, values.shape[-1], block), min_range or 0.0
    with np.errstate(invalid="ignore", over="ignore"):
        sums: NDArray[np.floating] = np.asarray(np.add.reduceat(values, starts, axis=-1))
        dead: Flags = ~np.isfinite(sums)
        ends: NDArray[np.floating] = np.asarray(blocks[..., 0] - blocks[..., -1])
        suspects: Flags = np.abs(ends) < least
        ranges: NDArray[np.floating] = np.asarray(np.ptp(blocks[suspects], axis=-1))
        suspects[suspects] = ranges < least
    dead[..., :whole] |= suspects
    return dead


def signal_is_dead(dead: Flags, reference: Flags) -> Flags:
    """Say, along the last axis of channels, whether a `reference` channel is dead, or too many to interpolate."""
    too_many = dead.sum(axis=-1) > max(MOST_CHANNELS_DEAD * dead.shape[-1], min(1, dead.shape[-1] - 1))
    return np.asarray(too_many | dead[..., reference].any(axis=-1))


def judge_trials(dead: Flags, reference: Flags) -> Verdict:
    """Judge trials x EEG channels, each true where the channel has a dead block within the trial's epoch.

    Leave out the online reference and the channels that are listed as bad. An average reference marks no channel.
    """
    never_alive = dead.all(axis=0)
    lost = signal_is_dead(dead[:, ~never_alive], reference[~never_alive]) | never_alive.all()
    flat_channels = never_alive | (dead[~lost].sum(axis=0) > max(MOST_TRIALS_DEAD * np.sum(~lost), 2))
    return Verdict(lost, flat_channels, lost | dead[:, ~flat_channels].any(axis=1))


def noisy_channels(sizes: Floats, alive: Flags) -> Flags:
    """Say which channels are far noisier than the others, from their SDs in µV within the filter's band."""
    return sizes > max(NOISY_MICROVOLTS, NOISY_RATIO * float(np.median(sizes[alive])) if alive.any() else 0)


def is_one_signal(values: NDArray[np.floating]) -> bool:
    """Say whether three or more live channels x samples, in µV, all carry the same signal, as in a test mode.

    EEG can share a large hum, but some channel then still differs from the others by more than an amplifier's noise.
    """
    if len(values) < 3:
        return False
    centred = values - values.mean(axis=1, keepdims=True, dtype=float)
    common = centred.mean(axis=0)
    own = (centred - common).std(axis=1)
    return bool(own.max() < min(ALIKE_MICROVOLTS, common.std() / ALIKE_RATIO))


def listed_as_bad(settings: PreprocessingSettings, subject: str, session: int) -> list[str]:
    """Return the channels that preprocessing.bad_channels lists for this subject or this session."""
    keys = (subject.casefold(), f"{subject.casefold()}/{session}")
    return [name for key, names in settings.bad_channels.items() if bad_channel_key(key) in keys for name in names]


def bad_channel_key(key: str) -> str:
    """Return a key of preprocessing.bad_channels as "subject" or "subject/session"."""
    return key.casefold().removeprefix("sub-").replace("/ses-", "/")
