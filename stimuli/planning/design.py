"""`n400lab design`: a plan, its audit, and what optimising it changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stimuli.media.files import with_sound_lengths
from stimuli.planning import plan_from_lists, study_lists
from stimuli.planning.audit import Audit, audit_plan
from stimuli.planning.optimising.information import NAMES
from stimuli.sentences.audit import SentenceAudit, audit_sentences
from stimuli.sentences.planning import plan_from_sentences
from stimuli.sentences.table import read_sentences
from study.errors import InputError, option
from study.formats.tables import write_table
from study.options import require_unused
from study.plans import read_plan
from study.settings import load_settings, with_options


@dataclass(frozen=True)
class Design:
    """A plan and its audit. An optimised one also has the audit of the `plain` plan with the same seed."""

    plan: pd.DataFrame
    audit: Audit | SentenceAudit
    plain: Audit | None

    def __str__(self) -> str:
        if not self.plain or isinstance(self.audit, SentenceAudit):
            return str(self.audit)
        before, after = self.plain.information, self.audit.information
        changes = [
            *(_change(NAMES[kind], before[kind], value) for kind, value in after.items()),
            f"  returns, which a participant could learn: {self.plain.return_rate:.1%} to {self.audit.return_rate:.1%}",
        ]
        return "\n".join([str(self.audit), "What optimising gains and gives up, against a plain plan:", *changes])


def design_study(
    study: str | Path,
    *,
    seed: int = 1,
    participant: int = 1,
    out: str | Path | None = None,
    optimize: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Design:
    """Make and audit the plan that `run` would make with this seed, and write it to `out` if that is given.

    `participant` counts from 1, and decides the order of conditions or the list of sentences. `optimize` is "tau",
    "models" or "measures". `out` may replace an earlier plan, but no other file and no session's plan.
    """
    if participant < 1:
        raise InputError(f"{option('participant')} cannot be {participant}. Count participants from 1.")
    study = Path(study)
    settings = load_settings(study)
    settings = with_options(settings, "sentences" if settings.sentences.table else "stimuli", columns=columns)
    settings = with_options(settings, "design", optimize=optimize)
    if out and not _is_replaceable(Path(out)):
        require_unused(Path(out))
    audit: Audit | SentenceAudit
    if settings.sentences.table:
        sentences = read_sentences(study, settings)
        plan = plan_from_sentences(sentences, settings, seed, participant - 1)
        audit = audit_sentences(plan, sentences, settings)
    else:
        lists = study_lists(study, settings)
        plan = with_sound_lengths(study, plan_from_lists(lists, settings, seed, participant - 1))
        audit = audit_plan(plan, lists, settings)
    if not audit.passed:
        raise RuntimeError(f"The plan failed its audit, which is a fault in n400lab. Please report it.\n{audit}")
    if out:
        write_table(Path(out), plan)
    if not settings.design.optimize:
        return Design(plan, audit, None)
    plain = settings.replaced("design", optimize=None)
    separation = settings.design.optimize == "measures"
    plain_plan = plan_from_lists(lists, plain, seed, participant - 1)
    return Design(plan, audit, audit_plan(plain_plan, lists, plain, separation=separation))


def _is_replaceable(path: Path) -> bool:
    """Say whether a file is empty or a plan, and no part of a session."""
    if not path.is_file() or path.resolve().with_name("session.json").exists():
        return False
    try:
        return not path.stat().st_size or not read_plan(path).empty
    except InputError:
        return False


def _change(name: str, before: float, after: float) -> str:
    return f"  {name}: {before:.2e} to {after:.2e}" + (f" ({after / before - 1:+.0%})" if before else "")
