import mne
import numpy as np
import pandas as pd
import pytest

from analysis.sources.tables.loading import Tables, load_tables
from study.errors import InputError
from study.settings.analysis import AnalysisSettings, TableSettings
from tests.analysis.roving import roving, saved

TABLE = roving(2, 30).drop(columns="planted")
TIMES = np.arange(-2, 16) * 0.05
OFFSETS = {"Fz": -1, "Cz": 1, "Pz": 9}


def long(*, channels=False):
    """Return a row for each time, in which the mean of Fz and Cz over the window is the trial's amplitude."""
    rows = TABLE.merge(pd.DataFrame({"time": TIMES.round(2)}), how="cross")
    rows["amplitude"] += 20 * (rows.time - 0.375)
    if channels:
        rows = rows.merge(pd.DataFrame({"channel": list(OFFSETS)}), how="cross")
        rows["amplitude"] += rows.channel.map(OFFSETS)
    return rows


def load(table, *, roi=None, study=None, **settings):
    analysis = AnalysisSettings(roi=roi) if roi else AnalysisSettings()
    return load_tables(Tables(table), TableSettings(**settings), analysis, new_roi=bool(roi), study=study)


def assert_same_trials(dataset, table=TABLE):
    assert (
        dataset.trials[["subject", "category"]].to_numpy().tolist()
        == table[["subject", "category"]].to_numpy().tolist()
    )
    np.testing.assert_allclose(dataset.trials.amplitude, table.amplitude, atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows,
        lambda rows: rows.rename(columns={"trial": "epoch"}),
        lambda rows: rows.rename(columns={"trial": "Epoch_Nr", "time": "Time (ms)", "subject": "participant"}).assign(
            **{"Time (ms)": 1000 * rows.time}
        ),
        lambda rows: rows.drop(columns="trial"),
        lambda rows: rows.assign(category=rows.category.mask(rows.index % 7 == 0, rows.category + " ")),
        lambda rows: rows.sort_values(["time", "subject", "trial"]),
        lambda rows: rows.rename(columns={"amplitude": "voltage"}),
        lambda rows: rows.assign(sample=rows.groupby(["subject", "trial"]).cumcount()),
    ],
)
def test_a_row_for_each_time_makes_epochs_and_not_trials(change):
    dataset = load(change(long()))
    assert_same_trials(dataset)
    np.testing.assert_allclose(dataset.times, TIMES, atol=1e-9)
    assert "is read as epochs" in " ".join(dataset.notes)


@pytest.mark.parametrize("channels_in_columns", [False, True])
def test_rows_or_columns_of_channels_give_the_roi(channels_in_columns):
    rows = long(channels=True)
    if channels_in_columns:
        keys = ["subject", "trial", "category", "time"]
        rows = rows.pivot(index=keys, columns="channel", values="amplitude").reset_index()
    assert_same_trials(load(rows, roi=["Fz", "Cz"]))


def test_a_row_for_each_channel_gives_channel_means():
    rows = long(channels=True).query("time == 0.4").drop(columns="time")
    assert_same_trials(load(rows.assign(amplitude=rows.amplitude - 0.5), roi=["Fz", "Cz"]))


@pytest.mark.parametrize("long_format", [False, True])
def test_the_data_frames_of_mne_give_its_amplitudes_and_its_dropped_epochs(long_format):
    rng = np.random.default_rng(0)
    events = np.column_stack([200 * np.arange(30), np.zeros(30, int), 1 + np.arange(30) // 3 % 2])
    info = mne.create_info(["Fz", "Cz", "VEOG"], 50, ["eeg", "eeg", "eog"])
    epochs = mne.EpochsArray(rng.normal(0, 1e-5, (30, 3, 40)), info, events, -0.1, {"bird": 1, "tool": 2}).drop([4, 9])
    trials = load(
        epochs.to_data_frame(long_format=long_format), roi=["Fz", "Cz"], columns={"category": "condition"}
    ).trials
    assert np.flatnonzero(trials.rejected).tolist() == [4, 9]
    expected = epochs.get_data("eeg", units="uV", tmin=0.3, tmax=0.5).mean(axis=(1, 2))
    np.testing.assert_allclose(trials.amplitude.dropna(), expected, atol=1e-4)


def test_one_marked_or_missing_sample_costs_its_trial_only():
    rows = long().assign(rejected=0)
    rows.loc[3, "rejected"], rows.loc[2 * len(TIMES) + 9, "amplitude"] = 1, -999
    assert np.flatnonzero(load(rows).trials.rejected).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.rename(columns={"time": "Zeit"}), "rows for each trial|comes twice"),
        (lambda rows: rows.rename(columns={"time": "Zeit", "trial": "epoch"}), "about 18 rows for each trial"),
        (lambda rows: rows.rename(columns={"time": "Zeit", "trial": "Durchgang"}), "about 18 rows for each trial"),
        (lambda rows: rows.assign(sample=(rows.time * 20).round()).drop(columns="time"), "but not its time"),
        (lambda rows: rows.query("time in [0.3, 0.6]").rename(columns={"time": "window"}), 'differ in "window"'),
        (lambda rows: rows.assign(time=rows.time + 2 * rows.trial), "do not share their values|rows for each trial"),
        (lambda rows: rows.assign(category=rows.category.mask(rows.index == 5, "x")), 'row 5: "x" .* differs from'),
        (lambda rows: rows.assign(time=rows.time.astype(str).mask(rows.index == 5, "#REF")), 'row 5: "#REF"'),
        (lambda rows: pd.concat([rows, rows]), "rows for each trial"),
    ],
)
def test_trials_that_repeat_in_another_way_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        load(change(long()))


def test_a_time_under_another_name_can_be_named():
    assert_same_trials(load(long().rename(columns={"time": "Zeit"}), columns={"time": "Zeit"}))


@pytest.mark.parametrize("name", ["time", "latency"])
def test_a_time_for_each_trial_does_not_make_a_table_long(name):
    times = np.random.default_rng(0).integers(30, 40, len(TABLE)) / 100
    assert_same_trials(load(TABLE.drop(columns="trial").assign(**{name: times})))


@pytest.mark.parametrize("name", ["participant", "participant_id", "Subj", "VP", "Subject ID"])
def test_the_subject_is_known_by_its_usual_names(name):
    dataset = load(TABLE.drop(columns="trial").rename(columns={"subject": name}))
    assert_same_trials(dataset)
    assert f'"{name}" is taken as the subject' in dataset.notes[0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.assign(participant=TABLE.trial % 2), "both .* could name the subject"),
        (TABLE.drop(columns="trial").rename(columns={"subject": "ID"}), '"ID" looks like one'),
        (TABLE.assign(subject=TABLE.subject.map({"s0": "1", "s1": "01"})), "could be one person|how they are typed"),
        (TABLE.assign(amplitude=TABLE.amplitude * np.where(TABLE.subject == "s1", 1e-6, 1)), "not in one unit"),
        (TABLE.assign(amplitude=TABLE.amplitude * np.where(TABLE.subject == "s1", 1e3, 1)), "not in one unit"),
        (long().assign(amplitude=lambda rows: rows.amplitude * np.where(rows.subject == "s1", 1e-3, 1)), "one unit"),
        (TABLE.drop(columns="trial").assign(category=np.tile(np.repeat(["a", "b"], 15), 2)), "sorted by category"),
        (TABLE.assign(amplitude=np.tile(TABLE.amplitude[:30], 2)), "same EEG"),
    ],
)
def test_doubt_about_people_or_units_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        load(table)


@pytest.mark.parametrize("code", [-999, 999, -99, 9999, -999.99, 0])
def test_a_code_for_a_missing_value_is_no_amplitude(code):
    missing = TABLE.index % 9 == 0
    dataset = load(TABLE.assign(amplitude=TABLE.amplitude.mask(missing, code)))
    np.testing.assert_allclose(dataset.trials.amplitude, TABLE.amplitude.mask(missing))
    assert f"exactly {code:g}" in " ".join(dataset.notes)


def test_a_99_among_other_large_values_is_an_amplitude():
    table = TABLE.assign(amplitude=[97.2, 99, 101.5, 98.4, *TABLE.amplitude[4:]])
    assert_same_trials(load(table), table)


@pytest.mark.parametrize("table", [TABLE, long()])
def test_participants_give_their_columns_and_the_excluded_leave(tmp_path, table):
    people = pd.DataFrame({"participant_id": ["sub-s0", "sub-s1"], "group": ["a", "b"], "exclude": ["fell asleep", ""]})
    people.to_csv(tmp_path / "participants.tsv", sep="\t", index=False)
    dataset = load(saved(table, tmp_path / "t.csv"), study=tmp_path)
    assert_same_trials(dataset, TABLE[30:])
    assert set(dataset.trials.group) == {"b"}
    assert dataset.participants.exclude.tolist() == ["fell asleep", ""]
    assert "s0 (fell asleep)" in dataset.notes[0]
