"""Everything that piloting finds out about a study's lists."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from model.learners.registry import load_learners
from model.learners.regressors import session_regressors
from model.learners.vectors import read_vectors
from stimuli.lists.controls import Anova, anova, measure_words
from stimuli.lists.fonts import Font
from stimuli.lists.lexicon import load_lexicon
from stimuli.lists.word_lists import Listed, Problem, list_problems, read_lists, sound_lists
from stimuli.piloting import flaws
from stimuli.piloting.coherence import Coherence, embed_words, judge_coherence
from stimuli.piloting.responses import Responses, pilot_responses, response_problems
from stimuli.planning import plan_from_lists
from stimuli.planning.audit import Audit, audit_plan
from study.errors import InputError
from study.plans import categories_of
from study.settings import Settings
from study.trials import Trials


@dataclass
class Findings:
    """A part that could not be examined is None or empty, and `problems` says why."""

    words: pd.DataFrame
    """Each usable word's `text` and `category`, indexed by its row in the file."""
    nonwords: pd.Series
    problems: list[Problem]
    measures: pd.DataFrame = field(default_factory=pd.DataFrame)
    controls: dict[str, Anova] = field(default_factory=dict)
    lexicon: str | None = None
    degrees: pd.Series | None = None
    """Each word's width, as a visual angle."""
    coherence: Coherence | None = None
    audit: Audit | None = None
    correlations: pd.DataFrame | None = None
    responses: Responses | None = None

    @contextmanager
    def part(self, kind: str, *, fatal: bool = False) -> Iterator[None]:
        """Turn a refusal in this block into one more problem, so that the other parts are still examined."""
        try:
            yield
        except InputError as error:
            self.problems.append(Problem(kind, kind, str(error), fatal=fatal))


def examine(study: Path, settings: Settings, *, seed: int, embedding_model: str | None, vectors_out: Path) -> Findings:
    """Examine a study's lists. Only a file that cannot be read is refused.

    Where conditions have lists of their own, the problems are those of all lists, and the rest is of the first.
    """
    found, *others = (
        _examine_lists(study, own, embedding_model, vectors_out.with_stem(vectors_out.stem + f"-{n + 1}" * (n > 0)))
        for n, own in enumerate(_with_distinct_lists(settings))
    )
    found.problems += [problem for other in others for problem in other.problems if problem not in found.problems]
    _examine_plan(found, study, settings, seed)
    words, nonwords = read_lists(study, _with_distinct_lists(settings)[0].stimuli)
    with found.part("sessions"):
        found.responses = pilot_responses(study)
    if found.responses:
        found.problems += response_problems(found.responses, words, nonwords)
    found.problems.sort(key=lambda problem: (not problem.fatal, problem.file != words.path.name, problem.row or 0))
    return found


def _with_distinct_lists(settings: Settings) -> list[Settings]:
    """Return settings for each pair of lists, with the run lengths of all conditions that use it."""
    each: dict[object, Settings] = {}
    for own in settings.by_condition().values():
        files = (own.stimuli.words, own.stimuli.nonwords)
        lengths = (*each.get(files, own).design.run_lengths, *own.design.run_lengths)
        each[files] = own.replaced("design", run_lengths=lengths)
    return list(each.values())


def _examine_lists(study: Path, settings: Settings, embedding_model: str | None, vectors_out: Path) -> Findings:
    words, nonwords = read_lists(study, settings.stimuli)
    if words.sound().empty:
        raise InputError(f"{words.path} has no row with both a word and a category. Fill them in.")
    found = Findings(words.sound(), nonwords.sound().text, list(list_problems(words, nonwords)))
    _examine_words(found, study, settings, words, nonwords)
    with found.part("font", fatal=True):
        font = Font(settings.display)
        found.degrees = found.words.text.map(font.width_degrees)
        for listed in (words, nonwords):
            found.problems += flaws.display_problems(listed, font, settings.display)
    if embedding_model:
        vectors = embed_words(found.words.text.tolist(), embedding_model, vectors_out)
        _examine_coherence(found, words, vectors, embedding_model)
    elif name := settings.stimuli.vectors or settings.model.embeddings or settings.model.features:
        _examine_coherence(found, words, read_vectors(study / name), Path(name).name)
    found.problems += flaws.category_problems(words, max(settings.design.run_lengths))
    return found


def _examine_words(found: Findings, study: Path, settings: Settings, words: Listed, nonwords: Listed) -> None:
    lexicon = load_lexicon(study, settings.stimuli) if settings.stimuli.lexicon else None
    with found.part("language"):
        lexicon = lexicon or load_lexicon(study, settings.stimuli)
        found.lexicon = lexicon.name
        found.problems += flaws.lexical_problems(words, nonwords, lexicon)
    found.measures, unreadable = measure_words(words, lexicon)
    found.controls = {name: anova(values, found.words.category) for name, values in found.measures.items()}
    found.problems += [*unreadable, *flaws.control_problems(found.controls, words)]


def _examine_coherence(found: Findings, words: Listed, vectors: pd.DataFrame, source: str) -> None:
    with found.part("vectors"):
        found.coherence, problems = judge_coherence(words, vectors, source)
        found.problems += problems


def _examine_plan(found: Findings, study: Path, settings: Settings, seed: int) -> None:
    if any(problem.kind == "small_category" for problem in found.problems):
        return
    lists = {name: sound_lists(*read_lists(study, own.stimuli)) for name, own in settings.by_condition().items()}
    with found.part("design", fatal=True):
        plan = plan_from_lists(lists, settings, seed)
        found.audit = audit_plan(plan, lists, settings)
        regressors = session_regressors(
            Trials(plan).with_planned_onsets(settings.timing.word),
            categories_of(plan),
            load_learners(study, settings.model),
            settings.model.tau,
        )
        found.correlations = regressors.corr()
