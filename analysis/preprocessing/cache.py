"""What preprocessing keeps of a session, under a key for its inputs and settings.

Analyses with different settings have different keys, so they can share the folder and run at the same time. The
summary is written last, so a run that is killed leaves nothing that looks finished.
"""

import hashlib
import json
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata, resources
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from analysis.dataset import Header
from analysis.importing.attachments import LIST_NAME, sources_of, watched_files
from analysis.importing.fingerprints import digest_of
from study.arrays import Samples
from study.sessions import INFO_NAME, Session
from study.settings import CONFIG_NAME, Settings
from study.setups import SETUPS_NAME
from study.usable_eeg import bad_channel_key, listed_as_bad

SHAPING_PACKAGES = ("analysis", "stimuli", "model", "study")
SHAPING_LIBRARIES = ("n400lab", "mne", "numpy", "pandas", "python-picard", "pyxdf", "scipy")
KEPT_VARIANTS = 2
IN_USE_SECONDS = 3600


class Summary(BaseModel, frozen=True):
    """A preprocessed session. The epochs are those of the events in `rows`; `reasons` has an entry for every event."""

    channels: list[str]
    times: list[float]
    bad_channels: dict[str, str]
    rows: list[int]
    reasons: list[str]
    notes: list[str]
    header: Header
    culprit: str = ""
    is_imported: bool = False
    """Whether it came as epochs."""


@dataclass(frozen=True)
class Cached:
    """The files of one session under one key."""

    results: Path
    session: Session
    key: str

    @property
    def folder(self) -> Path:
        return self.results / ".cache" / label_of(self.session)

    @property
    def summary(self) -> Path:
        return self.folder / f"{self.key}.json"

    @property
    def array(self) -> Path:
        return self.folder / f"{self.key}.npy"

    @property
    def page(self) -> Path:
        return self.folder / f"{self.key}.html"

    def epochs(self) -> Samples:
        """Return trials x channels x times in µV, mapped from the disk. Changes to them stay in memory."""
        epochs: Samples = np.load(self.array, mmap_mode="c")
        return epochs

    def finished(self) -> Summary | None:
        """Return the summary, if all that goes with it is there."""
        try:
            summary = Summary.model_validate_json(self.summary.read_bytes())
            whole = len(self.epochs()) == len(summary.rows) and self.page.is_file()
        except (OSError, ValueError, EOFError, ValidationError):
            return None
        with suppress(OSError):  # the study may be read-only
            self.summary.touch()
        return summary if whole else None

    def make_room(self) -> None:
        """Remove what other inputs or code made, and all but the latest other settings' results. Hold the lock."""
        inputs = self.key.split("-")[0]
        variants = sorted(
            ((path.stat().st_mtime, path.stem) for path in self.folder.glob(f"{inputs}-*.json")), reverse=True
        )
        kept = {
            key
            for place, (used, key) in enumerate(variants)
            if place < KEPT_VARIANTS or time.time() - used < IN_USE_SECONDS
        }
        for path in self.folder.iterdir():
            if path.stem not in kept - {self.key}:
                with suppress(PermissionError):  # Windows keeps a file that another analysis has open
                    path.unlink()


def label_of(session: Session) -> str:
    """Return the name of a session's files in the results."""
    return session.name + ("" if session.info.mode == "real" else f"_{session.info.mode}")


def bad_channels_of(session: Session, settings: Settings) -> list[str]:
    """Return the channels that the settings list for this subject or this session."""
    return listed_as_bad(settings.preprocessing, session.info.subject, session.info.session)


def chosen_components(session: Session, settings: Settings) -> tuple[int, ...] | None:
    """Return the components that the settings list for this session, or else for its subject; None if for neither."""
    listed = {bad_channel_key(key): numbers for key, numbers in settings.preprocessing.ica_remove.items()}
    subject = session.info.subject.casefold()
    return listed.get(f"{subject}/{session.info.session}", listed.get(subject))


def input_key(session: Session, settings: Settings) -> str:
    """Return a digest of all that a session's epochs depend on."""
    texts = [session.folder / name for name in (INFO_NAME, CONFIG_NAME, LIST_NAME, SETUPS_NAME, session.log_path.name)]
    parts = [part for source in sources_of(session) for part in watched_files(source)]
    inputs = [
        _code_digest(),
        [hashlib.sha256(path.read_bytes()).hexdigest() for path in texts if path.exists()],
        [_state_of(part) for part in parts],
    ]
    steps = [
        settings.recording.model_dump(exclude={"source"}),
        settings.preprocessing.model_dump(exclude={"bad_channels", "ica_remove"}),
        bad_channels_of(session, settings),
        chosen_components(session, settings),
    ]
    return "-".join(hashlib.sha256(json.dumps(part).encode()).hexdigest()[:16] for part in (inputs, steps))


def _state_of(path: Path) -> tuple[object, ...]:
    """Return what changes with a file. On Windows a program can set all its times, so its bytes are sampled."""
    stat = path.stat()
    return path.name, stat.st_size, stat.st_mtime_ns, digest_of([path]) if sys.platform == "win32" else stat.st_ctime_ns


@cache
def _code_digest() -> str:
    """Stand in for a format version: results that other code made are made again.

    It covers every package that preprocessing may import, so that no list of modules has to be kept right.
    """
    digest = hashlib.sha256()
    for package in SHAPING_PACKAGES:
        folder = Path(str(resources.files(package)))
        for path in sorted([*folder.rglob("*.py"), *folder.rglob("templates/*")]):
            digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return f"{digest.hexdigest()} {[metadata.version(name) for name in SHAPING_LIBRARIES]}"
