"""One recording as a BIDS run: BrainVision's three files, and the sidecars that describe its channels.

mne-bids would need all samples in memory, and rewrites the dataset's own files for every run.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.readers.recording import Recording
from study.formats.files import write_json
from study.formats.tables import write_table
from study.sessions import SIMULATED_LABEL
from study.settings.preprocessing import PreprocessingSettings

TASK = "n400"
BLOCK_VALUES = 2**18


def write_samples(stem: Path, recording: Recording, events: pd.DataFrame, *, simulated: bool) -> None:
    """Write STEM_eeg.vhdr, .vmrk and .eeg, with markers for breaks, artefacts and the events that have a code."""
    name = f"{stem.name}_eeg"
    gains, step = recording.gains.astype(np.float32), BLOCK_VALUES // len(recording.channels)
    with stem.with_name(f"{name}.eeg").open("wb") as file:
        for start in range(0, recording.length, step):
            block = recording.read(start, min(start + step, recording.length))
            file.write(np.multiply(block.T, gains, dtype="<f4", order="C").data)
    common = ["", "[Common Infos]", "Codepage=UTF-8", f"DataFile={name}.eeg"]
    labels = [label.replace(",", r"\1") for label in recording.channels]
    header = [
        "Brain Vision Data Exchange Header File Version 1.0",
        *common,
        f"MarkerFile={name}.vmrk",
        "DataFormat=BINARY",
        "DataOrientation=MULTIPLEXED",
        f"NumberOfChannels={len(labels)}",
        f"SamplingInterval={1e6 / recording.rate}",
        *("", "[Binary Infos]", "BinaryFormat=IEEE_FLOAT_32"),
        *("", "[Channel Infos]", *(f"Ch{number}={label},,1,µV" for number, label in enumerate(labels, 1))),
        *("", "[Comment]", SIMULATED_LABEL if simulated else ""),
    ]
    markers = ["Brain Vision Data Exchange Marker File, Version 1.0", *common, "", "[Marker Infos]"]
    for suffix, lines in {"vhdr": header, "vmrk": markers + _markers(recording, events)}.items():
        stem.with_name(f"{name}.{suffix}").write_text("\n".join([*lines, ""]), encoding="utf-8")


def write_sidecars(
    stem: Path, recording: Recording, steps: PreprocessingSettings, bad: Collection[str], more: Mapping[str, object]
) -> None:
    """Write STEM_channels.tsv, and STEM_eeg.json with `more` in it. `bad` are the channels that the settings list."""
    eyes, reference, listed = (
        {name.casefold() for name in names} for names in (steps.eog, steps.reference, (*bad, *recording.bad_channels))
    )
    names = [name.casefold() for name in recording.channels]
    kinds = [
        "EOG" if name in eyes else "EEG" if eeg or name in reference else "MISC"
        for name, eeg in zip(names, recording.is_eeg, strict=True)
    ]
    status = ["bad" if name in listed else "good" for name in names]
    channels = pd.DataFrame({"name": recording.channels, "type": kinds, "units": "µV", "status": status})
    write_table(stem.with_name(f"{stem.name}_channels.tsv"), channels)
    facts = {
        "TaskName": TASK,
        "SamplingFrequency": recording.rate,
        "EEGReference": recording.online_reference or "n/a",
        **dict.fromkeys(["Manufacturer", "PowerLineFrequency", "SoftwareFilters"], "n/a"),
        "RecordingDuration": (recording.length - 1) / recording.rate,
        "RecordingType": "discontinuous" if len(recording.pieces) > 1 else "continuous",
        **{f"{kind}ChannelCount": kinds.count(kind) for kind in ("EEG", "EOG", "MISC")},
    }
    write_json(stem.with_name(f"{stem.name}_eeg.json"), facts | dict(more))


def _markers(recording: Recording, events: pd.DataFrame) -> list[str]:
    coded = events[["sample", "code"]].dropna().to_numpy(dtype=np.int64).tolist()
    markers = [(piece.start, "New Segment,", 1, 0) for piece in recording.pieces[1:]]
    markers += [(sample, f"Stimulus,S{code:>3}", 1, 0) for sample, code in coded]
    numbers = {None: 0} | {name: number for number, name in enumerate(recording.channels, 1)}
    marks = [mark for mark in recording.marks if mark.channel in numbers]
    markers += [(mark.start, "Bad Interval,", mark.stop - mark.start, numbers[mark.channel]) for mark in marks]
    # Samples whose time stamps were in doubt lie between the pieces. They are written, and must not be used.
    edges = [0, *(edge for piece in recording.pieces for edge in (piece.start, piece.stop))]
    gaps = [(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=False) if start < stop]
    markers += [(start, "New Segment,", 1, 0) for start, _ in gaps if start]
    markers += [(start, "Bad Interval,", stop - start, 0) for start, stop in gaps]
    return [
        f"Mk{number}={name},{sample + 1},{length},{channel}"
        for number, (sample, name, length, channel) in enumerate(sorted(markers), 1)
    ]
