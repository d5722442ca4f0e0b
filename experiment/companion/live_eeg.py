"""The companion's thread for the EEG: each word's amplitude, the running ERP and slope, and the channels' health."""

import re
import threading
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pylsl import local_clock

from experiment.companion.online_n400 import ChannelWatch, Epoch, OnlineN400, surprise_slope
from experiment.streams import lsl
from experiment.streams.announcement import Amplifier
from experiment.streams.eeg_stream import EegInlet, find_amplifier
from study.arrays import Floats
from study.errors import InputError
from study.settings import Settings

AMPLITUDES_NAME = "live_amplitudes.tsv"
PULL_SECONDS = 0.2
SILENT_SECONDS, GONE_SECONDS = 1.5, 10.0


class Word(NamedTuple):
    trial: int
    onset: float
    role: str
    """Its part in the ERP contrast: deviant, standard, or empty for neither."""


class LiveEeg:
    """Runs until `close`. Other threads call `expect` and `view`."""

    def __init__(self, amplifier: Amplifier, settings: Settings, folder: Path) -> None:
        self.connected = threading.Event()
        self._amplifier, self._settings, self._path = amplifier, settings, folder / AMPLITUDES_NAME
        self._waiting: deque[Word] = deque(maxlen=1000)
        self._results = _read_amplitudes(self._path)
        self._sums: dict[str, Floats] = {}
        self._counts: Counter[str] = Counter()
        self._health: dict[str, Any] = {"problem": "Looking for the EEG stream."}
        self._erp: dict[str, Any] | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def expect(self, word: Word) -> None:
        self._waiting.append(word)

    def view(self, surprise: dict[int, float]) -> dict[str, Any]:
        """Return what the page shows, given each trial's Bayesian surprise."""
        results = dict(self._results)
        kept = [(surprise[t], value) for t, (value, rejected) in results.items() if not rejected and t in surprise]
        return self._health | {
            "epochs": len(results),
            "rejected": sum(rejected for _, rejected in results.values()),
            "erp": self._erp,
            "window": self._settings.analysis.window,
            "slope": surprise_slope(*np.reshape(kept, (-1, 2)).T),
        }

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            while not self._stop.is_set():
                with suppress(*lsl.STREAM_GONE):
                    self._follow(EegInlet(find_amplifier(self._amplifier), self._settings))
                self._health = {"problem": "The EEG stream is not there."}
        except (InputError, OSError) as error:
            self._health = {"problem": str(error)}
        finally:
            self.connected.set()

    def _follow(self, inlet: EegInlet) -> None:
        weights = inlet.weights() * self._amplifier.microvolts_per_unit
        used, scalp, online = weights.any(axis=1), inlet.scalp_columns(), OnlineN400(inlet.rate, self._settings)
        watch = ChannelWatch([inlet.labels[column] for column in scalp], inlet.rate)
        heard, stopping = local_clock(), False
        while not stopping and local_clock() - heard < GONE_SECONDS:
            stopping = self._stop.wait(PULL_SECONDS)
            while len((chunk := inlet.pull())[1]):
                samples, stamps = chunk
                heard = local_clock()
                online.add(samples[:, used] @ weights[used], stamps)
                watch.add(samples[:, scalp])
                self._take_epochs(online)
                self.connected.set()
            self._health = {
                "problem": "The EEG stream sends nothing." if local_clock() - heard > SILENT_SECONDS else None,
                "stream": f"{inlet.name}: {len(inlet.labels)} channels at {inlet.rate:g} Hz",
                "bad_channels": watch.bad_channels(),
            }

    def _take_epochs(self, online: OnlineN400) -> None:
        lag = self._settings.display.lag
        while self._waiting and online.has_passed(self._waiting[0].onset + lag):
            word = self._waiting.popleft()
            if epoch := online.epoch(word.onset + lag):
                self._keep(word, epoch, online.times)

    def _keep(self, word: Word, epoch: Epoch, times: Floats) -> None:
        self._results[word.trial] = (epoch.amplitude, epoch.rejected)
        with self._path.open("a", encoding="utf-8", newline="\n") as file:
            header = "" if file.tell() else "trial\tamplitude\trejected\n"
            file.write(f"{header}{word.trial}\t{epoch.amplitude:.4f}\t{epoch.rejected:d}\n")
        if word.role and not epoch.rejected:
            self._sums[word.role] = self._sums.get(word.role, 0) + epoch.course
            self._counts[word.role] += 1
            means = {role: (total / self._counts[role]).round(2).tolist() for role, total in self._sums.items()}
            self._erp = {"times": times.round(4).tolist(), "means": means, "counts": dict(self._counts)}


def _read_amplitudes(path: Path) -> dict[int, tuple[float, bool]]:
    """Return the whole rows that an earlier companion left."""
    rows = re.findall(rb"^(\d+)\t(-?\d+\.\d+)\t([01])$", path.read_bytes() if path.exists() else b"", re.MULTILINE)
    return {int(trial): (float(amplitude), rejected == b"1") for trial, amplitude, rejected in rows}
