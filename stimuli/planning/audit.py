"""A recount of a finished plan against its design. It knows nothing of how the plan was made."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from stimuli.lists.word_lists import StimulusLists
from stimuli.planning.conditions import Condition, Lists, conditions_of
from stimuli.planning.optimising.information import KINDS, NAMES, PAPER, Information, Kind
from study.plans import categories_of
from study.settings import Settings
from study.settings.design import DesignSettings
from study.trials import PRACTICE_BLOCK, Trials

Verdict = Literal["exact", "holds", "near", "note", "waived", "BROKEN"]
NEAR = "near: these numbers gave no exact balance, so the plan is as even as could be found."
SURE = 0.9
WAIVED = "waived: this rule of the paper's design gave way, so that the plan can tell the measures apart."


@dataclass(frozen=True)
class Check:
    """One rule: a balance is `exact` or `near`; a limit `holds`, is `BROKEN`, or has a `note` on why it cannot.

    A rule that `optimize="measures"` gives up is `waived`.
    """

    rule: str
    verdict: Verdict
    found: str


@dataclass(frozen=True)
class Audit:
    """What a plan holds. `minutes` includes practice and leaves out breaks."""

    checks: list[Check]
    trials: int
    minutes: float
    return_rate: float
    predictability: str
    """How well a participant could guess the lengths of the runs."""
    information: dict[Kind, float]
    against_paper: dict[Kind, float]
    """Each kind of information as a multiple of that in the paper's lists; empty where the learners differ."""

    @property
    def passed(self) -> bool:
        return all(check.verdict != "BROKEN" for check in self.checks)

    def describe_information(self) -> list[str]:
        return [
            f"{NAMES[kind][0].upper()}{NAMES[kind][1:]}: {value:.2e} a word"
            + (f", {self.against_paper[kind]:.2f} times the paper's" if self.against_paper else "")
            for kind, value in self.information.items()
            if kind in PAPER
        ]

    def __str__(self) -> str:
        lines = [f"{self.trials:,} trials, {self.minutes:.0f} minutes without breaks"]
        lines += [f"  {check.verdict:<6} {check.rule}: {check.found}" for check in self.checks]
        lines += [NEAR] if any(check.verdict == "near" for check in self.checks) else []
        lines += [WAIVED] if any(check.verdict == "waived" for check in self.checks) else []
        return "\n".join([*lines, self.predictability, *self.describe_information()])


def audit_plan(plan: pd.DataFrame, lists: Lists, settings: Settings, *, separation: bool = False) -> Audit:
    """Recount a plan. Runs are found from where the category changes, so its own labels are checked too.

    The measures' `separation` takes longer, so it is given only if asked for or if it was the plan's goal.
    """
    design, model, conditions = settings.design, settings.model, conditions_of(lists, settings)
    labelled = plan if settings.conditions else plan.assign(condition="")
    main = labelled[labelled.block != PRACTICE_BLOCK]
    words = main[main.kind == "word"]
    words = words.assign(stretch=(words.category != words.category.shift()).cumsum())
    by_run = words.groupby("stretch")
    words = words.assign(place=by_run.cumcount() + 1, length=by_run.text.transform("size"))
    runs = words[words.place == 1]
    # The conditions' blocks are balanced apart, so what comes before a break does not count after it.
    together = runs.category.groupby(runs.block * bool(settings.conditions))
    runs = runs.assign(before=together.shift(), returns=runs.category == together.shift(2))
    checks = list(_assignment_checks(main, words)) if settings.conditions else []
    for one in conditions:
        own = (rows[rows.condition == one.name] for rows in (labelled, words, runs))
        checks += [replace(c, rule=f"{one.name}: {c.rule}") if one.name else c for c in _condition_checks(one, *own)]
    checks += [*_block_checks(words, design), *_catch_checks(main, words, design), *_other_checks(labelled, conditions)]
    categories = categories_of(plan)
    information = Information(plan, categories, model)
    kinds = [kind for kind in NAMES if separation or design.optimize == "measures" or kind not in KINDS["measures"]]
    found = {kind: information[kind] for kind in kinds}
    like_paper = (len(categories), model.tau, model.prior) == (10, 3, 1)
    against_paper = {kind: found[kind] / PAPER[kind] for kind in kinds if like_paper and kind in PAPER}
    minutes = float((plan.isi + Trials(plan).durations(settings.timing.word)).sum() / 60)
    apart = len({one.settings.design.run_lengths for one in conditions}) > 1
    lengths = runs.length.groupby(runs.condition) if apart else [("", runs.length)]
    guesses = [_predictability(own.to_numpy(), str(name)) for name, own in lengths]
    return Audit(checks, len(plan), minutes, _return_rate(runs), "\n".join(guesses), found, against_paper)


def _assignment_checks(main: pd.DataFrame, words: pd.DataFrame) -> Iterator[Check]:
    by_block = main.groupby("block").condition
    yield _limit("Each block's condition", by_block.nunique().max() == 1, ", ".join(by_block.first()))
    for rule, counts in [("Blocks", by_block.first().value_counts()), ("Words", words.condition.value_counts())]:
        yield _balance(f"{rule} of each condition", np.ptp(counts), _span(counts.to_numpy()))


def _condition_checks(
    condition: Condition, trials: pd.DataFrame, words: pd.DataFrame, runs: pd.DataFrame
) -> Iterator[Check]:
    lists, design = condition.lists, condition.settings.design
    yield from _word_checks(words, lists, design)
    yield from _run_checks(words, runs, design)
    yield _waivable(_pair_check(runs, lists), design)
    yield _return_check(_return_rate(runs), len(lists.words), design)
    catches = int(((trials.kind == "nonword") & (trials.block != PRACTICE_BLOCK)).sum())
    yield _limit("Non-words", catches == design.catch_trials, str(catches))
    found = f"{trials.isi.min():.3f} to {trials.isi.max():.3f} s"
    yield _limit("Fixation", bool(trials.isi.between(*condition.settings.timing.isi).all()), found)


def _return_rate(runs: pd.DataFrame) -> float:
    return float(runs.returns.sum() / max(len(runs) - 2, 1))


def _word_checks(words: pd.DataFrame, lists: StimulusLists, design: DesignSettings) -> Iterator[Check]:
    listed = pd.MultiIndex.from_tuples([(name, text) for name, texts in lists.words.items() for text in texts])
    item = listed.get_indexer(pd.MultiIndex.from_frame(words[["category", "text"]]))
    yield _never("Words that are not in their category's list", int((item < 0).sum()))

    def counts(chosen: pd.Series) -> np.ndarray:
        return np.bincount(item[chosen.to_numpy() & (item >= 0)], minlength=len(listed))

    def spread(counts: np.ndarray) -> int:
        """Return the largest difference between two words of one category."""
        edges = np.cumsum([len(texts) for texts in lists.words.values()])[:-1]
        return max(int(np.ptp(part)) for part in np.split(counts, edges))

    shown = counts(words.place > 0)
    extra = set(shown - design.repetitions)
    verdict: Verdict = "exact" if extra == {0} else "near" if extra <= {0, 1} else "BROKEN"
    why = "; the run lengths do not add up to the repetitions" if verdict == "near" else ""
    yield Check("Showings of each word", verdict, _span(shown) + why)
    places = [counts(words.place == place) for place in range(1, words.place.max() + 1)]
    found = ", ".join(map(_span, places))
    yield _waivable(_balance("Each word at position 1, 2, 3...", max(map(spread, places)), found), design)
    for rule, place in [("deviant", 1), ("standard", words.length)]:
        counted = counts((words.place == place) & ~_lone(words, design))
        yield _waivable(_balance(f"Each word as {rule}", spread(counted), _span(counted)), design)
    yield _never("Words repeated within a run", int(words.duplicated(["stretch", "text"]).sum()))


def _run_checks(words: pd.DataFrame, runs: pd.DataFrame, design: DesignSettings) -> Iterator[Check]:
    mislabelled = (words.position != words.place) | ((words.run.diff() != 0).fillna(True) != (words.place == 1))
    yield _never("Words whose run or position is mislabelled", int(mislabelled.fillna(True).sum()))
    if design.optimize == "measures":
        yield from _chosen_run_checks(runs, design)
        return
    yield _never("Runs of another length than asked for", int((~runs.length.isin(design.run_lengths)).sum()))
    asked = pd.Series(design.run_lengths).value_counts()
    table = runs.groupby(["category", "length"]).size().unstack(fill_value=0).reindex(columns=asked.index, fill_value=0)
    spread = np.ptp((table / asked).to_numpy(), axis=1).max()
    yield _balance("Runs of each length in each category", spread, f"{_span(table.to_numpy())} ({len(runs)} runs)")


def _chosen_run_checks(runs: pd.DataFrame, design: DesignSettings) -> Iterator[Check]:
    counts = runs.length.value_counts().sort_index()
    found = ", ".join(f"{count:,} of {length}" for length, count in counts.items())
    yield Check("Runs of each length", "waived", f"{found}, in place of {_span(np.array(design.run_lengths))} words")
    if lone := int((runs.length == 1).sum()):
        found = f"{len(runs) - lone:,} of {len(runs):,}; a run of one word stays out of the ERP contrast"
        yield Check("Runs with a deviant and a standard", "waived", found)


def _pair_check(runs: pd.DataFrame, lists: StimulusLists) -> Check:
    runs, count = runs[runs.before.notna()], len(lists.words)
    before, after = (pd.Index(lists.categories).get_indexer(pd.Index(names)) for names in (runs.before, runs.category))
    pairs = np.zeros((count, count), dtype=int)
    np.add.at(pairs, (before, after), 1)
    others = pairs[~np.eye(count, dtype=bool)]
    why = ", more for larger categories" if len(set(map(len, lists.words.values()))) > 1 else ""
    return _balance("Times that one category follows another", np.ptp(others), _span(others) + why)


def _return_check(rate: float, categories: int, design: DesignSettings) -> Check:
    rule = "Returns to the category before last"
    found = f"{rate:.1%} of runs (cap {design.return_cap:.0%}, chance {1 / (categories - 1):.0%})"
    if rate <= design.return_cap + 1e-9:
        return Check(rule, "holds", found)
    if design.max_return_rate is None:
        return Check(rule, "note", f"{found}; these {categories} categories gave no balanced order within the cap")
    return Check(rule, "BROKEN", found)


def _block_checks(words: pd.DataFrame, design: DesignSettings) -> Iterator[Check]:
    sizes = words.groupby("block").size()
    rule, found = "Words in each block", f"{_span(sizes.to_numpy())} ({len(sizes)} blocks)"
    in_order = words.block.is_monotonic_increasing and list(sizes.index) == list(range(1, design.blocks + 1))
    yield _balance(rule, np.ptp(sizes), found) if in_order else Check(rule, "BROKEN", found)
    yield _never("Runs cut by a break", int(((words.block != words.block.shift()) & (words.place > 1)).sum()))


def _catch_checks(main: pd.DataFrame, words: pd.DataFrame, design: DesignSettings) -> Iterator[Check]:
    catch = (main.kind == "nonword").to_numpy()
    if not catch.any():
        return
    shortest, longest = design.catch_gap
    gaps = np.diff(np.flatnonzero(catch), prepend=-1) - 1
    yield _limit("Words before each non-word", shortest <= int(gaps.min()) and int(gaps.max()) <= longest, _span(gaps))

    def beside(chosen: pd.Series) -> int:
        word = chosen.reindex(main.index, fill_value=False).to_numpy()
        return int(((np.roll(word, 1) | np.roll(word, -1)) & catch).sum())

    lone = _lone(words, design)
    yield _never("Non-words beside a standard", beside((words.place == words.length) & ~lone))
    if beside(lone):
        yield Check("Non-words beside a run of one word", "waived", str(beside(lone)))
    if (tail := int(catch[::-1].argmax())) > longest:
        mend = "for a task that lasts to the end, raise design.catch_trials or the upper design.catch_gap"
        yield Check("Words after the last non-word", "note", f"{tail}; {mend}")


def _other_checks(plan: pd.DataFrame, conditions: list[Condition]) -> Iterator[Check]:
    for nonwords in dict.fromkeys(tuple(one.lists.nonwords) for one in conditions):
        sharing = [one.name for one in conditions if tuple(one.lists.nonwords) == nonwords]
        shown = plan.text[(plan.kind == "nonword") & plan.condition.isin(sharing)].value_counts()
        if len(shown) and shown.max() > 1:
            found = f"{_span(shown.to_numpy())}; {shown.sum()} are needed and the list has {len(nonwords)}"
            yield Check("Showings of each non-word", "note" if shown.sum() > len(nonwords) else "BROKEN", found)
    practice = int((plan.block == PRACTICE_BLOCK).sum())
    yield _limit("Practice trials", practice == conditions[0].settings.design.practice_trials, str(practice))


def _predictability(length: np.ndarray, condition: str) -> str:
    """Say how well a participant who had learnt the runs' lengths could guess them."""
    counts = np.bincount(length)
    pairs = np.zeros((len(counts),) * 2)
    np.add.at(pairs, (length[:-1], length[1:]), 1)
    reached = counts[::-1].cumsum()[::-1][1:]
    ended = counts[1:]
    went_on = reached - ended
    likelier = np.maximum(ended, went_on)
    sure = likelier >= SURE * reached
    return (
        f"Predictability of run lengths{condition and ' in ' + condition}: "
        f"{counts.max() / len(length):.0%} of runs have the commonest length, and "
        f"{pairs.max(axis=1).sum() / max(pairs.sum(), 1):.0%} can be guessed from the run before (the paper's design: "
        f"20% and 25%). After {reached[sure].sum() / length.sum():.0%} of words, the run so far makes it at least "
        f"{SURE:.0%} certain whether the category will change (the paper's design: 53%)."
    )


def _lone(words: pd.DataFrame, design: DesignSettings) -> pd.Series:
    """Return the runs of one word that the search chose. They count as neither deviant nor standard."""
    return (words.length == 1) & (design.optimize == "measures")


def _waivable(check: Check, design: DesignSettings) -> Check:
    return replace(check, verdict="waived") if check.verdict == "near" and design.optimize == "measures" else check


def _balance(rule: str, spread: float, found: str) -> Check:
    return Check(rule, "near" if spread else "exact", found)


def _limit(rule: str, holds: bool, found: str) -> Check:
    return Check(rule, "holds" if holds else "BROKEN", found)


def _never(rule: str, count: int) -> Check:
    return _limit(rule, not count, str(count or "none"))


def _span(counts: np.ndarray) -> str:
    return str(counts.min()) if counts.min() == counts.max() else f"{counts.min()} to {counts.max()}"
