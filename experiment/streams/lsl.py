"""Lab Streaming Layer as every process of a session uses it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import pylsl
from pylsl import StreamInfo, StreamInlet, StreamOutlet
from pylsl.util import LostError
from pylsl.util import TimeoutError as LslTimeoutError

from experiment.streams.lsl_config import as_text, session_config
from study.errors import InputError
from study.settings.session import LslSettings
from study.triggers import source_id

STREAM_GONE = (LostError, LslTimeoutError)
CONNECT_SECONDS = 5.0
SEARCH_SECONDS = 0.7  # liblsl asks known peers only after half a second
NETWORK_ADVICE = "set lsl.scope to lab, and let UDP 16571 and TCP and UDP 16572-16604 through both firewalls."
_applied: set[str] = set()


def configure(settings: LslSettings) -> None:
    """Say where liblsl may look for streams. Call this before any other LSL call: liblsl reads it only once."""
    config = as_text(session_config(settings))
    if _applied - {config}:
        raise InputError("LSL already runs with another lsl.scope, lsl.peers or lsl_api.cfg. Restart Python.")
    pylsl.set_config_content(config)
    _applied.add(config)


def event_outlet(
    name: str, session_id: str, channel_format: str, *, kind: str, labels: Sequence[str], description: str = ""
) -> StreamOutlet:
    """Open a stream of a session's events. Its rate is irregular, so that no reader smooths the stamps."""
    info = StreamInfo(name, kind, len(labels), pylsl.IRREGULAR_RATE, channel_format, source_id(name, session_id))
    info.set_channel_labels(list(labels))
    if description:
        info.desc().append_child_value("session", description)
    return StreamOutlet(info)


def find(wanted: Callable[[StreamInfo], bool], seconds: float = SEARCH_SECONDS) -> list[StreamInfo]:
    """Return the wanted ones among all streams that answer in that time."""
    return [stream for stream in pylsl.resolve_streams(seconds) if wanted(stream)]


def connect(stream: StreamInfo, *, buffer: int = 120, own_clock: bool = True) -> StreamInlet:
    """Return an inlet that gets every sample from now on, stamped on this computer's clock if `own_clock`.

    It raises LostError when its source goes, because liblsl's own recovery drops samples without a word.
    """
    flags = pylsl.proc_clocksync if own_clock else pylsl.proc_none
    inlet = StreamInlet(stream, max_buflen=buffer, recover=False, processing_flags=flags)
    inlet.open_stream(CONNECT_SECONDS)
    inlet.time_correction(CONNECT_SECONDS)  # the first estimate is slow, and would hold up the first sample
    return inlet


def connect_all(streams: Sequence[StreamInfo], *, own_clock: bool = True) -> list[StreamInlet]:
    """Connect to several streams at once, since each takes most of a second to compare the clocks."""
    with ThreadPoolExecutor(len(streams)) as threads:
        return [*threads.map(lambda stream: connect(stream, own_clock=own_clock), streams)]


def connect_own(names: Sequence[str], session_id: str, *, own_clock: bool = True) -> list[StreamInlet]:
    """Connect to these streams of a session, or raise one of STREAM_GONE."""
    wanted = " or ".join(f"source_id='{source_id(name, session_id)}'" for name in names)
    found = {stream.name(): stream for stream in pylsl.resolve_bypred(wanted, len(names), 3 * SEARCH_SECONDS)}
    if len(found) < len(names):
        raise LostError(wanted)
    return connect_all([found[name] for name in names], own_clock=own_clock)
