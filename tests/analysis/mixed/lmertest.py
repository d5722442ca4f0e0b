"""Compares `fit` with an answer of lmerTest. scripts/lmertest/compare.py makes the cases and the answers."""

import io

import numpy as np
import pandas as pd

from analysis.fit import fit
from study.reporting import Reporter, reporting_to

RELATIVE, RELATIVE_DF, CRITERION = 1e-3, 1e-2, 1e-5


def fit_case(case, folder):
    table = folder / "trials.csv"
    table.write_text(case["csv"], encoding="utf-8")
    if case["frame"]:
        types = dict.fromkeys(case["text"], "str")
        types |= {name: pd.CategoricalDtype(levels, case["ordered"]) for name, levels in case["categories"].items()}
        table = pd.read_csv(io.StringIO(case["csv"]), dtype=types, keep_default_na=False, na_values=["NA", ""])
    with reporting_to(Reporter()):
        model = fit(table, case["formula"], **{name: case[name] for name in ("reml", "coding", "reference", "where")})
        model.as_dict()
    return model


def differences(model, answer):
    """Return each name or number in which the two fits differ."""
    ours = [model.n, list(model.fixed), list(model.anova.index), model.converged]
    theirs = [answer["n"], list(answer["fixed"]), list(answer["anova"]), True]
    if ours != theirs:
        return [f"names: {ours} against {theirs}"]
    found = []

    def compare(what, ours, theirs, rtol=RELATIVE, atol=0.0):
        if np.shape(ours) != np.shape(theirs) or not np.allclose(ours, theirs, rtol=rtol, atol=atol):
            found.append(f"{what}: {ours} against {theirs}")

    compare("criterion", [model.criterion, model.aic], [answer["criterion"], answer["aic"]], 0, CRITERION)
    for name, (estimate, se, df) in answer["fixed"].items():
        compare(name, [model.fixed[name].estimate, model.fixed[name].se], [estimate, se])
        compare(f"df of {name}", model.fixed[name].df, df, RELATIVE_DF)
    for name, (statistic, df1, df2) in answer["anova"].items():
        compare(f"F of {name}", list(model.anova.loc[name, ["F", "df1"]]), [statistic, df1])
        compare(f"df2 of {name}", model.anova.df2[name], df2, RELATIVE_DF)
    total = model.contrasts(dict.fromkeys(model.fixed, 1)).iloc[0]
    compare("sum", list(total[["estimate", "lower", "upper"]]), answer["sum"], atol=RELATIVE * total.se)
    small = RELATIVE * model.sigma
    compare("SDs", sorted([model.sigma, *(part.sd for part in model.random)]), answer["sd"], atol=small)
    compare("residuals", list(model.residuals.residual[:5]), answer["residuals"], atol=small)
    effects = {f"{row.group} {row.level} {row.effect}": row.estimate for row in model.random_effects.itertuples()}
    compare(
        "effects", [effects.get(name, np.nan) for name in answer["effects"]], [*answer["effects"].values()], atol=small
    )
    return found
