"""A plan of sentences, counted again against its table."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stimuli.planning.audit import NEAR, Check, Verdict
from stimuli.sentences.planning import list_names, on_list
from stimuli.sentences.table import Sentences
from study.errors import first_few
from study.settings import Settings
from study.trials import Trials


@dataclass(frozen=True)
class SentenceAudit:
    """What a plan of sentences holds. `minutes` includes practice, and leaves out breaks and answers."""

    checks: list[Check]
    trials: int
    minutes: float
    sentences: int
    list_name: str
    lists: int

    @property
    def passed(self) -> bool:
        return all(check.verdict != "BROKEN" for check in self.checks)

    def __str__(self) -> str:
        lines = [
            f"List {self.list_name} of {self.lists}: {self.sentences:,} sentences, {self.trials:,} words, "
            f"{self.minutes:.0f} minutes without breaks and answers"
        ]
        lines += [f"  {check.verdict:<6} {check.rule}: {check.found}" for check in self.checks]
        return "\n".join(lines + [NEAR] * any(check.verdict == "near" for check in self.checks))


def audit_sentences(plan: pd.DataFrame, sentences: Sentences, settings: Settings) -> SentenceAudit:
    """Recount a plan from its words."""
    by_run, minutes = plan.groupby("run"), (plan.isi + plan.planned_duration).sum() / 60
    shown = (
        sentences.rows.set_index("number")
        .loc[by_run.sentence.first().astype(int)]
        .assign(block=by_run.block.first().to_numpy(), spelled=by_run.text.agg(list).to_numpy())
    )
    checks = [*_item_checks(shown, sentences), *_condition_checks(shown, sentences, settings), *_task_checks(plan)]
    return SentenceAudit(checks, len(plan), float(minutes), len(shown), plan.list.iloc[0], len(list_names(sentences)))


def _item_checks(shown: pd.DataFrame, sentences: Sentences) -> Iterator[Check]:
    is_whole = shown.spelled.tolist() == shown.words.tolist() and shown["item"].is_unique
    yield Check("Each item is read once, and whole", "holds" if is_whole else "BROKEN", f"{len(shown)} items")
    rows, lists = sentences.rows, len(list_names(sentences))
    rows = rows[rows["item"].duplicated(keep=False)]
    if len(rows):
        every = pd.Index(np.concatenate([on_list(sentences, turn).index for turn in range(lists)]))
        times = every.value_counts().reindex(rows.index, fill_value=0).groupby(rows["item"])
        verdict: Verdict = "exact" if (times.nunique() == 1).all() else "near"
        yield Check("Each item comes equally often in each condition", verdict, f"over {lists} participants")


def _condition_checks(shown: pd.DataFrame, sentences: Sentences, settings: Settings) -> Iterator[Check]:
    main = shown[shown.use != "practice"]
    tested, rows = main[main.use == "test"], sentences.rows[sentences.rows.use == "test"]
    if rows.condition.nunique() < 2:
        return
    counts = tested.condition.value_counts().reindex(sorted(set(rows.condition)), fill_value=0)
    found = first_few(f"{count} {name}" for name, count in counts.items())
    yield Check("Sentences of each condition", "near" if np.ptp(counts) else "exact", found)
    by_block = pd.crosstab(tested.block, tested.condition).reindex(main.block.unique(), fill_value=0)
    spread = int((by_block.max() - by_block.min()).max())
    found = f"they differ by at most {spread}" if spread else "the same in every block"
    yield Check("Each condition's sentences in each block", "near" if spread else "exact", found)
    stretch = ((main.condition != main.condition.shift()) | (main.block != main.block.shift())).cumsum()
    longest, most = stretch[main.use == "test"].value_counts().max(), settings.sentences.max_in_a_row
    found = f"at most {longest}"
    if longest > most:
        found += f", since too few other sentences can come between; {most} were asked for"
    yield Check("One condition in a row", "holds" if longest <= most else "note", found)


def _task_checks(plan: pd.DataFrame) -> Iterator[Check]:
    trials = Trials(plan)
    marked = "the marked targets" if "target" in plan else "all, since no target is marked"
    yield Check("Words that are analysed", "holds", f"{trials.targets.sum()} ({marked})")
    if "answer" in plan:
        yes, no = ((plan.answer[trials.scored] == answer).sum() for answer in ("yes", "no"))
        yield Check("Answers", "exact" if yes == no else "near", f"{yes} yes, {no} no")
