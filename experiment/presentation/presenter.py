"""The presenter: it plays a plan frame by frame, and knows nothing of designs or learners."""

import math
import socket
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from experiment.equipment.trigger_ports import TriggerPorts
from experiment.presentation.commands import CONFIRM, GO_ON, PAUSE, QUIT, REFUSE
from experiment.presentation.event_log import EventLog
from experiment.presentation.presses import Presses
from experiment.presentation.progress import Progress
from experiment.presentation.stimuli.stimulus import Stimulus
from experiment.presentation.texts import Texts, fill
from experiment.processes.supervisor import Supervisor
from study.errors import InputError
from study.log import LOG_FORMAT, Record
from study.plans import Cue, Medium, continues_sentence, resume_at
from study.trials import PRACTICE_BLOCK

if TYPE_CHECKING:
    from experiment.presentation.keys import Keys
    from experiment.presentation.screen import Scene, Screen

LEAD_IN_SECONDS = 1.0
AFTER_EPOCH_SECONDS = 0.6
START_SECONDS = 90
COMPANION_SECONDS = 20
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
    """The participant's own key: for catch trials, and for yes."""
    other_key: str
    """The key for no."""
    simulated_response_times: Sequence[float] | None = None
    """For each trial, when a simulated participant presses the key, or NaN. No screen then waits for a key."""
    simulated_answers: Sequence[str] = ()


class Presenter:
    """Shows the trials that `progress` has not seen yet, and says in the log what really happened."""

    def __init__(
        self,
        task: Task,
        screen: "Screen",
        stimuli: Mapping[Medium, Stimulus],
        keys: "Keys",
        ports: TriggerPorts,
        event_log: EventLog,
        progress: Progress,
        supervisor: Supervisor,
    ) -> None:
        self._task, self._screen, self._stimuli, self._keys, self._ports = task, screen, stimuli, keys, ports
        self._event_log, self._progress, self._supervisor = event_log, progress, supervisor
        self._cues = [Cue.of(row, task.word_seconds) for row in task.plan]
        self._simulated = task.simulated_response_times is not None
        self._presses = Presses(keys, self._log, task.key, simulated=self._simulated)
        self._lead_in = min(LEAD_IN_SECONDS, 4 * task.word_seconds)
        self._last_onset = -math.inf
        self._unprepared: Cue | None = None
        self._gap: Scene = "fixation"
        self._key_names = {"key": task.key.upper(), "yes_key": task.key.upper(), "no_key": task.other_key.upper()}

    def play(self, **details: Any) -> str:
        """Play to the end or until the operator quits, and return which. `details` go into the start record."""
        reason = "error"
        self._log("start", format=LOG_FORMAT, wall_time=time.time(), host=socket.gethostname(), **details)
        try:
            self._keys.poll()
            self._play_trials()
            self._finish("finished", self._task.texts.finished)
            reason = "completed"
        except Quit:
            self._finish("waiting", self._task.texts.waiting)
            reason = "quit"
        except KeyboardInterrupt:
            reason = "interrupted"
        finally:
            self._log("end", reason=reason)
        return reason

    def _play_trials(self) -> None:
        plan = self._task.plan
        first = resume_at(plan, self._progress.trial)
        for index in range(first, len(plan)):
            new_block = index == first or plan[index]["block"] != plan[index - 1]["block"]
            if index == first:
                self._greet()
                self._wait_for_helpers()
                self._unprepared = self._cues[index]
            elif new_block:
                self._give_feedback(plan[index - 1]["block"])
            self._stop_on_failure()
            if not continues_sentence(plan, index):
                self._get_ready(new_block=new_block)
            self._show_trial(index)

    def _greet(self) -> None:
        """Only the response key leads on from here, which tests it."""
        texts = self._task.texts
        has_nonwords = any(row["kind"] == "nonword" for row in self._task.plan)
        instructions = texts.instructions if has_nonwords else texts.reading_instructions
        name, text = ("resumed", texts.resumed) if self._progress.trial else ("instructions", instructions)
        questions = fill(texts.about_questions, **self._key_names) if any(cue.question for cue in self._cues) else ""
        text = fill(text, **self._key_names, hand=getattr(texts, self._task.hand), questions=questions)
        self._ask(name, text, [self._task.key])

    def _wait_for_helpers(self) -> None:
        """Hold the first trial back until the recorder and the companion listen."""
        began = time.monotonic()
        self._screen.set_message(self._task.texts.waiting)
        while not self._supervisor.has_started():
            self._frame("message")
            self._stop_on_failure()
            if time.monotonic() - began > START_SECONDS:
                raise InputError(f"The recording did not start. {self._supervisor.trouble()}")

    def _give_feedback(self, block: int) -> None:
        texts, counts = self._task.texts, self._progress.blocks[block]
        scores = {name: counts[name] for name in ("hits", "nonwords", "false_alarms", "correct", "questions")}
        parts = [(texts.feedback, "nonwords"), (texts.question_feedback, "questions")]
        feedback = "\n".join(fill(part, **scores) for part, needed in parts if counts[needed])
        text = texts.practice_over if block == PRACTICE_BLOCK else texts.block_over
        self._ask("break", fill(text, block=block, blocks=self._task.plan[-1]["block"], feedback=feedback), [GO_ON])

    def _get_ready(self, *, new_block: bool) -> None:
        """Return once nothing stands in the way of the next trial."""
        if new_block and self._supervisor.needs_operator():
            self._ask("confirm_recording", ASK_IF_RECORDING, CONFIRM)
        needs_lead_in = new_block
        while self._pause_if_needed() or needs_lead_in:
            needs_lead_in = False
            self._show_cross(self._lead_in)

    def _pause_if_needed(self) -> bool:
        self._stop_on_failure()
        for note in self._supervisor.take_notes():
            self._log("note", text=note)
        requests, self._presses.waiting = self._presses.waiting, {}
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

    def _show_trial(self, index: int) -> None:
        """Show a stimulus, the gap after it and any question. The next stimulus is prepared during the gap."""
        cue, following = self._cues[index], next(iter(self._cues[index + 1 : index + 2]), None)
        late_before = self._screen.late_frames
        record = self._begin(index)
        if following:
            self._stimuli[following.medium].foresee(following)
        self._hold("stimulus", record["time"], cue.seconds)

        self._gap = "blank" if cue.blank else "fixation"
        offset, self._unprepared = self._frame(self._gap), following
        self._hold(self._gap, offset, cue.blank)
        if not (cue.question and cue.blank):
            self._gap = "blank" if cue.blank and cue.blank >= cue.isi else "fixation"
            self._hold(self._gap, offset, cue.isi - self._lead(following) * self._screen.period)
        held_frames = 0
        while (self._unprepared or not self._event_log.is_on_disk(record)) and not self._event_log.failure():
            self._frame(self._gap)
            held_frames += 1

        outcome = {
            "duration": offset - record["time"],
            "response_time": self._presses.close_trial(),
            "late_frames": self._screen.late_frames - late_before,
            "held_frames": held_frames,
            **self._stimuli[cue.medium].outcome(),
        }
        self._log("trial_end", trial=cue.trial, **outcome, **(self._put_question(cue) if cue.question else {}))
        if cue.question:
            self._show_cross(max(cue.isi - cue.blank, self._lead_in))

    def _begin(self, index: int) -> Record:
        """Present a trial's first frame, with its trigger and its marker, and return its record."""
        row, cue, records = self._task.plan[index], self._cues[index], list[Record]()
        stimulus = self._stimuli[cue.medium]

        def mark(now: float) -> None:
            self._ports.send(row["code"], now)
            records.append(self._log("stimulus", now, **row))
            stimulus.start(now)
            self._presses.open_trial(records[0])
            self._last_onset = now
            if self._task.simulated_response_times is not None:
                self._presses.simulate(self._task.key, now + self._task.simulated_response_times[index])

        while self._unprepared:
            self._frame(self._gap)
        since, ahead = self._screen.last_flip, (1 + self._lead(cue)) * self._screen.period
        stimulus.schedule(since + ahead)
        self._hold(self._gap, since, ahead)
        self._screen.draw_stimulus = stimulus.draw
        self._frame("stimulus", mark)
        return records[0]

    def _lead(self, cue: Cue | None) -> int:
        """Return how many frames ahead a stimulus is scheduled. From then on, nothing can hold it back."""
        return round(self._stimuli[cue.medium].lead / self._screen.period) if cue else 0

    def _put_question(self, cue: Cue) -> Record:
        """Show a question until it is answered, and return the answer. A pause that was asked for comes after it."""
        task, presses = self._task, self._presses
        keys, pauses = {"yes": task.key, "no": task.other_key}, {PAUSE} & presses.waiting.keys()
        presses.heard = list(keys.values())
        text = fill(task.texts.question, **self._key_names, question=cue.question)
        simulated = keys[task.simulated_answers[cue.trial - 1]] if self._simulated else None
        shown, pressed = self._show_until("question", text, keys=presses.heard, simulated=simulated)
        presses.heard = [task.key]
        presses.waiting |= dict.fromkeys(pauses | ({PAUSE} & pressed.keys()), shown)
        when, answer = min((pressed[key], answer) for answer, key in keys.items() if key in pressed)
        return {"answer_given": answer, "answer_time": when - shown}

    def _show_cross(self, seconds: float) -> None:
        self._gap = "fixation"
        self._hold("fixation", self._frame("fixation"), seconds)

    def _hold(self, scene: "Scene", since: float, seconds: float) -> None:
        """Keep a scene until the next flip ends it on time. Frames are counted by the clock, so none adds delay."""
        period = self._screen.period
        while round((self._screen.last_flip - since) / period) < round(seconds / period) - 1:
            self._frame(scene)

    def _frame(self, scene: "Scene", on_flip: Callable[[float], None] | None = None) -> float:
        if (cue := self._unprepared) and self._stimuli[cue.medium].prepare(cue):
            self._unprepared = None
        now = self._screen.flip(scene, on_flip)
        self._supervisor.note_frame(focused=self._keys.focused)
        self._ports.end_pulse(now)
        self._presses.take(now)
        return now

    def _ask(self, name: str, text: str, keys: Collection[str]) -> None:
        """Show a message until one of `keys` is pressed, which a simulated participant does at once."""
        self._show_until(name, text, keys=keys, done=lambda: self._simulated)

    def _show_until(
        self,
        name: str,
        text: str,
        *,
        keys: Collection[str] = (),
        done: Callable[[], bool] = bool,
        simulated: str | None = None,
    ) -> tuple[float, dict[str, float]]:
        """Return when the message appeared, and the time of each key that was pressed since.

        A simulated participant presses the key `simulated` after a moment.
        """
        shown, asks_for_focus = self._open_message(name, text), False
        while not done() and self._presses.waiting.keys().isdisjoint(keys):
            if asks_for_focus == self._keys.focused:
                asks_for_focus = not asks_for_focus
                self._screen.set_message(f"{text}\n\n{ASK_FOR_FOCUS}" if asks_for_focus else text)
            if QUIT in self._presses.waiting:
                self._confirm_quit()
                shown, asks_for_focus = self._open_message(name, text), False
            if simulated:
                self._presses.simulate(simulated, shown + self._lead_in)
            self._stop_on_failure()
            self._frame("message")
        pressed = self._presses.waiting
        self._presses.forget(keep=[QUIT])
        return shown, pressed

    def _confirm_quit(self) -> None:
        self._presses.forget()
        self._presses.simulate("", math.nan)
        self._open_message("confirm_quit", self._task.texts.quit)
        while self._presses.waiting.keys().isdisjoint([GO_ON, REFUSE, *CONFIRM]):
            self._frame("message")
        if not self._presses.waiting.keys().isdisjoint(CONFIRM):
            raise Quit
        self._presses.forget()

    def _open_message(self, name: str, text: str) -> float:
        """Show a message, which no earlier press can dismiss, and return when it appeared."""
        self._screen.set_message(text)
        shown = self._frame("message")
        self._presses.forget(keep=[QUIT])
        self._log("screen", shown, name=name)
        return shown

    def _finish(self, name: str, text: str) -> None:
        """Stay until the last epoch is recorded and the companion has caught up."""
        self._unprepared = None
        self._wait_for_helpers()
        self._open_message(name, text)
        recorded = self._last_onset + self._task.epoch_seconds + AFTER_EPOCH_SECONDS
        while self._screen.last_flip < recorded:
            self._frame("message")
        seq, deadline = self._event_log.last_seq, time.monotonic() + COMPANION_SECONDS
        while not self._supervisor.companion_has(seq) and time.monotonic() < deadline:
            self._frame("message")

    def _stop_on_failure(self) -> None:
        if failure := self._event_log.failure() or self._supervisor.failure() or self._ports.failure():
            raise failure

    def _log(self, kind: str, when: float | None = None, /, **fields: Any) -> Record:
        record = self._event_log.add(kind, when, **fields)
        self._progress.add(record)
        return record
