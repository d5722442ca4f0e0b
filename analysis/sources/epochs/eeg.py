"""The EEG of stored epochs: taken as it is, under the study's names for its channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import mne
import numpy as np

from analysis.dataset import Header
from analysis.preprocessing.channels import Roles, listed_bad_channels, make_montage
from analysis.readers.opening import with_setup
from analysis.readers.recording import Recording, counted_pieces
from analysis.sources.epochs.stored import StoredEpochs
from study.arrays import Flags, Samples
from study.errors import InputError
from study.settings.recording import RecordingSettings

LOOSE_BASELINE = 0.5  # the baseline's SD over trials, as a share of that of a single sample


@dataclass(frozen=True)
class EpochEeg:
    """Epochs x EEG channels x times in µV."""

    data: Samples
    channels: tuple[str, ...]
    bad_channels: dict[str, str]
    holed: Flags
    """For each epoch, whether it has values that are not numbers."""
    notes: tuple[str, ...]


def end_to_end(stored: StoredEpochs, data: Samples, setup: RecordingSettings) -> Recording:
    """Return the loaded epochs as one recording, with the study's names for its channels and its unit checked."""
    length = len(stored.times)
    rate, total = (length - 1) / np.ptp(stored.times), len(data) * length

    def read(start: int, stop: int) -> Samples:
        epochs, samples = np.divmod(np.arange(start, min(stop, total)), length)
        return data[epochs, :, samples].T * np.float32(1e-6)

    pieces, gains = counted_pieces(np.empty(0, np.intp), total, rate), np.full(len(stored.channels), 1e6)
    as_stored = Recording(
        stored.path, rate, stored.channels, stored.is_eeg, read, gains, pieces, [], bad_channels=stored.bad_channels
    )
    return with_setup(as_stored, setup)


def eeg_of(stored: StoredEpochs, setup: RecordingSettings, listed_bad: Sequence[str] = ()) -> EpochEeg:
    """Load the EEG channels, with their unit checked and the bad ones interpolated. Nothing else is changed."""
    data = stored.load()
    recording = end_to_end(stored, data, setup)
    rows = np.flatnonzero(recording.is_eeg)
    roles = Roles(tuple(recording.channels[row] for row in rows), (), (), None)
    bad = listed_bad_channels(recording, roles, listed_bad)
    if len(bad) == len(rows):
        raise InputError(f"{stored.path} has no good EEG channel. Check the channels' types, and which are marked bad.")
    eeg = data[:, rows] * (recording.gains[rows, None] / 1e6).astype(np.float32)
    eeg[:, np.isin(roles.eeg, list(bad))] = 0
    with mne.use_log_level("error"):
        montage = make_montage(roles, bad, reference_eog=False)
    eeg = montage.matrix.astype(np.float32) @ eeg if bad else eeg
    holed = ~np.isfinite(eeg).all(axis=(1, 2))
    notes = [*recording.notes]
    if _lacks_baseline(eeg[~holed][:200, :, stored.times <= 0], stored.header):
        notes.append(
            f"The epochs in {stored.path.name} seem to have no baseline correction, and n400lab takes them as they "
            "are. If that is not meant, correct them and import them again."
        )
    return EpochEeg(eeg, montage.eeg, bad, holed, tuple(notes))


def _lacks_baseline(before: Samples, header: Header) -> bool:
    if header.baseline or min(before.shape) < 2:
        return False
    return bool(before.mean(axis=-1).std() > LOOSE_BASELINE * before.std())
