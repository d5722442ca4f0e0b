import json
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import ImageFont
from scipy.stats import f_oneway

from stimuli.lists.controls import anova
from stimuli.lists.fonts import Font, _font_file
from stimuli.new_study import init_study
from stimuli.piloting import pilot_study
from stimuli.planning import make_plan
from study.errors import InputError
from study.log import append_records, plan_rows
from study.sessions import create_session
from study.settings import load_settings
from study.settings.session import DisplaySettings
from tests.stimuli.studies import ANIMALS, FRUIT, NONWORDS, WORDS, write_study
from tests.support import n400lab


def result(study, **options):
    pilot_study(study, **options)
    return json.loads((study / "results/pilot.json").read_bytes())


def places(found):
    return {(problem["kind"], problem["file"], problem["row"]) for problem in found["problems"]}


@pytest.mark.parametrize("language", ["de", "en"])
def test_shipped_lists_pass_their_own_audit(tmp_path, language):
    init_study(tmp_path, language=language)
    found = pilot_study(tmp_path).findings
    assert found.problems == []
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
    pixels = ImageFont.truetype(_font_file("Noto Sans"), 1000, layout_engine=ImageFont.Layout.BASIC).getlength("Mühle")
    assert Font(display).width_cm("Mühle") == pytest.approx(2 * pixels / 1000, rel=0.005)


def test_unknown_language_font_and_impossible_design_are_reported_together(tmp_path):
    sections = {"display": {"font": "No Such Font"}, "design": {"run_lengths": [3], "blocks": 999}}
    found = result(write_study(tmp_path, stimuli={"language": "xx"}, **sections))
    assert {problem["kind"] for problem in found["problems"]} == {"language", "font", "design"}
    assert list(found["controls"]) == ["length"]


def test_embedding_without_the_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match="--extra embeddings"):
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
    page.goto(pilot_study(study).report.as_uri())
    assert '"<script>alert(1)</script>" is unknown' in page.inner_text("#problems")
    assert page.locator("script, i").count() == 0
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
