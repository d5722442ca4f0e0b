"""Designs that no plan can meet, each with its conflict named."""

from stimuli.lists.word_lists import StimulusLists
from stimuli.planning.conditions import Condition
from study.errors import InputError
from study.plans import MAX_ISI
from study.settings import Settings

MAX_TRIALS = 100_000


def require_feasible(conditions: list[Condition]) -> None:
    """Refuse a design whose numbers alone rule it out."""
    trials = conditions[0].settings.design.practice_trials
    lengths = {tuple(sorted(condition.settings.design.run_lengths)) for condition in conditions}
    if len(lengths) > 1 and conditions[0].settings.design.optimize == "measures":
        raise InputError(
            "The conditions differ in their run_lengths, but optimising for measures chooses run lengths of its own, "
            "which would make the conditions alike. Choose another goal for design.optimize, or none."
        )
    for condition in conditions:
        design = condition.settings.design
        trials += int(condition.sizes.sum()) * design.repetitions + design.catch_trials
        with condition.named_in_errors():
            _require_room(condition.lists, condition.settings)
    if trials > MAX_TRIALS:
        raise InputError(
            f"The design has {trials:,} trials, and the limit is {MAX_TRIALS:,}. "
            "Lower design.repetitions, design.catch_trials or design.practice_trials."
        )


def _require_room(lists: StimulusLists, settings: Settings) -> None:
    design, stimuli = settings.design, settings.stimuli
    if len(lists.words) < 2:
        raise InputError(
            f"{stimuli.words} needs at least two categories, since neighbouring runs must differ. Add one."
        )
    smallest = min(lists.words, key=lambda name: len(lists.words[name]))
    size, longest = len(lists.words[smallest]), max(design.run_lengths)
    if size < longest:
        raise InputError(
            f'design.run_lengths allows runs of {longest} words, but category "{smallest}" in {stimuli.words} has '
            f"only {size}, and no word may repeat within a run. Add words to it or shorten the runs."
        )
    if design.catch_trials and not lists.nonwords:
        raise InputError(
            f"design.catch_trials is {design.catch_trials}, but {stimuli.nonwords} is missing or has no non-words. "
            "Check stimuli.nonwords, make a list with `n400lab nonwords`, or set design.catch_trials to 0."
        )
    if design.catch_trials and longest < 3:
        raise InputError(
            "A non-word may not stand beside a run's last word, so it needs a run of 3 words or more. "
            "Add such a length to design.run_lengths, or set design.catch_trials to 0."
        )
    if settings.timing.isi[1] > MAX_ISI:
        raise InputError(f"timing.isi goes up to {settings.timing.isi[1]:g}. Give it in seconds, up to {MAX_ISI}.")
