"""The companion's thread for the EEG: each word's amplitude, the running ERP and slope, and the channels' health."""

import re
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pylsl import local_clock

from experiment.companion.live_table import LiveTable
from experiment.companion.online_n400 import Epoch, OnlineN400, course_times, surprise_slope
from experiment.streams import lsl
from experiment.streams.announcement import Amplifier
from experiment.streams.eeg_stream import EegInlet, find_amplifier
from experiment.streams.eeg_watch import EegWatch, uneven
from model.nuisance import nuisance_terms
from study.arrays import Floats
from study.errors import InputError
from study.lag import live_lag
from study.plans import files_of
from study.settings import Settings
from study.trials import Trials

AMPLITUDES_NAME, COURSES_NAME = "live_amplitudes.tsv", "live_courses.tsv"
MOST_LINES = 6
PULL_SECONDS = 0.2
SILENT_SECONDS, GONE_SECONDS = 1.5, 10.0


class Word(NamedTuple):
    trial: int
    onset: float
    role: str
    """Its part in the ERP contrast: one of `contrast_of`."""


def contrast_of(trials: Trials) -> list[str]:
    """Return each trial's line in the running ERP: its role or, in a plan with none, its condition. "" is no line."""
    roles = trials.roles()
    if (roles == "").all():
        conditions = trials.frame.reindex(columns=["condition"]).condition.dropna().astype(str)
        names = conditions.str.split().str.join(" ").reindex(roles.index, fill_value="")
        has_few = 0 < names[trials.targets & (names != "")].nunique() <= MOST_LINES
        roles = (names if has_few else roles + "all").where(trials.targets, "")
    return roles.tolist()


class LiveEeg:
    """Runs until `close`. Other threads call `expect` and `view`."""

    def __init__(self, amplifier: Amplifier, settings: Settings, folder: Path) -> None:
        self.connected = threading.Event()
        self.problem: str | None = None
        """Why the EEG cannot be used just now, with the mend."""
        self.amplifier, self._settings = amplifier, settings
        self._waiting: deque[Word] = deque(maxlen=1000)
        self._times, self._sums = course_times(settings), dict[str, tuple[Floats, int]]()
        self._amplitudes = LiveTable(folder / AMPLITUDES_NAME, ["trial", "amplitude", "rejected"])
        self._courses = LiveTable(folder / COURSES_NAME, ["trial", "role", *_cells(self._times)])
        self._results = _read_amplitudes(self._amplitudes.stored())
        for role, course in _read_courses(self._courses.stored(), len(self._times)):
            self._add_course(role, course)
        self._health: dict[str, Any] = {}
        self._terms: Floats | None = None
        self._files: dict[int, str] = {}
        self._slope: tuple[int, dict[str, float] | None] = (0, None)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def take_plan(self, plan: pd.DataFrame) -> None:
        """Learn the session's trials, whose nuisance terms the slope is adjusted for."""
        self._files = dict(zip(plan.trial, files_of(plan), strict=True))
        nuisance = nuisance_terms(plan)
        later_blocks = nuisance.blocks[:, None] >= np.unique(nuisance.blocks)[1:]
        self._terms = np.hstack([nuisance.columns, later_blocks], dtype=float)

    def expect(self, word: Word) -> None:
        self._waiting.append(word)

    def view(self, surprise: dict[int, float]) -> dict[str, Any]:
        """Return what the page shows, given the surprise of each trial that is modelled."""
        results = dict(self._results)
        kept = [trial for trial, (_, rejected) in results.items() if not rejected and trial in surprise]
        if len(kept) != self._slope[0]:
            values = np.reshape([(surprise[trial], results[trial][0]) for trial in kept], (-1, 2))
            self._slope = (len(kept), surprise_slope(values[:, 0], values[:, 1], self._terms_of(kept)))
        return self._health | {
            "problem": self.problem or (None if self._health else "Looking for the EEG stream."),
            "epochs": len(results),
            "rejected": sum(rejected for _, rejected in results.values()),
            "erp": self._erp(),
            "window": self._settings.analysis.window,
            "slope": self._slope[1],
        }

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _terms_of(self, trials: list[int]) -> Floats:
        return np.empty((len(trials), 0)) if self._terms is None else self._terms[np.array(trials, int) - 1]

    def _run(self) -> None:
        began = local_clock()
        try:
            while not self._stop.is_set():
                with suppress(*lsl.STREAM_GONE):
                    self._follow(EegInlet(find_amplifier(self.amplifier), self._settings))
                if self.connected.is_set() or local_clock() > began + GONE_SECONDS:
                    self.problem, self._health = "The EEG stream is not there.", {}
        except InputError as error:
            self.problem, self._health = str(error), {}
        finally:
            self.connected.set()

    def _follow(self, inlet: EegInlet) -> None:
        layout = inlet.layout
        weights, watch = layout.weights(self.amplifier.given_up), EegWatch(layout, self.amplifier, self._settings)
        used, online = weights.any(axis=1), OnlineN400(layout.rate, self._settings)
        heard, stopping = local_clock(), False
        while not stopping and local_clock() - heard < GONE_SECONDS:
            stopping = self._stop.wait(uneven(PULL_SECONDS))
            samples, stamps = inlet.pull()
            if len(stamps):
                heard = local_clock()
                alive, scale = watch.add(samples, stamps, heard - stamps[-1]), watch.signal.scale
                if alive and scale is not None and not watch.problem:
                    online.add((samples * scale)[:, used] @ weights[used], stamps)
                    self._take_epochs(online)
                else:
                    online.restart()
                self.connected.set()
            self.problem = "The EEG stream sends nothing." if local_clock() - heard > SILENT_SECONDS else watch.problem
            self._health = {
                "stream": layout.description,
                "bad_channels": dict.fromkeys(self.amplifier.given_up, "given up") | watch.signal.bad_channels(),
            }

    def _take_epochs(self, online: OnlineN400) -> None:
        while self._waiting and online.has_passed(self._onset_of(self._waiting[0])):
            word = self._waiting.popleft()
            if epoch := online.epoch(self._onset_of(word)):
                self._keep(word, epoch)

    def _onset_of(self, word: Word) -> float:
        return word.onset + live_lag(self._settings, self._files.get(word.trial))

    def _keep(self, word: Word, epoch: Epoch) -> None:
        self._results[word.trial] = (epoch.amplitude, epoch.rejected)
        self._amplitudes.add([str(word.trial), f"{epoch.amplitude:.4f}", f"{epoch.rejected:d}"])
        if word.role and not epoch.rejected:
            self._courses.add([str(word.trial), word.role, *_cells(epoch.course)])
            self._add_course(word.role, epoch.course)

    def _add_course(self, role: str, course: Floats) -> None:
        total, count = self._sums.get(role, (0, 0))
        self._sums = self._sums | {role: (total + course, count + 1)}

    def _erp(self) -> dict[str, Any] | None:
        sums = self._sums
        means = {role: (total / count).round(2).tolist() for role, (total, count) in sums.items()}
        counts = {role: count for role, (_, count) in sums.items()}
        return {"times": self._times.round(4).tolist(), "means": means, "counts": counts} if sums else None


def _cells(values: Floats) -> list[str]:
    return [f"{value:.4f}" for value in values]


def _read_courses(table: bytes, length: int) -> list[tuple[str, Floats]]:
    """Return the role and the time course of each whole row that an earlier companion left."""
    row = rb"^\d+\t([^\t\n]+)((?:\t-?\d+\.\d{4}){%d})$" % length
    rows = re.findall(row, table, re.MULTILINE)
    return [(role.decode(errors="replace"), np.array(values.split(), float)) for role, values in rows]


def _read_amplitudes(table: bytes) -> dict[int, tuple[float, bool]]:
    """Return the whole rows that an earlier companion left."""
    rows = re.findall(rb"^(\d+)\t(-?\d+\.\d+)\t([01])$", table, re.MULTILINE)
    return {int(trial): (float(amplitude), rejected == b"1") for trial, amplitude, rejected in rows}
