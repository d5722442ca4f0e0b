"""What an import tells its user: how many trials it found, by what, and what to look out for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from analysis.alignment.trigger_sources import categories_of, counted, with_sources
from analysis.importing.attaching import Found
from analysis.importing.new_session import Draft
from analysis.preprocessing.channels import assign_roles
from study.errors import InputError, first_few, option, spelled
from study.sessions import Session
from study.settings import Settings
from study.trials import PRACTICE_BLOCK


@dataclass(frozen=True, repr=False)
class Imported:
    """One session after an import: how many of its `trials` the named recordings hold, in all and in each.

    `taken` says which columns and triggers were used.
    """

    session: Session
    trials: int
    matched: int
    files: dict[Path, int]
    notes: list[str]
    taken: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        info = self.session.info
        files = [f"{path.name}: {count}" for path, count in self.files.items()] if len(self.files) > 1 else []
        lines = [*files, f"Categories: {first_few(info.categories) or 'none'}", *self.taken, *self.notes]
        return "\n  ".join(
            [f"{self.session.name} ({info.mode}): matched {self.matched} of {self.trials} trials.", *lines]
        )


@dataclass(frozen=True)
class Findings:
    """All of `Imported` that is known before its session is stored."""

    trials: int
    matched: int
    files: dict[Path, int]
    notes: list[str]
    taken: list[str]

    def of(self, session: Session, notes: list[str]) -> Imported:
        return Imported(session, self.trials, self.matched, self.files, [*map(spelled, notes + self.notes)], self.taken)


def findings_of(found: list[Found], settings: Settings, draft: Draft | None = None) -> Findings:
    """Sum up one import's recordings, and the `draft` if a session is made from them."""
    notes = [*_about_trials(draft)] if draft else []
    try:
        for first in [one.recording for one in found if one.recording.length][:1]:
            assign_roles(first, settings.preprocessing, first.online_reference)
    except InputError as error:
        notes.insert(0, f"Before you analyse: {error.args[0]}")
    if glitches := sum(one.alignment.glitches for one in found):
        notes.append(f"{glitches:,} glitches on the trigger lines were passed over.")
    if marks := sum(len(one.recording.marks) + len(one.source.entry.marks) for one in found):
        notes.append(f"{marks:,} stretches are marked as bad. The trials that touch them will be rejected.")
    notes += [f"{one.source.path.name}: {note}" for one in found for note in one.recording.notes]
    files = {one.source.path: len(one.held) for one in found}
    matched = len({row for one in found for row in one.held})
    taken = [*(draft.taken if draft else ()), *(_source_taken(one, settings) for one in found if one.held)]
    return Findings(len(found[0].alignment.times), matched, files, notes, taken)


def _about_trials(draft: Draft) -> Iterator[str]:
    events = draft.events
    if practice := (events.block == PRACTICE_BLOCK).sum():
        yield f"{practice:,} trials are in block {PRACTICE_BLOCK}, so they count as practice."
    if (events.category == "").all():
        advice = f" Name the column to test with {option('measure')} when you analyse."
        yield "The trials have no categories." + ("" if "condition" in events else advice)
    elif unknown := ((events.kind == "word") & (events.category == "")).sum():
        yield f"{unknown:,} trials have no category, so they count as unknown words."


def _source_taken(one: Found, settings: Settings) -> str:
    """Say what placed a recording's trials and, where no log can vouch for them, which triggers were passed over."""
    told = f"{one.source.path.name}: trials placed by {one.alignment.source}."
    sources = with_sources(one.recording, one.source.entry.triggers).triggers
    for source in sources if one.source.entry.clock == "triggers" else ():
        others = source.labels[categories_of(source.labels, settings.recording.categories) == ""]
        if source.source == one.alignment.source and len(others):
            told += f" Not in recording.categories, and passed over: {counted(others)}."
    return told
