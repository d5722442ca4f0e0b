"""From a formula and a table to a model's rows and matrices."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg.lapack import dgeqrf

from analysis.mixed.coding import INTERCEPT, Codes, Coding, ModelMatrix, factor_codes, model_matrix, with_reference
from analysis.mixed.columns import Labels, read_factor, read_groups
from analysis.mixed.effects import RandomTerm, Rows
from analysis.mixed.expressions import ExpressionError, Node, parse
from analysis.mixed.formula import ModelFormula, RandomPart, formula_error, parse_formula, term_name
from analysis.mixed.variables import FACTOR_FUNCTIONS, Evaluator, Variable, columns_in, is_condition, is_missing
from study.arrays import Floats
from study.errors import InputError, did_you_mean, first_few, option
from study.formats.tables import FRAME_NAME, Table, TableSource, read_table
from study.reporting import note

MAX_FIXED_EFFECTS = 500
MAX_EFFECTS_A_GROUP = 12
REDUNDANT = 1e-10  # of a column's length, what the columns before it may leave unexplained


@dataclass(frozen=True)
class Design:
    """A model's response, fixed effects and random terms, in the rows that it uses."""

    formula: ModelFormula
    path: Path
    index: pd.Index
    """The label of each row of the table."""
    rows: NDArray[np.intp]
    """The positions of the rows that are used."""
    rows_rejected: int
    rows_filtered: int
    rows_incomplete: int
    response: Floats
    """Empty if the response was ignored."""
    matrix: ModelMatrix
    triangle: Floats
    """R of the fixed effects' QR decomposition."""
    dropped: list[str]
    """The columns of interactions that follow from those before them, and are left out as in lme4."""
    terms: list[RandomTerm]
    term_names: list[list[str]]
    levels: list[int]
    """How many groups each term has. They are numbered from 0."""
    variables: dict[Node, Variable]
    codes: dict[Node, Codes]
    groups: dict[Node, Labels]

    @property
    def fixed(self) -> Floats:
        """Rows x fixed effects, of full rank."""
        return self.matrix.values

    @property
    def fixed_names(self) -> list[str]:
        """The name that lme4 gives to each fixed effect."""
        return self.matrix.names


def read_design(
    table: TableSource,
    formula: str,
    *,
    coding: Mapping[str, Coding] | None = None,
    reference: Mapping[str, Any] | None = None,
    where: str | None = None,
    columns: Mapping[str, str] | None = None,
    response: bool = True,
) -> Design:
    """Return the design of a formula, with the options of `fit`. Without `response`, its left side is ignored.

    Rejected rows, and those that fail `where`, go first. Then functions such as scale() are computed, and only then
    do incomplete rows go, as in lme4.
    """
    parsed, coding, reference = parse_formula(formula), coding or {}, reference or {}
    try:
        condition = parse(where) if where else None
        source, named = _open(table, parsed, condition, {*coding, *reference}, columns, response)
        selected, rejected = _selected(source, condition, keep_rejected="rejected" in named)
    except ExpressionError as problem:
        example = option("where", "role == 'deviant' & cloze < 0.5")
        raise InputError(f'In the row filter "{str(where)[:200]}", {problem}. An example: {example}.') from None
    try:
        with np.errstate(all="ignore"):  # what NumPy would warn of shows as a value that is not finite
            outcome, variables, groups, rows = _complete_rows(source, parsed, selected, {*coding, *reference}, response)
        try:
            codes = _codes(variables, coding, reference)
            full = model_matrix(parsed.fixed, variables, codes, len(rows), MAX_FIXED_EFFECTS)
            matrix, triangle, dropped = _estimable(full, codes)
            random = [_random_term(part, variables, codes, groups) for part in parsed.random]
        except ExpressionError:
            raise
        except InputError as error:
            raise InputError(f"{source.path}: {error.args[0]}") from None
    except ExpressionError as problem:
        raise formula_error(formula, problem) from None
    left = len(source.cells) - rejected
    chosen = left if isinstance(selected, slice) else len(selected)
    return Design(
        formula=parsed,
        path=source.path,
        index=(table if isinstance(table, pd.DataFrame) else source.cells).index,
        rows=rows,
        rows_rejected=rejected,
        rows_filtered=left - chosen,
        rows_incomplete=chosen - len(rows),
        response=outcome,
        matrix=matrix,
        triangle=triangle,
        dropped=dropped,
        terms=[term for term, _, _ in random],
        term_names=[names for _, names, _ in random],
        levels=[levels for _, _, levels in random],
        variables=variables,
        codes=codes,
        groups=groups,
    )


def independent_columns(values: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """Return which columns do not follow from those before them, and the R of their QR decomposition."""
    kept = np.ones(values.shape[1], dtype=bool)
    while True:
        triangle = np.triu(dgeqrf(values)[0][: values.shape[1]])
        redundant = np.ones(values.shape[1], dtype=bool)
        redundant[: len(triangle)] = triangle.diagonal() ** 2 <= REDUNDANT**2 * (triangle**2).sum(0)[: len(triangle)]
        if not redundant.any():
            return kept, triangle
        kept[kept.nonzero()[0][redundant.argmax()]] = False
        values = np.delete(triangle, redundant.argmax(), axis=1)
        if not kept.any():
            return kept, values


def _open(
    source: TableSource,
    formula: ModelFormula,
    condition: Node | None,
    coded: set[str],
    columns: Mapping[str, str] | None,
    response: bool,
) -> tuple[Table, list[str]]:
    """Return the table, and the columns that the formula and the filter name."""
    nodes = [formula.response] * response + formula.predictors
    labels = formula.groupings + ([condition] if condition else [])
    named = [column for node in nodes + labels for column in columns_in(node)]
    if isinstance(source, pd.DataFrame) and not columns and source.index.is_unique and len(source):
        header = source.columns.tolist()
        is_plain = all(name == "rejected" or "rejected" not in str(name).lower() for name in header)
        if is_plain and len(set(header)) == len(header) and set(named) <= set(header):
            # Renaming a data frame's columns takes a third as long as a small fit.
            return Table(FRAME_NAME, source, ",", dict(zip(header, header, strict=True))), named
    labels += [node for node in nodes if _factor_column(node, coded) or is_condition(node)]
    as_text = [column for node in labels for column in columns_in(node)]
    read = partial(read_table, source, required=named, optional=["rejected"], columns=columns)
    table = read(as_text=as_text)
    # pandas takes True and TRUE for the same, but an effect's name keeps the file's spelling.
    truths = [column for column in named if pd.api.types.infer_dtype(table.cells[column]) == "boolean"]
    return read(as_text=as_text + truths) if truths else table, named


def _selected(table: Table, condition: Node | None, *, keep_rejected: bool) -> tuple[Rows, int]:
    """Return the rows that are neither rejected nor filtered out, and how many are rejected."""
    has_flags = "rejected" in table and not keep_rejected
    if not has_flags and not condition:
        return slice(None), 0
    accepted = (~table.flags("rejected")).nonzero()[0] if has_flags else np.arange(len(table.cells))
    rejected = len(table.cells) - len(accepted)
    if not condition:
        return accepted, rejected
    with np.errstate(all="ignore"):
        holds = Evaluator(table, accepted, empty_is_text=True).numbers(condition)
    if not holds.ndim or not np.isin(holds[~np.isnan(holds)], (0, 1)).all():
        raise ExpressionError("each row needs a yes or a no")
    if not (holds == 1).any():
        raise ExpressionError(f"no row of {table.path} is left")
    return accepted[holds == 1], rejected


def _complete_rows(
    table: Table, formula: ModelFormula, selected: Rows, coded: set[str], response: bool
) -> tuple[Floats, dict[Node, Variable], dict[Node, Labels], NDArray[np.intp]]:
    """Return the response, the predictors and the groupings in the rows that have them all, and those rows."""
    evaluator, rows = Evaluator(table, selected), np.arange(len(table.cells))[selected]
    variables = {
        node: read_factor(table, node.value)[selected]
        if node.kind == "name" and node.value in coded
        else evaluator.variable(node)
        for node in formula.predictors
    }
    groups = {node: read_groups(table, columns_in(node)[0])[selected] for node in formula.groupings}
    outcome = {formula.response: _response(evaluator, formula.response)} if response else {}
    incomplete = np.zeros(len(rows), dtype=bool)
    computed = {}
    for node, values in [*outcome.items(), *variables.items(), *groups.items()]:
        if node.kind == "name" or isinstance(values, Labels):
            incomplete |= is_missing(values)
        else:  # log(-1) is not an empty cell, and is refused
            computed[node] = values
            incomplete |= _lacks_input(evaluator, node, values)
    if incomplete.all():
        raise InputError(f"{table.path}: no row is complete and not rejected. Check the formula's columns.")
    for node, values in computed.items():
        if (wrong := ~np.isfinite(values).reshape(len(rows), -1).all(axis=1) & ~incomplete).any():
            row = table.cells.index[rows[wrong.argmax()]]
            raise InputError(
                f'{table.path}: "{node.text}" is not a number in row {row}. Change the formula or the row.'
            )
    kept = ~incomplete if incomplete.any() else slice(None)
    variables = {node: v[kept].without_unused() if isinstance(v, Labels) else v[kept] for node, v in variables.items()}
    groups = {node: labels[kept].without_unused() for node, labels in groups.items()}
    return outcome[formula.response][kept] if response else np.empty(0), variables, groups, rows[kept]


def _response(evaluator: Evaluator, node: Node) -> Floats:
    table = evaluator.table
    try:
        return evaluator.numbers(node)
    except InputError:
        if node.kind == "name" and not table.is_mostly_numbers(node.value):
            raise ExpressionError("the response must be one column of numbers") from None
        raise


def _lacks_input(evaluator: Evaluator, node: Node, values: Floats) -> NDArray[np.bool_]:
    """Return the rows where a function has no value because a cell is empty."""
    if not (missing := is_missing(values)).any():
        return missing
    empty = [evaluator.is_empty(column) for column in columns_in(node)]
    return missing & np.any(empty, axis=0)


def _factor_column(node: Node, coded: set[str]) -> bool:
    return node.value in (FACTOR_FUNCTIONS if node.kind == "call" else coded)


def _codes(
    variables: dict[Node, Variable], coding: Mapping[str, Coding], reference: Mapping[str, Any]
) -> dict[Node, Codes]:
    """Return each factor's codes, and put its levels in `variables` in the order that its reference needs."""
    codes, names = {}, []
    for node, factor in variables.items():
        if isinstance(factor, Labels):
            name = node.parts[0].value if node.value in FACTOR_FUNCTIONS and node.parts else node.value
            name = node.text if is_condition(node) or node.text in coding or node.text in reference else name
            if len(factor.levels) < 2:
                raise InputError(f'"{name}" has only one level in the rows that are used. Leave it out.')
            if len(factor.levels) > MAX_FIXED_EFFECTS:
                raise ExpressionError(f"{name} would need over {MAX_FIXED_EFFECTS} columns, one for each of its labels")
            if name in reference:
                variables[node] = factor = with_reference(name, factor, coding.get(name), reference[name])
            codes[node] = factor_codes(name, factor, coding.get(name))
            names.append(name)
    for keyword, given in [("coding", coding), ("reference", reference)]:
        for name in given.keys() - names:
            hint = did_you_mean(name, names)
            raise InputError(f'{option(keyword)} names "{name}", which is not a factor in the formula.{hint}')
    return codes


def _estimable(matrix: ModelMatrix, factors: Mapping[Node, Codes]) -> tuple[ModelMatrix, Floats, list[str]]:
    """Leave out the redundant columns of interactions with a factor. Any other is a mistake in the model."""
    n, width = matrix.values.shape
    if len(set(matrix.names)) < width:
        twice = next(name for name in matrix.names if matrix.names.count(name) > 1)
        raise InputError(f'two effects would both be called "{twice}". Rename a column or a level.')
    kept, triangle = independent_columns(matrix.values)
    if not np.isfinite(triangle).all():
        raise InputError("the predictors' values are too large. Rescale them.")
    if n <= len(triangle):
        raise InputError(f"{n} rows are too few for {width} fixed effects. Use a smaller model.")
    if len(triangle) == width and kept.all():
        return matrix, triangle, []
    for place in (~kept).nonzero()[0]:
        term = matrix.terms[place]
        if len(term) < 2 or factors.keys().isdisjoint(term) or not kept.any():
            raise InputError(
                f'"{matrix.names[place]}" is constant, or follows from the effects before it, '
                "so it cannot be estimated. Leave it out of the formula."
            )
    dropped = matrix.only(~kept).names
    note(f"As in lme4, columns that follow from the others are left out: {first_few(dropped)}.")
    return matrix.only(kept), triangle, dropped


def _random_term(
    part: RandomPart, variables: dict[Node, Variable], codes: dict[Node, Codes], groups: dict[Node, Labels]
) -> tuple[RandomTerm, list[str], int]:
    name, (first, *others) = term_name(part.groups), (groups[node] for node in part.groups)
    members, levels = first.codes, len(first.levels)
    for other in others:
        members, distinct = pd.factorize(members * len(other.levels) + other.codes)
        levels = len(distinct)
    if levels < 2:
        raise InputError(f'"{name}" has only one level, so nothing can vary by it. Leave its random term out.')
    covariates, names, n = None, [INTERCEPT], len(members)
    if part.effects.terms:
        matrix = model_matrix(part.effects, variables, codes, n, MAX_EFFECTS_A_GROUP)
        covariates, names = matrix.values, matrix.names
    if levels * len(names) >= n:
        raise InputError(
            f'"{name}" has {levels * len(names):,} random effects for {n:,} rows, so they cannot be told '
            "from the noise. Leave out this random term or its slopes."
        )
    return RandomTerm(name, members, covariates), names, levels
