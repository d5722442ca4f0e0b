"""Opening a session's recording with its own channel map and unit, and not with those of a later subject."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from analysis.readers.opening import open_recording
from analysis.readers.recording import Recording
from study.channels import AVERAGE
from study.errors import InputError
from study.sessions import Session
from study.settings import Settings
from study.settings.recording import RecordingSettings
from study.setups import setup_of, setup_values, store_setup
from study.usable_eeg import listed_as_bad

SCALE = ("stream", "unit", "gain")
NAMES = ("cap", "channel_names", "online_reference")


def open_with_own_setup(session: Session, path: Path, name: str, settings: Settings) -> Recording:
    """Open the recording that a session knows by this name. A set-up that had to be completed is kept so."""
    own = setup_of(session, name)
    recording, used = open_completed(session, path, own, settings)
    if setup_values(used) != setup_values(own) and not _lacking(recording, session, settings):
        with suppress(OSError):  # a study on a read-only disk can still be exported
            store_setup(session, name, used)
    return recording


def open_completed(
    session: Session, path: Path, own: RecordingSettings, settings: Settings
) -> tuple[Recording, RecordingSettings]:
    """Return a recording and its set-up: its own, with the study's present settings only where it cannot do without."""
    today, info = settings.recording, session.info
    own = own.model_copy(update={"max_jitter": today.max_jitter})
    relabel = f"`n400lab relabel STUDY --subject {info.subject} --session {info.session}`"

    def opened(setup: RecordingSettings) -> Recording:
        if info.details.get("channel_names") == setup.channel_names:  # an export has these names already
            setup = setup.model_copy(update={"channel_names": {}})
        return open_recording(path, setup)

    try:
        recording = opened(own)
    except InputError:
        own = _with(own, today, SCALE)
        try:
            recording = opened(own)
        except InputError as error:
            hint = f" Then give the settings to this recording with {relabel}." if _differences(own, today) else ""
            raise InputError(f"{error}{hint}") from None
    if _differences(own, today, NAMES) and (lacking := _lacking(recording, session, settings)):
        other = opened(renamed := _with(own, today, NAMES))
        if len(_lacking(other, session, settings)) < len(lacking):
            if not _only_adds(renamed, own):
                raise InputError(
                    f"{path} has no usable channel {lacking[0]} under the names that it was recorded or imported "
                    f"with. If the study's present `recording` settings are right for it, run {relabel}."
                )
            recording, own = other, renamed
    if differences := [key for key in _differences(own, today) if key != "stream"]:
        kept = (
            f"It keeps its own recording.{', recording.'.join(differences)}, which the study's settings have changed "
            f"since. If the present ones are right for it, run {relabel}."
        )
        recording = replace(recording, notes=(*recording.notes, kept))
    return recording, own


def _with(own: RecordingSettings, today: RecordingSettings, keys: tuple[str, ...]) -> RecordingSettings:
    return own.model_copy(update={key: getattr(today, key) for key in keys})


def _differences(own: RecordingSettings, today: RecordingSettings, keys: tuple[str, ...] = SCALE + NAMES) -> list[str]:
    return [key for key in keys if getattr(own, key) != getattr(today, key)]


def _only_adds(new: RecordingSettings, old: RecordingSettings) -> bool:
    kept = old.cap in (None, new.cap) and old.online_reference in (None, new.online_reference)
    return kept and old.channel_names.items() <= new.channel_names.items()


def _lacking(recording: Recording, session: Session, settings: Settings) -> list[str]:
    """Return the channels that the analysis needs and that are missing, or that were the amplifier's reference."""
    if not recording.length:
        return []
    steps, middle = settings.preprocessing, recording.length // 2
    varies = np.ptp(recording.read(middle, min(middle + round(recording.rate), recording.length)), axis=1) > 0
    there = [
        AVERAGE,
        recording.online_reference or "",
        *listed_as_bad(steps, session.info.subject, session.info.session),
    ]
    live = {name.casefold() for name in [*there, *np.array(recording.channels)[varies]]}
    present = live | {name.casefold() for name in recording.channels}
    lacking = [name for name in steps.reference if name.casefold() not in live]
    return lacking + [name for name in (*steps.eog, *settings.analysis.roi) if name.casefold() not in present]
