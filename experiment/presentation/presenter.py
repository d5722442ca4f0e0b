"""The presenter: it plays a plan frame by frame, and knows nothing of designs or learners."""

import math
import socket
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from experiment.equipment.trigger_ports import TriggerPorts
from experiment.presentation.commands import COMMAND_KEYS, CONFIRM, GO_ON, OPERATOR_KEYS, PAUSE, QUIT, REFUSE
from experiment.presentation.event_log import EventLog
from experiment.presentation.progress import Progress
from experiment.presentation.texts import Texts, fill
from experiment.processes.supervisor import Supervisor
from study.errors import InputError
from study.log import LOG_FORMAT, Record
from study.trials import PRACTICE_BLOCK

if TYPE_CHECKING:
    from experiment.presentation.keys import Keys
    from experiment.presentation.screen import Scene, Screen

LEAD_IN_SECONDS = 1.0
AFTER_EPOCH_SECONDS = 0.6
START_SECONDS = 90
COMPANION_SECONDS = 20
TYPING_SECONDS = 0.7  # a key this near to another is part of a text
ASK_TO_QUIT = "Quit the session? It can be resumed later.\n\nEnter: quit\nSpace bar: go on"
ASK_IF_RECORDING = "Operator: check that the EEG is being saved, then press Enter."
ASK_FOR_FOCUS = "Operator: another window has the keyboard. Click this one."


class Quit(Exception):
    """The operator has ended the session early."""


@dataclass(frozen=True)
class Task:
    """What to play. Each row of `plan` has its trigger `code`."""

    plan: Sequence[Record]
    word_seconds: float
    epoch_seconds: float
    """How much EEG the analysis needs after the last onset."""
    texts: Texts
    hand: str
    key: str
    simulated_response_times: Sequence[float] | None = None
    """For each trial, when a simulated participant presses the key, or NaN. No screen then waits for a key."""


class Presenter:
    """Shows the trials that `progress` has not seen yet, and says in the log what really happened."""

    def __init__(
        self,
        task: Task,
        screen: "Screen",
        keys: "Keys",
        ports: TriggerPorts,
        event_log: EventLog,
        progress: Progress,
        supervisor: Supervisor,
    ) -> None:
        self._task, self._screen, self._keys, self._ports = task, screen, keys, ports
        self._event_log, self._progress, self._supervisor = event_log, progress, supervisor
        self._simulated = task.simulated_response_times is not None
        self._started = False
        self._stimulus: Record | None = None
        self._last_onset = -math.inf
        self._response_time: float | None = None
        self._simulated_press = self._press_elsewhere = math.nan
        self._requests: set[str] = set()

    def play(self, **details: Any) -> str:
        """Play to the end or until the operator quits, and return which. `details` go into the start record."""
        reason = "error"
        try:
            self._wait_for_supervisor()
            self._log("start", format=LOG_FORMAT, wall_time=time.time(), host=socket.gethostname(), **details)
            self._started = True
            self._play_trials()
            self._finish("finished", self._task.texts.finished)
            reason = "completed"
        except Quit:
            self._finish("waiting", self._task.texts.waiting)
            reason = "quit"
        except KeyboardInterrupt:
            reason = "interrupted"
        finally:
            if self._started:
                self._log("end", reason=reason)
        return reason

    def _wait_for_supervisor(self) -> None:
        """Hold the first marker back until the recorder and the companion listen, since LSL would drop it."""
        self._screen.set_message(self._task.texts.waiting)
        began = time.monotonic()
        while not (self._supervisor.recorder_ready() and self._supervisor.companion_settled(COMPANION_SECONDS)):
            self._flip("message")
            self._stop_on_failure()
            if time.monotonic() - began > START_SECONDS:
                raise InputError(f"The recording did not start. {self._supervisor.trouble()}")
        self._keys.poll()

    def _play_trials(self) -> None:
        task, done = self._task, self._progress.trial
        for index, row in enumerate(task.plan[done:], done):
            new_block = index == done or row["block"] != task.plan[index - 1]["block"]
            if index == done:
                self._greet()
            elif new_block:
                self._give_feedback(task.plan[index - 1]["block"])
            self._get_ready(row, new_block=new_block)
            self._show_trial(row, task.plan[min(index + 1, len(task.plan) - 1)])

    def _greet(self) -> None:
        """Only the response key leads on from here, which tests it."""
        texts = self._task.texts
        has_nonwords = any(row["kind"] == "nonword" for row in self._task.plan)
        instructions = texts.instructions if has_nonwords else texts.reading_instructions
        name, text = ("resumed", texts.resumed) if self._progress.trial else ("instructions", instructions)
        self._ask(name, fill(text, key=self._task.key.upper(), hand=getattr(texts, self._task.hand)), [self._task.key])

    def _give_feedback(self, block: int) -> None:
        texts, counts = self._task.texts, self._progress.blocks[block]
        scores = {name: counts[name] for name in ("hits", "nonwords", "false_alarms")}
        feedback = fill(texts.feedback, **scores) if counts["nonwords"] else ""
        text = texts.practice_over if block == PRACTICE_BLOCK else texts.block_over
        self._ask("break", fill(text, block=block, blocks=self._task.plan[-1]["block"], feedback=feedback), [GO_ON])

    def _get_ready(self, row: Record, *, new_block: bool) -> None:
        """Return once nothing stands in the way of the next trial."""
        if new_block and self._supervisor.needs_operator():
            self._ask("confirm_recording", ASK_IF_RECORDING, CONFIRM)
        needs_lead_in = new_block
        while self._pause_if_needed() or needs_lead_in:
            needs_lead_in = False
            since = self._frame("fixation")
            self._screen.set_word(row["text"])
            self._hold("fixation", since, min(LEAD_IN_SECONDS, 4 * self._task.word_seconds))

    def _pause_if_needed(self) -> bool:
        self._stop_on_failure()
        for note in self._supervisor.take_notes():
            self._log("note", text=note)
        requests, self._requests = self._requests, set()
        if QUIT in requests:
            self._confirm_quit()
        elif PAUSE in requests:
            self._show_until("paused", self._task.texts.paused, keys=[GO_ON])
        elif trouble := self._supervisor.trouble():
            self._log("note", text=trouble)
            text = f"{self._task.texts.waiting}\n\nOperator: {trouble}"
            self._show_until("not_recording", text, done=lambda: not self._supervisor.trouble())
            self._ask("paused", self._task.texts.paused, [GO_ON])
        elif doubt := self._supervisor.take_doubt():
            self._log("note", text=doubt)
            self._ask("confirm_recording", f"{self._task.texts.waiting}\n\n{doubt}\n\n{ASK_IF_RECORDING}", CONFIRM)
        else:
            return False
        return True

    def _show_trial(self, row: Record, next_row: Record) -> None:
        def mark(now: float) -> None:
            self._ports.send(row["code"], now)
            self._stimulus = self._log("stimulus", now, **row)
            self._last_onset, self._response_time = now, None
            if self._task.simulated_response_times is not None:
                self._simulated_press = now + self._task.simulated_response_times[row["trial"] - 1]

        late_before = self._screen.late_frames
        onset = self._frame("word", mark)
        self._hold("word", onset, self._task.word_seconds)
        offset = self._frame("fixation")
        self._screen.set_word(next_row["text"])
        self._hold("fixation", offset, row["isi"])
        held_frames = 0
        while self._stimulus and not self._event_log.is_on_disk(self._stimulus) and not self._event_log.failure():
            self._frame("fixation")
            held_frames += 1
        self._stimulus = None
        self._log(
            "trial_end",
            trial=row["trial"],
            duration=offset - onset,
            response_time=self._response_time,
            late_frames=self._screen.late_frames - late_before,
            held_frames=held_frames,
        )

    def _hold(self, scene: "Scene", since: float, seconds: float) -> None:
        """Keep a scene until the next flip ends it on time. Frames are counted by the clock, so none adds delay."""
        period = self._screen.period
        while round((self._screen.last_flip - since) / period) < round(seconds / period) - 1:
            self._frame(scene)

    def _frame(self, scene: "Scene", on_flip: Callable[[float], None] | None = None) -> float:
        now = self._flip(scene, on_flip)
        self._ports.end_pulse(now)
        self._requests.update(self._take_presses(now))
        return now

    def _flip(self, scene: "Scene", on_flip: Callable[[float], None] | None = None) -> float:
        now = self._screen.flip(scene, on_flip)
        self._supervisor.note_frame(focused=self._keys.focused)
        return now

    def _take_presses(self, now: float) -> list[str]:
        """Log and score the presses since the last frame, each by its own time, and return the keys to act on.

        While another window has the focus, the participant's response key cannot be told from the operator's. In a
        trial it is scored, and marked `elsewhere`. Between trials it counts only if it is no part of a text.
        """
        presses: list[tuple[str, float]] = [*self._keys.poll([] if self._simulated else [self._task.key])]
        if self._simulated:
            presses = [(key, when) for key, when in presses if key in (GO_ON, *OPERATOR_KEYS)]
            if self._simulated_press <= now:
                presses.append((self._task.key, self._simulated_press))
                self._simulated_press = math.nan
        keys = []
        for key, when in presses:
            stimulus = self._stimulus if self._stimulus and when >= self._stimulus["time"] else None
            is_response, trial = key == self._task.key, stimulus and stimulus["trial"]
            if self._keys.focused or self._simulated or not is_response:
                self._log("key", when, key=key, trial=trial)
                keys.append(key)
            elif stimulus:
                self._log("key", when, key=key, trial=trial, elsewhere=True)
            else:
                self._press_elsewhere = when
            if stimulus and is_response and self._response_time is None:
                self._response_time = when - stimulus["time"]
        if now > self._press_elsewhere + TYPING_SECONDS:
            if self._keys.last_typing < self._press_elsewhere - TYPING_SECONDS and self._task.key not in COMMAND_KEYS:
                keys.append(self._task.key)
            self._press_elsewhere = math.nan
        return keys

    def _ask(self, name: str, text: str, keys: Collection[str]) -> None:
        """Show a message until one of `keys` is pressed, which a simulated participant does at once."""
        self._show_until(name, text, keys=keys, done=lambda: self._simulated)

    def _show_until(self, name: str, text: str, *, keys: Collection[str] = (), done: Callable[[], bool] = bool) -> None:
        self._open_message(name, text)
        asks_for_focus = False
        while not done() and self._requests.isdisjoint(keys):
            if asks_for_focus == self._keys.focused:
                asks_for_focus = not asks_for_focus
                self._screen.set_message(f"{text}\n\n{ASK_FOR_FOCUS}" if asks_for_focus else text)
            if QUIT in self._requests:
                self._confirm_quit()
                self._open_message(name, text)
            self._stop_on_failure()
            self._frame("message")
        self._requests &= {QUIT}

    def _confirm_quit(self) -> None:
        self._requests.clear()
        self._open_message("confirm_quit", ASK_TO_QUIT)
        while self._requests.isdisjoint([GO_ON, REFUSE, *CONFIRM]):
            self._frame("message")
        if not self._requests.isdisjoint(CONFIRM):
            raise Quit
        self._requests.clear()

    def _open_message(self, name: str, text: str) -> None:
        """Show a message, which no earlier press can dismiss."""
        self._screen.set_message(text)
        shown = self._frame("message")
        self._requests &= {QUIT}
        self._log("screen", shown, name=name)

    def _finish(self, name: str, text: str) -> None:
        """Stay until the last epoch is recorded and the companion has caught up."""
        self._open_message(name, text)
        recorded = self._last_onset + self._task.epoch_seconds + AFTER_EPOCH_SECONDS
        while self._screen.last_flip < recorded:
            self._flip("message")
        seq, deadline = self._event_log.last_seq, time.monotonic() + COMPANION_SECONDS
        while not self._supervisor.companion_has(seq) and time.monotonic() < deadline:
            self._flip("message")

    def _stop_on_failure(self) -> None:
        if failure := self._event_log.failure() or self._supervisor.failure() or self._ports.failure():
            raise failure

    def _log(self, kind: str, when: float | None = None, /, **fields: Any) -> Record:
        record = self._event_log.add(kind, when, **fields)
        self._progress.add(record)
        return record
