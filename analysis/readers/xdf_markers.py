"""The streams of an XDF file that hold events: n400lab's own markers, and other programs'."""

import json
from dataclasses import replace

import numpy as np

from analysis.readers.recording import Markers, Triggers
from analysis.readers.timestamps import stream_clock
from analysis.readers.triggers import COUNTED_MARKER, TRIGGER_CHANNEL, channel_triggers, named_triggers
from analysis.readers.xdf_index import Stream
from study.arrays import Floats
from study.channels import stream_channels
from study.log import Record
from study.triggers import CODE_STREAM, MARKER_STREAM

SAMPLED_RATE = 20  # a marker stream with more samples a second is a sampled trigger line
COUNTER_SECONDS = 0.5


def holds_events(stream: Stream) -> bool:
    """Say whether a stream is one of markers. Some of those claim a sampling rate."""
    return not stream.regular or bool(TRIGGER_CHANNEL.fullmatch(stream["type"]))


def own_markers(streams: list[Stream]) -> list[Markers]:
    """Return the log records that n400lab's sessions sent."""
    found = []
    for stream in streams:
        if stream["name"] == MARKER_STREAM and not stream.regular:
            records = [_record(str(row[0])) for row in stream.values]
            times = stream.times[[record is not None for record in records]]
            found.append(Markers(stream["source_id"], times, [record for record in records if record is not None]))
    return found


def marker_triggers(streams: list[Stream], counts: Triggers | None) -> list[Triggers]:
    """Return a source for each channel of each marker stream. One that was restarted is joined to its earlier part.

    `counts` are the pulses of a channel of the EEG that numbers the markers, and so gives their exact samples.
    """
    senders: list[list[Stream]] = []
    for stream in sorted(streams, key=lambda stream: stream.times[0]):
        if stream["name"] == CODE_STREAM or not stream["name"].startswith("n400lab-"):
            ended = [parts for parts in senders if _goes_on(parts[-1], stream)]
            if ended:
                max(ended, key=lambda parts: parts[-1]["source_id"] == stream["source_id"]).append(stream)
            else:
                senders.append([stream])
    names, sources = [parts[0]["name"] for parts in senders], []
    for number, (name, parts) in enumerate(zip(names, senders, strict=True)):
        own_name = name if names.count(name) == 1 else f"{name} {names[: number + 1].count(name)}"
        channels = stream_channels(parts[0].header)
        for column, channel in enumerate(channels):
            source = own_name if len(channels) == 1 else f"{own_name}/{channel.label}"
            sources += _channel(source, parts, column, counts)
    return sources


def _goes_on(earlier: Stream, later: Stream) -> bool:
    same = all(earlier[key] == later[key] for key in ("name", "type", "channel_count", "channel_format"))
    return same and bool(earlier.times[-1] < later.times[0]) and bool(earlier.regular) == bool(later.regular)


def _channel(source: str, parts: list[Stream], column: int, counts: Triggers | None) -> list[Triggers]:
    times = np.concatenate([part.times for part in parts])
    if not parts[0].regular:
        values = np.array([str(row[column]) for part in parts for row in part.values], object)
    else:
        values = np.concatenate([part.regular.channel(column) for part in parts if part.regular])
        if (rate := len(times) / max(np.ptp(times), 1)) > SAMPLED_RATE:
            clock = stream_clock(times, rate, np.inf)
            return [replace(one, by_lsl=True) for one in channel_triggers(source, values, rate, clock.times_of)]
    times, values = times[values != ""], values[values != ""]
    exact = _counted_times(times, values, counts) if counts else None
    return named_triggers(source, times if exact is None else exact, values, by_lsl=exact is None)


def _counted_times(times: Floats, texts: np.ndarray, counts: Triggers) -> Floats | None:
    """Return when the counter showed each marker's number, if it did so for most. The others keep their stamps."""
    exact = times.copy()
    found = 0
    for row, text in enumerate(texts):
        if number := COUNTED_MARKER.match(str(text)):
            near = slice(*np.searchsorted(counts.times, [times[row] - COUNTER_SECONDS, times[row] + COUNTER_SECONDS]))
            for time in counts.times[near][counts.labels[near] == number[1]][:1]:
                exact[row], found = time, found + 1
    return exact if 2 * found > len(times) else None


def _record(text: str) -> Record | None:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and isinstance(record.get("time"), (int, float)) else None
