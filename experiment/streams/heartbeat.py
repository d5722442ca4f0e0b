"""Heartbeats: how each process of a session tells the others, on any computer, how it stands.

The network can read them, so they never name a person, a path or the study.
"""

import json
import threading
import uuid
from typing import Any

import pylsl
from pylsl import StreamInlet

from experiment.streams.lsl import SEARCH_SECONDS, STREAM_GONE, event_outlet
from study.triggers import source_id

HEARTBEAT_STREAM = "n400lab-heartbeats"
BEAT_SECONDS = 0.1
STALE_SECONDS = 2.0
IDLE_SEARCH_SECONDS = 2.0
FROZEN_SECONDS = 1.5  # with no frame or no beat for so long, the presenter counts as frozen
Beat = dict[str, Any]


class Heartbeat:
    """Sends a process's state. `seq` is the number of the last marker that it has dealt with."""

    def __init__(self, session_id: str, role: str, *, own: bool) -> None:
        """`own` says that the presenter started this process, and that it writes into the session's folder."""
        self.state: Beat = {"role": role, "own": own, "ready": False, "seq": -1}
        name = f"{session_id}:{role}:{uuid.uuid4().hex[:8]}"
        self._outlet = event_outlet(HEARTBEAT_STREAM, name, "string", kind="Status", labels=["state"])
        self._sent = 0.0

    def send(self, **changes: Any) -> None:
        """Update the state, and send it if `ready` has changed or the last beat is a while ago."""
        was_ready, now = self.state["ready"], pylsl.local_clock()
        self.state.update(changes)
        if now - self._sent >= BEAT_SECONDS or self.state["ready"] != was_ready:
            self._outlet.push_sample([json.dumps(self.state)])
            self._sent = now


class Listener:
    """Hears one session's heartbeats, in threads of its own. It searches eagerly while it has fewer than `expected`."""

    def __init__(self, session_id: str, expected: int) -> None:
        self._wanted = f"starts-with(source_id, '{source_id(HEARTBEAT_STREAM, session_id)}:')"
        self._expected = expected
        self._inlets: dict[str, StreamInlet] = {}
        self._latest: dict[str, tuple[float, Beat]] = {}
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._search, self._listen)]
        for thread in self._threads:
            thread.start()

    def beats(self, role: str, within: float = STALE_SECONDS) -> list[Beat]:
        """Return the state of each process with this role that was heard `within` so many seconds."""
        oldest = pylsl.local_clock() - within
        return [beat for heard, beat in list(self._latest.values()) if heard > oldest and beat["role"] == role]

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self._inlets.clear()

    def _search(self) -> None:
        # A ContinuousResolver would hold four of the few ports on which streams can be found.
        while not self._stop.wait(0.01 if len(self._inlets) < self._expected else IDLE_SEARCH_SECONDS):
            for stream in pylsl.resolve_bypred(self._wanted, len(self._inlets) + 1, SEARCH_SECONDS):
                if stream.uid() not in self._inlets:
                    self._inlets[stream.uid()] = StreamInlet(stream, max_buflen=1, recover=False)

    def _listen(self) -> None:
        while not self._stop.wait(BEAT_SECONDS / 2):
            for uid, inlet in list(self._inlets.items()):
                try:
                    while (sample := inlet.pull_sample(0.0)[0]) is not None:
                        self._latest[uid] = (pylsl.local_clock(), json.loads(sample[0]))
                except STREAM_GONE:
                    self._latest.pop(uid, None)
                    del self._inlets[uid]
