"""BDF, EDF, BrainVision, EEGLAB and FIF files, through MNE's readers."""

import re
from collections.abc import Callable
from pathlib import Path

import edfio
import mne
import numpy as np

from analysis.importing.attachments import brainvision_parts
from analysis.readers.bdf import BdfSamples, signal_fields
from analysis.readers.recording import Recording, counted_pieces
from analysis.readers.triggers import TRIGGER_CHANNEL, channel_triggers, named_triggers
from study.arrays import Indices, Samples
from study.errors import InputError
from study.sessions import SIMULATED_LABEL

NEW_EPOCH_BIT = 1 << 16  # BioSemi raises it when recording goes on after a pause
BREAK = re.compile(r"new segment|(bad |edge )?boundary$|bad_acq_skip", re.IGNORECASE)
HEADER_BYTES = 2**16
READ_VALUES = 2**22


def open_with_mne(path: Path) -> Recording:
    """Open a file without loading its samples."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    if path.suffix.lower() == ".vhdr":
        _require_parts(path)
    raw = _open_raw(path, header)
    rate, kinds = raw.info["sfreq"], raw.get_channel_types()
    is_trigger = [
        kind == "stim" or bool(TRIGGER_CHANNEL.fullmatch(name)) for name, kind in zip(raw.ch_names, kinds, strict=True)
    ]
    signals, lines = np.flatnonzero(np.logical_not(is_trigger)), np.flatnonzero(is_trigger)
    bdf = BdfSamples.of(path, raw.ch_names) if path.suffix.lower() == ".bdf" else None
    read = bdf.read if bdf else _reader(raw)
    length = _readable_length(raw, read)

    onsets = raw.annotations.onset - raw.first_time
    is_break = np.array([bool(BREAK.match(text)) for text in raw.annotations.description], bool)
    skipped = np.where(raw.annotations.description == "BAD_ACQ_SKIP", raw.annotations.duration, 0)
    breaks = [np.rint(times[is_break] * rate).astype(np.intp) for times in (onsets, onsets + skipped)]
    triggers = [named_triggers("annotations", onsets[~is_break], raw.annotations.description[~is_break])]
    for line in lines.tolist():
        values = bdf.digital(line) if bdf else _whole_channel(read, line, length, len(kinds))
        triggers += channel_triggers(raw.ch_names[line], values, rate, lambda samples: samples / rate)
        if path.suffix.lower() == ".bdf":
            marked = (values & NEW_EPOCH_BIT) != 0
            breaks.append(1 + np.flatnonzero(marked[1:] > marked[:-1]))
    return Recording(
        path=path,
        rate=rate,
        channels=tuple(raw.ch_names[index] for index in signals),
        is_eeg=tuple(kinds[index] == "eeg" for index in signals),
        read=lambda start, stop: read(signals, start, stop),
        gains=np.full(len(signals), 1e6),
        pieces=counted_pieces(np.concatenate(breaks), length, rate),
        triggers=[source for source in triggers if len(source.times)],
        bad_channels=tuple(raw.info["bads"]),
        simulated=SIMULATED_LABEL.encode() in header,
    )


def _require_parts(path: Path) -> None:
    """Refuse a BrainVision header whose data or markers are missing, as they are after renaming the files."""
    for key, name in brainvision_parts(path):
        if not (path.parent / name).is_file():
            sibling = path.with_suffix(Path(name).suffix)
            mend = (
                f'It was probably renamed to "{sibling.name}": give it its old name back, or correct that line.'
                if sibling.is_file()
                else "Put it in the same folder."
            )
            raise InputError(f'{path}: its line {key} names "{name}", which is missing. {mend}')


def _open_raw(path: Path, header: bytes) -> mne.io.BaseRaw:
    try:
        raw = mne.io.read_raw(path)
        if _must_be_read_whole(path, raw):
            raw.load_data()
        read_edf = edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf
        has_gaps = header[192:197] in (b"EDF+D", b"BDF+D") and not read_edf(path).is_continuous
    except Exception as error:  # each of MNE's readers fails in its own way
        raise InputError(
            f"{path} cannot be read as a continuous recording ({str(error) or type(error).__name__}). "
            "Check that it is whole, and that its name ends as its format requires."
        ) from None
    if has_gaps:
        raise InputError(
            f"{path} is an EDF+D file with gaps, whose events MNE would misplace. Save it as one file for each stretch."
        )
    return raw


def _must_be_read_whole(path: Path, raw: mne.io.BaseRaw) -> bool:
    """Say whether the samples are compressed, or have several rates, which MNE would resample with seams."""
    if path.suffix.lower() in (".edf", ".bdf"):
        fields = signal_fields(path)
        signals = zip(fields["label"], fields["samples"], strict=True)
        return len({samples for label, samples in signals if not label.endswith("Annotations")}) > 1
    return Path(raw.filenames[0]).suffix.lower() in (".set", ".gz")


def _reader(raw: mne.io.BaseRaw) -> Callable[[Indices, int, int], Samples]:
    return lambda rows, start, stop: raw.get_data(rows, start, stop).astype(np.float32)


def _readable_length(raw: mne.io.BaseRaw, read: Callable[[Indices, int, int], Samples]) -> int:
    """Return the count of samples that exist. A file that was cut short may promise more."""
    low, high = 0, int(raw.n_times)
    probe = high
    while low < high:
        try:
            read(np.array([0]), probe - 1, probe)
            low = probe
        except (ValueError, RuntimeError, AssertionError, AttributeError):
            high = probe - 1
        probe = (low + high + 1) // 2
    return low


def _whole_channel(read: Callable[[Indices, int, int], Samples], row: int, length: int, width: int) -> np.ndarray:
    step = READ_VALUES // width
    parts = [read(np.array([row]), start, min(start + step, length))[0] for start in range(0, length, step)]
    values = np.nan_to_num(np.concatenate([np.empty(0, np.float32), *parts]), posinf=0, neginf=0)
    # A trigger channel that was stored as if it were EEG has been scaled from µV to volts.
    return np.rint(values * (1e6 if 0 < np.abs(values).max(initial=0) < 0.1 else 1)).astype(np.int64)
