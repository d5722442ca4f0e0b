"""A fitted model as users see it: its numbers, its tables and its printed summary."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.mixed.columns import Labels, level_order
from analysis.mixed.hypotheses import contrast_weights, type_three
from analysis.mixed.solution import Coefficient, Solution
from study.errors import InputError, option
from study.formats.tables import write_table

FORMATS = {"df": ".1f", "df1": ".0f", "df2": ".1f", "t": ".3f", "F": ".3f", "p": ".3g"}
FORMATS |= dict.fromkeys(["aic", "bic", "criterion", "chi2"], ".3f")
HEADINGS = {"estimate": "Estimate", "se": "SE", "lower": "95% from", "upper": "to", "aic": "AIC", "bic": "BIC"}


@dataclass(frozen=True)
class VarianceComponent:
    """The spread of a random effect, and its correlation with each earlier one of its term (None if either is 0)."""

    group: str
    levels: int
    effect: str
    sd: float
    correlations: list[float | None]


@dataclass(frozen=True, repr=False)
class ModelFit:
    """A fitted model. `criterion` is -2 log-likelihood, restricted where `reml` is true."""

    formula: str
    reml: bool
    n: int
    rows_rejected: int
    rows_filtered: int
    rows_incomplete: int
    fixed: dict[str, Coefficient]
    dropped: list[str]
    """Columns of interactions that follow from the others, and so have no coefficient."""
    random: list[VarianceComponent]
    sigma: float
    criterion: float
    aic: float
    singular: bool
    converged: bool
    solution: Solution = field(compare=False)

    @property
    def coefficients(self) -> pd.DataFrame:
        """Each fixed effect's estimate, SE, df, t and p, and its 95% interval from `lower` to `upper`."""
        return _t_table(self.fixed, "term", 0.95)

    @cached_property
    def anova(self) -> pd.DataFrame:
        """Each term's type III test: F, df1, df2 and p."""
        tests = {name: asdict(self.solution.f_test(rows)) for name, rows in type_three(self.solution.design).items()}
        return pd.DataFrame(list(tests.values()), pd.Index(list(tests), name="term"), ["F", "df1", "df2", "p"])

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance matrix of the fixed effects."""
        return pd.DataFrame(self.solution.covariance, pd.Index(list(self.fixed), name="term"), list(self.fixed))

    @property
    def variances(self) -> pd.DataFrame:
        """The SD of each random effect and of the residual, and each correlation of an `effect` with an `other`."""
        rows: list[tuple[str, str, str, float | None, float | None]] = []
        for place, part in enumerate(self.random):
            earlier = zip(self.random[place - len(part.correlations) : place], part.correlations, strict=True)
            rows.append((part.group, part.effect, "", part.sd, None))
            rows += [(part.group, part.effect, other.effect, None, r) for other, r in earlier]
        rows.append(("Residual", "", "", self.sigma, None))
        table = pd.DataFrame(rows, columns=["group", "effect", "other", "sd", "correlation"])
        return table.astype({"sd": float, "correlation": float})

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """The `fitted` value and the `residual` of each row that was used, by a data frame's index or a file's rows."""
        design, residual = self.solution.design, self.solution.residuals()
        return pd.DataFrame({"fitted": design.response - residual, "residual": residual}, design.index[design.rows])

    @cached_property
    def random_effects(self) -> pd.DataFrame:
        """The predicted deviation (`estimate`) of each `level` of each `group`, for each random `effect`."""
        design, residual = self.solution.design, self.solution.residuals()
        rows = []
        terms = zip(design.formula.random, design.terms, design.term_names, self.solution.term_covariances, strict=True)
        for part, term, names, covariance in terms:
            covariates = np.ones((1, 1)) if term.covariates is None else term.covariates
            effects = covariance @ [np.bincount(term.groups, column * residual) for column in covariates.T]
            first_rows = np.unique(term.groups, return_index=True)[1]
            factors = [design.groups[node][first_rows] for node in part.groups]
            labels = [":".join(factor.levels[factor.codes[i]] for factor in factors) for i in range(len(first_rows))]
            order = np.lexsort([level_order(factor.levels)[factor.codes] for factor in reversed(factors)])
            rows += [(term.name, labels[i], name, effects[j, i]) for j, name in enumerate(names) for i in order]
        return pd.DataFrame(rows, columns=["group", "level", "effect", "estimate"])

    @property
    def codes(self) -> dict[str, pd.DataFrame]:
        """For each factor, the number that stands for each level (row) in each of its effects (column)."""
        design = self.solution.design
        return {
            node.text: pd.DataFrame(codes.values, factor.levels, [node.text + name for name in codes.names])
            for node, codes in design.codes.items()
            if isinstance(factor := design.variables[node], Labels)
        }

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Return each fixed effect's confidence interval, from its t distribution."""
        return _t_table(self.fixed, "term", level)[["lower", "upper"]]

    def contrasts(self, *contrasts: str | Mapping[str, float], level: float = 0.95) -> pd.DataFrame:
        """Test weighted sums of the fixed effects, each written as "listb - listc" or as {"listb": 1, "listc": -1}."""
        weights = np.array([contrast_weights(contrast, list(self.fixed)) for contrast in contrasts])
        tests = self.solution.t_tests(weights.reshape(len(contrasts), len(self.fixed)))
        return _t_table(dict(zip(map(_contrast_name, contrasts), tests, strict=True)), "contrast", level)

    def as_dict(self) -> dict[str, Any]:
        """Return what `fit --json` prints."""
        plain = {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "solution"}
        tables = {name: getattr(self, name).to_dict("index") for name in ("anova", "covariance")}
        fixed, random = self.coefficients.to_dict("index"), [asdict(part) for part in self.random]
        codes = {name: table.to_dict() for name, table in self.codes.items()}
        return {"format": 1, **plain, "fixed": fixed, "random": random, **tables, "codes": codes}

    def save(self, folder: str | Path, **more: pd.DataFrame) -> None:
        """Write each of the model's tables into a folder as TSV, and any `more`, such as its contrasts."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        indexed = {"coefficients": self.coefficients, "anova": self.anova, "covariance": self.covariance, **more}
        indexed["residuals"] = self.residuals.set_axis(self.residuals.index.to_flat_index().rename("row"))
        tables = {name: table.reset_index(allow_duplicates=True) for name, table in indexed.items()}
        for name, table in (tables | {"variances": self.variances, "random_effects": self.random_effects}).items():
            write_table(Path(folder, f"{name}.tsv"), table)

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if not self.converged:
            yield "THE FIT DID NOT CONVERGE, so do not report these numbers. Try fewer random effects.\n"
        yield self.formula
        filtered = f", {self.rows_filtered:,} by the filter" if self.rows_filtered else ""
        left_out = f"{self.rows_rejected:,} rejected, {self.rows_incomplete:,} incomplete{filtered}"
        yield f"{self.n:,} rows; left out: {left_out}"
        yield f"{'REML' if self.reml else 'ML'} criterion {self.criterion:.3f}, AIC {self.aic:.3f}"
        yield "\n" + table_text(self.coefficients, "Fixed effect")
        if self.codes:
            yield ""
        for codes, (name, table) in zip(self.solution.design.codes.values(), self.codes.items(), strict=True):
            yield f"{name}: {codes.describe(name, list(table.index))}"
        if len(self.anova):
            yield "\n" + table_text(self.anova, "Type III test")
        effects = [f"{part.effect} | {part.group} ({part.levels})" for part in self.random]
        width = max(map(len, ["Random effect", *effects]))
        yield f"\n{'Random effect':{width}} {'SD':>11}" + "  Correlations" * any(p.correlations for p in self.random)
        for effect, part in zip(effects, self.random, strict=True):
            correlations = "".join("      -" if r is None else f" {r:6.2f}" for r in part.correlations)
            yield f"{effect:{width}} {part.sd:11.5g}{correlations}"
        yield f"{'Residual':{width}} {self.sigma:11.5g}"
        if self.singular:
            yield "\nThe fit is singular: a variance is zero, or a correlation is ±1. The data do not need that term."


def table_text(table: pd.DataFrame, heading: str) -> str:
    """Return a table of tests for the terminal."""
    columns = [[heading, *table.index]]
    for name, values in table.items():
        cells = ("" if np.isnan(value) else format(value, FORMATS.get(str(name), ".5g")) for value in values)
        columns.append([HEADINGS.get(str(name), str(name)), *cells])
    first, *widths = (max(map(len, column)) for column in columns)
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for label, *cells in zip(*columns, strict=True)
    )


def _t_table(tests: Mapping[str, Coefficient], name: str, level: float) -> pd.DataFrame:
    if not 0 < level < 1:
        raise InputError(f"The confidence level {level} is not between 0 and 1. An example: {option('level', 0.95)}.")
    rows = [asdict(test) for test in tests.values()]
    table = pd.DataFrame(rows, pd.Index(list(tests), name=name), list(Coefficient.__dataclass_fields__), dtype=float)
    margin = table["se"] * stdtrit(table["df"], (1 + level) / 2)
    return table.assign(lower=table["estimate"] - margin, upper=table["estimate"] + margin)


def _contrast_name(contrast: str | Mapping[str, float]) -> str:
    if isinstance(contrast, str):
        return contrast
    return " + ".join(f"{weight:g} * {name}" for name, weight in contrast.items()).replace("+ -", "- ")
