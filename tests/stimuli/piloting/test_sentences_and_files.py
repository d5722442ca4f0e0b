import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.stats import f_oneway

from stimuli.new_study import init_study
from stimuli.piloting import pilot_study
from stimuli.planning import make_plan
from study.log import LOG_FORMAT, append_records, plan_rows
from study.sessions import create_session
from study.settings import load_settings


def kinds(study):
    return {(problem.kind, problem.row, problem.fatal) for problem in pilot_study(study).findings.problems}


def test_sentences_are_held_against_the_lexicon_the_font_each_other_and_pilot_answers(tmp_path):
    init_study(tmp_path, language="en", example="sentences")
    table = pd.read_csv(path := tmp_path / "stimuli" / "sentences.csv", dtype=str)
    lengths = table.sentence.str.extract(r"\*(.*)\*")[0].dropna().str.len().groupby(table.condition).agg(list)
    found = pilot_study(tmp_path).findings
    assert found.problems == [] and found.controls["length"].p == pytest.approx(f_oneway(*lengths).pvalue)

    for subject in "ab":
        plan = make_plan(tmp_path, settings := load_settings(tmp_path), 1)
        session = create_session(tmp_path, subject, 1, "pilot", settings=settings, plan=plan, seed=1)
        row = plan_rows(plan[plan.question == "Were the boys fishing?"])[0]
        start = {"type": "start", "format": LOG_FORMAT, "time": 0, "wall_time": 0}
        end = {"type": "trial_end", "trial": row["trial"], "answer_given": "no"}
        append_records(session.log_path, [start, {"type": "stimulus", "time": 1, **row}, end])
    table.loc[0, "sentence"] = "She spreadx the <b>犬</b> with *butter* today."
    table.loc[table.condition == "anomalous", "sentence"] += " It was late at night."
    table.to_csv(path, index=False)
    expected = {("unknown_word", 2, False), ("missing_glyph", 2, True), ("unmatched", None, False)}
    assert kinds(tmp_path) == expected | {("hard_question", 68, False)}
    assert "<b>" not in (tmp_path / "results" / "pilot.html").read_text(encoding="utf-8")


def test_files_of_a_list_are_checked_row_by_row(tmp_path):
    init_study(tmp_path, language="en", example="tones")
    assert kinds(tmp_path) == set()
    table = pd.read_csv(path := tmp_path / "stimuli" / "tones.csv")
    soundfile.write(tmp_path / table.file[0], np.repeat([0, 0.5], 800), 8000)
    table.loc[[1, 2, 4], "file"] = ["stimuli/gone.wav", "", table.file[3]]
    table.to_csv(path, index=False)
    expected = {("silent_start", 2, False), ("bad_file", 3, True), ("no_file", 4, False), ("same_file", 6, False)}
    assert expected <= kinds(tmp_path)
