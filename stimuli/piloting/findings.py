"""Everything that piloting finds out about a study: its lists, its plan and its pilot sessions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from model.learners.registry import load_learners
from model.learners.regressors import session_regressors
from model.learners.vectors import read_vectors
from stimuli.lists.lexicon import Lexicon, load_lexicon
from stimuli.lists.word_lists import Listed, read_lists, sound_lists
from stimuli.media.files import with_sound_lengths
from stimuli.piloting import flaws
from stimuli.piloting.coherence import embed_words
from stimuli.piloting.materials import Examined, Materials
from stimuli.piloting.media import file_problems
from stimuli.piloting.responses import Responses, pilot_responses, response_problems
from stimuli.planning import plan_from_lists
from stimuli.planning.audit import Audit, audit_plan
from study.errors import InputError
from study.formats.tables import TableSource, source_name
from study.plans import categories_of
from study.settings import Settings
from study.trials import Trials


@dataclass(frozen=True)
class References:
    """What the lists are held against, in place of what the settings name."""

    lexicon: TableSource | None
    vectors: TableSource | None
    embedding_model: str | None


@dataclass(kw_only=True)
class Findings(Materials):
    """A part that could not be examined is None or empty, and `problems` or `not_examined` says why."""

    lexicon: str | None = None
    lexicon_reading: str = ""
    """The unit in which a user's lexicon was read."""
    audit: Audit | None = None
    correlations: pd.DataFrame | None = None
    responses: Responses | None = None
    other_lists: list[Materials] = field(default_factory=list)
    """The further lists of conditions that have their own. Their problems stand in `problems` too."""

    @property
    def lists(self) -> list[Materials]:
        return [self, *self.other_lists]

    def describe(self) -> list[str]:
        return [
            f"{one.name}: " * bool(one.name)
            + f"{len(one.words)} words, {one.words.category.nunique()} categories, {len(one.nonwords)} non-words"
            for one in self.lists
        ]


def examine(study: Path, settings: Settings, references: References, seed: int) -> Findings:
    """Examine a study's lists, those of each condition among them. Only a file that cannot be read is refused."""
    each = _with_distinct_lists(settings)
    lists = {name: read_lists(study, own.stimuli) for name, own in each.items()}
    for words, _ in lists.values():
        if words.sound().empty:
            raise InputError(f"{words.path} has no row with both a word and a category. Fill them in.")
    (name, (words, nonwords)), *others = lists.items()
    found = Findings(name=name, words=words.sound(), nonwords=nonwords.sound().text)
    found.other_lists = [Materials(name=key, words=a.sound(), nonwords=b.sound().text) for key, (a, b) in others]
    needs_lexicon = any(not listed.written().empty for pair in lists.values() for listed in pair)
    if lexicon := lexicon_for(found, study, settings, references.lexicon) if needs_lexicon else None:
        found.lexicon, found.lexicon_reading = lexicon.name, lexicon.reading
    vectors = _vectors(study, settings, references, sorted({text for one in found.lists for text in one.words.text}))
    for one in found.lists:
        one.examine_words(*lists[one.name], lexicon, settings)
        one.problems += file_problems(study, *lists[one.name])
        one.problems += flaws.category_problems(lists[one.name][0], max(each[one.name].design.run_lengths))
        one.examine_coherence(lists[one.name][0], *vectors)
    for other in found.other_lists:
        found.problems += other.problems
        found.not_examined |= other.not_examined
    found.problems += flaws.differences_between({lists[one.name][0].path: one.measures for one in found.lists})
    _examine_plan(found, study, settings, seed)
    _examine_responses(found, study, lists.values())
    found.problems = sorted(
        dict.fromkeys(found.problems),
        key=lambda problem: (not problem.fatal, problem.file != words.path.name, problem.row or 0),
    )
    return found


def _with_distinct_lists(settings: Settings) -> dict[str, Settings]:
    """Return settings for each pair of lists, with the names and run lengths of the conditions that use it."""
    sharing: dict[object, dict[str, Settings]] = {}
    for name, own in settings.by_condition().items():
        sharing.setdefault((own.stimuli.words, own.stimuli.nonwords), {})[name] = own
    return {
        ", ".join(group) * (len(sharing) > 1): next(iter(group.values())).replaced(
            "design", run_lengths=tuple(length for own in group.values() for length in own.design.run_lengths)
        )
        for group in sharing.values()
    }


def lexicon_for(found: Examined, study: Path, settings: Settings, own: TableSource | None) -> Lexicon | None:
    """A user's lexicon that cannot be read is refused, but a language that has none is only a problem."""
    lexicon = load_lexicon(study, settings.stimuli, own) if own is not None or settings.stimuli.lexicon else None
    with found.part("language"):
        lexicon = lexicon or load_lexicon(study, settings.stimuli)
    if not lexicon:
        found.not_examined["lexicon"] = "Spelling and neighbours were not examined, since there is no lexicon."
    return lexicon


def _vectors(
    study: Path, settings: Settings, references: References, texts: list[str]
) -> tuple[pd.DataFrame | None, str]:
    """Return the vectors by which categories are judged, and their source's name."""
    if model := references.embedding_model:
        return embed_words(texts, model, study / "results" / "vectors.tsv"), model
    source, name = references.vectors, settings.stimuli.vectors or settings.model.embeddings or settings.model.features
    if source is None and name:
        source = study / name
    return (None, "") if source is None else (read_vectors(source, settings.stimuli), source_name(source).name)


def _examine_plan(found: Findings, study: Path, settings: Settings, seed: int) -> None:
    if any(problem.kind in ("small_category", "bad_file") for problem in found.problems):
        return
    lists = {name: sound_lists(*read_lists(study, own.stimuli)) for name, own in settings.by_condition().items()}
    with found.part("design", fatal=True):
        plan = with_sound_lengths(study, plan_from_lists(lists, settings, seed))
        found.audit = audit_plan(plan, lists, settings)
        regressors = session_regressors(
            Trials(plan).with_planned_onsets(settings.timing.word),
            categories_of(plan),
            load_learners(study, settings.model, settings.stimuli),
            settings.model.tau,
        )
        found.correlations = regressors.corr()


def _examine_responses(found: Findings, study: Path, lists: Iterable[tuple[Listed, Listed]]) -> None:
    with found.part("sessions"):
        found.responses = pilot_responses(study)
    if found.responses and found.responses.mode == "pilot":
        for words, nonwords in lists:
            found.problems += response_problems(found.responses, words, nonwords)
    else:
        found.not_examined["responses"] = (
            "How people respond to the items was not examined. `n400lab run --pilot` runs a short session for that."
        )
