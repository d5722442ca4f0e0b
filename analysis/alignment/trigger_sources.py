"""Which of a recording's streams, channels or kinds of marker has the stimuli."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.readers.recording import Recording, Triggers
from analysis.readers.triggers import trigger_label
from study.errors import InputError, first_few, option

NONWORD_NAMES = ("nonword", "non-word", "pseudoword")
SAME_EVENT_SECONDS = 0.15  # two sources that are this close tell of one event; no one responds so fast
STRAY_EVENTS, STRAY_SHARE = 3, 0.05
COUNTER_STEPS = 8


def categories_of(labels: NDArray[np.str_], categories: Mapping[str, str]) -> NDArray[np.str_]:
    """Return the category that recording.categories gives to each trigger, or ""."""
    known: dict[str, str] = {}
    for label, name in categories.items():
        if known.setdefault(trigger_label(label), name) != name:
            raise InputError(
                f'recording.categories gives two meanings to the trigger "{trigger_label(label)}". Keep one.'
            )
    names = [known.get(label, "") for label in labels.tolist()]
    return np.array(["nonword" if name.casefold() in NONWORD_NAMES else name for name in names], dtype=str)


def describe_triggers(recording: Recording) -> str:
    """Return the commonest triggers of each source with their counts, for a message."""
    return "; ".join(f"{one.source}: {counted(one.labels)}" for one in recording.triggers) or "there are none"


def counted(labels: NDArray[np.str_]) -> str:
    """Return the commonest labels with their counts."""
    return first_few((f'"{str(label)[:30]}" ×{count}' for label, count in pd.Series(labels).value_counts().items()), 6)


def with_sources(recording: Recording, names: Sequence[str]) -> Recording:
    """Return a recording whose triggers are those of the named sources as one, or as it is if none is named."""
    if not names:
        return recording
    known = {source.source.casefold(): source for source in recording.triggers}
    for name in names:
        if name.casefold() not in known:
            raise InputError(
                f'{recording.path} has no triggers called "{name}" ({describe_triggers(recording)}). '
                f"Correct {option('triggers')}."
            )
    parts = [known[name] for name in dict.fromkeys(map(str.casefold, names))]
    times, labels = np.concatenate([p.times for p in parts]), np.concatenate([p.labels for p in parts])
    order, name = np.argsort(times, kind="stable"), " and ".join(part.source for part in parts)
    joined = Triggers(name, times[order], labels[order], sum(p.glitches for p in parts), parts[0].by_lsl)
    return replace(recording, triggers=[joined], markers=[])


def several_fit(recording: Recording, names: Iterable[str]) -> InputError:
    """Return the refusal of a recording in which more than one source could be the stimuli."""
    listed = list(dict.fromkeys(names))
    rivals = replace(recording, triggers=[source for source in recording.triggers if source.source in listed])
    return InputError(
        f"{recording.path} has several sources of triggers that could be the stimuli ({describe_triggers(rivals)}). "
        f"Import it with the right one's name, as in {option('triggers', listed[0])}. Name several to join them."
    )


def stimulus_source(recording: Recording, categories: Mapping[str, str]) -> Triggers:
    """Return the source whose triggers recording.categories names. Others may only repeat some of its stimuli."""
    found = []
    for source in recording.triggers:
        names = categories_of(source.labels, categories)
        if (known := names != "").any() and not (known.mean() < 0.5 and _is_counter(source)):
            found.append((source, replace(source, times=source.times[known], labels=names[known])))
    if not found:
        raise InputError(
            f"{recording.path} has no session or log to go with it, and recording.categories names none of its "
            f"triggers ({describe_triggers(recording)}). Give the log with {option('log')}, check "
            f"{option('subject')} and {option('session')}, "
            "or write what the triggers stand for, as in `categories: {1: bird, 2: tool}`."
        )
    source, stimuli = max(found, key=lambda pair: len(pair[1].times))
    stray = min(STRAY_EVENTS, STRAY_SHARE * len(stimuli.times))
    if rivals := [other.source for _, other in found if _count_beyond(stimuli, other) > stray]:
        raise several_fit(recording, [source.source, *rivals])
    return source


def _is_counter(source: Triggers) -> bool:
    """Say whether a source numbers its events, so that its first values only look like codes."""
    if len(source.labels) <= COUNTER_STEPS or not np.char.isdecimal(source.labels).all():
        return False
    return bool(np.mean(np.diff(source.labels.astype(float)) == 1) > 0.95) and len(set(source.labels)) == len(
        source.labels
    )


def _count_beyond(ours: Triggers, theirs: Triggers) -> int:
    """Return how many of their events are not among ours."""
    count = 0
    for label in np.unique(theirs.labels):
        times, own = theirs.times[theirs.labels == label], ours.times[ours.labels == label]
        first, last = (np.searchsorted(own, times + side * SAME_EVENT_SECONDS) for side in (-1, 1))
        count += int(np.count_nonzero(first == last))
    return count
