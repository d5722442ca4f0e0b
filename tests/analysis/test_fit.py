import contextlib
import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from analysis.fit import compare_fits, fit
from study.errors import InputError
from tests.analysis.mixed.lmertest import differences, fit_case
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


def test_generated_models_have_lmertests_names_and_numbers(tmp_path):
    records = [json.loads(line) for line in gzip.decompress((FIXTURE / "generated.jsonl.gz").read_bytes()).splitlines()]
    assert len(records) == 60
    for record in records:
        assert differences(fit_case(record["case"], tmp_path), record["answer"]) == [], record["case"]["formula"]


def test_published_fit_of_frank2015_is_matched(shared_data):
    words = pd.read_csv(shared_data / "frank2015" / "all_measures.csv", keep_default_na=False, na_values=[""])
    words = words[~words.word.str.contains("[.,']")]
    model = fit(words, "N400 ~ (Subtlex_log10 + length + context_length)^2 + s_GPT2")
    assert model.n == 1466
    assert [model.fixed["s_GPT2"].estimate, model.fixed["s_GPT2"].t] == pytest.approx([-0.0739779, -7.00798], rel=1e-6)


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


@pytest.mark.parametrize("reml", [True, False])
def test_without_random_terms_the_f_test_is_the_one_way_anova(reml):
    expected = stats.f_oneway(*(group for _, group in TRIALS.y.groupby(TRIALS.list)))
    assert list(fit(TRIALS, "y ~ list", reml=reml).anova.loc["list"]) == pytest.approx(
        [expected[0], 2, 237, expected[1]]
    )


def test_contrast_and_interval_of_two_conditions_are_the_paired_t_test():
    cells = TRIALS[TRIALS.list != "A"].groupby(["subject", "list"], as_index=False).y.mean()
    expected = stats.ttest_rel(*(cells.y[cells.list == name] for name in "cb"))
    model = fit(cells, "y ~ 0 + list + (1 | subject)")
    for contrast in ["listc - listb", "-(2 * listb - listc * 2) / 2", {"listc": 1, "listb": -1}]:
        ours = model.contrasts(contrast, level=0.9).iloc[0]
        wanted = [expected.statistic, 11, expected.pvalue, *expected.confidence_interval(0.9)]
        assert list(ours[["t", "df", "p", "lower", "upper"]]) == pytest.approx(wanted, rel=1e-3)
    variance = model.covariance.to_numpy() * [[1, -1], [-1, 1]]
    assert variance.sum() == pytest.approx(ours.se**2)


def test_each_coding_estimates_what_the_manual_says():
    means = TRIALS.groupby("list").y.mean()
    own = {"k": {"A": -0.5, "b": 0.5}, "m": {"A": -1 / 3, "b": -1 / 3, "c": 2 / 3}}
    for options, expected in [
        ({"reference": {"list": "b"}}, {"listA": means.A - means.b, "listc": means.c - means.b}),
        ({"coding": {"list": "sum"}, "reference": {"list": "A"}}, {"list1": means.b - means.mean()}),
        ({"coding": {"list": own}}, {"listk": means.b - means.A, "listm": means.c - (means.A + means.b) / 2}),
    ]:
        assert dict(fit(TRIALS, "y ~ list", **options).coefficients.estimate[list(expected)]) == pytest.approx(expected)


def test_interaction_alone_compares_each_cell_with_the_last(capsys):
    trials = TRIALS.assign(half=np.where(TRIALS.subject < 6, "u", "v"))
    means, model = trials.groupby(["list", "half"]).y.mean(), fit(trials, "y ~ list:half")
    assert model.fixed["listb:halfu"].estimate == pytest.approx(means["b", "u"] - means["c", "v"])
    assert model.dropped == ["listc:halfv"]
    assert "listc:halfv" in capsys.readouterr().out


def test_numbers_kept_as_text_in_a_data_frame_are_never_a_slope():
    assert list(fit(TRIALS.assign(c=list("123") * 80), "y ~ c").fixed) == ["(Intercept)", "c2", "c3"]
    with pytest.raises(InputError, match="to_numeric"):
        fit(TRIALS.astype({"x": str}), "y ~ x")


def test_near_spellings_are_two_words_but_a_slip_in_codes_and_conditions():
    words = TRIALS.assign(word=["up", "up.", "Up", "none", "NA", "tea"] * 40)
    model = fit(words, "y ~ x + (1 | word)")
    assert (model.n, model.random[0].levels, len(fit(words, "y ~ factor(word)").fixed)) == (200, 5, 5)
    with pytest.raises(InputError, match=r"factor\(word\)"):
        fit(words, "y ~ word")
    with pytest.raises(InputError, match="differs only in case"):
        fit(TRIALS.assign(item=TRIALS.item.mask(TRIALS.index == 0, "W0")), "y ~ x + (1 | item)")


def test_filter_selects_rows_before_scaling_and_residuals_keep_their_labels():
    trials = TRIALS.assign(role=["deviant", None, "standard"] * 80).set_axis(range(1000, 760, -1))
    model = fit(trials, "y ~ scale(x) + (1 | subject)", where="role != 'deviant' and (x < 2 | subject %in% c(0, 1))")
    chosen = trials[(trials.role != "deviant") & ((trials.x < 2) | (trials.subject < 2))].copy()
    expected = fit(chosen.assign(x=stats.zscore(chosen.x, ddof=1)), "y ~ x + (1 | subject)")
    assert model.fixed["scale(x)"].estimate == pytest.approx(expected.fixed["x"].estimate)
    assert model.rows_filtered == 240 - len(chosen)
    pd.testing.assert_series_equal(model.residuals.sum(axis=1), chosen.y, check_names=False)


def test_later_changes_to_the_data_frame_do_not_reach_the_results():
    trials = TRIALS.copy()
    model = fit(trials, "y ~ x + (1 | subject)")
    trials.loc[0, "y"] = 1000
    trials.index += 5
    assert dict(model.residuals.sum(axis=1)) == pytest.approx(dict(TRIALS.y))


def test_likelihood_ratio_of_two_regressions_has_its_closed_form():
    table = compare_fits(fit(TRIALS, "y ~ x", reml=False), fit(TRIALS, "y ~ 1", reml=False))
    chi2 = -240 * np.log(1 - TRIALS.y.corr(TRIALS.x) ** 2)
    assert list(table.loc["y ~ x", ["chi2", "df", "p"]]) == pytest.approx([chi2, 1, stats.chi2.sf(chi2, 1)])


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("y ~ x + list + (1 | subject)", {"reml": True}, "REML"),
        ("y ~ x + list + (1 | subject)", {"where": "x < 2"}, "different rows"),
        ("scale(y) ~ x + list + (1 | subject)", {}, "different responses"),
        ("y ~ list + (1 | subject)", {}, "special case"),
        ("y ~ x + list + (1 | item)", {}, "special case"),
        ("y ~ x + (1|subject)", {}, "special case"),
    ],
)
def test_comparison_that_would_mislead_is_refused(formula, options, cause):
    with pytest.raises(InputError, match=cause):
        compare_fits(
            fit(TRIALS, "y ~ x + (1 | subject)", reml=False), fit(TRIALS, formula, **{"reml": False} | options)
        )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "list == 'bb'"}, 'is never "bb"'),
        ({"where": "list = 'b'"}, "needs =="),
        ({"where": "x"}, "a yes or a no"),
        ({"where": "x > 99"}, "no row"),
        ({"reference": {"list": "B"}}, 'no level "B"'),
        ({"reference": {"lsit": "b"}}, 'Did you mean "list"'),
        ({"coding": {"list": "effect"}}, "treatment, sum"),
        ({"coding": {"list": {"k": {"A": 1}}}}, "needs 2 sets"),
        ({"coding": {"list": {"k": {"A": 1}, "m": {"A": 2}}}}, "follow from the others"),
    ],
)
def test_bad_option_is_refused_with_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        fit(TRIALS, "y ~ x + list", **options)


@pytest.mark.parametrize("contrast", ["listd", "listb - 1", "listb * listc", "listb - listb", "listb / 0", "listb -"])
def test_contrast_that_is_no_weighted_sum_is_refused(contrast):
    with pytest.raises(InputError, match="The fixed effects are"):
        fit(TRIALS, "y ~ list").contrasts(contrast)


def test_command_passes_every_option_on_and_keeps_notes_out_of_its_json(tmp_path):
    TRIALS.assign(item=TRIALS.item.map(lambda item: ["up", "up.", "tea"][int(item[1:]) % 3])).to_csv(tmp_path / "t.csv")
    formula, options = "y ~ x + list + (1 | item)", ["--ml", "--where", "list != 'A'", "--coding", "list=b:-1,c:1"]
    options += ["--contrast", "2 * list1", "--compare", "y ~ x + (1 | item)", "--out", tmp_path / "out", "--json"]
    done = n400lab("fit", tmp_path / "t.csv", formula, *options)
    printed, plain = json.loads(done.stdout), fit(tmp_path / "t.csv", formula, reml=False, where="list != 'A'")
    assert "different groups" in done.stderr
    assert printed["contrasts"]["2 * list1"]["estimate"] == pytest.approx(plain.fixed["listc"].estimate)
    assert printed["anova"]["list"] == pytest.approx(dict(plain.anova.loc["list"]))
    assert printed["comparison"][formula]["df"] == 1
    saved = pd.read_csv(tmp_path / "out" / "residuals.tsv", sep="\t")
    assert list(saved.fitted + saved.residual) == pytest.approx(list(TRIALS.y[saved.row - 2]))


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
        ("y ~ y + x", "both the response and a predictor"),
        ("y ~ scale(x, 3)", "TRUE or FALSE"),
        ("y ~ log(x, 2)", "takes only a column"),
        ("y ~ " + "(" * 300 + "x" + ")" * 300, "build on each other"),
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


@settings(max_examples=250)
@given(st.one_of(st.just("y"), st.just("y"), EXPRESSIONS), EXPRESSIONS)
def test_any_formula_gives_finite_numbers_or_a_clear_error(left, right):
    with contextlib.suppress(InputError):
        assert json.dumps(fit(TRIALS, f"{left} ~ {right}").as_dict(), allow_nan=False)
