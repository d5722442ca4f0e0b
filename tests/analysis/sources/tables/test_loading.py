import numpy as np
import pandas as pd
import pytest

from analysis.sources.tables.loading import Tables, load_tables
from study.errors import InputError
from study.settings.analysis import AnalysisSettings, TableSettings
from tests.analysis.roving import roving, saved

TABLE = roving(2, 40).drop(columns="planted")
KEYS = TABLE[["subject", "trial", "item"]]
COURSES = KEYS.assign(**{str(ms): TABLE.amplitude + ms / 100 for ms in (500, 200, 300, 350, 450, 600)})
MEANS = KEYS.assign(Cz=TABLE.amplitude + 1, Pz=TABLE.amplitude + 3, rt=0.5)


@pytest.fixture
def load(tmp_path):
    def load(table=TABLE, *, analysis=None, new_roi=False, new_window=False, **settings):
        for name, value in (settings := settings | {"trials": table}).items():
            if isinstance(value, pd.DataFrame):
                settings[name] = saved(value, tmp_path / f"{name}.csv").name
        chosen = AnalysisSettings(**analysis or {})
        files = {name: tmp_path / settings[name] for name in Tables.__annotations__ if name in settings}
        return load_tables(Tables(**files), TableSettings(**settings), chosen, new_roi=new_roi, new_window=new_window)

    return load


def test_rows_are_put_in_trial_order_and_runs_come_from_the_categories(load):
    trials = load(pd.DataFrame({"trial": [10, 2, 1, 3], "category": list("abab"), "amplitude": [4, 2, 1, 3]})).trials
    assert trials.amplitude.tolist() == [1, 2, 3, 4]
    assert trials[["run", "position"]].to_numpy().tolist() == [[1, 1], [2, 1], [2, 2], [3, 1]]


def test_trials_that_are_counted_within_blocks_keep_their_order(load):
    table = TABLE.assign(block=1 + (TABLE.trial - 1) // 10, trial=1 + (TABLE.trial - 1) % 10)
    np.testing.assert_allclose(load(table.sort_values(["subject", "trial"])).trials.amplitude, TABLE.amplitude)


@pytest.mark.parametrize("marks", [{"interrupted": [0, 1, 0]}, {"rejected": [0, 1, 0], "reason": "interrupted"}])
def test_a_trial_that_was_shown_again_after_a_crash_counts_twice(load, marks):
    table = pd.DataFrame({"trial": [1, 2, 2], "category": "a", "amplitude": [1, 2, 3]} | marks)
    assert load(table).trials.amplitude.tolist() == [1, 2, 3]


def test_each_file_of_a_folder_is_a_subject_whether_gzipped_or_not(load, tmp_path):
    (tmp_path / "each").mkdir()
    for (subject, rows), suffix in zip(TABLE.groupby("subject"), [".csv", ".csv.gz"], strict=True):
        saved(rows.drop(columns="subject"), tmp_path / "each" / f"{subject}{suffix}")
    (tmp_path / "each" / "._s0.csv").write_bytes(b"\0\5")
    pd.testing.assert_frame_equal(load("each").trials, load().trials)


def test_categories_are_looked_up_even_where_item_numbers_became_decimals(load):
    table = pd.DataFrame({"no": [2, np.nan, 1, 7], "amplitude": 5})
    items = pd.DataFrame({"ID": [2, 1], "Group": ["b", "a"], "Word": ["null", "NA"]})
    dataset = load(table, columns={"item": "no"}, items=items, item_columns={"item": "ID", "category": "Group"})
    assert dataset.trials.category.tolist() == ["b", "", "a", ""]
    assert dataset.trials.text[[0, 2]].tolist() == ["null", "NA"]
    assert "Rows with no category: 2" in dataset.notes[0]


def test_the_na_of_r_is_a_missing_category_unless_it_behaves_like_one(load):
    rare = load(TABLE.assign(category=TABLE.category.mask(TABLE.trial == 5, "NA")))
    common = load(TABLE.replace({"category": {TABLE.category.mode()[0]: "NA"}}))
    assert "NA" not in rare.categories["s0", "1"]
    assert "NA" in common.categories["s0", "1"]


def test_a_mistyped_category_is_pointed_out(load):
    assert '"cc1" (1)' in load(TABLE.assign(category=TABLE.category.mask(TABLE.index == 5, "cc1"))).notes[0]


def test_times_are_read_as_programs_write_them(load):
    courses = COURSES.rename(columns={"200": "−100", "300": "X300", "350": "350 ms"})
    assert load(time_courses=courses).times.tolist() == [-0.1, 0.3, 0.35, 0.45, 0.5, 0.6]


def test_blocks_that_are_counted_from_zero_are_pointed_out(load):
    assert "number the blocks from 1" in load(TABLE.assign(block=(TABLE.trial - 1) // 10)).notes[0]


def test_other_tables_are_matched_by_subject_and_trial_not_by_row(load):
    dataset = load(time_courses=COURSES[::-1].drop(index=3), channel_means=MEANS.sample(frac=1, random_state=0))
    assert dataset.times.tolist() == [0.2, 0.3, 0.35, 0.45, 0.5, 0.6]
    assert dataset.channels == ("Cz", "Pz")
    np.testing.assert_allclose(dataset.time_courses[:, 0], (TABLE.amplitude + 2).mask(TABLE.index == 3), atol=1e-5)
    np.testing.assert_allclose(dataset.channel_means[:, 1], TABLE.amplitude + 3, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "added"),
    [
        ({}, 0),
        ({"new_window": True}, (3 + 3.5 + 4.5) / 3),
        ({"analysis": {"window": (0.4, 0.55)}}, 4.75),
        ({"analysis": {"roi": ["cz", "PZ"]}}, 2),
    ],
)
def test_a_chosen_window_or_roi_overrides_the_amplitude_column(load, options, added):
    dataset = load(time_courses=COURSES, channel_means=MEANS, **options)
    np.testing.assert_allclose(dataset.trials.amplitude, TABLE.amplitude + added)


def test_a_table_of_time_courses_needs_no_amplitude_column(load):
    np.testing.assert_allclose(load(COURSES.assign(category=TABLE.category)).trials.amplitude, TABLE.amplitude + 11 / 3)


def test_volts_are_converted_where_the_unit_is_stated(load):
    dataset = load(TABLE.assign(amplitude=TABLE.amplitude * 1e-6), unit="V")
    np.testing.assert_allclose(dataset.trials.amplitude, TABLE.amplitude)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.rename(columns={"amplitude": "N400"}), {}, 'no column is named "amplitude" .*N400.*`columns='),
        (TABLE.drop(columns="category"), {}, 'no column is named "category"'),
        (TABLE, {"columns": {"amplitude": "N40"}}, 'no column is named "N40"'),
        (TABLE, {"columns": {"amplitud": "amplitude"}}, 'Did you mean "amplitude"'),
        (TABLE.assign(amplitude=[1.5, "blink"] * 40), {}, 'row 3: "blink" in column "amplitude" is not a number'),
        (TABLE.assign(amplitude=TABLE.amplitude * 1e-6), {}, "in volts, add `unit='V'"),
        (TABLE.assign(amplitude=TABLE.amplitude * 1e-3), {}, "in millivolts, add `unit='mV'"),
        (TABLE.drop(columns="subject"), {}, "row 42: trial 1 comes twice"),
        (TABLE.assign(subject=TABLE.subject.where(TABLE.trial == 1)), {}, 'row 3: "" in column "subject" is empty'),
        (TABLE.assign(kind="filler"), {}, '"filler" in column "kind" is unknown'),
        (TABLE.assign(category=["Baum", "baum"] * 40), {}, "differ only in how they are typed"),
        (
            TABLE.assign(subject=TABLE.subject.mask(TABLE.trial == 9, TABLE.subject + ".")),
            {},
            'subjects "s0" and "s0."',
        ),
        (TABLE.assign(category=TABLE.category.where(TABLE.trial % 4 == 0)), {}, "60 of 80 words have no category"),
        (TABLE.assign(mode=["real", "simulated"] * 40), {}, "mixes real and simulated"),
        (TABLE.assign(block=0), {}, "block 0 is practice"),
        (pd.DataFrame({"category": range(1001), "amplitude": 1}), {}, "1,001 categories, and the limit"),
        (TABLE, {"items": pd.DataFrame({"item": "w0", "category": ["a", "b"]})}, 'row 3: "w0" .* listed twice'),
        (TABLE, {"items": pd.DataFrame({"item": ["x"], "category": "a"})}, "lists none of the trials' items"),
        (TABLE, {"time_courses": COURSES.assign(trial=COURSES.trial - 1)}, "trial 0 of subject s0 is not in"),
        (TABLE, {"time_courses": COURSES.assign(item="w99")}, "has another item there"),
        (TABLE, {"time_courses": COURSES.drop(columns="trial", index=3)}, "not one row for each trial"),
        (TABLE, {"time_courses": MEANS}, "has no EEG columns"),
        (TABLE, {"time_courses": COURSES, "analysis": {"window": (300, 500)}}, "Give the window in seconds"),
        (TABLE, {"channel_means": MEANS, "analysis": {"roi": ["Cz", "Oz"]}}, "lack Oz"),
        (TABLE, {"new_roi": True}, "`roi` needs each channel's mean"),
        (TABLE, {"new_window": True}, "`window` needs time courses"),
    ],
)
def test_a_faulty_table_gets_a_message_that_names_the_cause(load, table, options, message):
    with pytest.raises(InputError, match=message):
        load(table, **options)


def test_a_misnamed_time_is_not_passed_over(load):
    with pytest.raises(InputError, match='"about 350" stands among times'):
        load(time_courses=COURSES.rename(columns={"350": "about 350"}))


def test_items_that_are_typed_nearly_alike_are_pointed_out(load):
    notes = load(TABLE.assign(item=np.resize(["Essen", "essen", "Brot"], len(TABLE)))).notes
    assert 'count as different: "Essen", "essen".' in " ".join(notes)


def test_covariate_that_is_mostly_none_keeps_it_as_a_level(load):
    table = TABLE.assign(cue=np.resize(["none", "none", "none", "1"], len(TABLE)))
    assert set(load(table, analysis={"covariates": ["cue"]}).trials.cue) == {"none", "1"}
