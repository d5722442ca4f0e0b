import json
import shutil
import subprocess
import sys
from pathlib import Path

import mne_bids
import numpy as np
import pandas as pd
import pytest
import soundfile
import yaml
from PIL import Image

from analysis.bids.exporting import export_bids
from analysis.importing.importing import import_recordings
from experiment.simulation.simulate import simulate
from stimuli.new_study import init_study
from study.errors import InputError
from study.participants import read_participants
from tests.analysis.made_up import (
    CAP,
    add,
    assert_recognised,
    configure,
    load,
    make_eeg,
    make_log,
    write_xdf,
)
from tests.support import WINE, n400lab

SECTIONS = {"display": {"lag": 0.016}, "sound": {"lag": 0.04}, "recording": {"channel_names": {"Fz": "Cz", "Cz": "Fz"}}}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A simulated study with a lost trigger, two files, a gap and a bad channel, and its export."""
    folder, log = tmp_path_factory.mktemp("export"), make_log()
    log.loc[7, "category"], log.loc[8, "word"] = "nonword", "=Möhre"
    study, eeg = configure(folder / "study", **SECTIONS), make_eeg(log, channels=[*CAP, "ECG"])
    log.loc[[10, 11], "file"] = ["stimuli/dog.png", "töne/a.wav"]
    for name in ("stimuli", "töne"):
        (study / name).mkdir()
    Image.new("RGB", (8, 8), "red").save(study / "stimuli" / "dog.png")
    soundfile.write(study / "töne" / "a.wav", 0.1 * np.sin(np.arange(4800) / 9), 48_000)
    eeg.status[round(log.onset[4] * eeg.rate) :][:4] = 0
    add(study, log, eeg[:7000].save(folder / "a.bdf"), eeg[7000:].save(folder / "b_raw.fif"), mode="simulated")
    kept = np.r_[:5000, 5300 : len(eeg.status)]
    add(study, log, write_xdf(folder / "c.xdf", eeg[kept], kept / eeg.rate, log=log), subject="p_2", mode="simulated")
    configure(study, **SECTIONS, preprocessing={"bad_channels": {"01": ["Pz"]}})
    people = "subject;Gruppe;age;sex\n1;jung;21,5;weiblich\np_2;älter;70;\n99;absent;1;\n"
    (study / "participants.tsv").write_text(people, encoding="cp1252")
    assert "Exported 2 simulated sessions" in n400lab("export", study, folder / "bids").stdout
    return study, folder / "bids"


@pytest.mark.skipif(bool(WINE), reason="the validator needs Deno, which crashes under Wine 8")
def test_the_export_passes_the_bids_validator(exported):
    validator = shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
    done = subprocess.run([validator, "--json", exported[1]], capture_output=True, encoding="utf-8")
    assert [issue for issue in json.loads(done.stdout)["issues"]["issues"] if issue["severity"] == "error"] == []


def test_pictures_and_sounds_go_into_the_dataset_and_come_back(exported, tmp_path):
    study, folder = exported
    events = pd.read_csv(next(folder.rglob("sub-p2*events.tsv")), sep="\t").dropna(subset="file")
    assert len(events) == 2
    (again := configure(tmp_path / "again", **SECTIONS)).joinpath("töne").mkdir()
    (again / "töne" / "a.wav").write_bytes(b"the study's own")
    assert "are not copied" in repr(import_recordings(again, folder, subject="p_2")[0])
    assert (again / "töne" / "a.wav").read_bytes() == b"the study's own"
    assert (again / "stimuli" / "dog.png").read_bytes() == (study / "stimuli" / "dog.png").read_bytes()
    for name, stim_file in zip(events.file, events.stim_file, strict=True):
        assert (folder / "stimuli" / stim_file).read_bytes() == (study / name).read_bytes()


def test_importing_the_export_gives_the_same_dataset(exported, tmp_path):
    import_recordings(again := configure(tmp_path / "again", **SECTIONS), exported[1])
    found, expected = load(again), load(exported[0])
    assert (found.mode, found.categories, found.channels) == ("simulated", expected.categories, expected.channels)
    pd.testing.assert_frame_equal(
        *(dataset.trials.drop(columns=["reason", "onset"]) for dataset in (found, expected)), atol=1e-3
    )
    slips = (found.trials.onset - expected.trials.onset)[~expected.trials.rejected].diff().abs()
    assert (slips > 0.04).sum() == 3  # BIDS counts samples: at the second file, the second subject and the gap
    np.testing.assert_allclose(found.channel_means, expected.channel_means, atol=1e-3)


def test_mne_bids_reads_the_export_and_the_events_hold_the_regressors(exported):
    path = mne_bids.BIDSPath("p2", "1", "n400", run=1, root=exported[1], datatype="eeg")
    raw = mne_bids.read_raw_bids(path)
    events = pd.read_csv(path.update(suffix="events", extension=".tsv").fpath, sep="\t")
    np.testing.assert_allclose(raw.annotations.onset, events.onset.dropna(), atol=1e-6)
    np.testing.assert_allclose(events.onset[:12] - make_log().onset[:12], [0.016] * 11 + [0.04], atol=0.5 / 128)
    assert len(events) == 60
    assert events.prediction_error[0] == pytest.approx(np.log(5))
    assert np.flatnonzero(events.bayesian_surprise.isna()).tolist() == [7]


def test_a_folder_that_holds_anything_is_left_alone(exported):
    with pytest.raises(InputError, match="already holds something"):
        export_bids(*exported)


def test_a_failed_export_leaves_nothing(study, log, eeg, tmp_path):
    add(study, log, eeg.save(tmp_path / "a.bdf"))
    add(study, log, make_eeg(log, seed=1).save(tmp_path / "b.bdf"), subject="02")
    (tmp_path / "b.bdf").unlink()
    with pytest.raises(InputError, match=r"b\.bdf.*skip_broken=True"):
        export_bids(study, tmp_path / "new" / "bids")
    assert not list((tmp_path / "new").iterdir())
    assert "sub-02_ses-1 is left out" in export_bids(study, tmp_path / "new" / "bids", skip_broken=True).notes[0]


def test_someone_elses_bids_dataset_is_imported_with_its_runs_in_order(study, log, eeg, tmp_path):
    cut = round((log.onset[30] - 0.5) * eeg.rate)
    for run, part, rows in [(2, slice(0, cut), log[:30]), (10, slice(cut, None), log[30:])]:
        raw = eeg[part].raw(triggers=False)
        raw.info["bads"] = ["Pz"]
        raw.annotations.append(rows.onset - part.start / eeg.rate, 1, rows.category.tolist())
        path = mne_bids.BIDSPath("A7", "pre", "words", run=run, root=tmp_path / "bids", datatype="eeg")
        mne_bids.write_raw_bids(raw, path, format="BrainVision", allow_preload=True)
    with pytest.raises(InputError, match=r'no subject "A8"\. It has: A7'):
        import_recordings(study, tmp_path / "bids", subject="A8")
    import_recordings(study, tmp_path / "bids", subject="A7")
    dataset = load(study)
    assert_recognised(dataset.trials, log)
    assert dataset.trials.category.tolist() == log.category.tolist()
    assert "Pz" not in dataset.channels


def test_participants_go_into_the_dataset_and_come_back(exported, tmp_path):
    study, folder = exported
    table = pd.read_csv(folder / "participants.tsv", sep="\t", keep_default_na=False)
    assert table.to_dict("list") == {
        "participant_id": ["sub-01", "sub-p2"],
        "Gruppe": ["jung", "älter"],
        "age": [21.5, 70.0],
        "sex": ["weiblich", "n/a"],
    }
    import_recordings(again := configure(tmp_path / "again", **SECTIONS), folder)
    pd.testing.assert_frame_equal(*(read_participants(one).of(["01", "p_2"]) for one in (again, study)))


def test_a_datasets_participants_change_no_cell_of_the_studys_own(study, log, tmp_path):
    for seed, label in enumerate(["01", "02", "03"]):
        raw = make_eeg(log, seed=seed).raw(triggers=False)
        raw.annotations.append(log.onset, 1, log.category.tolist())
        path = mne_bids.BIDSPath(label, task="words", root=tmp_path / "bids", datatype="eeg")
        mne_bids.write_raw_bids(raw, path, format="BrainVision", allow_preload=True)
    (tmp_path / "bids" / "participants.tsv").write_text(
        "participant_id\tgroup\tage\thand\tsession\texcluded\n"
        "sub-01\told\t70.0\tn/a\tam\tn/a\nsub-02\tyoung\t20\tn/a\tpm\tslept\nsub-03\told\t66\tn/a\tam\tn/a\n"
    )
    (study / "participants.tsv").write_text("subject;group;age\n1;patient;70\n")
    assert import_recordings(study, tmp_path / "bids", subject="01")[0].notes[-1].endswith("for: group of 01.")
    import_recordings(study, next((tmp_path / "bids" / "sub-02").rglob("*.vhdr")), subject="B")
    assert read_participants(study).frame.to_dict("index") == {
        "1": {"exclude": "", "group": "patient", "age": 70, "participant_session": "am"},
        "B": {"exclude": "slept", "group": "young", "age": 20, "participant_session": "pm"},
    }
    export_bids(study, tmp_path / "out")
    assert pd.read_csv(tmp_path / "out" / "participants.tsv", sep="\t").exclude.fillna("").tolist() == ["", "slept"]


def test_sentences_and_every_column_of_the_users_come_back(study, log, eeg, tmp_path):
    log = log.drop(columns="category").assign(
        sentence=log.index // 6,
        target=(log.index % 6 == 4).astype(int),
        item=[f"{n // 6:03}" for n in log.index],
        condition=np.where(log.index // 6 % 2, "None", "=high"),
        value=["7"] * 40 + ["NA"] * 10 + ["a\tb"] * 10,
        cloze=np.where(log.index % 6 == 4, log.index / 61, np.nan),
    )
    log = log.rename(columns={"word": "text"})
    files = eeg[:7000].save(tmp_path / "a.bdf"), eeg[7000:].save(tmp_path / "b.bdf")
    expected = add(study, log, *files).session.events()
    assert {"sentence", "target", "item", "condition", "value", "cloze"} <= {*expected}
    export_bids(study, tmp_path / "bids")
    found = import_recordings(configure(tmp_path / "again"), tmp_path / "bids")[0].session.events()
    pd.testing.assert_frame_equal(*(events.drop(columns=["onset", "time", "segment"]) for events in (found, expected)))


def test_workers_export_and_import_what_one_process_does(exported, tmp_path, monkeypatch):
    def contents(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    expected = import_recordings(configure(tmp_path / "alone", **SECTIONS), exported[1])
    for module in ("bids.exporting", "importing.importing"):
        monkeypatch.setattr(f"analysis.{module}.jobs_for", lambda sessions: 2)
    export_bids(exported[0], tmp_path / "bids")
    assert contents(tmp_path / "bids") == contents(exported[1])
    monkeypatch.chdir(tmp_path)
    found = import_recordings(configure(Path("shared"), **SECTIONS), "bids")
    assert [one.session.records() for one in found] == [one.session.records() for one in expected]
    # The guard against one recording under two IDs holds across workers.
    for path in sorted((tmp_path / "bids" / "sub-p2").rglob("*.json")):
        path.write_text(path.read_text().replace('"p_2"', '"03"'))
    with pytest.raises(InputError, match=r"same recording.*up to sub-01_ses-1 are imported"):
        import_recordings("shared", "bids")


def test_the_example_of_sentences_comes_back_with_its_questions_and_its_lists_as_labels(tmp_path):
    init_study(study := tmp_path / "study", example="sentences")
    config = yaml.safe_load((study / "config.yaml").read_text(encoding="utf-8"))
    config["simulation"] = config.get("simulation", {}) | {"channels": 15, "sampling_rate": 128}
    (study / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    expected = simulate(study, subjects=1)[0].events()
    export_bids(study, tmp_path / "bids")
    found = import_recordings(configure(tmp_path / "again"), tmp_path / "bids")[0].session.events()
    assert expected.answer_correct.notna().any()
    pd.testing.assert_frame_equal(*(one.drop(columns=["onset", "time", "late_frames"]) for one in (found, expected)))
