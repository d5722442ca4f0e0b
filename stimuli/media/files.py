"""The pictures and sounds that a plan names: each read whole, and known by its hash."""

import hashlib
import math
import unicodedata
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import pandas as pd

from stimuli.media.pictures import read_picture
from stimuli.media.sounds import read_sound, silence_before
from study.errors import InputError, did_you_mean, first_few
from study.formats.tables import read_table, write_table
from study.plans import MEDIA, Medium, files_of, medium_of
from study.reporting import note, progress

HASHES_NAME = "files.tsv"
LISTED_FAULTS = 10
THREADS = 4


@dataclass(frozen=True)
class MediaFile:
    """A file that can be presented. A picture has `pixels`, and a sound has `seconds` and the `silence` before it."""

    path: Path
    medium: Medium
    sha256: str
    pixels: tuple[int, int] = (0, 0)
    seconds: float = 0.0
    silence: float = 0.0

    def unchanged_path(self) -> Path:
        """Return the path, once it is certain that the file is still the one that was checked."""
        with suppress(OSError):
            if _hash(self.path) == self.sha256:
                return self.path
        raise InputError(f"{self.path} has changed or gone since this session began. Put the old file back.")


def check_files(study: Path, names: Iterable[str]) -> dict[str, MediaFile]:
    """Read each named file whole, and refuse all that cannot be presented in one error."""
    found = try_files(study, names)
    if faults := [one.args[0] for one in found.values() if isinstance(one, InputError)]:
        rest = [f"{len(faults) - LISTED_FAULTS} more files have faults."] * (len(faults) > LISTED_FAULTS)
        raise InputError("\n".join([*faults[:LISTED_FAULTS], *rest]))
    return {name: one for name, one in found.items() if isinstance(one, MediaFile)}


def try_files(study: Path, names: Iterable[str]) -> dict[str, MediaFile | InputError]:
    """Return what each named file holds, or why it cannot be presented."""
    if not (distinct := [name for name in dict.fromkeys(names) if name]):
        return {}
    with ThreadPoolExecutor(THREADS) as pool:
        found = progress(pool.map(partial(_try_file, study), distinct), "Checking files", len(distinct))
        return dict(zip(distinct, found, strict=True))


def with_sound_lengths(study: Path, plan: pd.DataFrame) -> pd.DataFrame:
    """Return a plan in which each sound that has no `planned_duration` lasts as long as its file."""
    files = files_of(plan)
    sounds = check_files(study, files[files.map(medium_of) == "sound"])
    if not sounds:
        return plan
    lengths = files.map({name: math.ceil(1000 * sound.seconds) / 1000 for name, sound in sounds.items()})
    return plan.assign(planned_duration=plan.get("planned_duration", lengths).fillna(lengths))


def keep_hashes(folder: Path, files: Mapping[str, MediaFile]) -> None:
    """Store the files' hashes in a session's folder. If it has them already, refuse a file that has changed.

    A change since the session before it may be meant, so it is only reported.
    """
    path = folder / HASHES_NAME
    if path.exists():
        for name in _changed(files, path):
            raise InputError(f"{files[name].path} has changed since this session began. Put the old file back.")
    elif files:
        earlier = sorted(folder.parent.parent.glob(f"sub-*/ses-*/{HASHES_NAME}"), key=lambda one: one.stat().st_mtime)
        with suppress(InputError):
            if changed := earlier and _changed(files, earlier[-1]):
                note(f"These files have changed since the session in {earlier[-1].parent}: {first_few(changed)}")
        write_table(
            path, pd.DataFrame([(name, files[name].sha256) for name in sorted(files)], columns=["file", "sha256"])
        )


def _changed(files: Mapping[str, MediaFile], hashes: Path) -> list[str]:
    table = read_table(hashes, required=["file", "sha256"])
    stored = zip(table.text("file"), table.text("sha256"), strict=True)
    return [name for name, sha256 in stored if name in files and files[name].sha256 != sha256]


def _try_file(study: Path, name: str) -> MediaFile | InputError:
    try:
        if medium_of(name) == "text":
            raise InputError(f'"{name}" is no picture or sound. Name a file ending in {", ".join(MEDIA)}.')
        path = _find(study, name.replace("\\", "/"))
        status = path.stat()
        return _read(path, status.st_size, status.st_mtime_ns)
    except InputError as error:
        return error
    except (OSError, ValueError) as error:
        return InputError(f"{study / name} cannot be read ({getattr(error, 'strerror', error)}). Check its name.")


@lru_cache(maxsize=50_000)
def _read(path: Path, *version: int) -> MediaFile:
    digest = _hash(path)
    if medium_of(path.name) == "picture":
        return MediaFile(path, "picture", digest, pixels=read_picture(path).size)
    samples, rate = read_sound(path)
    return MediaFile(path, "sound", digest, seconds=len(samples) / rate, silence=silence_before(samples, rate))


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _find(study: Path, name: str) -> Path:
    """Return a file's path. A list that was typed on Windows or macOS may differ from it in case or accents' codes."""
    path = study
    for part in Path(name).parts:
        if not (path / part).exists():
            present = [child.name for child in path.iterdir()] if path.is_dir() else []
            alike = [other for other in present if _folded(other) == _folded(part)]
            if len(alike) != 1:
                hint = did_you_mean(part, present) or " Give its path from the study's folder, such as stimuli/dog.png."
                raise InputError(f"{study / name}: there is no such file.{hint}")
            part = alike[0]
        path /= part
    return path


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
