"""What piloting finds out about a table of sentences."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from model.learners.registry import load_learners
from model.learners.regressors import session_regressors
from stimuli.lists.controls import Anova, anova
from stimuli.lists.fonts import Font
from stimuli.lists.lexicon import Lexicon
from stimuli.lists.word_lists import Listed, Problem
from stimuli.piloting import flaws
from stimuli.piloting.findings import lexicon_for
from stimuli.piloting.materials import Examined
from stimuli.piloting.report import PILOT_FORMAT
from stimuli.piloting.responses import FEWEST_ERRORS, pilot_sessions
from stimuli.sentences.audit import SentenceAudit, audit_sentences
from stimuli.sentences.planning import list_names, plan_from_sentences
from stimuli.sentences.table import Sentences, read_sentences
from study.errors import counted
from study.formats.pages import render_page
from study.formats.punctuation import bare
from study.formats.tables import TableSource
from study.sessions import Mode
from study.settings import Settings
from study.trials import Trials

NUISANCES = ("length", "frequency", "position", "sentence length")
LOPSIDED_SHARE, FEWEST_QUESTIONS, ERROR_RATE = 0.75, 8, 0.4
MOST_LISTS = 24


@dataclass(kw_only=True)
class SentenceFindings(Examined):
    """A part that could not be examined is empty, and `problems` or `not_examined` says why."""

    sentences: Sentences = field(repr=False)
    lexicon: str | None = None
    controls: dict[str, Anova] = field(default_factory=dict)
    """How the conditions differ in their targets' properties, the table's own numbers and any model's measures."""
    audits: list[SentenceAudit] = field(default_factory=list)
    mode: Mode | None = None
    questions: list[dict[Any, Any]] = field(default_factory=list)
    """For each `question` of the pilot sessions, how often it was `asked` and answered `wrong`."""

    def describe(self) -> list[str]:
        rows, lists = self.sentences.rows, len(list_names(self.sentences))
        uses, conditions = rows.use.value_counts(), rows.condition[rows.use == "test"].nunique()
        items = rows["item"][rows.use == "test"].nunique()
        return [
            f"{counted(items, 'item')} in {counted(conditions, 'condition')} on {counted(lists, 'list')}, "
            f"{counted(uses.get('filler', 0), 'filler')}, {counted(uses.get('practice', 0), 'practice sentence')}"
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "format": PILOT_FORMAT,
            "lexicon": self.lexicon,
            "problems": [asdict(problem) for problem in self.problems],
            "not_examined": self.not_examined,
            "controls": {name: asdict(test) for name, test in self.controls.items()},
            "lists": [asdict(audit) for audit in self.audits],
            "responses": self.mode and {"mode": self.mode, "questions": self.questions},
        }

    def as_html(self, seed: int) -> str:
        rows = self.sentences.rows.rename_axis("row").reset_index().to_dict("records")
        conditions = sorted({name for test in self.controls.values() for name in test.means})
        view = {"found": self, "rows": rows, "conditions": conditions, "nuisances": NUISANCES, "seed": seed}
        return render_page("stimuli.piloting", "sentences.html", title="Pilot of the sentences", mode=None, **view)


def examine_sentences(study: Path, settings: Settings, own_lexicon: TableSource | None, seed: int) -> SentenceFindings:
    """Examine a study's sentences. A table that could not be run is refused."""
    found = SentenceFindings(sentences=(sentences := read_sentences(study, settings)))
    if lexicon := lexicon_for(found, study, settings, own_lexicon):
        found.lexicon = lexicon.name
        found.problems += _unknown_words(sentences, lexicon)
    with found.part("font", fatal=True):
        found.problems += _display_problems(sentences, settings)
    found.problems += _table_problems(sentences)
    with found.part("design", fatal=True):
        turns = range(min(len(list_names(sentences)), MOST_LISTS))
        plans = [plan_from_sentences(sentences, settings, seed, turn) for turn in turns]
        found.audits = [audit_sentences(plan, sentences, settings) for plan in plans]
        _compare_conditions(found, _measured(study, settings, plans), lexicon)
    with found.part("sessions"):
        _examine_answers(found, study)
    found.problems.sort(key=lambda problem: (not problem.fatal, problem.row or 0))
    return found


def _problem(sentences: Sentences, row: Any, kind: str, text: str, complaint: str, *, fatal: bool = False) -> Problem:
    listed = Listed(sentences.table, pd.DataFrame({"text": [text]}, index=[int(row)]))
    return listed.problem(int(row), kind, complaint, fatal=fatal)


def _unknown_words(sentences: Sentences, lexicon: Lexicon) -> Iterator[Problem]:
    for row, word in sentences.rows.words.explode().map(bare).drop_duplicates().items():
        if word.isalpha() and word not in lexicon:
            hint = "".join(f' Did you mean "{near}"?' for near in lexicon.neighbours(word)[:1])
            yield _problem(sentences, row, "unknown_word", word, f"is unknown to the lexicon, {lexicon.name}.{hint}")


def _display_problems(sentences: Sentences, settings: Settings) -> Iterator[Problem]:
    font = Font(settings.display, settings.stimuli.language)
    questions = sentences.columns.reindex(columns=["question"]).question.dropna().map(str.split)
    for row, word in pd.concat([sentences.rows.words, questions]).explode().drop_duplicates().items():
        for kind, complaint in flaws.display_faults(word, font, settings.display):
            yield _problem(sentences, row, kind, word, complaint, fatal=True)


def _table_problems(sentences: Sentences) -> Iterator[Problem]:
    rows, name = sentences.rows, sentences.table.path.name
    typed = rows.words.map(" ".join)
    for row, text in typed[typed.duplicated() & ~pd.concat([typed, rows["item"]], axis=1).duplicated()].items():
        complaint = f"is also in row {typed.index[typed == text][0]}, as another item, so someone may read it twice."
        yield _problem(sentences, row, "duplicate", text, complaint)
    answers = sentences.columns.reindex(columns=["answer"]).answer[rows.use != "practice"].value_counts()
    if answers.sum() >= FEWEST_QUESTIONS and answers.max() >= LOPSIDED_SHARE * answers.sum():
        message = f'{name}: {answers.max()} of {answers.sum()} answers are "{answers.idxmax()}", so guessing would pay.'
        yield Problem("lopsided_answers", str(answers.idxmax()), f"{message} Reword some questions.", name)


def _measured(study: Path, settings: Settings, plans: list[pd.DataFrame]) -> pd.DataFrame:
    """Return each word that is analysed, on whichever list, with the learners' measures."""
    learners, parts = load_learners(study, settings.model, settings.stimuli), []
    for plan in plans:
        timed = Trials(plan).with_planned_onsets(settings.timing.word)
        measured = plan.join(session_regressors(timed, [], learners, settings.model.tau))
        parts.append(measured[Trials(plan).targets])
    return pd.concat(parts, ignore_index=True).drop_duplicates(["sentence", "position"])


def _compare_conditions(found: SentenceFindings, words: pd.DataFrame, lexicon: Lexicon | None) -> None:
    """Each sentence counts once, with the mean of its analysed words."""
    rows, name = found.sentences.rows, found.sentences.table.path.name
    rows, texts = rows[rows.use == "test"].set_index("number"), words.text.map(bare)
    if rows.condition.nunique() < 2:
        return
    ours = {"length": texts.str.len(), "frequency": texts.map(lexicon.zipf) if lexicon else None}
    planned = ["trial", "block", "run", "isi", "sentence", "target", "planned_duration", "blank"]
    numbers = words.drop(columns=planned, errors="ignore").select_dtypes("number")
    numbers = pd.DataFrame(ours, dtype=float).drop(columns=numbers.columns, errors="ignore").join(numbers)
    means = numbers.astype(float).groupby(words.sentence.astype(int)).mean().reindex(rows.index)
    for measure, values in means.assign(**{"sentence length": rows.words.map(len)}).dropna(axis=1, how="all").items():
        test = found.controls[str(measure)] = anova(values, rows.condition)
        if test.differs and measure in NUISANCES:
            message = f"{name}: the conditions differ in {measure} {test.describe()}."
            found.problems.append(
                Problem("unmatched", str(measure), f"{message} Match them, unless you mean it.", name)
            )


def _examine_answers(found: SentenceFindings, study: Path) -> None:
    sessions, asked = pilot_sessions(study), found.sentences.columns.reindex(columns=["question"]).question
    answers = [one.events().reindex(columns=["question", "answer_correct"]).dropna() for one in sessions]
    if any(map(len, answers)):
        both = pd.concat(answers)
        wrong = (1 - both.answer_correct).groupby(both.question)
        counts = pd.DataFrame({"asked": wrong.size(), "wrong": wrong.sum()})
        found.mode = sessions[0].info.mode
        found.questions = counts.astype(int).sort_values("wrong", ascending=False).reset_index().to_dict("records")
    if found.mode != "pilot" and asked.notna().any():
        found.not_examined["responses"] = (
            "How people answer the questions was not examined. `n400lab run --pilot` runs a short session for that."
        )
    for one in found.questions if found.mode == "pilot" else []:
        if one["wrong"] >= max(FEWEST_ERRORS, ERROR_RATE * one["asked"]):
            complaint = f"was answered wrongly {one['wrong']} times in {one['asked']}. Check its answer, or reword it."
            for row in asked.index[asked == one["question"]][:1]:
                found.problems.append(_problem(found.sentences, row, "hard_question", one["question"], complaint))
