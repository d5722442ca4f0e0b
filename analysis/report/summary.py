"""What results.json holds."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from analysis.report.findings import findings, further_findings
from analysis.results import BAYESIAN_SURPRISE, Results
from analysis.statistics import LEVEL
from analysis.statistics.comparison import PAPER_PAIR, PAPER_TRIO, weights_among
from analysis.statistics.conditions import Conditions
from analysis.statistics.eeg.details import Detail, Sharpened
from analysis.statistics.eeg.maps import Map
from analysis.statistics.levels import MAX_LEVELS, Levels
from analysis.statistics.sample import labels_of
from analysis.statistics.tau import TauEstimate
from study.participants import EXCLUDE
from study.sessions import software_versions

RESULTS_FORMAT = 1


def summary(results: Results) -> dict[str, Any]:
    """Return the results as plain values, with None for whatever is missing."""
    verdict, paper, dataset, reasons = results.verdict, results.paper, results.dataset, results.selection.reasons
    search, slopes, roi, sharpened = paper.search, paper.slopes, results.own_roi, results.sharpened
    return _plain(
        {
            "format": RESULTS_FORMAT,
            "mode": dataset.mode,
            "findings": findings(results),
            "further_findings": further_findings(results),
            "notes": results.notes,
            "n_trials": len(results.sample.amplitude),
            "n_subjects": len(results.sample.rows.subjects),
            "left_out": reasons[reasons != ""].value_counts().to_dict(),
            "participants": _participants(results),
            "effect": _test(verdict.comparison.p_corrected, verdict.n_models)
            | {"measure": results.lead.measure, "flipped": results.adjustment.unit}
            | results.effect[["slope", "se", "t", "df", "F"]].to_dict(),
            "tau": _tau(verdict.taus.get(BAYESIAN_SURPRISE)),
            "tau_by_measure": {name: asdict(tau) for name, tau in verdict.taus.items()},
            "best_model": verdict.comparison.index[0] if verdict.found else None,
            "supported": verdict.supported,
            "comparison": verdict.comparison.reset_index().to_dict("records"),
            "nuisance": results.confounds.terms.to_dict("index"),
            "sharpened": sharpened and _sharpened(sharpened),
            "by": results.by and _by(results.by),
            "conditions": results.conditions and _conditions(results.conditions),
            "paper": {
                "effect": _test(search.corrected_p, search.null.n_models),
                "tau": _tau(search.taus.get(BAYESIAN_SURPRISE)),
                "lead": asdict(paper.lead),
            },
            "best_tau": search.best.tau.get(BAYESIAN_SURPRISE),
            "weights": {
                "charged": verdict.comparison.weight.to_dict(),
                "charged_against_switch": weights_among(verdict.comparison, PAPER_PAIR),
                "paper": weights_among(search.best, PAPER_PAIR),
                "paper_with_prediction_error": weights_among(search.best, PAPER_TRIO),
            },
            "lead": asdict(results.lead),
            "random_terms": list(results.sample.terms),
            "variances": _variances(results),
            "intercept_model": asdict(paper.intercepts),
            "slope_model": slopes and asdict(slopes),
            "erp": asdict(results.erp) if results.erp else dict.fromkeys(["t", "df", "p"]),
            "over_time": results.over_time and _over_time(results.over_time, np.array(dataset.times)),
            "over_channels": results.over_channels and _over(results.over_channels, np.array(dataset.channels)),
            "map": results.full_map and _map(results.full_map),
            "held_out_roi": roi and asdict(roi[0]) | {"model": asdict(roi[1])},
            "models": search.scan.to_dict("records"),
            "settings": results.settings.model_dump(mode="json", include={"model", "analysis"}),
            "versions": software_versions(),
        }
    )


def _participants(results: Results) -> dict[str, Any] | None:
    """Return who is excluded, and the size of each group. A column gives groups if people share its few values."""
    if results.dataset.participants is None:
        return None
    people = results.dataset.participants.set_index("subject")
    excluded = people.pop(EXCLUDE)
    states = pd.DataFrame({"recorded": True, "excluded": excluded != ""})
    states["analysed"] = people.index.isin(results.sample.rows.subjects)
    groups = {}
    for column in people:
        labels = labels_of(people[column])
        most = max(2, min(MAX_LEVELS, len(people) // 3))
        if 0 < len(labels.categories) <= most or column == results.settings.analysis.by:
            groups[column] = states.groupby(pd.Series(labels, people.index).astype("str").fillna("")).sum()
    counts = {column: table.to_dict("index") for column, table in groups.items()}
    return {"recorded": len(people), "excluded": excluded[excluded != ""].to_dict(), "groups": counts}


def _test(p: pd.Series, n_models: int) -> dict[str, Any]:
    return {"found": p.min() < LEVEL, "p": p.min(), "n_models": n_models, "p_by_measure": p.to_dict()}


def _tau(tau: TauEstimate | None) -> dict[str, float | None]:
    return asdict(tau) if tau else dict.fromkeys(["estimate", "low", "high"])


def _sharpened(found: Sharpened) -> dict[str, Any]:
    return {"slope": found.slope, "se": found.se, "F": found.F, "p": found.sharpening.p, "tau": _tau(found.tau)}


def _by(by: Levels) -> dict[str, Any]:
    plain = ("subjects", "trials", "slope", "se", "p")
    levels = {
        name: {key: getattr(own, key) for key in plain} | {"tau": _tau(own.tau)} for name, own in by.levels.items()
    }
    tests = {"slope_difference": {"p": by.slope_p}, "tau_difference": {"p": by.tau_p}}
    return {"column": by.column, "levels": levels, "permuted": by.permuted} | tests


def _conditions(found: Conditions) -> dict[str, Any]:
    return {"column": found.column, "means": found.means.to_dict("index"), "pairs": found.pairs.to_dict("records")}


def _variances(results: Results) -> dict[str, Any]:
    """Return what `power --pilot` plans from: the lead model's slope and standard deviations."""
    lead, paper, effect = results.lead, results.paper, results.effect
    return {
        "measure": lead.measure,
        "tau": lead.tau if lead.uses_tau else None,
        "slope": effect.slope,
        "subject_sd": paper.intercepts.sd.get("subject"),
        "item_sd": effect.item_sd if "item" in results.sample.terms else None,
        "residual_sd": effect.residual_sd,
        "slope_sd": paper.slopes.sd["subject_slope"] if paper.slopes else None,
    }


def _over(detail: Detail, names: np.ndarray) -> dict[str, Any]:
    significant = names[detail.mixed.cells.p_corrected < LEVEL]
    return {"significant": significant.tolist(), "flipped": detail.mixed.flipped, "ridge_lambda": detail.ridge.penalty}


def _over_time(detail: Detail, times: np.ndarray) -> dict[str, Any]:
    return _over(detail, times) | {"ridge_significant": times[detail.ridge.table.p_holm < LEVEL].tolist()}


def _map(cells: Map) -> dict[str, Any]:
    p = cells.cells.p_corrected
    return {"cells": len(p), "significant": (p < LEVEL).sum(), "p": p.min(), "flipped": cells.flipped}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(own) for own in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
