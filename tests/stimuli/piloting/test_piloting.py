import base64
import json
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import ImageFont
from scipy.stats import f_oneway

from stimuli.lists.controls import anova
from stimuli.lists.fonts import Font
from stimuli.new_study import init_study
from stimuli.piloting import pilot_study
from stimuli.planning import make_plan
from stimuli.text.font_files import find_font
from study.errors import InputError
from study.log import append_records, plan_rows
from study.sessions import create_session
from study.settings import load_settings
from study.settings.session import DisplaySettings
from tests.stimuli.studies import ANIMALS, FRUIT, NONWORDS, SMALL, WORDS, write_study
from tests.support import address_of, n400lab


def result(study, **options):
    pilot_study(study, **options)
    return json.loads((study / "results/pilot.json").read_bytes())


def places(found):
    return {(problem["kind"], problem["file"], problem["row"]) for problem in found["problems"]}


@pytest.mark.parametrize("language", ["de", "en"])
def test_shipped_lists_pass_their_own_audit(tmp_path, language):
    init_study(tmp_path, language=language)
    found = pilot_study(tmp_path).findings
    assert found.problems == [] and found.surface.auc <= 0.6
    assert found.degrees.min() >= 2.3 and min(test.p for test in found.controls.values()) > 0.3
    assert found.nonwords.str.len().mean() == pytest.approx(found.words.text.str.len().mean(), abs=0.05)
    assert found.audit.minutes == pytest.approx(3220 * 1.8 / 60, abs=0.3)


def test_papers_lists_load_as_published_and_give_its_four_f_values(tmp_path, shared_data):
    folder = shared_data.resolve() / "lindborg2023/materials"
    files = {"words": str(folder / "Stimuli.csv"), "nonwords": str(folder / "Stimuli_pseudo.csv"), "language": "de"}
    write_study(tmp_path, stimuli=files, design={})
    printed = n400lab("pilot", tmp_path, "--column", "category=Kategorie", "--column", "nonword=PWord").stdout
    assert "100 words, 10 categories, 221 non-words" in printed
    controls = json.loads((tmp_path / "results/pilot.json").read_bytes())["controls"]
    neighbours = [f"Nachbarn_{kind}_alle_Anzahl_absolut" for kind in ("Coltheart", "Levenshtein")]
    ratios = [round(controls[name]["F"], 2) for name in ["Typefrequenz_absolut", *neighbours, "length"]]
    assert ratios == [1.37, 1.34, 0.90, 1.21]


def test_each_planted_flaw_is_named_with_its_row(tmp_path):
    wide = " ".join(["water"] * 15)
    planted = {
        "duplicate": "pear,fruit",
        "two_categories": "horse,fruit",
        "no_category": "plum,",
        "no_word": ",fruit",
        "unknown_word": "giraffq,animal",
        "missing_glyph": "猫,animal",
        "too_wide": f"{wide},fruit",
        "small_category": "goat,aminal",
        "nearer_other_category": "melon,animal",
        "no_vector": "grape,fruit",
        "garbled": "cafÃ©,fruit",
    }
    in_nonwords = {"real_word": "table", "has_neighbour": "windoq", "in_both_lists": "tiger", "duplicate": "trumkel"}
    study = write_study(tmp_path, WORDS + "\n".join(planted.values()), NONWORDS + "\n".join(in_nonwords.values()))
    vectors = dict.fromkeys(ANIMALS, (1, 0.1)) | dict.fromkeys([*FRUIT, "melon"], (0.1, 1))
    pd.DataFrame(vectors).T.rename_axis("word").to_csv(study / "vectors.csv")
    found = result(study, vectors=study / "vectors.csv")
    assert places(found) >= {(kind, "words.csv", row) for row, kind in enumerate(planted, 12)}
    assert places(found) >= {(kind, "nonwords.csv", row) for row, kind in enumerate(in_nonwords, 4)}
    for problem in filter(lambda problem: problem["row"], found["problems"]):
        assert f"row {problem['row']}:" in problem["message"]
        assert problem["row"] >= {"words.csv": 12, "nonwords.csv": 4}[problem["file"]]
    melon = next(word for word in found["coherence"]["words"] if word["text"] == "melon")
    assert (melon["own"], melon["other"]) == pytest.approx((0.2 / 1.01, 1))


def test_users_numbers_are_tested_and_a_typo_among_them_is_named(tmp_path):
    table = pd.DataFrame({"word": ANIMALS + FRUIT, "category": ["animal"] * 5 + ["fruit"] * 5, "ID": range(10)})
    table = table.assign(frequency=[1, 2, 3, 2, None, 7, 8, 9, 8, 7], age=[*"345345345", "4o"], group=[1] * 5 + [2] * 5)
    found = result(write_study(tmp_path, table.to_csv(index=False)))
    expected = f_oneway([1, 2, 3, 2], [7, 8, 9, 8, 7])
    assert (found["controls"]["frequency"]["F"], found["controls"]["frequency"]["p"]) == pytest.approx(expected)
    assert found["controls"]["group"]["F"] is None and "computed_frequency" in found["controls"]
    named = {(problem["text"], problem["row"]) for problem in found["problems"]}
    assert named == {("frequency", None), ("group", None), ("banana", 11)}


def test_effect_sizes_follow_from_f():
    values, groups = pd.Series(np.random.default_rng(0).normal(np.arange(30) % 3)), pd.Series(np.arange(30) % 3)
    test = anova(values, groups)
    assert test.eta_squared == pytest.approx(2 * test.F / (2 * test.F + 27))
    assert test.omega_squared == pytest.approx(2 * (test.F - 1) / (2 * (test.F - 1) + 30))


def test_width_agrees_with_freetype():
    display = DisplaySettings(text_height_deg=2, distance_cm=57.29)
    pixels = ImageFont.truetype(find_font("Noto Sans").path, 1000, layout_engine=ImageFont.Layout.BASIC).getlength(
        "Mühle"
    )
    assert Font(display).width_cm("Mühle") == pytest.approx(2 * pixels / 1000, rel=0.005)


def test_unknown_language_font_and_impossible_design_are_reported_together(tmp_path):
    sections = {"display": {"font": "No Such Font"}, "design": {"run_lengths": [3], "blocks": 999}}
    found = result(write_study(tmp_path, stimuli={"language": "xx"}, **sections))
    assert {problem["kind"] for problem in found["problems"]} == {"language", "font", "design"}
    assert list(found["controls"]) == ["length"]


def test_embedding_without_the_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match="its extra `embeddings`"):
        pilot_study(write_study(tmp_path), embed=True)


def add_session(study, subject, mode, pressed):
    settings = load_settings(study)
    plan = make_plan(study, settings, 1)
    records = [{"type": "start", "format": 1, "time": 0, "wall_time": 0}]
    for row in plan_rows(plan):
        end = {"type": "trial_end", "trial": row["trial"], "response_time": pressed.get(row["text"])}
        records += [{"type": "stimulus", "time": row["trial"], **row}, end]
    append_records(create_session(study, subject, 1, mode, settings=settings, plan=plan, seed=1).log_path, records)


def test_pilot_sessions_alone_give_each_items_errors_and_times(tmp_path):
    study = write_study(tmp_path)
    add_session(study, "p1", "pilot", {"tiger": 0.8, "trumkel": 0.5})
    add_session(study, "p2", "pilot", {"trumkel": 0.7})
    add_session(study, "r1", "real", {"dog": 0.4})
    add_session(study, "s1", "simulated", {"dog": 0.4})
    found = result(study)
    columns = ["shown", "false_alarms", "misses", "median_response_time"]
    items = {item["text"]: [item[name] for name in columns] for item in found["responses"]["items"]}
    assert (items["tiger"], items["dog"]) == ([14, 7, 0, 0.8], [14, 0, 0, None])
    assert (items["blorvish"], items["trumkel"]) == ([4, 0, 4, None], [4, 0, 0, pytest.approx(0.6)])
    assert places(found) == {("false_alarms", "words.csv", 6), ("misses", "nonwords.csv", 2)}


def test_report_shows_its_figures_and_users_markup_stays_text(tmp_path, page):
    study = write_study(tmp_path, WORDS.replace("fruit", "$\\x$ <i>") + "<script>alert(1)</script>,animal\n")
    page.goto(address_of(pilot_study(study).report))
    assert '"<script>alert(1)</script>" is unknown' in page.inner_text("#problems")
    assert page.locator("script, i").count() == 0
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    assert "`" not in page.inner_text("body") and "categories were not examined" in page.inner_text("#verdict")


def test_verdict_says_what_was_not_examined_and_its_advice_can_be_followed(tmp_path):
    study = write_study(tmp_path)
    verdict = next(line for line in n400lab("pilot", study).stdout.splitlines() if line.startswith("Problems:"))
    assert all(text in verdict for text in ["categories were not examined", "--embed", "--vectors"])
    vectors = pd.DataFrame({"Token": ANIMALS + FRUIT, "x": [1] * 4 + [0] * 6, "y": [0] * 4 + [1] * 6})
    with pytest.raises(InputError, match="vectors_word"):
        pilot_study(study, vectors=vectors)
    found = result(study, vectors=vectors, columns={"vectors_word": "Token"})
    assert places(found) == {("nearer_other_category", "words.csv", 6)} and "categories" not in found["not_examined"]


def test_words_that_cause_a_difference_are_named_and_every_flagged_variable_is_drawn(tmp_path, page):
    table = pd.DataFrame({"word": ANIMALS + FRUIT, "category": ["animal"] * 5 + ["fruit"] * 5})
    table = table.assign(**{f"same {n}": [1, 2, 3, 4, 5] * 2 for n in range(20)}, age=[1, 2, 3, 4, 5, 4, 6, 7, 8, 9])
    study = write_study(tmp_path, table.to_csv(index=False))
    pilot = pilot_study(study)
    named = json.loads((study / "results/pilot.json").read_bytes())["controls"]["age"]["replace"]
    mended = table.age.mask(table.word.isin(named), table.age.mean())
    assert f_oneway(table.age[:5], table.age[5:]).pvalue < 0.05 < f_oneway(mended[:5], mended[5:]).pvalue
    assert 0 < len(named) <= 4 and all(f'"{word}" (row' in str(pilot) for word in named)
    page.goto(address_of(pilot.report))
    assert page.locator("#words td.bad").count() == len(named)
    assert b">age<" in base64.b64decode(page.get_attribute("figure img", "src").split(",")[1])
    assert "not drawn: same 11" in page.locator("figcaption").first.inner_text()


def test_nonwords_that_stand_out_are_a_problem(tmp_path):
    init_study(tmp_path, language="de")
    path = tmp_path / "stimuli/nonwords.csv"
    path.write_text(path.read_text(encoding="utf-8").replace("a", "ä"), encoding="utf-8")
    (problem,) = (one for one in pilot_study(tmp_path).findings.problems if one.kind == "nonword_surface")
    assert "diacritics" in problem.message


def test_each_conditions_list_is_examined_and_the_lists_are_compared(tmp_path):
    conditions = {"familiar": {}, "long": {"stimuli": {"words": "long.csv"}}}
    study = write_study(tmp_path, conditions=conditions, design=SMALL | {"repetitions": 14})
    long = [
        "elephant",
        "crocodile",
        "kangaroo",
        "squirrel",
        "butterfly",
        "pineapple",
        "strawberry",
        "blueberry",
        "watermelon",
        "tangerinq",
    ]
    pd.DataFrame({"word": long, "category": ["animal"] * 5 + ["fruit"] * 5}).to_csv(study / "long.csv", index=False)
    found = result(study)
    assert places(found) >= {("unknown_word", "long.csv", 11), ("lists_differ", None, None)}
    assert [word["text"] for word in found["other_lists"]["long"]["words"]] == long
