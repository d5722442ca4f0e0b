"""Live traces and each channel's state, for the time in which the cap is fitted. Nothing is saved."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pylsl import local_clock

from experiment.streams import lsl
from experiment.streams.eeg_stream import EegInlet, eeg_streams, only_stream
from experiment.streams.eeg_watch import SignalWatch
from experiment.streams.layout import DescriptionError, Layout
from study.arrays import Floats
from study.errors import InputError
from study.sessions import subject_label
from study.settings import load_settings
from study.usable_eeg import listed_as_bad

TRACE_SECONDS, TRACE_RATE = 4.0, 125
PULL_SECONDS, SILENT_SECONDS = 0.2, 2.0


class CapView:
    """Follows the study's amplifier in a thread of its own, and looks for it again when it goes, until `close`."""

    def __init__(self, study: str | Path, subject: str | None = None, *, session: int = 1) -> None:
        self._settings = settings = load_settings(Path(study))
        self._listed = listed_as_bad(settings.preprocessing, subject_label(subject), session) if subject else []
        lsl.configure(settings.lsl)
        self._show("Looking for the EEG stream.")
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def view(self) -> dict[str, Any]:
        """Return the `stream`, any `problem` with its mend, and the `channels` over the last `seconds`.

        A channel has its `name`, its `trace` in µV without its drift, whether the analysis cannot do without it
        (`needed`), and a `state`: good, flat, noisy, or "given up" if it is listed as bad for this subject.
        """
        return self._view

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _show(self, problem: str | None, **found: Any) -> None:
        empty: dict[str, Any] = {"stream": None, "problem": problem, "seconds": TRACE_SECONDS, "channels": []}
        self._view: dict[str, Any] = empty | found

    def _run(self) -> None:
        recording = self._settings.recording
        while not self._stop.is_set():
            try:
                with suppress(*lsl.STREAM_GONE):
                    self._follow(EegInlet(only_stream(eeg_streams(recording), recording), self._settings))
                self._show("The EEG stream sends nothing. Check the amplifier, and start its acquisition.")
            except InputError as error:
                self._show(str(error))

    def _follow(self, inlet: EegInlet) -> None:
        layout, misfit = inlet.layout, None
        try:
            layout.weights()
        except DescriptionError as error:  # the traces still help
            misfit = str(error)
        watch, recent = SignalWatch(layout, self._settings, self._listed), np.empty((0, len(layout.labels)))
        heard = local_clock()
        while not self._stop.wait(PULL_SECONDS) and local_clock() < heard + SILENT_SECONDS:
            samples, _ = inlet.pull()
            heard = local_clock() if len(samples) else heard
            watch.add(samples)
            recent = np.concatenate([recent, samples])[-round(TRACE_SECONDS * layout.rate) :]
            if len(recent) > 1.2 * layout.rate:  # the watch judges whole seconds
                channels = self._channels(layout, watch, _traces(watch.in_microvolts(recent), layout.rate))
                self._show(
                    misfit or watch.problem,
                    stream=layout.description,
                    seconds=len(recent) / layout.rate,
                    channels=channels,
                )

    def _channels(self, layout: Layout, watch: SignalWatch, traces: Floats) -> list[dict[str, Any]]:
        steps, bad, listed = self._settings.preprocessing, watch.bad_channels(), layout.columns_of(self._listed)
        needed = layout.columns_of([*steps.reference, *self._settings.analysis.roi])
        return [
            {
                "name": layout.labels[column],
                "state": "given up" if column in listed else bad.get(layout.labels[column], "good"),
                "needed": column in needed and column not in listed,
                "trace": traces[:, column].round(1).tolist(),
            }
            for column in sorted({*layout.scalp_columns(), *layout.columns_of(steps.eog)})
        ]


def _traces(samples: Floats, rate: float) -> Floats:
    """Return fewer samples, without offset and drift. Hum stays, since it shows a poor contact."""
    step = max(int(rate // TRACE_RATE), 1)
    values = np.nan_to_num(samples[len(samples) % step :], posinf=0, neginf=0)
    means = values.reshape(-1, step, values.shape[1]).mean(axis=1)
    line = np.vander(np.arange(len(means), dtype=float), 2)
    return np.asarray(means - line @ (np.linalg.pinv(line) @ means))
