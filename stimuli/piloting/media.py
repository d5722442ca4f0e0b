"""The flaws of the pictures and sounds that a list names."""

from collections.abc import Iterator
from pathlib import Path

from stimuli.lists.word_lists import Listed, Problem
from stimuli.media.files import MediaFile, try_files
from study.errors import InputError

LATE_SECONDS = 0.02


def file_problems(study: Path, *lists: Listed) -> Iterator[Problem]:
    """Yield the files that cannot be presented, start with silence or are listed twice, and any row without one."""
    seen: dict[str, str] = {}
    for listed in (one for one in lists if "file" in one.table):
        names = listed.table.text("file")[listed.sound().index]
        found = try_files(study, names)
        for row, name in zip(names.index, names, strict=True):
            file = found.get(name)
            if isinstance(file, InputError):
                yield listed.problem(row, "bad_file", f"cannot be presented. {file}", fatal=True)
            elif isinstance(file, MediaFile):
                yield from _flaws(listed, row, file, seen)
            elif 2 * (names != "").sum() > len(names):
                complaint = "has no file, so it will be shown as a written word. Name one, unless you mean that."
                yield listed.problem(row, "no_file", complaint)


def _flaws(listed: Listed, row: int, file: MediaFile, seen: dict[str, str]) -> Iterator[Problem]:
    place = f"{listed.path.name}, row {row}"
    if (first := seen.setdefault(file.sha256, place)) != place:
        yield listed.problem(row, "same_file", f"has the same {file.medium} as {first}. Check its file.")
    if file.silence > LATE_SECONDS:
        complaint = f"begins with {1000 * file.silence:.0f} ms of silence, which would delay its ERP. Trim the file."
        yield listed.problem(row, "silent_start", complaint)
