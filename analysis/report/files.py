"""Writing the results so that a folder never holds a mixture of two analyses."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from analysis.report.figures import FIGURE_NAMES, draw_figures
from analysis.report.page import report_page
from analysis.report.summary import summary
from analysis.report.tables import TABLE_NAMES, result_tables, trial_table
from analysis.results import Results
from study.errors import InputError, option
from study.formats.files import replacing, write_json, write_text
from study.formats.tables import write_table

REPORT_NAME = "report.html"
# Old files go in this order and new ones come in the reverse, so the first two stand only beside a whole set.
OUTPUTS = (
    REPORT_NAME,
    "results.json",
    "trials.tsv",
    *(f"figures/{name}.svg" for name in FIGURE_NAMES),
    *(f"tables/{name}.tsv" for name in TABLE_NAMES),
)


def require_safe_folder(out: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before any long work, a place for the results that is a file or that would overwrite the input."""
    if out.is_file():
        raise InputError(f"{out} is a file. Give {option('out')} a folder for the results.")
    written = {(out / name).resolve() for name in OUTPUTS}
    for path in inputs:
        if path.resolve() in written | {out.resolve()}:
            raise InputError(
                f"The results in {out} would overwrite or mix with {path}. Give {option('out')} another folder."
            )


def write_outputs(results: Results, out: Path) -> dict[str, Any]:
    """Write every file under a hidden name, then swap them for the last analysis's. Return results.json's content."""
    content, tables = summary(results), result_tables(results)
    figures = draw_figures(results, tables["subjects"])
    for path in (out / name for name in OUTPUTS):
        for abandoned in path.parent.glob(f".????????-*{path.name}"):
            abandoned.unlink()
    with ExitStack() as drafts:

        def draft(name: str) -> Path:
            return drafts.enter_context(replacing(out / name))

        report, numbers = draft(REPORT_NAME), draft("results.json")
        write_table(draft("trials.tsv"), trial_table(results))
        for name, svg in figures.items():
            write_text(draft(f"figures/{name}.svg"), svg)
        for name, table in tables.items():
            write_table(draft(f"tables/{name}.tsv"), table)
        write_json(numbers, content)
        write_text(report, report_page(results, content, figures, tables))
        for name in OUTPUTS:
            (out / name).unlink(missing_ok=True)
    return content
