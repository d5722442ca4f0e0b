import numpy as np
import pandas as pd
import pytest

from study.errors import InputError
from tests.analysis.made_up import add, make_eeg


def builder_rows(log, *, timed=True):
    """Return the trials as PsychoPy writes those of a loop within a loop."""
    rows = log[["word", "category", "code"]].assign(**{"runs.thisN": log.index // 5, "words.thisN": log.index % 5})
    return rows.assign(**{"word.started": log.onset + 9}) if timed else rows


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("repeats", [["category", "code"], ["category", "code", "word"]])
def test_the_row_that_ends_an_outer_loop_is_no_stimulus(study, log, eeg, tmp_path, timed, repeats):
    rows = builder_rows(log, timed=timed)
    rows = pd.concat([rows, rows[4::5][[*repeats, "runs.thisN"]]]).sort_index(kind="stable")
    imported = add(study, rows, eeg.save(tmp_path / "a.bdf"))
    assert imported.session.events().text.tolist() == log.word.tolist()
    assert "12 rows are no stimuli" in repr(imported)


def test_the_rows_of_a_loop_within_a_trial_are_no_stimuli(study, log, eeg, tmp_path):
    rows = builder_rows(log)
    ratings = rows.drop(columns="word.started").assign(**{"rating.thisN": 0})
    imported = add(study, pd.concat([ratings, rows]).sort_index(kind="stable"), eeg.save(tmp_path / "a.bdf"))
    assert (imported.trials, imported.matched) == (60, 60)


def test_of_several_start_times_the_one_that_the_triggers_bear_out_is_taken_and_named(study, log, eeg, tmp_path):
    rows, path = builder_rows(log), eeg.save(tmp_path / "a.bdf")
    rows["image.started"] = rows["word.started"]
    rows["word.started"] -= np.random.default_rng(0).uniform(0.4, 0.7, 60)
    rows["key.started"] = rows["word.started"] + 1
    with pytest.raises(InputError, match=r'none of its columns fits.*"word\.started".*columns='):
        add(study, rows.drop(columns="image.started"), path)
    assert 'onset from "image.started"' in repr(add(study, rows, path))


def test_practice_in_a_routine_of_its_own_has_its_onsets_too(study, log, eeg, tmp_path):
    rows = builder_rows(log)
    rows["practice_word.started"] = rows["word.started"].where(log.index < 15)
    rows["word.started"] = rows["word.started"].where(log.index >= 15)
    assert add(study, rows, eeg.save(tmp_path / "a.bdf")).matched == 60


def test_a_log_without_categories_is_taken_only_where_no_column_could_be_them(study, log, tmp_path):
    log = log.assign(word=[f"w{n}" for n in log.index], code=1, cloze=log.index / 60).drop(columns="signature")
    path = make_eeg(log.assign(signature=0)).save(tmp_path / "a.bdf")
    with pytest.raises(InputError, match=r"no column \"category\".*columns={'category': 'none'}"):
        add(study, log.rename(columns={"category": "Feld"}), path)
    for rows, columns in [(log.drop(columns="category"), {}), (log.rename(columns={"category": "Feld"}), None)]:
        imported = add(study, rows, path, columns={"category": "none"} if columns is None else {}, replace=True)
        assert "The trials have no categories" in repr(imported)
        assert imported.session.events().cloze.tolist() == pytest.approx(log.cloze.tolist())


def test_a_remark_below_the_table_is_no_trial_but_a_word_without_a_category_is(study, log, eeg, tmp_path):
    log.loc[5, "category"] = ""
    rows = pd.concat([log, pd.DataFrame({"word": ["participant was tired"]})])
    imported = add(study, rows, eeg.save(tmp_path / "a.bdf"))
    assert (imported.trials, imported.matched) == (60, 60)
