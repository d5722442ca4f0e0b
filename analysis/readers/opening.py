"""Opening a recording of any format, with the study's names for its channels and its unit checked."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from analysis.preprocessing.channels import standard_name
from analysis.readers.brainvision import open_brainvision
from analysis.readers.recording import Recording
from study.channels import NOT_EEG, microvolts_in, study_names
from study.errors import InputError, first_few
from study.settings.recording import RecordingSettings
from study.usable_eeg import PLAUSIBLE_MICROVOLTS

FORMATS = (".bdf", ".edf", ".vhdr", ".set", ".fif", ".fif.gz", ".xdf")
HEADER_OF = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".dat": ".vhdr", ".fdt": ".set"}
PROBES = 9


def open_recording(path: Path, settings: RecordingSettings) -> Recording:
    """Open a recording without loading its samples."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check its name and folder.")
    if not path.name.lower().endswith(FORMATS):
        header = HEADER_OF.get(path.suffix.lower())
        mend = f"Name its {header} file instead." if header else f"Use one of: {', '.join(FORMATS)}."
        raise InputError(f"{path} is not a kind of recording that n400lab opens. {mend}")
    if path.suffix.lower() == ".xdf":
        from analysis.readers.xdf_files import open_xdf

        recording = open_xdf(path, settings)
    elif path.suffix.lower() == ".vhdr":
        recording = open_brainvision(path)
    else:
        from analysis.readers.mne_files import open_with_mne

        recording = open_with_mne(path)
    return with_setup(recording, settings)


def with_setup(recording: Recording, settings: RecordingSettings) -> Recording:
    """Return a recording with the study's names for its channels, and in a unit in which it can be EEG."""
    if not recording.length:
        return recording
    return _in_microvolts(_renamed(_told_apart(recording), settings), settings)


def _told_apart(recording: Recording) -> Recording:
    """Number the channels that share a name, as MNE does, so that none is taken for another."""
    folded = [name.casefold() for name in recording.channels]
    numbered = {
        row: f"{name}-{folded[:row].count(folded[row])}"
        for row, name in enumerate(recording.channels)
        if folded.count(folded[row]) > 1
    }
    if not numbered:
        return recording
    told = f"Channels that share a name are numbered: {first_few(numbered.values())}."
    channels = tuple(numbered.get(row, name) for row, name in enumerate(recording.channels))
    marks = [mark._replace(channel=None) if mark.channel not in channels else mark for mark in recording.marks]
    return replace(recording, channels=channels, marks=tuple(marks), notes=(*recording.notes, told))


def _renamed(recording: Recording, settings: RecordingSettings) -> Recording:
    channels = tuple(map(standard_name, study_names(recording.channels, settings)))
    new_names: dict[str | None, str] = dict(zip(recording.channels, channels, strict=True))
    repeated = [name for name, count in Counter(map(str.casefold, channels)).items() if count > 1]
    if repeated:
        raise InputError(
            f'{recording.path} would have two channels named "{standard_name(repeated[0])}". '
            "Give one another name in recording.channel_names."
        )
    return replace(
        recording,
        channels=channels,
        labels=recording.channels,
        is_eeg=tuple(eeg and not NOT_EEG.search(name) for name, eeg in zip(channels, recording.is_eeg, strict=True)),
        bad_channels=tuple(new_names[name] for name in recording.bad_channels if name in new_names),
        marks=tuple(mark._replace(channel=new_names.get(mark.channel, mark.channel)) for mark in recording.marks),
        online_reference=settings.online_reference,
    )


def _in_microvolts(recording: Recording, settings: RecordingSettings) -> Recording:
    """Return the recording in the file's own unit if EEG can be of that size, else in the one the settings give."""
    low, high = PLAUSIBLE_MICROVOLTS
    stated, others, unit = recording.gains, recording.other_gains, microvolts_in(settings.unit or "")
    if others is None:  # MNE gives volts, whether the file's numbers are that or it has taken them for µV
        others = [np.full_like(stated, unit), stated * unit] if unit else []
    for gains in [stated, *others]:
        size = _typical_size(replace(recording, gains=gains))
        if size is None or low <= size <= high:
            return replace(recording, gains=gains)
    raise InputError(
        f"{recording.path}: a typical channel varies by {size:.2g} µV within a second, and EEG varies by about 10. "
        "Either the unit is wrong, so set recording.unit to nV, uV, mV or V, or no electrodes were connected."
    )


def _typical_size(recording: Recording) -> float | None:
    """Return the median SD in µV of a second of EEG, or None where too little was recorded, or nothing varies."""
    second, rows = max(2, round(recording.rate)), np.flatnonzero(recording.is_eeg)
    if recording.length < second:
        return None
    starts = np.linspace(0, recording.length - second, PROBES).astype(int)
    probes = np.array([recording.read(start, start + second)[rows] for start in starts], np.float64)
    sizes = np.nan_to_num(probes, posinf=0, neginf=0).std(axis=-1) * recording.gains[rows]
    varying = sizes[np.ptp(np.nan_to_num(probes, posinf=0, neginf=0), axis=-1) > 0]
    return float(np.median(varying)) if len(varying) else None
