"""The settings that describe one recording, such as its channel map. They stay with it when the study's change."""

import json
from typing import Any

from study.errors import InputError
from study.formats.files import require_format, write_json
from study.sessions import Session
from study.settings.recording import RecordingSettings

SETUPS_NAME = "setups.json"
SETUPS_FORMAT = 1
SETUP_FIELDS = ("stream", "unit", "gain", "cap", "channel_names", "online_reference")
LATEST = "latest"
"""The name for the set-up of a session's latest run, which a recording that is attached later takes."""


def setup_of(session: Session, name: str) -> RecordingSettings:
    """Return the settings of one of a session's recordings. One that has none of its own has the session's."""
    stored = _stored(session).get(name)
    return session.settings().recording if stored is None else stored


def store_setup(session: Session, name: str, settings: RecordingSettings) -> None:
    """Keep a recording's settings, under its file's name if it was recorded into the session's folder."""
    setups = {key: setup_values(setup) for key, setup in (_stored(session) | {name: settings}).items()}
    write_json(session.folder / SETUPS_NAME, {"format": SETUPS_FORMAT, "recordings": setups})


def setup_values(settings: RecordingSettings) -> dict[str, Any]:
    """Return those of the settings that belong to a recording."""
    return settings.model_dump(include=set(SETUP_FIELDS))


def _stored(session: Session) -> dict[str, RecordingSettings]:
    path = session.folder / SETUPS_NAME
    if not path.exists():
        return {}
    try:
        content = json.loads(path.read_bytes())
        require_format(content["format"], SETUPS_FORMAT, path)
        return {name: RecordingSettings.model_validate(values) for name, values in content["recordings"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged. Restore it from a backup.") from None
