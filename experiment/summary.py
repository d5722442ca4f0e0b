"""The account at a session's end: plan, log, markers and recording, each counted from its own file."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from experiment.processes.recorded import read_contents
from study.arrays import Flags
from study.behaviour import Behaviour, score
from study.errors import counted, option, spelled
from study.formats.files import write_json
from study.lag import trial_lags
from study.log import Record, events_from
from study.sessions import Mode, Session
from study.settings import Settings
from study.setups import setup_of
from study.trials import Trials
from study.usable_eeg import judge_trials, listed_as_bad

SUMMARY_NAME, SUMMARY_FORMAT = "summary.json", 1
MOST_TRIALS_LOST = 0.1


@dataclass(frozen=True, kw_only=True)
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
    """Stimuli with no usable EEG, which the analysis will reject whatever their artefacts."""
    flat_channels: tuple[str, ...] = ()
    behaviour: Behaviour
    late_frames: int
    trials_with_late_frames: int
    word_durations: tuple[float, float] | None
    """The shortest and the longest time that a word was on the screen."""
    paced: bool
    """Whether the frames were paced by the clock, and not by a real screen."""
    left_out: int = 0
    """The words that a resumed session passed over, since their sentence had been broken off."""
    source: str = "builtin"
    """The setting `recording.source`."""

    @property
    def to_do(self) -> list[str]:
        """What to see to before the cap comes off. If there is nothing, it can come off."""
        steps = [] if self.completed else ["The session is not complete. Keep the cap on, and resume the session."]
        if self.completed and (self.trials_without_eeg or 0) > MOST_TRIALS_LOST * self.shown:
            steps.append(
                f"{self.trials_without_eeg} of {self.shown} trials have no usable EEG. Keep the cap on, and ask the "
                "study's leader whether to run a further session."
            )
        if self.completed and self.source == "external" and not (self.folder / "recordings.json").exists():
            steps.append("Stop the other program's recording, and import its file to see that it holds every trial.")
        return steps

    def __str__(self) -> str:
        state = "complete" if self.completed else spelled(f"not complete; go on with {option('resume', True)}")
        lines = [
            f"The {self.mode} session in {self.folder} is {state}.",
            f"Trials: {self.shown} of {self.planned} shown, {self.interrupted} interrupted, "
            f"in {counted(self.segments, 'run')}",
            f"Live surprise: {counted(self.surprise_missing, 'word')} missing",
        ]
        if self.markers_lost is not None:
            markers, trials = counted(self.markers_lost, "marker"), counted(self.trials_without_eeg or 0, "trial")
            lines.append(f"Recording: {markers} lost, {trials} without EEG")
        if self.left_out:
            lines.append(f"Left out: {counted(self.left_out, 'word')} of sentences that were broken off")
        if self.flat_channels:
            lines.append(f"Flat channels: {', '.join(self.flat_channels)}")
        lines.append(f"Behaviour: {_describe(self.behaviour)}")
        if self.word_durations:
            shortest, longest = (round(1000 * seconds) for seconds in self.word_durations)
            lines.append(
                f"Timing: stimuli lasted {shortest} to {longest} ms, {counted(self.late_frames, 'late frame')} in "
                f"{counted(self.trials_with_late_frames, 'trial')}"
                f"{', paced by the clock and not by a screen' if self.paced else ''}"
            )
        if self.completed and self.mode == "real" and self.source != "none":
            lines += self.to_do or ["The cap can come off."]
        return "\n".join(lines)


_STORED = TypeAdapter(Summary)


def stored_summary(session: Session) -> Summary | None:
    """Return the summary that a session's latest run left, without counting again. A crash leaves none."""
    try:
        content = json.loads((session.folder / SUMMARY_NAME).read_bytes())
        if "source" not in content and content["markers_lost"] is None:  # the first release did not store it
            content["source"] = session.settings().recording.source
        return _STORED.validate_python(content | {"folder": session.folder})
    except (OSError, ValueError, LookupError, TypeError):
        return None


def summarise(session: Session, settings: Settings | None = None) -> Summary:
    """Count a session's files against each other, and write its events.tsv and summary.json.

    `settings` are those of its latest run; by default, those that it was made with.
    """
    records = session.records()
    events = events_from(records)
    settings = settings or session.settings()
    markers_lost, without_eeg, flat_channels = None, None, set[str]()
    if settings.recording.source == "builtin":
        markers_lost, without_eeg, flat_channels = _count_losses(session, records, settings)
    durations, planned = events.duration.dropna(), len(session.plan())
    completed = bool(records) and records[-1].get("reason") == "completed"
    summary = Summary(
        folder=session.folder,
        mode=session.info.mode,
        completed=completed,
        planned=planned,
        shown=len(events),
        interrupted=int(events.interrupted.sum()),
        segments=sum(record["type"] == "start" for record in records),
        surprise_missing=_count_missing_surprise(session, events),
        markers_lost=markers_lost,
        trials_without_eeg=without_eeg,
        flat_channels=tuple(sorted(flat_channels)),
        behaviour=score(events[Trials(events).scored]),
        late_frames=int(events.late_frames.sum()),
        trials_with_late_frames=int((events.late_frames > 0).sum()),
        word_durations=(float(durations.min()), float(durations.max())) if len(durations) else None,
        paced=any(record.get("paced") for record in records),
        left_out=(planned if completed else int(max(events.trial, default=0))) - len(events),
        source=settings.recording.source,
    )
    session.write_events()
    content = {name: value for name, value in asdict(summary).items() if name != "folder"}
    write_json(session.folder / SUMMARY_NAME, {"format": SUMMARY_FORMAT, **content})
    return summary


def _count_losses(session: Session, records: list[Record], settings: Settings) -> tuple[int, int, set[str]]:
    """Return how many stimuli have no marker in a recording, how many have no usable EEG, and the flat channels."""
    steps, shown = settings.preprocessing, [record for record in records if record["type"] == "stimulus"]
    lags = trial_lags(records, settings, by_lsl=True)
    lit = {(record["trial"], record["time"]): record["time"] + lag for record, lag in zip(shown, lags, strict=True)}
    marked: set[tuple[int, float]] = set()
    by_channels: dict[tuple[str, ...], dict[int, Flags]] = defaultdict(dict)
    for path in session.folder.glob("recording-*.xdf"):
        contents = read_contents(path, settings.model_copy(update={"recording": setup_of(session, path.name)}))
        keys = {(m["trial"], m["time"]) for m in contents.markers if m["type"] == "stimulus"} & lit.keys()
        marked |= keys
        if layout := contents.layout:
            listed = layout.columns_of(listed_as_bad(steps, session.info.subject, session.info.session))
            columns = [column for column in layout.scalp_columns() if column not in listed]
            trials = by_channels[tuple(layout.labels[column] for column in columns)]
            for key in keys:
                if (dead := contents.dead_between(lit[key] + steps.epoch[0], lit[key] + steps.epoch[1])) is not None:
                    trials[key[0]] = dead[columns]
    usable, flat = set(), set()
    for labels, trials in by_channels.items():
        if trials:
            reference = np.isin([*map(str.casefold, labels)], [*map(str.casefold, steps.reference)])
            verdict = judge_trials(np.array([*trials.values()]), reference)
            usable |= {*compress(trials, ~verdict.unusable)}
            flat |= {*compress(labels, verdict.flat_channels)}
    return len(shown) - len(marked), len(shown) - len(usable), flat


def _count_missing_surprise(session: Session, events: pd.DataFrame) -> int:
    path = session.folder / "surprise.tsv"
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines() if path.exists() else []
    learned = events.trial[Trials(events).learned]
    return len(set(map(str, learned)) - {line.partition("\t")[0] for line in lines})


def _describe(behaviour: Behaviour) -> str:
    parts = []
    if questions := behaviour.questions:
        right = behaviour.correct_answers
        parts.append(f"{right} of {questions} questions answered correctly ({right / questions:.0%})")
    if behaviour.nonwords or not questions:
        share = "" if behaviour.hit_rate is None else f" ({behaviour.hit_rate:.0%})"
        parts.append(f"{behaviour.hits} of {behaviour.nonwords} hits{share}")
        parts.append(f"{counted(behaviour.false_alarms, 'false alarm')} in {counted(behaviour.words, 'word')}")
    if behaviour.d_prime is not None:
        parts.append(f"d' {behaviour.d_prime:.2f}")
    if behaviour.median_response_time is not None:
        parts.append(f"median response time {1000 * behaviour.median_response_time:.0f} ms")
    return ", ".join(parts)
