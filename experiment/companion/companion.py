"""The companion: a process that turns a session's markers into surprise, and shows the operator how things stand."""

import json
import math
import sys
import threading
import time
import uuid
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import pandas as pd
from pylsl import StreamInlet, local_clock

from experiment.companion.live_eeg import LiveEeg, Word, contrast_of
from experiment.companion.live_surprise import LiveSurprise
from experiment.companion.live_table import LiveTable
from experiment.companion.operator_page import PageServer
from experiment.presentation.event_log import HISTORY_STREAM
from experiment.presentation.progress import Progress
from experiment.processes.child import serve
from experiment.streams import lsl
from experiment.streams.announcement import Announcement
from experiment.streams.heartbeat import BEAT_SECONDS, FROZEN_SECONDS, Heartbeat, Listener
from model.learners.registry import load_learners
from study.formats.tables import write_table
from study.log import Record, plan_rows
from study.sessions import Session, SessionInfo
from study.settings import Settings
from study.trials import PLAN_TYPES, Trials
from study.triggers import MARKER_STREAM, SURPRISE_STREAM

SURPRISE_NAME = "surprise.tsv"
TRACE_WORDS = 80
HISTORY_SECONDS = 5.0
SEARCH_SECONDS = 3.0  # for so long, a heartbeat that has not been found yet is no reason for an alarm
SWITCH_SECONDS = 0.0005  # how long the EEG's or the page's thread may keep a marker waiting


class Companion:
    """Follows one session, and writes into `folder`. After any break it starts again from the session's history."""

    def __init__(self, study: Path, settings: Settings, info: SessionInfo, folder: Path, *, own: bool) -> None:
        """`own` says that the presenter started this companion. Any other adds a suffix to its stream's id."""
        self._settings, self._info, self._folder, self._own = settings, info, folder, own
        self._heartbeat = Heartbeat(info.id, "companion", own=own)
        self._learners = load_learners(study, settings.model)
        labels = ["trial", *(name for learner in self._learners for name in learner.measures)]
        name = info.id if own else f"{info.id}:{uuid.uuid4().hex[:8]}"
        self._outlet = lsl.event_outlet(SURPRISE_STREAM, name, "double64", kind="Surprise", labels=labels)
        self._live: tuple[Progress, LiveSurprise] | None = None
        self._eeg: LiveEeg | None = None
        self._resources = ExitStack()
        self._roles = ["presenter", "companion", *["recorder"] * (settings.recording.source == "builtin")]
        self._searching_until = math.inf
        listener = Listener(info.id, expected=len(self._roles))
        self._listener = self._resources.enter_context(closing(listener))
        self.completed = False
        self.page = self._resources.enter_context(closing(PageServer(info, settings.lsl.page_port, self._view)))

    def run(self, stop: threading.Event) -> None:
        """Follow the session, across crashes and resumes, until it is completed or `stop` is set."""
        sys.setswitchinterval(SWITCH_SECONDS)
        with self._resources:
            while not stop.is_set() and not self.completed:
                self._heartbeat.send(ready=False, seq=-1, page=self.page.address)
                with suppress(*lsl.STREAM_GONE):
                    self._follow(lsl.connect_own([MARKER_STREAM], self._info.id)[0], stop)
            self._heartbeat.send(ready=False, seq=-1)

    def _follow(self, markers: StreamInlet, stop: threading.Event) -> None:
        """Return at a gap in the markers' numbers or at `stop`; on a second computer, at the session's end too."""
        announcement = Announcement.read(markers)
        if self._eeg and self._eeg.amplifier != announcement.amplifier:  # a resumed session may have a spare one
            self._eeg.close()
            self._eeg = None
        if announcement.amplifier and not self._eeg:
            self._eeg = LiveEeg(announcement.amplifier, announcement.settings, self._folder)
            self._resources.callback(self._eeg.close)
        plan, records = self._history(announcement, stop)
        progress, surprise = self._catch_up(plan, records)
        trials, table = Trials.from_rows(plan, PLAN_TYPES), LiveTable(self._folder / SURPRISE_NAME, surprise.columns)
        roles, seq = contrast_of(trials), len(records) - 1
        if self._eeg:
            self._eeg.take_plan(trials.frame)
        while not stop.is_set() and (self._own or not self.completed):
            sample, stamp = markers.pull_sample(BEAT_SECONDS)
            if sample and (record := json.loads(sample[0]))["seq"] > seq:
                if record["seq"] > seq + 1:
                    return
                if row := surprise.take(record):
                    self._outlet.push_sample(row, stamp)
                    if self._eeg:
                        self._eeg.expect(Word(record["trial"], stamp, roles[record["trial"] - 1]))
                    _rest(markers)
                    table.add("" if math.isnan(value) else repr(value) for value in row)
                    surprise.look_ahead()
                progress.add(record)
                seq, self.completed = record["seq"], progress.screen == "completed"
            ready = not self._eeg or self._eeg.connected.is_set()
            self._heartbeat.send(seq=seq, ready=ready, problem=self._eeg and self._eeg.problem)

    def _history(self, announcement: Announcement, stop: threading.Event) -> tuple[list[Record], list[Record]]:
        """Return the plan and the records so far: from the disk, or on another computer from the presenter."""
        if announcement.folder:
            session = Session(announcement.folder, announcement.info)
            return plan_rows(session.plan()), session.records()
        (inlet,) = lsl.connect_own([HISTORY_STREAM], self._info.id)
        request, deadline = uuid.uuid4().hex, local_clock() + HISTORY_SECONDS
        while not stop.is_set() and local_clock() < deadline:
            self._heartbeat.send(wants_history=request)
            if sample := inlet.pull_sample(BEAT_SECONDS)[0]:
                inlet.close_stream()
                plan, *records = map(json.loads, sample[0].split("\n"))
                return plan, records
        raise lsl.LostError(HISTORY_STREAM)

    def _catch_up(self, plan: list[Record], records: list[Record]) -> tuple[Progress, LiveSurprise]:
        progress = Progress(plan, self._settings.timing.word)
        for record in records:
            progress.add(record)
        surprise = LiveSurprise(plan, self._info.categories, self._learners, self._settings.model.tau, records)
        write_table(self._folder / SURPRISE_NAME, pd.DataFrame(surprise.rows, columns=surprise.columns))
        self._live, self.completed = (progress, surprise), progress.screen == "completed"
        self._searching_until = min(self._searching_until, local_clock() + SEARCH_SECONDS)
        return self._live

    def _view(self) -> dict[str, Any]:
        """Return what the page shows. The page's thread calls this."""
        if all(map(self._listener.beats, self._roles)):
            self._searching_until = -math.inf
        if self._live is None or local_clock() < self._searching_until:
            return {}
        progress, surprise = self._live
        measure, by_trial = surprise.series(self._settings.analysis.measure)
        source, recorders = self._settings.recording.source, self._listener.beats("recorder")
        recorders = [beat for beat in recorders if beat["own"] or source != "builtin"]
        watchers = recorders if source == "builtin" else [self._heartbeat.state]
        return {
            "progress": progress.state(),
            "presenter": self._presenter_state(),
            "source": source,
            "problem": next((beat.get("problem") for beat in watchers), None),
            "recording": next((beat["file"] for beat in recorders if beat["ready"]), None),
            "beliefs": list(zip(self._info.categories, surprise.beliefs, strict=False)),
            "measure": measure,
            "trace": list(by_trial.items())[-TRACE_WORDS:],
            "eeg": self._eeg.view({t: v for t, v in by_trial.items() if t in surprise.targets}) if self._eeg else None,
        }

    def _presenter_state(self) -> str:
        """Return gone, frozen, starting, unfocused or running."""
        beat = next(iter(self._listener.beats("presenter", FROZEN_SECONDS)), None)
        if beat is None:
            return "gone" if self._heartbeat.state["seq"] < 0 else "frozen"
        if not beat["ready"]:
            return "frozen"
        return "starting" if beat["starting"] else "running" if beat["focused"] else "unfocused"


def _rest(markers: StreamInlet) -> None:
    """Leave the processor to the threads that carry the answer, unless more markers wait."""
    if not markers.samples_available():
        time.sleep(0.002)


def _accompany(study: Path, session: Session, stop: threading.Event) -> None:
    Companion(study, session.settings(), session.info, session.folder, own=True).run(stop)


if __name__ == "__main__":
    serve(_accompany)
