"""`n400lab pilot`: whether a study's lists are sound, as a page and as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from stimuli.piloting.findings import Findings, References, examine
from stimuli.piloting.report import as_html, as_json
from stimuli.piloting.sentences import SentenceFindings, examine_sentences
from study.errors import InputError, option
from study.formats.files import write_json, write_text
from study.formats.tables import TableSource
from study.options import seeded
from study.settings import load_settings, with_options

__all__ = ["Pilot", "pilot_study"]

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PRINTED_PROBLEMS = 20


@dataclass(frozen=True)
class Pilot:
    """What was found, and the path of the page that shows it."""

    findings: Findings | SentenceFindings
    report: Path

    def __repr__(self) -> str:
        found = self.findings
        lines = found.describe()
        lines += [f"  {problem.message}" for problem in found.problems[:PRINTED_PROBLEMS]]
        if len(found.problems) > PRINTED_PROBLEMS:
            lines.append(f"  The report lists {len(found.problems) - PRINTED_PROBLEMS} more.")
        fatal = sum(problem.fatal for problem in found.problems)
        verdict = f"Problems: {len(found.problems) or 'none in what was examined'}"
        verdict += f", of which {fatal} must be mended to run." if fatal else "."
        return "\n".join([*lines, " ".join([verdict, *found.not_examined.values()]), f"Report: {self.report}"])


def pilot_study(
    study: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    lexicon: TableSource | None = None,
    vectors: TableSource | None = None,
    embed: bool = False,
    embedding_model: str | None = None,
    seed: int = 1,
) -> Pilot:
    """Examine a study's lists or sentences, plan and pilot sessions, and write results/pilot.html and pilot.json.

    `columns`, `lexicon` and `vectors` take the place of those settings. `embed`, or naming an `embedding_model`,
    makes the vectors with sentence-transformers and saves them as results/vectors.tsv. `seed` is the plan's.
    """
    study = Path(study)
    settings = load_settings(study)
    settings = with_options(settings, "sentences" if settings.sentences.table else "stimuli", columns=columns)
    seeded(seed)
    results, model = study / "results", embedding_model or (EMBEDDING_MODEL if embed else None)
    findings: Findings | SentenceFindings
    if not settings.sentences.table:
        findings = examine(study, settings, References(lexicon, vectors, model), seed)
        content, page = as_json(findings), as_html(findings, settings, seed)
    elif vectors is None and not model:
        findings = examine_sentences(study, settings, lexicon, seed)
        content, page = findings.as_json(), findings.as_html(seed)
    else:
        given = option("embed" if model else "vectors")
        raise InputError(f"Vectors judge categories, and sentences have none. Leave out {given}.")
    write_json(results / "pilot.json", content)
    write_text(results / "pilot.html", page)
    return Pilot(findings, results / "pilot.html")
