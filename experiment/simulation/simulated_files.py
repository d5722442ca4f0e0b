"""A simulated recording, written as each of the common recorders would write it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from study.arrays import Samples
from study.formats.xdf import XdfWriter, stream_header
from study.log import Record, encode
from study.sessions import SIMULATED_LABEL
from study.triggers import CODE_STREAM, MARKER_STREAM, source_id

PULSE_SECONDS = 0.01
BDF_DIGITAL_RANGE = (-(2**23), 2**23 - 1)
BDF_MICROVOLT_RANGE = (-262144, 262143)


@dataclass(frozen=True)
class SimulatedRecording:
    """EEG in µV whose first sample is at time 0 of the log's `records`. `pieces` can be read once."""

    session_id: str
    channels: dict[str, str]
    rate: int
    pieces: Iterator[Samples]
    records: list[Record]

    def triggers(self) -> NDArray[np.int64]:
        """Return a row of sample and code for each stimulus."""
        return np.array([(round(r["time"] * self.rate), r["code"]) for r in self.records if r["type"] == "stimulus"])

    def with_trigger_channel(self) -> Samples:
        """Return channels x samples, with the trigger pulses as the last channel."""
        pieces = [piece.T for piece in self.pieces]
        data = np.zeros((len(self.channels) + 1, sum(piece.shape[1] for piece in pieces)), np.float32)
        np.concatenate(pieces, axis=1, out=data[:-1])
        for sample, code in self.triggers():
            data[-1, sample : sample + max(2, round(PULSE_SECONDS * self.rate))] = code
        return data


def _write_fif(path: Path, recording: SimulatedRecording) -> None:
    import mne

    kinds = [kind.lower() for kind in recording.channels.values()]
    info = mne.create_info([*recording.channels, "STI 014"], recording.rate, [*kinds, "stim"])
    info["description"] = SIMULATED_LABEL
    data = recording.with_trigger_channel().astype(np.float64)
    data[:-1] *= 1e-6
    mne.io.RawArray(data, info, verbose="error").save(path, verbose="error")


def _write_bdf(path: Path, recording: SimulatedRecording) -> None:
    import edfio

    *data, status = recording.with_trigger_channel()
    signals = [
        edfio.BdfSignal(values, recording.rate, label=name, physical_dimension="uV", physical_range=BDF_MICROVOLT_RANGE)
        for name, values in zip(recording.channels, data, strict=True)
    ]
    signals.append(edfio.BdfSignal(status, recording.rate, label="Status", physical_range=BDF_DIGITAL_RANGE))
    edfio.Bdf(signals, recording=edfio.Recording(equipment_code=SIMULATED_LABEL)).write(path)


def _write_brainvision(path: Path, recording: SimulatedRecording) -> None:
    import pybv

    pybv.write_brainvision(
        data=recording.with_trigger_channel()[:-1] * 1e-6,
        sfreq=recording.rate,
        ch_names=list(recording.channels),
        fname_base=path.stem,
        folder_out=path.parent,
        events=recording.triggers(),
    )
    with path.open("a", encoding="utf-8") as header:
        header.write(f"{SIMULATED_LABEL}\n")  # the header ends with its comments


def _write_xdf(path: Path, recording: SimulatedRecording) -> None:
    channels = [{"label": name, "type": kind, "unit": "microvolts"} for name, kind in recording.channels.items()]
    stimuli = [record for record in recording.records if record["type"] == "stimulus"]
    with XdfWriter(path) as writer:

        def add(name: str, kind: str, channel_format: str, rate: float, channels: list[dict[str, str]]) -> int:
            source = source_id(name, recording.session_id)
            number = writer.add_stream(stream_header(name, kind, source, channel_format, rate, channels))
            writer.write_clock_offset(number, 0, 0)
            return number

        markers = add(MARKER_STREAM, "Markers", "string", 0, [{"label": "record"}])
        writer.write_samples(markers, [[encode(r)] for r in recording.records], [r["time"] for r in recording.records])
        codes = add(CODE_STREAM, "Markers", "int32", 0, [{"label": "code"}])
        writer.write_samples(codes, [[r["code"]] for r in stimuli], [r["time"] for r in stimuli])
        eeg, written = add(SIMULATED_LABEL, "EEG", "float32", recording.rate, channels), 0
        for piece in recording.pieces:
            writer.write_samples(eeg, piece, (written + np.arange(len(piece))) / recording.rate)
            written += len(piece)


WRITERS: dict[str, Callable[[Path, SimulatedRecording], None]] = {
    ".fif": _write_fif,
    ".bdf": _write_bdf,
    ".xdf": _write_xdf,
    ".vhdr": _write_brainvision,
}
