"""BDF, EDF, EEGLAB and FIF files, through MNE's readers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import edfio
import mne
import numpy as np

from analysis.readers.annotations import Annotation, sort_annotations
from analysis.readers.bdf import BdfSamples, signal_fields, trigger_channel
from analysis.readers.recording import Recording, counted_pieces
from analysis.readers.triggers import COUNTER_CHANNEL, TRIGGER_CHANNEL, channel_triggers
from study.arrays import Indices, Samples
from study.errors import InputError
from study.sessions import SIMULATED_LABEL

NEW_EPOCH_BIT = 1 << 16  # BioSemi raises it when recording goes on after a pause
HEADER_BYTES = 2**16
READ_VALUES = 2**22


def open_with_mne(path: Path) -> Recording:
    """Open a file without loading its samples."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    raw = _open_raw(path, header)
    rate, kinds = raw.info["sfreq"], raw.get_channel_types()
    is_counter = np.array([bool(COUNTER_CHANNEL.fullmatch(name)) for name in raw.ch_names])
    is_trigger = np.array([bool(TRIGGER_CHANNEL.fullmatch(name)) for name in raw.ch_names]) | np.equal(kinds, "stim")
    signals, suffix = np.flatnonzero(~is_trigger & ~is_counter), path.suffix.lower()
    bdf = BdfSamples.of(path, raw.ch_names) if suffix == ".bdf" else None
    read = bdf.read if bdf else _reader(raw)
    length = _readable_length(raw, read)

    breaks, marks, triggers = sort_annotations(_annotations(raw), rate)
    for line in np.flatnonzero(is_trigger & ~is_counter).tolist():
        if suffix in (".edf", ".bdf"):
            values, per_record = trigger_channel(path, line)
            own_rate = per_record / (float(header[244:252].strip(b"\0 ")) or 1)
        else:
            values, own_rate = _whole_channel(read, line, length, len(kinds)), rate
        triggers += channel_triggers(raw.ch_names[line], values, own_rate, partial(np.multiply, 1 / own_rate))
        if suffix == ".bdf":
            marked = (values.astype(np.int32, copy=False) & NEW_EPOCH_BIT) != 0
            breaks += [round(at * rate / own_rate) for at in 1 + np.flatnonzero(marked[1:] > marked[:-1])]
    return Recording(
        path=path,
        rate=rate,
        channels=tuple(raw.ch_names[index] for index in signals),
        is_eeg=tuple(kinds[index] == "eeg" for index in signals),
        read=lambda start, stop: read(signals, start, stop),
        gains=np.full(len(signals), 1e6),
        pieces=counted_pieces(np.array(breaks, np.intp), length, rate),
        triggers=triggers,
        marks=marks,
        bad_channels=tuple(raw.info["bads"]),
        simulated=SIMULATED_LABEL.encode() in header,
    )


def _annotations(raw: mne.io.BaseRaw) -> list[Annotation]:
    notes, rate = raw.annotations, raw.info["sfreq"]
    starts, lengths = (notes.onset - raw.first_time) * rate, np.nan_to_num(notes.duration) * rate
    return list(map(Annotation, starts.tolist(), lengths.tolist(), notes.description.tolist(), notes.ch_names))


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
    return np.concatenate([np.empty(0, np.float32), *parts])
