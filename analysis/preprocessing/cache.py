"""What preprocessing leaves behind for a session, and whether it still answers to the inputs and settings.

The summary is removed first and written last, so a run that is killed leaves nothing that looks finished.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from importlib import metadata, resources
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from analysis.importing.attachments import LIST_NAME, sources_of, watched_files
from study.arrays import Samples
from study.sessions import INFO_NAME, Session
from study.settings import CONFIG_NAME, Settings
from study.setups import SETUPS_NAME
from study.usable_eeg import listed_as_bad

SHAPING_PACKAGES = ("analysis", "stimuli", "model", "study")
SHAPING_LIBRARIES = ("n400lab", "mne", "numpy", "pandas", "pyxdf", "scipy")


class Summary(BaseModel, frozen=True):
    """A preprocessed session. The epochs are those of the events in `rows`; `reasons` has an entry for every event."""

    key: str
    channels: list[str]
    bad_channels: dict[str, str]
    rows: list[int]
    reasons: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Outputs:
    """The files of one session under the study's results."""

    results: Path
    session: Session

    @property
    def label(self) -> str:
        mode = self.session.info.mode
        return self.session.name + ("" if mode == "real" else f"_{mode}")

    @property
    def folder(self) -> Path:
        return self.results / ".cache" / self.label

    @property
    def summary(self) -> Path:
        return self.folder / "summary.json"

    @property
    def fif(self) -> Path:
        return self.results / "epochs" / f"{self.label}_epo.fif"

    @property
    def page(self) -> Path:
        return self.results / "quality" / f"{self.label}.html"

    def array(self, key: str) -> Path:
        return self.folder / f"{key}.npy"

    def epochs(self, summary: Summary) -> Samples:
        """Return trials x channels x times in µV, mapped from the disk."""
        return np.load(self.array(summary.key), mmap_mode="r")

    def finished(self, key: str) -> Summary | None:
        """Return the summary, if it has this key and all that goes with it is there."""
        try:
            summary = Summary.model_validate_json(self.summary.read_bytes())
            whole = summary.key == key and len(self.epochs(summary)) == len(summary.rows)
        except (OSError, ValueError, EOFError, ValidationError):
            return None
        has_fif = self.fif.is_file() or all(summary.reasons)
        return summary if whole and has_fif and self.page.is_file() else None

    def clear(self) -> None:
        """Remove everything, with the drafts of a run that was killed."""
        drafts = [draft for path in (self.fif, self.page) for draft in path.parent.glob(f".*-{path.name}")]
        for path in [self.summary, *self.folder.glob("*"), self.fif, self.page, *drafts]:
            path.unlink(missing_ok=True)


def bad_channels_of(session: Session, settings: Settings) -> list[str]:
    """Return the channels that the settings list for this subject or this session."""
    return listed_as_bad(settings.preprocessing, session.info.subject, session.info.session)


def input_key(session: Session, settings: Settings) -> str:
    """Return a digest of all that a session's epochs depend on. A recording counts by its size and times of change."""
    texts = [session.folder / name for name in (INFO_NAME, CONFIG_NAME, LIST_NAME, SETUPS_NAME, session.log_path.name)]
    parts = [part for source in sources_of(session) for part in watched_files(source)]
    inputs = [
        _code_digest(),
        settings.recording.model_dump(exclude={"source"}),
        settings.preprocessing.model_dump(exclude={"bad_channels"}),
        bad_channels_of(session, settings),
        [hashlib.sha256(path.read_bytes()).hexdigest() for path in texts if path.exists()],
        [(part.name, (stat := part.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for part in parts],
    ]
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:24]


@cache
def _code_digest() -> str:
    """Stand in for a format version: results that other code made are made again.

    It covers every package that preprocessing may import, so that no list of modules has to be kept right.
    """
    digest = hashlib.sha256()
    for package in SHAPING_PACKAGES:
        folder = Path(str(resources.files(package)))
        for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.html")]):
            digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return f"{digest.hexdigest()} {[metadata.version(name) for name in SHAPING_LIBRARIES]}"
