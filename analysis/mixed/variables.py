"""The value of an expression, such as `scale(log(frequency))` or `cloze < 0.5`, in each row of a table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.mixed.columns import Labels, read_factor, read_numbers, read_predictor
from analysis.mixed.effects import Rows
from analysis.mixed.expressions import COMPARISONS, ExpressionError, Node
from study.arrays import Floats
from study.errors import did_you_mean
from study.formats.tables import Table

MAX_DEGREE = 10
ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
COMPARE: dict[str, np.ufunc] = dict(
    zip(COMPARISONS, [np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal], strict=True)
)
PLAIN_FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    **{"log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p},
    **{"exp": np.exp, "sqrt": np.sqrt, "abs": np.abs, "I": np.positive},
}
FACTOR_FUNCTIONS = ("factor", "as.factor")
# What may follow each function's first argument, with R's names and defaults.
OPTIONS: dict[str, dict[str, str]] = {name: {} for name in (*PLAIN_FUNCTIONS, *FACTOR_FUNCTIONS, "center", "is.na")}
OPTIONS |= {"scale": {"center": "TRUE", "scale": "TRUE"}, "poly": {"degree": "1", "raw": "FALSE"}}
SWITCHES = {"TRUE": True, "T": True, "FALSE": False, "F": False}
Variable = Floats | Labels
"""Numbers, with a column for each degree of a polynomial; or a factor."""


def columns_in(node: Node) -> list[str]:
    """Return the columns that an expression reads. The F of `scale(x, scale = F)` is none."""
    if node.kind == "name":
        return [node.value]
    parts = node.parts[:1] if node.kind == "call" and node.value in OPTIONS else node.parts
    return [column for part in parts for column in columns_in(part)]


@dataclass(frozen=True)
class Evaluator:
    """Evaluates expressions in some rows of a table. As in R, TRUE is 1, FALSE is 0, and unknown is NaN."""

    table: Table
    rows: Rows
    empty_is_text: bool = False
    """Whether an empty cell differs from every text. If not, it is unknown whether it does."""

    def variable(self, node: Node) -> Variable:
        """Return a predictor."""
        if node.kind == "name":
            return read_predictor(self.table, node.value)[self.rows]
        if node.kind == "call" and node.value in FACTOR_FUNCTIONS:
            column, _ = _arguments(node)
            if column.kind != "name":
                raise ExpressionError("factor() takes the name of one column")
            return read_factor(self.table, column.value)[self.rows]
        if node.kind == "call" and node.value == "poly":
            column, options = _arguments(node)
            return _polynomial(self.numbers(column), options["degree"], raw=_switch(options["raw"]))
        values = self.numbers(node)
        if is_condition(node):
            return Labels(np.nan_to_num(values, nan=-1).astype(np.intp), ["FALSE", "TRUE"])
        return values

    def numbers(self, node: Node) -> Floats:
        """Return one number for each row, or one for all if the expression is a constant."""
        match node.kind, node.parts:
            case "name", _:
                return read_numbers(self.table, node.value)[self.rows]
            case (("number" | "truth"), _):
                return np.array(float(SWITCHES.get(node.value, node.value)))
            case (("(" | "+"), [inner]):
                return self.numbers(inner)
            case "-", [inner]:
                return -self.numbers(inner)
            case "!", [inner]:
                return 1 - self._truth(inner)
            case kind, [left, right] if kind in ARITHMETIC:
                return ARITHMETIC[kind](self.numbers(left), self.numbers(right))
            case "&", [left, right]:
                return _both(self._truth(left), self._truth(right))
            case "|", [left, right]:
                return 1 - _both(1 - self._truth(left), 1 - self._truth(right))
            case kind, [left, right] if kind in COMPARE:
                return self._compare(kind, left, right)
            case "%in%", [left, choices] if choices.kind == "call" and choices.value == "c":
                return np.any([self._compare("==", left, choice) == 1 for choice in choices.parts], axis=0) * 1.0
            case "call", _:
                return self._call(node)
            case "=", _:
                raise ExpressionError(f"{node.text} needs == to compare")
        raise ExpressionError(f"{node.text} is not a number")

    def is_empty(self, column: str) -> NDArray[np.bool_]:
        """Return the rows where a column has no value."""
        if self.table.cells[column].dtype.kind in "iuf" or self.table.is_mostly_numbers(column):
            return np.isnan(read_numbers(self.table, column))[self.rows]
        return read_factor(self.table, column).codes[self.rows] < 0

    def _truth(self, node: Node) -> Floats:
        return np.sign(abs(self.numbers(node)))

    def _compare(self, operator: str, left: Node, right: Node) -> Floats:
        if "text" not in (left.kind, right.kind):
            one, other = self.numbers(left), self.numbers(right)
            return np.where(np.isnan(one) | np.isnan(other), np.nan, COMPARE[operator](one, other))
        column, text = (right, left) if left.kind == "text" else (left, right)
        if column.kind != "name" or operator not in ("==", "!="):
            raise ExpressionError(f"{text.text} can only be compared with a column, by == or !=")
        cells = self.table.text(column.value)
        same = (cells == text.value).to_numpy()
        if not same.any():
            hint = did_you_mean(text.value, cells.unique())
            raise ExpressionError(f'"{column.value}" is never {text.text}' + (hint and f" ({hint.strip()})"))
        known = self.empty_is_text or read_factor(self.table, column.value).codes >= 0
        return np.where(known, same == (operator == "=="), np.nan)[self.rows]

    def _call(self, node: Node) -> Floats:
        argument, options = _arguments(node)
        if node.value == "is.na" and argument.kind == "name":
            return self.is_empty(argument.value).astype(float)
        if node.value in (*FACTOR_FUNCTIONS, "poly", "is.na"):
            raise ExpressionError(f"{node.text} is not one column of numbers")
        values = self.numbers(argument)
        if node.value in PLAIN_FUNCTIONS:
            return PLAIN_FUNCTIONS[node.value](values)
        known = ~np.isnan(values)
        if _switch(options.get("center", "TRUE")):
            values = values - values[known].sum() / known.sum()
        if _switch(options.get("scale", "FALSE")):
            values = values / np.sqrt((values[known] ** 2).sum() / (known.sum() - 1))
        return values


def is_condition(node: Node) -> bool:
    """Say whether an expression is TRUE or FALSE, rather than a number."""
    if node.kind == "(" or (node.kind, node.value) == ("call", "I"):
        return is_condition(node.parts[0])
    return node.kind in (*COMPARISONS, "&", "|", "!", "%in%") or (node.kind, node.value) == ("call", "is.na")


def is_missing(variable: Variable) -> NDArray[np.bool_]:
    """Return the rows that have no value."""
    if isinstance(variable, Labels):
        return variable.codes < 0
    return np.isnan(variable if variable.ndim == 1 else variable[:, 0])


def orthogonal_polynomials(values: Floats, degree: int) -> Floats:
    """Return R's poly(): columns of length 1, orthogonal to each other and to a constant."""
    centred = values - values.mean()
    basis, triangle = np.linalg.qr(np.vander(centred / centred.std(), degree + 1, increasing=True))
    return (basis * np.sign(triangle.diagonal()))[:, 1:]


def _polynomial(values: Floats, degree: str, *, raw: bool) -> Floats:
    if degree not in map(str, range(1, MAX_DEGREE + 1)):
        raise ExpressionError(f"poly() takes a column and a degree from 1 to {MAX_DEGREE}")
    powers, known = values[:, None] ** np.arange(1, int(degree) + 1), np.isfinite(values)
    if len(np.unique(values[known])) <= int(degree):
        raise ExpressionError(f"poly() needs more than {degree} different values for that degree")
    if not raw:
        powers[known] = orthogonal_polynomials(values[known], int(degree))
    return powers


def _both(left: Floats, right: Floats) -> Floats:
    return np.where((left == 0) | (right == 0), 0, left * right)


def _arguments(call: Node) -> tuple[Node, dict[str, str]]:
    """Return a function's first argument, and the others by name."""
    if call.value not in OPTIONS:
        raise ExpressionError(f"{call.value}() is not one of the functions {', '.join(OPTIONS)}")
    (first, *others), defaults = call.parts, OPTIONS[call.value]
    given = {part.parts[0].text: part.parts[1].text for part in others if part.kind == "="}
    unnamed = [part.text for part in others if part.kind != "="]
    given |= zip([name for name in defaults if name not in given], unnamed, strict=False)
    if len(given) < len(others) or not given.keys() <= defaults.keys():
        raise ExpressionError(f"{call.value}() takes only {', '.join(['a column', *defaults])}")
    return first, defaults | given


def _switch(text: str) -> bool:
    if text not in SWITCHES:
        raise ExpressionError(f"{text} stands where TRUE or FALSE is needed")
    return SWITCHES[text]
