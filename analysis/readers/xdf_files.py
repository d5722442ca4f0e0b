"""XDF files, from the built-in recorder or from LabRecorder."""

import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from analysis.readers.recording import Markers, Recording, Triggers
from analysis.readers.timestamps import stamped_pieces
from analysis.readers.triggers import TRIGGER_CHANNEL, channel_triggers, named_triggers
from analysis.readers.xdf_index import RegularStream, index_xdf
from study.arrays import Floats, Indices, Samples
from study.channels import microvolts_in
from study.errors import InputError
from study.log import Record
from study.sessions import SIMULATED_LABEL
from study.settings.recording import RecordingSettings
from study.triggers import CODE_STREAM, MARKER_STREAM

Stream = dict[str, Any]


def open_xdf(path: Path, settings: RecordingSettings) -> Recording:
    """Open a file's EEG stream and its markers. One with no samples of EEG gives a recording with no pieces."""
    streams, regular = index_xdf(path)
    filled = [stream for stream in streams if len(stream["time_stamps"])]
    irregular = [stream for stream in filled if stream["info"]["stream_id"] not in regular]
    markers = [_markers(stream) for stream in irregular if _field(stream["info"], "name") == MARKER_STREAM]
    triggers = [
        named_triggers(name, stream["time_stamps"], (row[0] for row in stream["time_series"]))
        for stream in irregular
        if (name := _field(stream["info"], "name")) == CODE_STREAM or not name.startswith("n400lab-")
    ]
    chosen = _eeg_streams(path, [stream for stream in filled if stream["info"]["stream_id"] in regular], settings)
    if not chosen:
        return Recording(path, 1.0, (), (), _reader([], np.arange(0)), np.empty(0), [], triggers, markers)

    parts = [regular[stream["info"]["stream_id"]] for stream in chosen]
    times = np.concatenate([p.synchronised(s["time_stamps"]) for p, s in zip(parts, chosen, strict=True)])
    channels, rate = _channels(chosen[0]), parts[0].rate
    is_trigger = np.array([any(TRIGGER_CHANNEL.fullmatch(c[key]) for key in ("label", "type")) for c in channels])
    signals = [channel for channel, trigger in zip(channels, is_trigger, strict=True) if not trigger]
    pieces = stamped_pieces(times, rate)
    knots, clock = (np.concatenate([getattr(piece, name) for piece in pieces]) for name in ("samples", "times"))
    lines: list[Triggers] = []
    for line in np.flatnonzero(is_trigger):
        values = _reader(parts, np.array([line]))(0, len(times))[0]
        codes = np.nan_to_num(values, posinf=0, neginf=0).astype(np.int64)
        lines += channel_triggers(channels[line]["label"], codes, rate, lambda at: np.interp(at, knots, clock))
    unstated = microvolts_in(settings.unit or "uV")
    return Recording(
        path=path,
        rate=rate,
        channels=tuple(channel["label"] for channel in signals),
        is_eeg=tuple(channel["type"].casefold() in ("eeg", "", "ref") for channel in signals),
        read=_reader(parts, np.flatnonzero(~is_trigger)),
        gains=np.array([microvolts_in(channel["unit"]) or unstated for channel in signals]),
        pieces=pieces,
        triggers=[source for source in lines + triggers if len(source.times)],
        markers=markers,
        simulated=SIMULATED_LABEL in _field(chosen[0]["info"], "name"),
    )


def _eeg_streams(path: Path, filled: list[Stream], settings: RecordingSettings) -> list[Stream]:
    """Return the amplifier's stream, or its streams in order of time where it was restarted."""
    names = [_field(stream["info"], "name") for stream in filled]
    typed = [stream for stream in filled if _field(stream["info"], "type").casefold() in ("eeg", "exg")]
    named = [s for s in filled if settings.stream in (_field(s["info"], "name"), _field(s["info"], "source_id"))]
    chosen = [stream for stream in named if any(stream is other for other in typed)] or named or typed
    if filled and not chosen:
        raise InputError(
            f"{path} has no stream of the type EEG. Set recording.stream to the amplifier's: {', '.join(names)}."
        )
    chosen.sort(key=lambda stream: stream["time_stamps"][0])
    for earlier, later in itertools.pairwise(chosen):
        if _identity(earlier) != _identity(later) or later["time_stamps"][0] <= earlier["time_stamps"][-1]:
            listed = ", ".join(f"{_field(s['info'], 'name')} from {_field(s['info'], 'source_id')}" for s in chosen)
            raise InputError(
                f"{path} holds several EEG streams ({listed}). Name this participant's in recording.stream, "
                "or its source if two share a name."
            )
    return chosen


def _identity(stream: Stream) -> tuple[object, ...]:
    return _field(stream["info"], "name"), float(_field(stream["info"], "nominal_srate")), _channels(stream)


def _reader(parts: list[RegularStream], rows: Indices) -> Callable[[int, int], Samples]:
    """Return a reader of some channels of several streams as one."""
    origins = np.cumsum([0, *(part.edges[-1] for part in parts)])

    def read(start: int, stop: int) -> Samples:
        span = range(rows[0], rows[-1] + 1)
        blocks = [
            part.read(max(start, first) - first, min(stop, last) - first, span)
            for part, first, last in zip(parts, origins[:-1], origins[1:], strict=True)
            if start < last and stop > first
        ]
        block = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        return (block.T if len(span) == len(rows) else block.T[rows - rows[0]]).astype(np.float32, order="C")

    return read


def _channels(stream: Stream) -> list[dict[str, str]]:
    """Return each channel's label, type and unit. One with no label is called by its number."""
    count = int(_field(stream["info"], "channel_count"))
    described = stream["info"]
    for level in ("desc", "channels"):
        described = (described.get(level) or [None])[0]
        described = described if isinstance(described, dict) else {}
    entries = [*described.get("channel", []), *[None] * count][:count]
    return [
        {"label": _field(entry, "label") or str(number), "type": _field(entry, "type"), "unit": _field(entry, "unit")}
        for number, entry in enumerate(entries, 1)
    ]


def _field(node: Any, name: str) -> str:
    values = node.get(name) if isinstance(node, dict) else None
    return values[0].strip() if values and isinstance(values[0], str) else ""


def _markers(stream: Stream) -> Markers:
    records = [_record(str(row[0])) for row in stream["time_series"]]
    times: Floats = stream["time_stamps"][[record is not None for record in records]]
    return Markers(_field(stream["info"], "source_id"), times, [record for record in records if record is not None])


def _record(text: str) -> Record | None:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and isinstance(record.get("time"), (int, float)) else None
