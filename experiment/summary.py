"""The account at a session's end: plan, log, markers and recording, each counted from its own file."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from experiment.processes.recorded import read_contents
from study.behaviour import Behaviour, score
from study.errors import option, spelled
from study.formats.files import write_json
from study.log import Record, events_from
from study.sessions import Mode, Session
from study.trials import Trials

SUMMARY_FORMAT = 1


@dataclass(frozen=True)
class Summary:
    """How a session stands. The counts from recordings are None where the built-in recorder was not used."""

    folder: Path
    mode: Mode
    completed: bool
    planned: int
    shown: int
    interrupted: int
    segments: int
    surprise_missing: int
    markers_lost: int | None
    """Stimuli in the log whose marker is in no recording."""
    trials_without_eeg: int | None
    behaviour: Behaviour
    late_frames: int
    trials_with_late_frames: int
    word_durations: tuple[float, float] | None
    """The shortest and the longest time that a word was on the screen."""
    paced: bool
    """Whether the frames were paced by the clock, and not by a real screen."""

    def __str__(self) -> str:
        state = "complete" if self.completed else spelled(f"not complete; go on with {option('resume', True)}")
        lines = [
            f"The {self.mode} session in {self.folder} is {state}.",
            f"Trials: {self.shown} of {self.planned} shown, {self.interrupted} interrupted, in {self.segments} run(s)",
            f"Live surprise: {self.surprise_missing} words missing",
        ]
        if self.markers_lost is not None:
            lines.append(f"Recording: {self.markers_lost} markers lost, {self.trials_without_eeg} trials without EEG")
        lines.append(f"Behaviour: {_describe(self.behaviour)}")
        if self.word_durations:
            shortest, longest = (round(1000 * seconds) for seconds in self.word_durations)
            lines.append(
                f"Timing: words shown for {shortest} to {longest} ms, {self.late_frames} late frames in "
                f"{self.trials_with_late_frames} "
                f"trials{', paced by the clock and not by a screen' if self.paced else ''}"
            )
        return "\n".join(lines)


def summarise(session: Session) -> Summary:
    """Count a session's files against each other, and write its events.tsv and summary.json."""
    records = session.records()
    events = events_from(records)
    markers_lost, without_eeg = None, None
    if session.settings().recording.source == "builtin":
        markers_lost, without_eeg = _count_losses(session, records)
    durations = events.duration.dropna()
    summary = Summary(
        folder=session.folder,
        mode=session.info.mode,
        completed=bool(records) and records[-1].get("reason") == "completed",
        planned=len(session.plan()),
        shown=len(events),
        interrupted=int(events.interrupted.sum()),
        segments=sum(record["type"] == "start" for record in records),
        surprise_missing=_count_missing_surprise(session, events),
        markers_lost=markers_lost,
        trials_without_eeg=without_eeg,
        behaviour=score(events[Trials(events).scored]),
        late_frames=int(events.late_frames.sum()),
        trials_with_late_frames=int((events.late_frames > 0).sum()),
        word_durations=(float(durations.min()), float(durations.max())) if len(durations) else None,
        paced=any(record.get("paced") for record in records),
    )
    session.write_events()
    content = {name: value for name, value in asdict(summary).items() if name != "folder"}
    write_json(session.folder / "summary.json", {"format": SUMMARY_FORMAT, **content})
    return summary


def _count_losses(session: Session, records: list[Record]) -> tuple[int, int]:
    """Return how many stimuli have no marker in a recording, and how many have no whole epoch beside it."""
    start, stop = session.settings().preprocessing.epoch
    covered: dict[tuple[int, float], bool] = {}
    for path in session.folder.glob("recording-*.xdf"):
        contents = read_contents(path)
        first, last = np.reshape(contents.stretches, (-1, 2)).T
        for marker in contents.markers:
            if marker["type"] == "stimulus":
                whole = (first <= marker["time"] + start) & (marker["time"] + stop <= last)
                covered[marker["trial"], marker["time"]] = bool(whole.any())
    shown = [(record["trial"], record["time"]) for record in records if record["type"] == "stimulus"]
    return sum(key not in covered for key in shown), sum(not covered.get(key) for key in shown)


def _count_missing_surprise(session: Session, events: pd.DataFrame) -> int:
    path = session.folder / "surprise.tsv"
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines() if path.exists() else []
    learned = events.trial[Trials(events).learned]
    return len(set(map(str, learned)) - {line.partition("\t")[0] for line in lines})


def _describe(behaviour: Behaviour) -> str:
    parts = [f"{behaviour.hits} of {behaviour.nonwords} hits"]
    if behaviour.hit_rate is not None:
        parts[0] += f" ({behaviour.hit_rate:.0%})"
    parts.append(f"{behaviour.false_alarms} false alarms in {behaviour.words} words")
    if behaviour.d_prime is not None:
        parts.append(f"d' {behaviour.d_prime:.2f}")
    if behaviour.median_response_time is not None:
        parts.append(f"median response time {1000 * behaviour.median_response_time:.0f} ms")
    return ", ".join(parts)
