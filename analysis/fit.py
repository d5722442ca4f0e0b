"""One mixed model from a table and a formula in lme4's language, and the comparison of several."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from analysis.mixed.coding import Coding
from analysis.mixed.design import Design, read_design
from analysis.mixed.effects import RandomTerm
from analysis.mixed.formula import parse_formula
from analysis.mixed.model import ModelFit, VarianceComponent
from analysis.mixed.solution import Solution
from study.arrays import Floats
from study.errors import InputError, option
from study.formats.tables import TableSource, read_table, source_name

EEG = "eeg"


def fit(
    table: TableSource,
    formula: str,
    *,
    reml: bool = True,
    coding: Mapping[str, Coding] | None = None,
    reference: Mapping[str, Any] | None = None,
    where: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> ModelFit:
    """Fit a linear mixed model to a file or a data frame.

    Rows that are marked in a column `rejected`, fail the condition `where`, or lack a value are left out and counted.
    `coding` gives a factor "sum", "helmert" or "polynomial" coding in place of "treatment", or codes of your own, as
    in {"condition": {"effect": {"related": -0.5, "unrelated": 0.5}}}. `reference` gives a factor's reference level.
    `columns` maps the formula's names (and `rejected`) to the table's.
    """
    design = read_design(table, formula, coding=coding, reference=reference, where=where, columns=columns)
    try:
        with np.errstate(all="ignore"):
            solution = Solution(design, reml=reml)
            fixed = solution.t_tests(np.eye(len(design.fixed_names)))
        if not math.isfinite(solution.criterion + sum(effect.se + effect.df + effect.t for effect in fixed)):
            raise InputError("the model could not be fitted: no noise is left, or values are too large. Simplify it.")
    except InputError as error:
        raise InputError(f"{design.path}: {error}") from None
    return ModelFit(
        formula=formula,
        reml=reml,
        n=len(design.rows),
        rows_rejected=design.rows_rejected,
        rows_filtered=design.rows_filtered,
        rows_incomplete=design.rows_incomplete,
        fixed=dict(zip(design.fixed_names, fixed, strict=True)),
        dropped=design.dropped,
        random=list(_variance_components(solution)),
        sigma=solution.sigma,
        criterion=solution.criterion,
        aic=solution.criterion + 2 * solution.parameters,
        singular=solution.singular,
        converged=solution.converged,
        solution=solution,
    )


def is_over_time(table: TableSource, formula: str, columns: Mapping[str, str]) -> bool:
    """Say whether a formula asks for every channel and time: its response is "eeg", and no column has that name."""
    if parse_formula(formula).response_name != EEG or EEG in columns:
        return False
    from analysis.sources.tables.loading import EPOCHS_NAME

    place = source_name(table)
    return (
        place.is_dir()
        or bool(re.fullmatch(EPOCHS_NAME, place.name))
        or EEG not in read_table(table, optional=[EEG], as_text=())
    )


def compare_fits(first: ModelFit, second: ModelFit, *more: ModelFit) -> pd.DataFrame:
    """Test each model against the next smaller one, by their likelihood ratio.

    The models must be nested, and fitted by maximum likelihood to the same rows. The result has a row for each
    formula: `parameters`, `aic`, `bic`, `criterion`, and the test's `chi2`, `df` and `p`.
    """
    models = sorted([first, second, *more], key=lambda model: model.solution.parameters)
    for model in models:
        if model.reml:
            raise InputError(f"Likelihoods from REML cannot be compared. Fit every model with {option('reml', False)}.")
        if not model.converged:
            raise InputError(f'"{model.formula}" did not converge, so it cannot be compared. Try fewer random effects.')
    for smaller, larger in pairwise(models):
        _check_comparable(smaller, larger)
    parameters = np.array([model.solution.parameters for model in models])
    criterion = np.array([model.criterion for model in models])
    chi2, df = np.maximum(-np.diff(criterion, prepend=np.nan), 0), np.diff(parameters, prepend=np.nan)
    sizes = {"parameters": parameters, "aic": [m.aic for m in models], "bic": criterion + parameters * np.log(first.n)}
    tests = {"criterion": criterion, "chi2": chi2, "df": df, "p": chdtrc(df, chi2)}
    return pd.DataFrame(sizes | tests, pd.Index([model.formula for model in models], name="formula"))


def _variance_components(solution: Solution) -> Iterator[VarianceComponent]:
    design = solution.design
    terms = zip(design.terms, design.term_names, design.levels, solution.term_covariances, strict=True)
    for term, names, levels, covariance in terms:
        sd = np.sqrt(covariance.diagonal()).tolist()
        for i, name in enumerate(names):
            correlations = [float(covariance[i, j]) / sd[i] / sd[j] if sd[i] * sd[j] else None for j in range(i)]
            yield VarianceComponent(term.name, levels, name, sd[i] * solution.sigma, correlations)


def _check_comparable(smaller: ModelFit, larger: ModelFit) -> None:
    one, other = smaller.solution.design, larger.solution.design
    both = f'"{smaller.formula}" and "{larger.formula}"'
    same_table = len(one.index) == len(other.index)
    if smaller.n != larger.n or (same_table and not np.array_equal(one.rows, other.rows)):
        raise InputError(
            f"{both} use different rows ({smaller.n:,} and {larger.n:,}), so they cannot be compared. "
            f"Give both the rows that are complete for the larger one, as with {option('where', '!is.na(cloze)')}."
        )
    if not np.allclose(one.response, other.response, rtol=0, atol=1e-9 * one.response.std()):
        raise InputError(f"{both} have different responses, so they cannot be compared. Give both the same.")
    if smaller.solution.parameters == larger.solution.parameters or not _is_nested(one, other):
        raise InputError(f"Of {both}, neither is a special case of the other. Compare their AICs instead.")


def _is_nested(smaller: Design, larger: Design) -> bool:
    return _spans(larger.fixed, smaller.fixed) and all(
        any(_holds(outer, inner) for outer in larger.terms) for inner in smaller.terms
    )


def _holds(outer: RandomTerm, inner: RandomTerm) -> bool:
    same_groups = np.array_equal(pd.factorize(outer.groups)[0], pd.factorize(inner.groups)[0])
    ones = np.ones((len(outer.groups), 1))
    return same_groups and _spans(*(ones if term.covariates is None else term.covariates for term in (outer, inner)))


def _spans(outer: Floats, inner: Floats) -> bool:
    basis = np.linalg.qr(outer)[0]
    left = inner - basis @ (basis.T @ inner)
    return bool((np.linalg.norm(left, axis=0) <= 1e-9 * np.linalg.norm(inner, axis=0)).all())
