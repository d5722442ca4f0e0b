"""When each trial of a log began on a recording's clock, or why the two do not belong together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.alignment.order_matching import match_by_order
from analysis.alignment.trigger_matching import LOOSE_SECONDS, MAX_DRIFT, MIN_SCORE, Events, match
from analysis.alignment.trigger_sources import SAME_EVENT_SECONDS, categories_of, describe_triggers, several_fit
from analysis.readers.recording import Recording, Triggers
from analysis.readers.triggers import trigger_label
from study.arrays import Floats, Indices
from study.errors import InputError, option
from study.triggers import MARKER_STREAM, source_id

SEGMENT_GAP = 1e5  # seconds put between a log's segments, whose clocks have nothing in common
MIN_SHARE = 0.5
ANY = "any"
TIMES_ALONE = 0.9  # what a match by intervals alone counts for, against one that has the codes too
BREAK_INTERVALS = 3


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
    by_lsl: bool = False
    """Whether the times are LSL's stamps, and not those of triggers that passed through the amplifier."""

    @classmethod
    def none(cls, trials: int) -> Self:
        return cls(np.full(trials, np.nan))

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
    best = _best_source(events, recording, categories)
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


def disagree(one: Alignment, other: Alignment) -> bool:
    """Say whether two alignments of one log put its trials at different events."""
    apart = abs(one.times - other.times)
    return not np.isfinite(apart).any() or bool(np.nanmedian(apart) > SAME_EVENT_SECONDS)


def require_same_breaks(events: pd.DataFrame, recording: Recording, alignment: Alignment) -> None:
    """Refuse a recording in which a break is shorter than in the log, unless the file shows a pause there."""
    found, logged = np.flatnonzero(np.isfinite(alignment.times)), _unbroken_clock(events)
    jumps, intervals = _jumps(logged[found], alignment.times[found]), np.diff(logged)
    for place in np.flatnonzero(jumps < 0):
        first, last = found[place], found[place + 1]
        before, after = recording.samples_at(alignment.times[[first, last]])
        longest = intervals[first:last].max()
        is_break = max(BREAK_INTERVALS * np.median(intervals), -jumps[place]) < longest < SEGMENT_GAP / 2
        if is_break and any(piece.start <= before and after < piece.stop for piece in recording.pieces):
            raise MismatchError(
                f"{recording.path} has this log's stimuli, but the break before trial "
                f"{events.trial.iloc[first + 1 + intervals[first:last].argmax()]} is {-jumps[place]:.1f} s shorter in "
                "it than in the log, and it shows no pause there. It is probably of someone else who saw the same "
                f"plan. Check whose file it is; if the recording was paused there, add {option('paused', True)}."
            )


def _best_source(events: pd.DataFrame, recording: Recording, categories: Mapping[str, str]) -> Alignment:
    """Align by the source that matches most trials, and refuse if another fits as well at other times."""
    attempts = [
        (_by_triggers(events, recording, source, *labels), TIMES_ALONE if (labels[0] == ANY).all() else 1.0)
        for source in recording.triggers
        for labels in _readings(events, source, categories)
    ]
    best, weight = max(attempts, key=lambda pair: pair[0].matched * pair[1], default=(Alignment.none(len(events)), 1))
    enough = max(MIN_SCORE, MIN_SHARE * best.matched)
    rivals = [one for one, its in attempts if its >= weight and one.matched >= enough and one.source != best.source]
    if names := [one.source for one in rivals if disagree(one, best)]:
        raise several_fit(recording, [best.source, *names])
    return best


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
    return Alignment(times, MARKER_STREAM, residuals, drift, by_lsl=True)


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
        yield np.full(len(events), ANY), np.full(len(source.labels), ANY)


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
        pauses = None if recording.host_clocks else [piece.times[0] for piece in recording.pieces[1:]]
        rows, found = match(Events(logged, trial_codes), triggers, recording.rate, pauses)
    else:
        rows, found = match_by_order(trial_codes, triggers)
    times = np.full(len(events), np.nan)
    times[rows] = triggers.times[found]
    residuals, drift = _residuals(logged, times, events.segment.to_numpy()) if timed else (None, 0.0)
    extra = len(triggers) - len(found)
    return Alignment(times, source.source, residuals, drift, extra, source.glitches, source.by_lsl)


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
