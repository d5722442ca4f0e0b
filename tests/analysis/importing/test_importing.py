import json
import shutil

import mne
import numpy as np
import pandas as pd
import pytest

from analysis.importing.importing import import_recordings
from experiment.simulation.simulate import simulate
from stimuli.new_study import init_study
from study.errors import InputError
from study.sessions import list_sessions
from tests.analysis.made_up import add, assert_recognised, configure, load, make_eeg, make_log
from tests.support import n400lab


def test_a_lost_trigger_costs_its_own_trial_and_the_learner_still_sees_it(study, log, eeg, tmp_path):
    eeg.status[round(log.onset[17] * eeg.rate) :][:4] = 0
    eeg.status[round((log.onset[30] + 0.9) * eeg.rate)] = log.code[31]
    assert add(study, log, eeg.save(tmp_path / "a_raw.fif")).matched == 59
    trials = load(study).trials
    assert_recognised(trials, log, lost=[17])
    assert trials.reason[17] == "no trigger"
    assert trials.category.tolist() == log.category.tolist()
    assert trials.item.tolist() == log.word.tolist()


@pytest.mark.parametrize("same", [[], ["onset"], ["code"]])
def test_someone_elses_recording_is_refused(study, log, tmp_path, same):
    other = make_log(seed=1).assign(**log[same])
    with pytest.raises(InputError, match="Check that both are this person's"):
        add(study, log, make_eeg(other).save(tmp_path / "a_raw.fif"))
    assert not list_sessions(study)


def test_a_recording_of_the_same_plan_with_a_longer_break_is_refused(study, log, tmp_path):
    other = log.assign(onset=log.onset + 7 * (log.index >= 30))
    with pytest.raises(InputError, match=r"7\.0 s more passed in it before trial 31"):
        add(study, log, make_eeg(other).save(tmp_path / "a_raw.fif"))


@pytest.mark.parametrize(
    "columns", [["onset", "category"], ["code", "category"], ["onset", "code"], ["category"], ["code"]]
)
def test_a_log_needs_only_some_of_its_columns(study, log, tmp_path, columns):
    log["code"] = pd.factorize(log.category)[0] + 1
    if not {"category", "onset"} <= {*columns} and not {"category", "code"} <= {*columns}:
        configure(study, recording={"categories": dict(zip(log.code.tolist(), log.category, strict=True))})
    add(study, log[columns], make_eeg(log).save(tmp_path / "a_raw.fif"))
    trials = load(study).trials
    assert_recognised(trials, log)
    assert trials.category.tolist() == log.category.tolist()


def test_a_psychopy_file_is_read_as_builder_saves_it(study, log, eeg, tmp_path):
    rows = pd.DataFrame(
        {
            "Wort": log.word,
            "Kategorie": log.category.mask(log.index == 5, "Pseudoword"),
            "trials.thisN": log.index,
            "fixation.started": log.onset.shift(1) + 41,
            "word_text.started": log.onset + 40,
            "key_resp.keys": "None",
        }
    )
    rows = pd.concat([pd.DataFrame({"instructions.started": [0.1]}), rows, pd.DataFrame({"thanks.started": [200.0]})])
    rows.to_csv(tmp_path / "log.csv", index=False, encoding="utf-8-sig")
    arguments = ["import", study, "--subject", "01", eeg.save(tmp_path / "a.bdf"), "--log", tmp_path / "log.csv"]
    with pytest.raises(InputError, match=r"columns=\{'category': 'NAME'}"):
        import_recordings(study, tmp_path / "a.bdf", subject="01", log=tmp_path / "log.csv")
    done = n400lab(*arguments, "--column", "category=Kategorie", "--column", "text=Wort")
    assert "sub-01_ses-1 (real): matched 60 of 60 trials" in done.stdout
    dataset = load(study)
    assert_recognised(dataset.trials, log)
    assert np.flatnonzero(dataset.trials.kind == "nonword").tolist() == [5]
    assert dataset.behaviour is None
    assert len(list_sessions(study)[0].plan()) == 60


def test_a_log_sorted_in_a_spreadsheet_is_put_back_in_order(study, log, eeg, tmp_path):
    add(study, log.sort_values("word"), eeg.save(tmp_path / "a_raw.fif"))
    assert_recognised(load(study).trials, log)


def test_a_category_in_two_spellings_is_not_counted_as_two(study, log, eeg, tmp_path):
    log.loc[1, "category"] = log.category[0].title()
    with pytest.raises(InputError, match=r"row 3: .* differs only in case"):
        add(study, log, eeg.save(tmp_path / "a_raw.fif"))


def test_triggers_alone_make_one_session_of_several_files(study, log, tmp_path):
    log["code"] = pd.factorize(log.category)[0] + 1
    eeg, cut = make_eeg(log), round((log.onset[30] - 0.5) * 128)
    eeg.status[5] = 99
    files = [eeg[:cut].save(tmp_path / "a_raw.fif"), eeg[cut:].save(tmp_path / "b_raw.fif")]
    with pytest.raises(InputError, match=r'recording\.categories names none of its triggers \(STI: "'):
        import_recordings(study, files, subject="01")
    configure(study, recording={"categories": dict(zip(log.code.tolist(), log.category, strict=True))})
    import_recordings(study, files, subject="01")
    trials = load(study).trials
    assert_recognised(trials, log)
    assert trials.category.tolist() == log.category.tolist()
    eeg[cut + 50 :].save(files[1])
    with pytest.raises(InputError, match="no longer has the triggers"):
        load(study)


def test_a_second_import_changes_no_log(study, log, eeg, tmp_path):
    session = add(study, log, eeg.save(tmp_path / "a_raw.fif")).session
    before = {path: path.read_bytes() for path in session.folder.iterdir()}
    with pytest.raises(InputError, match="already holds a real session"):
        add(study, log, tmp_path / "a_raw.fif")
    assert import_recordings(study, tmp_path / "a_raw.fif", subject="01")[0].matched == 60
    assert {path: path.read_bytes() for path in session.folder.iterdir()} == before


def test_a_study_moves_with_its_recordings_or_without_and_finds_a_moved_one_again(log, eeg, tmp_path):
    (tmp_path / "lab").mkdir()
    add(configure(tmp_path / "lab" / "study"), log, eeg.save(tmp_path / "lab" / "a_raw.fif"))
    assert_recognised(load(shutil.copytree(tmp_path / "lab" / "study", tmp_path / "alone")).trials, log)
    study = (tmp_path / "lab").rename(tmp_path / "Neues Büro") / "study"
    assert_recognised(load(study).trials, log)
    moved = (study.parent / "a_raw.fif").rename(tmp_path / "b_raw.fif")
    with pytest.raises(InputError, match=r"a_raw\.fif, a recording of sub-01_ses-1, is missing"):
        load(study)
    import_recordings(study, moved, subject="01")
    assert_recognised(load(study).trials, log)


def test_a_copy_is_made_only_when_asked_and_has_all_its_files(study, log, eeg, tmp_path):
    raw = eeg.raw(triggers=False).set_annotations(mne.Annotations(log.onset, 0, [f"Stimulus/S{c:3}" for c in log.code]))
    mne.export.export_raw(tmp_path / "a.vhdr", raw)
    add(study, log, tmp_path / "a.vhdr")
    assert not list(study.rglob("*.eeg"))
    import_recordings(study, tmp_path / "a.vhdr", subject="01", copy=True)
    for path in list(tmp_path.glob("a.*")):
        path.unlink()
    assert_recognised(load(study).trials, log)
    (samples,) = study.rglob("*.eeg")
    (-np.fromfile(samples, "<f4")).tofile(samples)
    assert_recognised(load(study).trials, log.assign(signature=-log.signature))


def test_our_own_sessions_come_back_from_any_of_their_files_and_stay_simulated(tmp_path):
    init_study(first := tmp_path / "first")
    design = "design: {repetitions: 1, blocks: 1, catch_trials: 5, practice_trials: 4}\nsimulation: {channels: 15}\n"
    (first / "config.yaml").write_text(design + "timing: {word: 0.05, isi: [0.03, 0.08]}\n", encoding="utf-8")
    (session,) = simulate(first, format="xdf")
    expected = load(first).trials.drop(columns="subject")
    recording = shutil.copy(session.folder / "recording-1.xdf", tmp_path)
    for name in ("log.jsonl", "events.tsv", "plan.tsv", None):
        (study := tmp_path / f"from {name}").mkdir()
        (study / "config.yaml").touch()
        import_recordings(study, recording, subject="01", log=name and shutil.copy(session.folder / name, tmp_path))
        dataset, columns = load(study), expected.columns.drop(["response_time", "onset"] if name == "plan.tsv" else [])
        assert dataset.mode == "simulated"
        pd.testing.assert_frame_equal(dataset.trials[columns], expected[columns])
    with pytest.raises(InputError, match="is simulated, so it cannot become a real session"):
        import_recordings(study, recording, subject="02", mode="real")
    (other,) = simulate(first, format="xdf")
    with pytest.raises(InputError, match="markers of another n400lab session"):
        import_recordings(first, recording, subject=other.info.subject)


def test_a_real_bids_table_gives_its_stimuli_and_not_its_responses(shared_data, study, tmp_path):
    table = shared_data / "bids_events" / "sub-001_task-P300_run-1_events.tsv"
    expected = pd.read_csv(table, sep="\t").query("value in ['standard', 'oddball_with_reponse']")
    log = expected.assign(code=1, signature=10.0 * (np.arange(len(expected)) % 3))
    path = make_eeg(log).save(tmp_path / "a_raw.fif", triggers=False)
    with pytest.raises(InputError, match=r"recording\.categories"):
        import_recordings(study, path, subject="01", log=table)
    configure(study, recording={"categories": {"standard": "low", "oddball_with_reponse": "high"}})
    import_recordings(study, path, subject="01", log=table)
    assert_recognised(load(study).trials, log)


def test_onsets_that_are_samples_are_not_taken_for_seconds(shared_data, study, eeg, tmp_path):
    table = shared_data / "bids_events" / "sub-10522_task-RovingOddball_events.tsv"
    path = eeg.save(tmp_path / "a_raw.fif", triggers=False)
    with pytest.raises(InputError, match=r"cannot be seconds.*columns={'sample': 'onset'}"):
        import_recordings(study, path, subject="01", log=table, columns={"category": "value"})
    columns = {"category": "value", "sample": "onset"}
    (outcome,) = import_recordings(study, path, subject="01", log=table, columns=columns)
    assert outcome.session.events().time[0] == 6757 / eeg.rate


def test_a_real_oddball_shows_a_positive_slope_on_surprise(shared_data, study, tmp_path):
    files = []
    for number, path in enumerate(sorted((shared_data / "muse_p300_visual").glob("*.csv"))):
        table = pd.read_csv(path).drop(columns="timestamps")
        info = mne.create_info(list(table), 256, ["eeg"] * 5 + ["stim"])
        files.append(tmp_path / f"run{number}_raw.fif")
        mne.io.RawArray(table.to_numpy().T * np.c_[[1e-6] * 5 + [1]], info).save(files[-1])
    configure(
        study,
        recording={"categories": {1: "frequent", 2: "rare"}},
        preprocessing={"reference": ["TP9", "TP10"]},
        analysis={"roi": ["AF7", "AF8"], "window": [0.30, 0.36]},
    )
    n400lab("import", study, "--subject", "01", *files)
    n400lab("analyze", study)
    models = json.loads((study / "results" / "results.json").read_bytes())["models"]
    (model,) = (m for m in models if m["measure"] == "bayesian_surprise" and m["tau"] == 3)
    assert model["slope"] / model["se"] > 7
