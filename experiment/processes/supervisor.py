"""The presenter's watch over its companion, recorder and simulated amplifier, kept from a thread of its own."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from wakepy import keep

from experiment.companion.terminal import Terminal
from experiment.presentation.event_log import EventLog
from experiment.presentation.progress import Progress
from experiment.processes.activity import Tracker
from experiment.processes.child import Child
from experiment.streams.heartbeat import FROZEN_SECONDS, Beat, Heartbeat, Listener
from experiment.streams.lsl_config import session_config
from experiment.streams.search_relay import SearchRelay
from study.errors import InputError
from study.sessions import Session
from study.settings import Settings

WATCH_SECONDS = 0.05
HUNG_SECONDS = 60.0
END_SECONDS = 5.0
COMPANION_SECONDS = 20.0
NO_EEG = "No EEG is being saved. Check the amplifier, its battery and cable, and its LSL program."


class Supervisor:
    """Starts the helpers, restarts those that die or hang, and knows whether the EEG is being saved.

    It also sends the presenter's heartbeat, which is `ready` for as long as frames are drawn.
    """

    def __init__(
        self,
        study: Path,
        session: Session,
        settings: Settings,
        event_log: EventLog,
        progress: Progress,
        tracker: Tracker | None = None,
    ) -> None:
        self._event_log, self._progress, self._source = event_log, progress, settings.recording.source
        roles = ["companion"]
        if self._source == "builtin":
            roles += ["recorder", "amplifier"] if session.info.mode == "simulated" else ["recorder"]
        self._children = {role: Child(role, study, session, settings.lsl) for role in reversed(roles)}
        self._heartbeat = Heartbeat(session.info.id, "presenter", own=True)
        self._listener = Listener(session.info.id, expected=2 + ("recorder" in roles))
        self._started, self._last_frame, self._focused = False, time.monotonic(), True
        event_log.hold()
        self._doubt: str | None = None
        self._told = ""
        self._heard = dict.fromkeys(("companion", "recorder"), 0.0)
        self._answered: set[str] = set()
        self._notes: deque[str] = deque()
        self._terminal = Terminal(tracker)
        self._resources = ExitStack()
        self._open_resources(settings, real=session.info.mode != "simulated")
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def note_frame(self, *, focused: bool) -> None:
        """Hear that the presenter has drawn a frame, and whether its window has the keyboard."""
        self._last_frame, self._focused = time.monotonic(), focused

    def has_started(self) -> bool:
        """Say whether the recorder and the companion have begun to listen. The first trial must wait for that."""
        return self._started

    def is_recording(self) -> bool:
        """Say whether a recorder reports that it is saving this session's EEG. Having a listener proves nothing."""
        if self._source == "builtin":
            return self._own("recorder", lambda beat: beat["ready"])
        return any(beat["ready"] for beat in self._listener.beats("recorder"))

    def needs_operator(self) -> bool:
        """Say whether only a person can tell that the EEG is being saved."""
        return self._source == "external" and not self.is_recording()

    def trouble(self) -> str | None:
        """Say why the session must wait, if it must."""
        if self._source != "builtin" or self.is_recording():
            return None
        if self._own("recorder", bool):
            return self._problem("recorder") or NO_EEG
        return "The recorder is not answering, and is being started again."

    def take_doubt(self) -> str | None:
        """Return a fault in the live EEG, once, where another program records and only a person can judge it."""
        was, self._doubt = self._doubt, self._problem("companion") if self._source == "external" else None
        return None if was else self._doubt

    def failure(self) -> InputError | None:
        """Return the error to stop with, once the recorder or the amplifier has given up."""
        for role, child in self._children.items():
            if child.failure and role != "companion":
                return InputError(f"The {role} stopped: {child.failure}")
        return None

    def _companion_settled(self) -> bool:
        """Say whether the companion listens, or is not worth waiting for."""
        companion = self._children["companion"]
        overdue = time.monotonic() - companion.started > COMPANION_SECONDS
        hopeless = companion.starts > 1 or bool(companion.failure) or overdue
        return hopeless or self._own("companion", lambda beat: beat["ready"])

    def companion_has(self, seq: int) -> bool:
        """Say whether surprise.tsv is up to date with that record, or never will be."""
        return bool(self._children["companion"].failure) or self._own("companion", lambda beat: beat["seq"] >= seq)

    def take_notes(self) -> list[str]:
        """Return what has happened to the helpers since the last call."""
        return [self._notes.popleft() for _ in range(len(self._notes))]

    def close(self) -> None:
        """Wait until every listener has the last marker, then stop the helpers; the amplifier goes last."""
        self._event_log.release()
        deadline = self._last_frame = time.monotonic() + END_SECONDS
        while self._someone_is_behind() and time.monotonic() < deadline:
            time.sleep(WATCH_SECONDS)
        self._stop.set()
        self._thread.join()
        self._listener.close()
        self._terminal.close()
        self._resources.close()
        amplifier = self._children.pop("amplifier", None)
        for group in (self._children.values(), [amplifier] if amplifier else []):
            for child in group:
                child.ask_to_stop()
            for child in group:
                child.wait()

    def _open_resources(self, settings: Settings, *, real: bool) -> None:
        if not self._resources.enter_context(keep.presenting(on_fail="pass")).active and real:
            self._terminal.say("This computer cannot be kept awake. See that sleep and the screen saver are off.")
        try:
            self._resources.enter_context(closing(SearchRelay(session_config(settings.lsl))))
        except OSError as error:
            self._terminal.say(f"LabRecorder may not see this session, since LSL's search port is taken ({error}).")

    def _problem(self, role: str) -> str | None:
        return next((beat.get("problem") for beat in self._listener.beats(role) if beat["own"]), None)

    def _someone_is_behind(self) -> bool:
        beats = self._listener.beats("recorder") + self._listener.beats("companion")
        return any(0 <= beat["seq"] < self._event_log.last_seq for beat in beats)

    def _own(self, role: str, test: Callable[[Beat], bool]) -> bool:
        return self._children[role].alive and any(beat["own"] and test(beat) for beat in self._listener.beats(role))

    def _watch(self) -> None:
        while not self._stop.wait(WATCH_SECONDS):
            if not self._started and not self.trouble() and self._companion_settled():
                self._event_log.release()
                self._started = True
            self._heartbeat.send(
                ready=time.monotonic() - self._last_frame < FROZEN_SECONDS,
                starting=not self._started,
                focused=self._focused,
            )
            for beat in self._listener.beats("companion"):
                if (request := beat.get("wants_history")) and request not in self._answered:
                    self._answered.add(request)
                    self._event_log.send_history()
                if beat["own"] and beat.get("page"):
                    self._terminal.show_page(beat["page"])
            for child in self._children.values():
                self._look_after(child)
            self._tell_of_trouble()
            missing = ", NOT RECORDING" if self._started and self._source == "builtin" else ""
            self._terminal.show_status(self._progress, ", recording" if self.is_recording() else missing)

    def _tell_of_trouble(self) -> None:
        """Say each fault of the EEG once, though the figures in its text may change."""
        trouble = self._problem("companion") if self._source == "external" else self._started and self.trouble()
        was, self._told = self._told, re.sub(r"[\d.,]", "", trouble or "")
        if trouble and self._told != was:
            self._terminal.say(trouble)

    def _look_after(self, child: Child) -> None:
        now = time.monotonic()
        if child.role == "amplifier" or self._own(child.role, bool):
            self._heard[child.role] = now
        elif now - max(self._heard[child.role], child.started) > HUNG_SECONDS:
            child.kill()
        had_failed = child.failure
        try:
            if (code := child.restart_if_dead()) is not None:
                self._note(f"The {child.role} died (exit code {code}), and was started again.")
        except OSError as error:
            child.failure = str(error)
        if child.failure and not had_failed:
            self._note(f"The {child.role} stopped: {child.failure}")

    def _note(self, text: str) -> None:
        self._notes.append(text)
        self._terminal.say(text)
