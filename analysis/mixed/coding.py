"""From terms to the columns of a model's matrix, coded, ordered and named as R's model.matrix does it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from analysis.mixed.columns import Labels
from analysis.mixed.expressions import ExpressionError, Node
from analysis.mixed.formula import Effects, Term
from analysis.mixed.variables import Variable, orthogonal_polynomials
from study.arrays import Floats
from study.errors import InputError, first_few, option

INTERCEPT = "(Intercept)"
Coding: TypeAlias = str | Mapping[str, Mapping[Any, float]]
""""treatment", "sum", "helmert" or "polynomial"; or, for each of your own columns, each level's code."""


@dataclass(frozen=True)
class Codes:
    """How a factor becomes numbers: a row for each level, and a column for each name."""

    values: Floats
    names: list[str]
    scheme: str

    def describe(self, factor: str, levels: list[str]) -> str:
        """Return what a reader needs to know of the codes."""
        if self.scheme == "treatment":
            return f'treatment coding, with "{levels[0]}" as the reference'
        if self.scheme == "sum":
            pairs = zip(self.names, levels[:-1], strict=True)
            return "sum coding, where " + first_few(f'{factor}{name} is "{level}"' for name, level in pairs)
        if self.scheme != "own":
            return f"{self.scheme} coding, in the order {first_few(levels)}"
        each = (first_few(f"{code:g}" for code in column) for column in self.values.T)
        sets = "; ".join(f"{codes} in {factor}{name}" for name, codes in zip(self.names, each, strict=True))
        return f"{first_few(levels)} are coded {sets}"


@dataclass(frozen=True)
class ModelMatrix:
    """A row for each trial, and a column for each coefficient."""

    values: Floats
    names: list[str]
    terms: list[Term]
    """Each column's term. The intercept's is empty."""

    def only(self, kept: NDArray[np.bool_]) -> "ModelMatrix":
        """Return some of the columns."""
        places = kept.nonzero()[0]
        return ModelMatrix(self.values[:, kept], [self.names[i] for i in places], [self.terms[i] for i in places])


def with_reference(name: str, factor: Labels, coding: Coding | None, reference: object) -> Labels:
    """Return a factor with a level moved to where it gets no column: first, or last in sum coding."""
    if coding not in (None, "treatment", "sum"):
        raise InputError(f'"{name}" can have a {option("reference")} only in treatment or sum coding. Leave it out.')
    order = list(range(len(factor.levels)))
    moved = order.pop(_place(name, factor.levels, reference))
    order = [*order, moved] if coding == "sum" else [moved, *order]
    return Labels(np.argsort(order)[factor.codes], [factor.levels[place] for place in order])


def factor_codes(name: str, factor: Labels, coding: Coding | None) -> Codes:
    """Return a factor's codes; by default R's, which are polynomial for an ordered factor."""
    levels, count = factor.levels, len(factor.levels)
    if coding is None:
        coding = "polynomial" if factor.ordered else "treatment"
    if not isinstance(coding, str):
        return _own_codes(name, levels, coding)
    numbered = [str(number) for number in range(1, count)]
    if coding == "helmert":
        return Codes((np.diag(np.arange(count)) - np.triu(np.ones((count, count)), 1))[:, 1:], numbered, coding)
    if coding == "polynomial":
        names = [".L", ".Q", ".C", *(f"^{number}" for number in numbered[3:])]
        return Codes(orthogonal_polynomials(np.arange(count, dtype=float), count - 1), names[: count - 1], coding)
    if coding == "treatment":
        return Codes(np.eye(count)[:, 1:], levels[1:], coding)
    if coding == "sum":
        return Codes(np.vstack([np.eye(count - 1), -np.ones(count - 1)]), numbered, coding)
    raise InputError(f'"{coding}" is no {option("coding")}. Use treatment, sum, helmert or polynomial.')


def model_matrix(
    effects: Effects, variables: Mapping[Node, Variable], codes: Mapping[Node, Codes], n: int, limit: int
) -> ModelMatrix:
    """Return the columns of `effects` for `n` complete rows."""
    columns, names, terms = ([np.ones(n)], [INTERCEPT], [Term()]) if effects.intercept else ([], [], [])
    for term, in_full in _with_full_factors(effects, codes):
        widths = (
            len(codes[node].names) + (node in in_full) if node in codes else np.asarray(variables[node])[:1].size
            for node in term
        )
        if len(names) + math.prod(widths) > limit:
            raise ExpressionError(f"a part has over {limit} columns, as if labels were among them")
        product, *others = (_named_columns(node, variables[node], codes.get(node), node in in_full) for node in term)
        for other in others:
            product = [(f"{left}:{right}", one * two) for right, two in other for left, one in product]
        names += [name for name, _ in product]
        columns += [column for _, column in product]
        terms += [term] * len(product)
    return ModelMatrix(np.array(columns).T, names, terms)


def without_margin(effects: Effects) -> Iterator[tuple[Term, set[Node]]]:
    """Yield each term, and those of its variables for which no earlier term holds all the rest."""
    earlier: list[set[Node]] = [set()]
    for term in effects.terms:
        yield term, {node for node in term if not any(set(term) - {node} <= other for other in earlier)}
        earlier.append(set(term))


def _with_full_factors(effects: Effects, factors: Mapping[Node, Codes]) -> Iterator[tuple[Term, set[Node]]]:
    """Yield each term, and the factors that get a column for every level: with no intercept, the first one does."""
    lacks_intercept = not effects.intercept
    for term, in_full in without_margin(effects):
        if lacks_intercept and (own := [node for node in term if node in factors]):
            in_full.add(own[0])
            lacks_intercept = False
        yield term, in_full


def _named_columns(node: Node, variable: Variable, codes: Codes | None, in_full: bool) -> list[tuple[str, Floats]]:
    if isinstance(variable, Labels):
        codes = Codes(np.eye(len(variable.levels)), variable.levels, "own") if in_full or not codes else codes
        return [
            (node.text + name, code[variable.codes]) for name, code in zip(codes.names, codes.values.T, strict=True)
        ]
    if variable.ndim == 1 or variable.shape[1] == 1:
        return [(node.text, variable.ravel())]
    return [(f"{node.text}{degree}", column) for degree, column in enumerate(variable.T, 1)]


def _own_codes(name: str, levels: list[str], coding: Mapping[str, Mapping[Any, float]]) -> Codes:
    columns = dict(coding.items())
    values = np.zeros((len(levels), len(columns)))
    for column, by_level in zip(values.T, columns.values(), strict=True):
        if not hasattr(by_level, "items"):
            raise InputError(f'The {option("coding")} of "{name}" needs named columns, as in {{"a": {{"low": -1}}}}.')
        for level, code in by_level.items():
            column[_place(name, levels, level)] = code
    with_constant = np.column_stack([np.ones(len(levels)), values])
    if len(columns) != len(levels) - 1 or not np.isfinite(values).all() or np.linalg.cond(with_constant) > 1e10:
        raise InputError(
            f'"{name}" has {len(levels)} levels, so its {option("coding")} needs {len(levels) - 1} sets of codes. '
            "None of them may be constant, or follow from the others."
        )
    return Codes(values, [str(column) for column in columns], "own")


def _place(name: str, levels: list[str], level: object) -> int:
    text = str(level).upper() if isinstance(level, bool) else str(level)
    if text not in levels:
        raise InputError(f'"{name}" has no level "{text}" in the rows that are used. Use one of {first_few(levels)}.')
    return levels.index(text)
