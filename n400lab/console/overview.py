"""How each session stands, from its small files alone, so that hundreds are listed at once."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from analysis.importing.attachments import LIST_NAME, own_recordings, places_of, read_attachments
from analysis.preprocessing.cache import Cached, label_of
from experiment.summary import stored_summary
from study.errors import InputError
from study.participants import EXCLUDE, Participants
from study.sessions import Session, plain_id, subject_label
from study.settings import CONFIG_NAME

TAIL_BYTES = 2**14


@dataclass(frozen=True)
class LogEnd:
    """The last trial in a log, and why the presenter then stopped, if it could say."""

    trial: int = 0
    reason: str | None = None


@dataclass(frozen=True)
class Standing:
    """One row of the study's table. `usable` counts trials; unless `analysed`, artefacts have not been rejected yet."""

    session: Session
    list_name: str
    end: LogEnd
    state: Literal["complete", "unfinished", "imported"]
    recording: Literal["saved", "missing", "none"]
    usable: tuple[int, int] | None
    analysed: bool
    quality_page: str | None

    @property
    def can_resume(self) -> bool:
        return self.state == "unfinished" and "response_key" in self.session.info.details


class _Verdicts(BaseModel):
    """The part of a preprocessed session's summary that is needed here."""

    reasons: list[str]


def standing_of(study: Path, session: Session) -> Standing:
    """Return how a session stands."""
    end, results, page = log_end(session.log_path), study / "results", f"quality/{label_of(session)}.html"
    imported, analysed = "imported_from" in session.info.details, _kept_by_analysis(results, session)
    return Standing(
        session=session,
        list_name=str(session.info.details.get("list", "")),
        end=end,
        state="imported" if imported else "complete" if end.reason == "completed" else "unfinished",
        recording=_recording(session),
        usable=analysed or _with_eeg(session),
        analysed=bool(analysed),
        quality_page=page if analysed and (results / page).exists() else None,
    )


def log_end(path: Path) -> LogEnd:
    """Read a log backwards as far as its last trial."""
    size, reason, is_last = TAIL_BYTES, None, True
    with suppress(FileNotFoundError), path.open("rb") as file:
        length = file.seek(0, 2)
        while size < 4 * length + TAIL_BYTES:
            file.seek(max(length - size, 0))
            for line in reversed(file.read(size).splitlines()):
                with suppress(ValueError, LookupError, TypeError):  # a line may be cut off at either end
                    record = json.loads(line)
                    reason, is_last = record["reason"] if is_last and record["type"] == "end" else reason, False
                    if record["type"] == "stimulus":
                        return LogEnd(record["trial"], reason)
            size *= 4
    return LogEnd(0, reason)


def next_free_id(used: Iterable[str], people: Participants) -> str:
    """Return the first listed person who is neither run nor excluded, or else the highest ID plus one.

    `used` are the IDs that have a session, oldest first. The newest with a number gives the pattern, as in P009, P010.
    """
    used, listed = list(used), list(people.frame.index)
    taken = set(map(plain_id, used))
    numbered = [match for name in [*listed, *used] if (match := re.fullmatch(r"(.*?)(\d+)(\D*)", name))]
    before, digits, after = numbered[-1].groups() if numbered else ("", "00", "")
    for name in people.frame.index[people.frame[EXCLUDE] == ""]:
        with suppress(InputError):
            if plain_id(subject_label(name)) not in taken:
                return str(name).zfill(len(digits)) if name.isdigit() and not before + after else str(name)
    alike = [int(match[2]) for match in numbered if plain_id(match[1] + match[3]) == plain_id(before + after)]
    return f"{before}{max(alike, default=0) + 1:0{len(digits)}d}{after}"


def cells_of(people: Participants, subjects: Iterable[str]) -> dict[str, dict[str, str]]:
    """Return each subject's row of participants.tsv as text."""
    text = people.of(subjects).map(lambda cell: f"{cell:.15g}" if isinstance(cell, float) else str(cell), "ignore")
    columns, rows = list(map(str, text.columns)), text.astype(object).fillna("").itertuples()
    return {str(name): dict(zip(columns, row, strict=True)) for name, *row in rows}


def _recording(session: Session) -> Literal["saved", "missing", "none"]:
    with suppress(InputError, OSError):  # the analysis names a damaged file
        attached = [places_of(session, entry) for entry in read_attachments(session) if not entry.detached]
        if attached or own_recordings(session):
            return "saved" if all(any(map(Path.is_file, places)) for places in attached) else "missing"
        # We wrote this copy of the settings ourselves, and parsing hundreds of them would take seconds.
        if re.search(rb"^  source: none\b", (session.folder / CONFIG_NAME).read_bytes(), re.MULTILINE):
            return "none"
    return "missing"


def _kept_by_analysis(results: Path, session: Session) -> tuple[int, int] | None:
    """Return how many trials the last analysis kept, unless the session has changed since."""
    with suppress(OSError, ValueError):
        summary = max(Cached(results, session, "").folder.glob("*.json"), key=lambda path: path.stat().st_mtime)
        inputs = filter(Path.exists, [session.log_path, session.folder / LIST_NAME])
        if all(path.stat().st_mtime <= summary.stat().st_mtime for path in inputs):
            reasons = _Verdicts.model_validate_json(summary.read_bytes()).reasons
            return reasons.count(""), len(reasons)
    return None


def _with_eeg(session: Session) -> tuple[int, int] | None:
    summary = stored_summary(session)
    if summary is None or summary.trials_without_eeg is None:
        return None
    return summary.shown - summary.trials_without_eeg, summary.shown
