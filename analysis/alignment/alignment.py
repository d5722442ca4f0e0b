"""When each trial of a log began on a recording's clock, or why the two do not belong together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.alignment.trigger_matching import LOOSE_SECONDS, MAX_DRIFT, MIN_SCORE, Events, match, match_by_order
from analysis.readers.recording import Recording, Triggers
from analysis.readers.triggers import trigger_label
from study.arrays import Floats, Indices
from study.errors import InputError, first_few
from study.triggers import MARKER_STREAM, source_id

NONWORD_NAMES = ("nonword", "non-word", "pseudoword")
SEGMENT_GAP = 1e5  # seconds put between a log's segments, whose clocks have nothing in common
MIN_SHARE = 0.5


@dataclass(frozen=True)
class Alignment:
    """Each trial's time on the recording's clock (NaN where it was not found), and how that was settled."""

    times: Floats
    source: str = "nothing"
    residuals: Floats | None = None
    """For each trial, by how many seconds its trigger missed the line through the others."""
    drift: float = 0.0
    extra_triggers: int = 0
    glitches: int = 0

    @property
    def matched(self) -> int:
        return int(np.isfinite(self.times).sum())


class MismatchError(InputError):
    """A recording does not belong to a log."""


def align(
    events: pd.DataFrame, recording: Recording, *, session_id: str | None, categories: Mapping[str, str]
) -> Alignment:
    """Find a log's events in a recording, by n400lab's own markers or else by triggers.

    A recording with too few events to tell gives an alignment with no trials. One whose events belong to another
    log is refused. Where all of the log's times are equal, only the order of its codes can be used.
    `session_id` is None for a log that n400lab did not write.
    """
    if by_markers := _by_markers(events, recording, session_id):
        return by_markers
    attempts = [
        _by_triggers(events, recording, source, trial_labels, trigger_labels)
        for source in recording.triggers
        for trial_labels, trigger_labels in _readings(events, source, categories)
    ]
    attempts.sort(key=lambda attempt: -attempt.matched)
    best = attempts[0] if attempts else Alignment(np.full(len(events), np.nan))
    possible = min(best.matched + best.extra_triggers, len(events))
    offered = max((len(source.times) for source in recording.triggers), default=0)
    if best.matched < MIN_SHARE * possible if best.matched else offered >= 2 * MIN_SCORE:
        raise MismatchError(
            f"{recording.path} does not fit this log: only {best.matched} of the {len(events):,} trials can be told "
            f"from the codes and intervals of its triggers ({describe_triggers(recording)}). Check that both are "
            "this person's. If the log has other codes or none, say what the triggers mean in recording.categories."
        )
    _require_no_extra_time(events, recording, best)
    return best


def describe_triggers(recording: Recording) -> str:
    """Return the commonest triggers of each source with their counts, for a message."""
    parts = []
    for source in recording.triggers:
        counts = pd.Series(source.labels).value_counts()
        listed = first_few((f'"{label[:30]}" ×{count}' for label, count in counts.items()), 6)
        parts.append(f"{source.source}: {listed}")
    return "; ".join(parts) or "there are none"


def categories_of(labels: NDArray[np.str_], categories: Mapping[str, str]) -> NDArray[np.str_]:
    """Return the category that recording.categories gives to each trigger, or ""."""
    known = {trigger_label(label): name for label, name in categories.items()}
    names = [known.get(label, "") for label in labels.tolist()]
    return np.array(["nonword" if name.casefold() in NONWORD_NAMES else name for name in names], dtype=str)


def _by_markers(events: pd.DataFrame, recording: Recording, session_id: str | None) -> Alignment | None:
    """Place trials by the session's own markers. They share the log's clock, so one that was lost does no harm."""
    logged, segments = events.time.to_numpy(), events.segment.to_numpy()
    rows = {key: row for row, key in enumerate(zip(events.trial, logged.round(6), events.text, strict=True))}
    times = np.full(len(events), np.nan)
    for stream in recording.markers:
        for time, record in zip(stream.times, stream.records, strict=True):
            key = (record.get("trial"), np.round(record["time"], 6), record.get("text"))
            if record.get("type") == "stimulus" and all(map(np.isscalar, key)) and key in rows:
                times[rows[key]] = time
    found = np.isfinite(times)
    senders = {stream.source_id for stream in recording.markers}
    if not found.any() and source_id(MARKER_STREAM, session_id or "") not in senders:
        stimuli = sum(record.get("type") == "stimulus" for stream in recording.markers for record in stream.records)
        if stimuli > 1 and session_id is not None:  # a crash can keep one stimulus out of the log
            raise MismatchError(
                f"{recording.path} holds the markers of another n400lab session than this log's. "
                "Check that both are this person's."
            )
        return None
    residuals, drift = _residuals(logged, times, segments)
    for segment in np.unique(segments[found]):
        inside = segments == segment
        known = inside & found
        times[inside] = logged[inside] + np.interp(logged[inside], logged[known], (times - logged)[known])
    times[~found & (recording.samples_at(times) < 0)] = np.nan
    return Alignment(times, MARKER_STREAM, residuals, drift)


def _readings(
    events: pd.DataFrame, source: Triggers, categories: Mapping[str, str]
) -> Iterator[tuple[NDArray[np.str_], NDArray[np.str_]]]:
    """Yield the ways in which trials and triggers can be given labels that should agree."""
    has_codes = events.code.notna().any()
    if has_codes:
        yield events.code.astype("str").fillna("?").to_numpy(dtype=str), source.labels
    meanings = categories_of(source.labels, categories)
    shown = events.category.mask(events.kind == "nonword", "nonword").replace("", "?")
    if (meanings != "").any():
        yield shown.to_numpy(dtype=str), meanings
        return
    for names in (events.text, shown):
        labels = names.map(trigger_label).to_numpy(dtype=str)
        if np.isin(source.labels, labels).mean() > 0.1:
            yield labels, source.labels
            return
    if events.time.nunique() > 1 and (not has_codes or len(set(source.labels)) == 1):
        yield np.full(len(events), "any"), np.full(len(source.labels), "any")


def _by_triggers(
    events: pd.DataFrame,
    recording: Recording,
    source: Triggers,
    trial_labels: NDArray[np.str_],
    trigger_labels: NDArray[np.str_],
) -> Alignment:
    names, trial_codes = np.unique(trial_labels, return_inverse=True)
    usable = np.isin(trigger_labels, names)
    triggers = Events(source.times[usable], np.searchsorted(names, trigger_labels[usable]))
    logged = _unbroken_clock(events)
    timed = events.time.nunique() > 1
    if timed:
        rows, found = match(Events(logged, trial_codes), triggers, recording.rate)
    else:
        rows, found = match_by_order(trial_codes, triggers.codes)
    times = np.full(len(events), np.nan)
    times[rows] = triggers.times[found]
    residuals, drift = _residuals(logged, times, events.segment.to_numpy()) if timed else (None, 0.0)
    return Alignment(times, source.source, residuals, drift, len(triggers) - len(found), source.glitches)


def _unbroken_clock(events: pd.DataFrame) -> Floats:
    steps = events.time.diff().mask(events.segment.diff() != 0, SEGMENT_GAP)
    return steps.cumsum().to_numpy()


def _jumps(logged: Floats, times: Floats) -> Floats:
    """Return by how much more than the log the recording's clock moved between trials, or 0 if they agree."""
    steps = np.diff(logged)
    excess = np.diff(times) - steps
    return np.where(abs(excess) > 4 * LOOSE_SECONDS + MAX_DRIFT * steps, excess, 0)


def _residuals(logged: Floats, times: Floats, segments: Indices) -> tuple[Floats, float]:
    """Return what is left of the clocks' difference after one drift, and one offset between each two pauses."""
    residuals, found = np.full(len(times), np.nan), np.flatnonzero(np.isfinite(times))
    if not len(found):
        return residuals, 0.0
    paused = (_jumps(logged[found], times[found]) != 0) | (np.diff(segments[found]) != 0)
    clocks = pd.DataFrame({"log": logged[found], "difference": (times - logged)[found]})
    clocks -= clocks.groupby(np.cumsum([0, *paused])).transform("mean")
    drift = float(clocks.log @ clocks.difference / max(clocks.log @ clocks.log, 1e-9))
    residuals[found] = clocks.difference - drift * clocks.log
    return residuals, drift


def _require_no_extra_time(events: pd.DataFrame, recording: Recording, alignment: Alignment) -> None:
    """Refuse a recording of someone else with the same plan: a pause can shorten a break, but nothing lengthens it."""
    found = np.flatnonzero(np.isfinite(alignment.times))
    jumps = _jumps(_unbroken_clock(events)[found], alignment.times[found])
    if alignment.residuals is not None and (jumps > 0).any():
        place = int(np.argmax(jumps))
        raise MismatchError(
            f"{recording.path} has this log's stimuli, but {jumps[place]:.1f} s more passed in it before trial "
            f"{events.trial.iloc[found[place + 1]]} than the log says. It is probably of someone else who saw the "
            "same plan. Check whose file it is; if the log's clock stood still in breaks, delete its column of times."
        )
