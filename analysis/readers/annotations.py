"""A file's named events, sorted into breaks in the recording, its owner's marks of artefacts, and triggers."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from analysis.readers.recording import Mark, Triggers
from analysis.readers.triggers import named_triggers, trigger_label

# EEGLAB writes a boundary as -99 where its events are numbers.
BREAK = re.compile(r"new segment.*|dc correction.*|(bad[ _]|edge[ _])?boundary|bad_acq_skip|-99(\.0*)?")
ARTEFACT = re.compile(r"bad[ _].*|arti?e?fact[ _/].*")
# These may be stimuli as well, such as the word "badger". They are marks only if they last.
LASTING_ARTEFACT = re.compile(r"bad.*|arti?e?facts?|reject(ed)?")


class Annotation(NamedTuple):
    """A named event, in samples from the recording's first. With no `channels`, it is about all of them."""

    start: float
    length: float
    text: str
    channels: tuple[str, ...] = ()


class Sorted(NamedTuple):
    breaks: list[int]
    marks: tuple[Mark, ...]
    triggers: list[Triggers]


def sort_annotations(annotations: Iterable[Annotation], rate: float) -> Sorted:
    """Return what the annotations of a file whose clock is its count of samples mean."""
    breaks, marks, events = list[int](), list[Mark](), list[Annotation]()
    for annotation in annotations:
        start, length, text, _ = annotation
        label = trigger_label(text)
        if BREAK.fullmatch(label):
            ends = [start, start + length] if label == "bad_acq_skip" else [start]
            breaks += [math.ceil(end - 0.25) for end in ends]  # EEGLAB puts a boundary between two samples
            continue
        if ARTEFACT.fullmatch(label) or (length > 1.5 and LASTING_ARTEFACT.fullmatch(label)):
            marks += [mark_at(start, length, text, name) for name in annotation.channels or [None]]
        if not ARTEFACT.fullmatch(label):
            events.append(annotation)
    times = np.array([event.start for event in events]) / rate
    return Sorted(breaks, tuple(marks), named_triggers("annotations", times, [event.text for event in events]))


def mark_at(start: float, length: float, label: str, channel: str | None = None) -> Mark:
    """Return a mark of at least one sample."""
    return Mark(round(start), max(round(start) + 1, round(start + length)), label, channel)
