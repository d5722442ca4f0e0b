"""What is tested: the type III hypothesis of each term, and the contrasts that users write."""

from collections.abc import Mapping

import numpy as np

from analysis.mixed.coding import ModelMatrix, factor_codes, model_matrix, without_margin
from analysis.mixed.columns import Labels
from analysis.mixed.design import MAX_FIXED_EFFECTS, Design, independent_columns
from analysis.mixed.expressions import ExpressionError, Node, parse
from analysis.mixed.formula import Effects, Term, term_name
from study.arrays import Floats
from study.errors import InputError, did_you_mean, first_few
from study.reporting import note

ROUNDING = 1e-8


def type_three(design: Design) -> dict[str, Floats]:
    """Return each term's hypothesis as rows of weights on the fixed effects, as lmerTest forms it.

    Think of the model with a parameter for every cell of every term. Each coefficient in treatment coding estimates
    a sum of these. A term's hypothesis is its own sums, made orthogonal to those of the terms that contain it.
    """
    effects, n = design.formula.fixed, len(design.rows)
    if len(effects.terms) == 1:  # lmerTest takes the sequential hypothesis here: the same F, but another df
        tested = [bool(term) for term in design.matrix.terms]
        return {term_name(effects.terms[0]): (design.triangle / design.triangle.diagonal()[:, None])[tested]}
    coded = [(term, design.codes[node]) for term in effects.terms for node in term if node in design.codes]
    if all(len(term) == 1 and codes.scheme == "treatment" for term, codes in coded):  # no term contains another
        return {term_name(term): np.eye(len(design.triangle))[_own(design.matrix, term)] for term in effects.terms}
    factors = {node: factor for node, factor in design.variables.items() if isinstance(factor, Labels)}
    codes = {node: factor_codes(node.text, factor, "treatment") for node, factor in factors.items()}
    treated = model_matrix(effects, design.variables, codes, n, MAX_FIXED_EFFECTS)
    treated = treated.only(independent_columns(treated.values)[0])
    basis, triangle = np.linalg.qr(treated.values)
    sums, cell_names = [], []
    for part in [Effects(True)] * effects.intercept + [Effects(False, (term,)) for term in effects.terms]:
        cells = model_matrix(part, design.variables, codes, n, 100 * MAX_FIXED_EFFECTS)
        sums.append(_expressed(cells.values, basis, triangle))
        cell_names += cells.names
    weights = np.hstack(sums)
    if empty := [name for name, column in zip(cell_names, weights.T, strict=True) if not column.any()]:
        note(f"No row has {first_few(empty, 4)}. Type III tests of a design with empty cells are hard to interpret.")
    containing = _containing_terms(design)
    for term in sorted(effects.terms, key=len, reverse=True):
        own, larger = _own(treated, term), [other in containing[term] for other in treated.terms]
        weights[own] -= weights[own] @ np.linalg.pinv(weights[larger], rcond=ROUNDING) @ weights[larger]
    hypotheses = weights[:, [cell_names.index(name) for name in treated.names]]
    hypotheses[abs(hypotheses) < ROUNDING] = 0
    recoded = hypotheses @ _expressed(design.fixed, basis, triangle)
    found = {term_name(term): recoded[_own(treated, term) & recoded.any(axis=1)] for term in effects.terms}
    return {name: rows for name, rows in found.items() if len(rows)}


def contrast_weights(contrast: str | Mapping[str, float], names: list[str]) -> Floats:
    """Return a weight for each fixed effect, from a sum such as "listb - listc" or from weights by name."""
    try:
        if isinstance(contrast, str):
            weights = _linear(parse(contrast), names)
        else:
            weights = sum((weight * _unit(name, names) for name, weight in contrast.items()), np.zeros(len(names) + 1))
        if weights[-1] or not weights.any() or not np.isfinite(weights).all():
            raise ExpressionError("there must be a weighted sum of fixed effects, and nothing else")
    except ExpressionError as problem:
        raise InputError(
            f'In the contrast "{str(contrast)[:200]}", {problem}. The fixed effects are {first_few(names)}. '
            "Put an unusual name between backticks."
        ) from None
    return weights[:-1]


def _own(matrix: ModelMatrix, term: Term) -> np.ndarray:
    return np.array([other == term for other in matrix.terms])


def _expressed(columns: Floats, basis: Floats, triangle: Floats) -> Floats:
    """Return the weights that make `columns` from those of a QR decomposition, with exact zeros."""
    weights = np.linalg.solve(triangle, basis.T @ columns)
    shares = abs(weights) * np.linalg.norm(triangle, axis=0)[:, None]
    return np.where(shares > ROUNDING * np.linalg.norm(columns, axis=0), weights, 0)


def _containing_terms(design: Design) -> dict[Term, list[Term]]:
    """Return the terms that add only factors to each term. lmerTest overlooks a variable whose margin is missing."""
    seen = {term: set(term) - lacking for term, lacking in without_margin(design.formula.fixed)}
    numeric = {
        node
        for node in design.variables.keys() - design.codes.keys()
        if not any(part.kind == "call" and part.value in ("scale", "poly") for part in node.walk())  # matrices in R
    }
    containing = {
        term: [other for other in seen if seen[term] < seen[other] and numeric.isdisjoint(seen[other] - seen[term])]
        for term in seen
    }
    for term, other in ((term, other) for term in seen for other in seen if set(term) < set(other)):
        added = set(other) - set(term)
        if added <= design.codes.keys() and other not in containing[term]:
            note(
                f"As in lmerTest, the F test of {term_name(term)} is not averaged over the levels of "
                f"{term_name(tuple(node for node in other if node in added))}, because {term_name(other)} "
                "stands without all its lower terms. Write the interaction with * to test the average."
            )
            break
    return containing


def _linear(node: Node, names: list[str]) -> Floats:
    """Return an expression's weight on each fixed effect, and last its constant."""
    if node.text in names or node.kind in ("name", ":", "call"):
        return _unit(node.value if node.kind == "name" and node.text not in names else node.text, names)
    parts = [_linear(part, names) for part in node.parts]
    match node.kind, parts:
        case "number", _:
            return np.append(np.zeros(len(names)), float(node.value))
        case (("(" | "+"), _):
            return np.sum(parts, axis=0)
        case "-", [*first, last]:
            return first[0] - last if first else -last
        case "*", [left, right] if not (left[:-1].any() and right[:-1].any()):
            return left * right[-1] if left[:-1].any() else left[-1] * right
        case "/", [left, right] if right[-1] and not right[:-1].any():
            return left / right[-1]
    raise ExpressionError(f"{node.text} is not a weighted sum")


def _unit(name: str, names: list[str]) -> Floats:
    bare = [known.replace("`", "") for known in names]
    if name.replace("`", "") not in bare:
        hint = did_you_mean(name, names)
        raise ExpressionError(f'"{name}" is not a fixed effect' + (hint and f" ({hint.strip()})"))
    return np.eye(1, len(names) + 1, bare.index(name.replace("`", "")))[0]
