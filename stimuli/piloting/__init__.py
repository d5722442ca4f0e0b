"""`n400lab pilot`: whether a study's lists are sound, as a page and as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from stimuli.piloting.findings import Findings, References, examine
from stimuli.piloting.report import as_html, as_json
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

    findings: Findings
    report: Path

    def __repr__(self) -> str:
        found = self.findings
        lines = [
            f"{one.name}: " * bool(one.name)
            + f"{len(one.words)} words, {one.words.category.nunique()} categories, {len(one.nonwords)} non-words"
            for one in found.lists
        ]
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
    """Examine a study's lists, plan and pilot sessions, and write results/pilot.html and results/pilot.json.

    `columns`, `lexicon` and `vectors` take the place of those settings. `embed`, or naming an `embedding_model`,
    makes the vectors with sentence-transformers and saves them as results/vectors.tsv. `seed` is the plan's.
    """
    study = Path(study)
    settings = with_options(load_settings(study), "stimuli", columns=columns)
    seeded(seed)
    results, model = study / "results", embedding_model or (EMBEDDING_MODEL if embed else None)
    findings = examine(study, settings, References(lexicon, vectors, model), seed)
    write_json(results / "pilot.json", as_json(findings))
    write_text(results / "pilot.html", as_html(findings, settings, seed))
    return Pilot(findings, results / "pilot.html")
