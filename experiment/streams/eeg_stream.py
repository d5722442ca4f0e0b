"""An amplifier's LSL stream: choosing it, and reading it."""

import numpy as np
from pylsl import StreamInfo

from experiment.streams import lsl
from experiment.streams.announcement import Amplifier
from experiment.streams.layout import Layout
from study.arrays import Floats
from study.errors import InputError
from study.settings import Settings
from study.settings.recording import RecordingSettings

SIMULATED_STREAM = "n400lab-simulated-eeg"
SEARCH_SECONDS = 1.0
MAX_CHUNK = 4096


def eeg_streams(settings: RecordingSettings) -> list[StreamInfo]:
    """Return the streams that could be the lab's amplifier. A simulated one never is."""

    def wanted(stream: StreamInfo) -> bool:
        fits = stream.name() == settings.stream if settings.stream else stream.type().upper() == "EEG"
        return fits and stream.name() != SIMULATED_STREAM

    return lsl.find(wanted, SEARCH_SECONDS)


def only_stream(streams: list[StreamInfo], settings: RecordingSettings) -> StreamInfo:
    """Return the one stream of `eeg_streams`; refuse none, and refuse to guess among several."""
    if len(streams) > 1:
        names = ", ".join(sorted(f'"{stream.name()}" on {stream.hostname()}' for stream in streams))
        raise InputError(
            f"Several EEG streams fit: {names}. Name yours in recording.stream, and stop or rename any of that name."
        )
    if not streams:
        named = f' named "{settings.stream}"' if settings.stream else ""
        raise InputError(
            f"No EEG stream{named} answered. Start the amplifier's LSL program. If that runs on another computer, "
            f"{lsl.NETWORK_ADVICE} With no LSL amplifier, begin the session with recording.source external or none."
        )
    return streams[0]


def find_amplifier(amplifier: Amplifier) -> StreamInfo:
    """Return the session's own EEG stream, or raise one of STREAM_GONE where there is not exactly one."""
    streams = lsl.find(amplifier.sends)
    if len(streams) != 1:
        raise lsl.LostError(amplifier.name)
    return streams[0]


class EegInlet:
    """A connection to an EEG stream."""

    def __init__(self, stream: StreamInfo, settings: Settings) -> None:
        self._inlet = lsl.connect(stream, buffer=30)
        self.layout = Layout(self._inlet.info(lsl.CONNECT_SECONDS).as_xml(), settings)

    def pull(self, wait: float = 0.0) -> tuple[Floats, Floats]:
        """Return all samples x channels that have come, in the stream's own unit, and their times on this clock.

        If there are none, wait that many seconds for the first.
        """
        chunks = [self._inlet.pull_chunk(wait, MAX_CHUNK, min_samples=1, as_numpy=True)]
        while len(chunks[-1][1]) == MAX_CHUNK:
            chunks.append(self._inlet.pull_chunk(0.0, MAX_CHUNK, as_numpy=True))
        samples, stamps = zip(*chunks, strict=True)
        return np.concatenate(samples, dtype=float), np.concatenate(stamps)
