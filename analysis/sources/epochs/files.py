"""Files of epochs: MNE's FIF, epoched EEGLAB and segmented BrainVision."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.dataset import DROPPED_TRIAL, Header
from analysis.readers.brainvision import open_brainvision
from analysis.sources.epochs.stored import StoredEpochs, events_of
from study.arrays import Samples
from study.channels import NOT_EEG
from study.errors import InputError
from study.formats.files import read_text
from study.sessions import MODES

if TYPE_CHECKING:
    import mne

FIF = re.compile(r"\.fif(\.gz)?$", re.IGNORECASE)
SHORTEST_INTERVAL = 0.05  # seconds; events that are closer were numbered, not timed
IGNORED = ("IGNORED",)
EEGLAB_OWN = ("type", "latency", "duration", "urevent", "epoch")


def holds_epochs(path: Path) -> bool:
    """Say whether a file holds epochs. One that cannot be read does not, so that its own reader says why."""
    try:
        if FIF.search(path.name):
            import mne

            named = re.search(r"[-_](epo|raw|eeg)\.fif", path.name.lower())
            return path.is_file() and (named[1] == "epo" if named else mne.what(path) == "epochs")
        if path.suffix.lower() == ".set":
            return bool(_eeglab_fields(path, ["trials"])["trials"] > 1)
        return path.suffix.lower() == ".vhdr" and bool(
            re.search(r"(?im)^SegmentationType=MARKERBASED", read_text(path))
        )
    except Exception:  # each library fails in its own way
        return False


def open_epochs(path: Path) -> StoredEpochs:
    """Open a file that `holds_epochs`."""
    import mne

    try:
        if FIF.search(path.name):
            return from_mne(mne.read_epochs(path, preload=False, verbose="error"), path)
        return _eeglab(path) if path.suffix.lower() == ".set" else _brainvision(path)
    except InputError:
        raise
    except Exception as error:  # each library fails in its own way
        raise _unreadable(path, error) from None


def from_mne(epochs: "mne.BaseEpochs", path: Path) -> StoredEpochs:
    """Return MNE's epochs, with a trial for each that its drop log says was rejected."""
    if not epochs.preload and epochs.filename is None:
        epochs = epochs.copy().drop_bad(verbose="error")
    if not len(epochs):
        raise InputError(f"{path} holds no epoch. Check whether all were rejected.")
    info, samples = epochs.info, epochs.events[:, 0]
    rate = float(np.squeeze(epochs._raw_sfreq))  # MNE counts events at the recording's rate, under no public name
    is_timed = len(samples) > 1 and np.median(np.diff(np.sort(samples))) / rate >= SHORTEST_INTERVAL
    mode = next((mode for mode in MODES if f"n400lab-{mode}" in (info["description"] or "")), None)
    slots = [slot for slot, reasons in enumerate(epochs.drop_log) if reasons and reasons != IGNORED]
    notes = [] if epochs.annotations is None else epochs.annotations
    rows = [json.loads(one["extras"]["row"]) for one in notes if one["description"] == DROPPED_TRIAL]
    known = {row["slot"]: row for row in rows}
    names, gaps = {code: name for name, code in epochs.event_id.items()}, len(slots)
    events = events_of(
        [*range(len(samples)), *[np.nan] * gaps],
        [*epochs.selection, *slots],
        [*(names[code] for code in epochs.events[:, 2]), *[""] * gaps],
        [*map(str, epochs.events[:, 2]), *[""] * gaps],
        [*(samples / rate if is_timed else samples * np.nan), *[np.nan] * gaps],
    )
    metadata = pd.DataFrame(index=range(len(samples))) if epochs.metadata is None else epochs.metadata
    dropped = pd.DataFrame([known.get(slot, {}) for slot in slots]).drop(columns="slot", errors="ignore")
    metadata = pd.concat([metadata.astype(object), dropped.astype(object)], ignore_index=True)

    def load() -> Samples:
        try:
            return np.multiply(epochs.get_data(copy=False, verbose="error"), 1e6, dtype=np.float32)
        except Exception as error:
            raise _unreadable(path, error) from None

    return StoredEpochs(
        path,
        tuple(epochs.ch_names),
        tuple(kind == "eeg" for kind in epochs.get_channel_types()),
        np.array(epochs.times),
        load,
        events,
        metadata.reindex(events.index).infer_objects(),
        Header(
            band=(info["highpass"], info["lowpass"]),
            baseline=epochs.baseline and (float(epochs.baseline[0]), float(epochs.baseline[1])),
            is_referenced=bool(info["custom_ref_applied"]),
            recording_rate=rate if is_timed else None,
        ),
        tuple(info["bads"]),
        mode=mode,
        ignored=epochs.drop_log.count(IGNORED),
    )


def _unreadable(path: Path, error: Exception) -> InputError:
    reason = str(error) or type(error).__name__
    return InputError(f"{path} cannot be read as epochs ({reason}). Check that it is whole, or save it again.")


def _eeglab_fields(path: Path, names: list[str]) -> dict[str, Any]:
    from pymatreader import read_mat

    content = read_mat(path, variable_names=["EEG", *names])
    return dict(content.get("EEG", content))


def _structs(fields: Any) -> pd.DataFrame:
    """Return a MATLAB struct array as a table, in which an empty or many-valued field is missing."""
    columns = fields.items() if isinstance(fields, dict) else ()
    return pd.DataFrame({name: [cell if np.isscalar(cell) else None for cell in cells] for name, cells in columns})


def _label(value: object) -> str:
    return str(value).strip().removesuffix(".0")


def _eeglab(path: Path) -> StoredEpochs:
    """Each epoch's trial is its event at time 0. Events of those types that only `urevent` still has were dropped."""
    import mne

    fields = _eeglab_fields(path, ["event", "urevent", "reject"])
    epochs = mne.read_epochs_eeglab(path, verbose="error")
    count, length, rate = len(epochs), len(epochs.times), epochs.info["sfreq"]
    table = _structs(fields.get("event"))
    table = table.reindex(columns=list(dict.fromkeys([*EEGLAB_OWN, *table])))
    places = (table.latency - 1 + epochs.times[0] * rate) / length
    table = table.assign(epoch=places.round(), type=table.type.map(_label))[abs(places - places.round()) * length <= 1]
    table = _one_event_each(path, table[table.type != "boundary"], count)
    originals = _structs(fields.get("urevent"))
    originals.index += 1
    tells_drops = table.urevent.isin(originals.index).all() and table.urevent.is_unique and "latency" in originals
    if tells_drops:
        originals = originals.assign(type=originals.type.map(_label), urevent=originals.index)
        dropped = originals[originals.type.isin(table.type) & ~originals.urevent.isin(table.urevent)]
        table = pd.concat([table, dropped.drop(columns="epoch", errors="ignore")], ignore_index=True)
    slots = table.urevent.rank().astype(int) - 1 if tells_drops else table.index
    onsets = (originals.latency[table.urevent.astype(int)] - 1) / rate if tells_drops else table.epoch * np.nan
    rejections = fields["reject"] if isinstance(fields.get("reject"), dict) else {}
    marks = [
        mark for name, mark in rejections.items() if re.fullmatch("rej[a-z]+", name) and np.shape(mark) == (count,)
    ]
    return StoredEpochs(
        path,
        tuple(epochs.ch_names),
        tuple(kind == "eeg" for kind in epochs.get_channel_types()),
        np.array(epochs.times),
        lambda: np.multiply(mne.read_epochs_eeglab(path, verbose="error").get_data(copy=False), 1e6, dtype=np.float32),
        events_of(table.epoch, slots, table.type, table.type, onsets),
        table.drop(columns=list(EEGLAB_OWN)),
        marked=np.any([np.zeros(count), *marks], axis=0),
        tells_drops=bool(tells_drops),
    )


def _brainvision(path: Path) -> StoredEpochs:
    """Each segment's trial is the marker at its "Time 0". The file keeps no record of dropped segments."""
    recording = open_brainvision(path)
    count, lengths = len(recording.pieces), {piece.stop - piece.start for piece in recording.pieces}
    markers = pd.DataFrame(
        [
            (round(time * recording.rate), label)
            for source in recording.triggers
            for time, label in zip(source.times, source.labels.tolist(), strict=True)
        ],
        columns=["sample", "type"],
    )
    is_zero, length = markers.type.str.startswith("time 0"), max(lengths)
    zeros = set(markers["sample"][is_zero] % length)
    if len(lengths) > 1 or len(zeros) != 1:
        raise InputError(
            f'{path} has segments that differ in length, or in their marker "Time 0". Cut them around one kind of '
            "marker, or export the EEG before the segmentation."
        )
    (zero,) = zeros
    at_zero = markers[~is_zero & (markers["sample"] % length == zero)]
    labels = _one_event_each(path, at_zero.assign(epoch=at_zero["sample"] // length), count).type
    starts = length * np.arange(count)
    eeg = [
        name
        for name, is_eeg in zip(recording.channels, recording.is_eeg, strict=True)
        if is_eeg and not NOT_EEG.search(name)
    ]

    def load() -> Samples:
        data = recording.read(0, count * length) * recording.gains[:, None].astype(np.float32)
        return data.reshape(-1, count, length).transpose(1, 0, 2)

    return StoredEpochs(
        path,
        recording.channels,
        recording.is_eeg,
        (np.arange(length) - zero) / recording.rate,
        load,
        events_of(range(count), range(count), labels, labels, [np.nan] * count),
        pd.DataFrame(index=range(count)),
        marked=recording.marked(starts, starts + length, eeg) != "",
        tells_drops=False,
    )


def _one_event_each(path: Path, events: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return the events at time 0 by `epoch`, having checked that each epoch has one `type` of event there."""
    events = events.drop_duplicates(["epoch", "type"]).sort_values("epoch", ignore_index=True)
    for number in np.flatnonzero(np.bincount(events.epoch.to_numpy(dtype=int), minlength=count) != 1):
        types = " and ".join(events.type[events.epoch == number])
        raise InputError(
            f"{path}: epoch {number + 1} has {f'the events {types}' if types else 'no event'} at time 0, so its trial "
            "is not known. Keep one event there in each epoch."
        )
    return events
