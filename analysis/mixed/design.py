"""From a formula and a table to a model's matrices."""

import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.mixed.effects import RandomTerm
from analysis.mixed.formula import ARITHMETIC, STAND_IN, ModelFormula, RandomPart, formula_error
from study.arrays import Floats
from study.errors import InputError

MAX_FIXED_EFFECTS = 500
MAX_EFFECTS_A_GROUP = 12
Variables = dict[str, pd.Series]
Groups = Mapping[str, NDArray[np.intp]]


@dataclass(frozen=True)
class Design:
    """A model's response, fixed effects and random terms, with the names of their columns."""

    response: Floats
    fixed: Floats
    fixed_names: list[str]
    terms: list[RandomTerm]
    term_names: list[list[str]]


def build_design(formula: ModelFormula, variables: list[pd.Series], groups: Groups) -> Design:
    """Return the design for complete rows. `variables` are the formula's, as floats or as categories."""
    data = {f"v{i}_": variable for i, variable in enumerate(variables)}
    if not data:
        raise formula_error(formula.text, "the response must be a column")
    response, names, _ = _matrix(formula, f"0 + {formula.response}", data, MAX_FIXED_EFFECTS)
    if len(names) != 1:
        raise formula_error(formula.text, "the response must be one column of numbers")
    fixed, fixed_names, _ = _matrix(formula, formula.fixed, data, MAX_FIXED_EFFECTS)
    terms = [term for part in formula.random for term in _random_terms(formula, part, data, groups)]
    return Design(response[:, 0], fixed, fixed_names, [term for term, _ in terms], [names for _, names in terms])


def _random_terms(
    formula: ModelFormula, part: RandomPart, data: Variables, groups: Groups
) -> Iterator[tuple[RandomTerm, list[str]]]:
    name, n = ":".join(part.groups), len(data["v0_"])
    each = (groups[column] for column in part.groups)
    codes = reduce(lambda left, right: pd.factorize(left * (right.max() + 1) + right)[0], each)
    levels = np.count_nonzero(np.bincount(codes))
    if levels < 2:
        raise InputError(f'"{name}" has only one level, so nothing can vary by it. Leave its random term out.')
    matrices: list[tuple[Floats | None, list[str]]] = [(None, ["(Intercept)"])]
    if part.effects != "1":
        matrix, names, terms = _matrix(formula, part.effects, data, MAX_EFFECTS_A_GROUP)
        # As in lme4, (a + b || g) stands for (1 | g) + (0 + a | g) + (0 + b | g).
        separate = (_matrix(formula, f"0 + {term}", data, MAX_EFFECTS_A_GROUP)[:2] for term in terms)
        matrices = [(matrix, names)] if part.correlated else list(separate)
    for covariates, names in matrices:
        if levels * len(names) >= n:
            raise InputError(
                f'"{name}" has {levels * len(names):,} random effects for {n:,} rows, so they cannot be told '
                "from the noise. Leave out this random term or its slopes."
            )
        yield RandomTerm(name, codes, covariates), names


def _matrix(formula: ModelFormula, part: str, data: Variables, limit: int) -> tuple[Floats, list[str], list[str]]:
    """Return the columns for one part of the formula, their names, and its terms."""
    terms = list(
        dict.fromkeys(part.removeprefix("0 + ").split(" + ") if part[0] == "0" else f"1 + {part}".split(" + "))
    )
    if len(terms) > limit or not all(term == "1" or (term in data and data[term].dtype == float) for term in terms):
        return _expanded(formula, part, data, limit)
    # A plain sum of numeric columns needs no expanding, which would take longer than the fit.
    columns = [np.ones(len(data["v0_"])) if term == "1" else data[term].to_numpy() for term in terms]
    return np.array(columns).T, [formula.label("Intercept" if term == "1" else term) for term in terms], terms


def _expanded(formula: ModelFormula, part: str, data: Variables, limit: int) -> tuple[Floats, list[str], list[str]]:
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    frame = pd.DataFrame(data)
    try:
        parsed = Formula(part)
        terms = [str(term) for term in parsed]
        if sum(_width(term, data) for term in terms) > limit:
            raise formula_error(formula.text, f"a part has over {limit} columns, as if labels were among them")
        with warnings.catch_warnings(action="ignore"):  # what they warn of shows as NaN, below
            matrix = parsed.get_model_matrix(frame, context=ARITHMETIC, output="numpy", na_action="ignore")
        values = np.asarray(matrix, dtype=float)
    except (FormulaicError, SyntaxError, ArithmeticError, ValueError, TypeError, LookupError):
        problem = f'"{formula.label(part.removeprefix("1 + "))}" is incomplete, or does arithmetic on text'
        raise formula_error(formula.text, problem) from None
    names = [formula.label(name) for name in matrix.model_spec.column_names]
    if not names:
        raise formula_error(formula.text, "a part has no effect left in it")
    if not np.isfinite(values).all():
        row, index = np.argwhere(~np.isfinite(values))[0]
        raise InputError(f'"{names[index]}" is not a number in row {frame.index[row]}. Change the formula or the row.')
    return values, names, terms


def _width(term: str, data: Variables) -> int:
    """Return how many columns a term gives, or a few less."""
    columns = (data[match[0]] for match in STAND_IN.finditer(term))
    return math.prod(len(column.cat.categories) - 1 for column in columns if column.dtype == "category")
