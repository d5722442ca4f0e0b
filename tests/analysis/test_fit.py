import contextlib
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.fit import fit
from study.errors import InputError
from tests.support import ROOT, n400lab

FIXTURE = ROOT / "tests" / "fixtures" / "lmertest"
TRIALS = pd.read_csv(FIXTURE / "simulated.csv")


def test_every_lmertest_fit_of_the_cloze_data_is_matched(shared_data):
    reference = pd.read_csv(shared_data / "reference" / "nieuwland_lmertest.csv")
    assert len(reference) == 16
    for row in reference.itertuples():
        model = fit(shared_data / "nieuwland2018" / "df_eeg.csv", row.formula, reml=row.reml)
        ours = model.fixed[row.term]
        assert [ours.estimate, ours.se, model.sigma] == pytest.approx([row.estimate, row.se, row.sigma], rel=1e-4)
        assert [ours.df, ours.p] == pytest.approx([row.df, row.p], rel=1e-3)
        assert model.criterion == pytest.approx(row.criterion, abs=1e-5)
        assert (model.singular, model.converged) == (row.singular, True)


def test_factors_interactions_and_nesting_match_lmertest():
    for formula, expected in pd.read_csv(FIXTURE / "expected.csv").groupby("formula"):
        model = fit(FIXTURE / "simulated.csv", formula)
        assert set(model.fixed) == set(expected.term)
        for row in expected.itertuples():
            ours = model.fixed[row.term]
            assert [ours.estimate, ours.se, ours.df] == pytest.approx([row.estimate, row.se, row.df], rel=1e-3)
            assert model.criterion == pytest.approx(row.criterion, abs=1e-4)


def test_factor_is_coded_against_its_first_level_with_lme4s_names():
    means = TRIALS.groupby("list").y.mean()
    estimates = {name: effect.estimate for name, effect in fit(TRIALS, "y ~ list").fixed.items()}
    assert estimates == pytest.approx({"(Intercept)": means.A, "listb": means.b - means.A, "listc": means.c - means.A})


def test_units_and_origin_of_a_covariate_change_nothing_else():
    formula = "y ~ x + (1 + x | subject) + (1 | item)"
    plain, shifted = fit(TRIALS, formula), fit(TRIALS.assign(x=1e9 + 1e4 * TRIALS.x, y=TRIALS.y + 1e6), formula)
    assert shifted.fixed["x"].t == pytest.approx(plain.fixed["x"].t, rel=1e-5)
    assert shifted.random[1].sd == pytest.approx(plain.random[1].sd / 1e4, rel=1e-4)


def test_command_leaves_out_rejected_and_incomplete_rows_of_a_german_file(tmp_path):
    frame = TRIALS.assign(badseg=(TRIALS.index < 7).astype(int), x=TRIALS.x.mask(TRIALS.index >= 237))
    frame.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False, na_rep="NA")
    arguments = ["fit", tmp_path / "t.csv", "y ~ x + (1|subject)", "--ml", "--column", "rejected=badseg"]
    printed = json.loads(n400lab(*arguments, "--json").stdout)
    assert (printed["n"], printed["rows_rejected"], printed["rows_incomplete"]) == (230, 7, 3)
    assert printed["criterion"] == pytest.approx(fit(TRIALS[7:237], "y ~ x + (1|subject)", reml=False).criterion)
    assert "7 rejected, 3 incomplete" in n400lab(*arguments).stdout


def test_fit_with_no_noise_left_is_not_passed_off_as_converged():
    with contextlib.suppress(InputError):
        assert not fit(TRIALS.assign(y=TRIALS.subject**2.0), "y ~ x + (1|subject)").converged


def test_typing_error_among_numbers_does_not_make_a_factor(tmp_path):
    TRIALS.assign(x=TRIALS.x.astype(object).mask(TRIALS.index == 4, "1.5x")).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=r't\.csv, row 6: "1\.5x" in column "x"'):
        fit(tmp_path / "t.csv", "y ~ x")


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y x", "one ~"),
        ("y ~ x + (1|subject", "brackets"),
        ("y ~ x + 1|subject", "on its own"),
        ("y ~ x + (1|subjet)", 'Did you mean "subject"'),
        ("list ~ x", "one column of numbers"),
        ("y ~ x + I(2*x)", "follows from the effects before"),
        ("y ~ I(0*x + 1)", "is constant"),
        ("y ~ log(x - 2)", "not a number in row"),
        ("y ~ x + (1|subject:item)", "cannot be told from the noise"),
        ("y ~ eval(x)", "not one of the functions"),
        ("y ~ I(x['a'])", "no meaning"),
        ("y ~ I(9^9^9^9)", "must be a column|not a term"),
        ("y ~ (a + b + c + d + e + f + g + h + i + j + k + l + m)^99", "terms"),
        ("y ~ factor(x) * item", "columns"),
    ],
)
def test_bad_formula_is_refused_with_its_cause(formula, cause):
    with pytest.raises(InputError, match=cause):
        fit(TRIALS, formula)


ATOMS = st.sampled_from(["x", "x", "list", "y", "subject", "1", "0", "2", ".5", "`x`", "", "|", "~", ","])
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from([*"++*:-/^| ", "||"]), inner).map("".join),
        st.tuples(st.sampled_from(["", "", "I", "log", "scale", "factor", "poly"]), inner).map("{0[0]}({0[1]})".format),
        inner.map("({}|subject)".format),
    ),
    max_leaves=7,
)


@settings(max_examples=400)
@given(st.one_of(st.just("y"), st.just("y"), EXPRESSIONS), EXPRESSIONS)
def test_any_formula_gives_finite_numbers_or_a_clear_error(left, right):
    with contextlib.suppress(InputError):
        assert json.dumps(fit(TRIALS, f"{left} ~ {right}").as_dict(), allow_nan=False)
