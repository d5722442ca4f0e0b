"""No mix-up of files may give one person another's EEG."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.alignment.onsets import place_trials
from analysis.importing.attaching import detach_recordings, relabel_recordings
from analysis.importing.importing import import_recordings
from analysis.importing.owners import counted_twice
from study.errors import InputError
from study.formats.files import write_json
from study.sessions import list_sessions
from study.settings import load_settings
from tests.analysis.made_up import add, assert_recognised, configure, load, make_eeg, make_log
from tests.support import n400lab


def with_break(log, seconds, signature):
    """Return what someone else did with the same plan: a break of their own, and EEG that tells them apart."""
    return log.assign(onset=log.onset + seconds * (log.index >= len(log) // 2), signature=float(signature))


def triggered(study, log):
    log["code"] = pd.factorize(log.category)[0] + 1
    return configure(study, recording={"categories": dict(zip(log.code.tolist(), log.category, strict=True))})


def test_a_shorter_break_shows_someone_else_with_the_same_plan_unless_it_was_a_pause(study, log, tmp_path):
    theirs = make_eeg(with_break(log, 20, 10)).save(tmp_path / "b.bdf")
    with pytest.raises(InputError, match=r"break before trial 31 is 40\.0 s shorter.*paused=True"):
        add(study, with_break(log, 60, -10), theirs)
    assert add(study, with_break(log, 60, -10), theirs, paused=True).matched == 60


def test_a_recording_is_replaced_only_on_request_and_can_come_back(study, log, tmp_path):
    ours, theirs = log.assign(signature=-10.0), log.assign(signature=10.0)
    first, second = make_eeg(ours).save(tmp_path / "a.bdf"), make_eeg(theirs, seed=1).save(tmp_path / "b.bdf")
    add(study, log, first)
    with pytest.raises(InputError, match=r"already has these trials from .*a\.bdf.*replace=True"):
        import_recordings(study, second, subject="01")
    with pytest.raises(InputError, match="hold the same trials"):
        add(study, log, second, make_eeg(log, seed=2).save(tmp_path / "c.bdf"), subject="02")
    import_recordings(study, second, subject="01", replace=True)
    assert_recognised(load(study).trials, theirs)
    import_recordings(study, first, subject="01", replace=True)
    assert_recognised(load(study).trials, ours)


@pytest.mark.parametrize("again", ["a.bdf", "renamed.bdf", "converted_raw.fif"])
def test_one_recording_cannot_be_two_people_under_any_name_or_format(study, log, tmp_path, again):
    eeg = triggered(study, log) and make_eeg(log, noise=5)
    import_recordings(study, eeg.save(tmp_path / "a.bdf"), subject="01")
    for whose in ({"subject": "02"}, {"subject": "01", "session": 2}):
        with pytest.raises(InputError, match=r"same recording as a\.bdf, which sub-01_ses-1 already has"):
            import_recordings(study, eeg.save(tmp_path / again), **whose)
    assert detach_recordings(study, subject="01") == [tmp_path / "a.bdf"]
    import_recordings(study, tmp_path / again, subject="02")
    assert [session.name for session in list_sessions(study)] == ["sub-02_ses-1"]


def test_a_copy_that_was_cut_short_is_the_same_recording(study, log, eeg, tmp_path):
    add(study, log, eeg.save(tmp_path / "a.bdf"))
    with pytest.raises(InputError, match="same recording"):
        add(study, log, eeg[:6000].save(tmp_path / "b_raw.fif"), subject="02")


def test_mix_ups_that_the_first_release_stored_are_found(study, log, eeg, tmp_path):
    first = add(study, log, eeg.save(tmp_path / "a.bdf"), subject="1").session
    entry = {"path": "../../../../a.bdf", "size": (tmp_path / "a.bdf").stat().st_size}
    write_json(first.folder / "recordings.json", {"format": 1, "recordings": [entry]})
    twin = shutil.copytree(first.folder, study / "sessions" / "sub-01" / "ses-1")
    write_json(twin / "session.json", first.info.model_dump() | {"subject": "01"})
    notes = " ".join(counted_twice(list_sessions(study)))
    assert "01 and 1 count as different people" in notes
    assert "sub-01_ses-1 and sub-1_ses-1 have the same recording" in notes


def test_one_file_may_hold_two_people_in_turn(study, tmp_path):
    first, second = make_log(seed=1), make_log(seed=2)
    path = make_eeg(pd.concat([first, second.assign(onset=second.onset + 130)])).save(tmp_path / "a.bdf")
    assert [add(study, log, path, subject=name).matched for name, log in (("a", first), ("b", second))] == [60, 60]


@pytest.mark.parametrize(("old", "new"), [("S1", "s1"), ("1", "01"), ("P_07", "p7"), ("sub07", "7")])
def test_an_id_that_differs_only_in_its_typing_is_no_new_person(study, log, tmp_path, old, new):
    add(study, log, make_eeg(log).save(tmp_path / "a.bdf"), subject=old)
    with pytest.raises(InputError, match=f'has a subject "{old}"'):
        add(study, log, make_eeg(log, seed=1).save(tmp_path / "b.bdf"), subject=new, session=2)


def test_a_later_subjects_channel_map_leaves_the_earlier_ones_alone_until_they_are_relabelled(study, log, tmp_path):
    def recorded(seed, names):
        eeg = make_eeg(log, channels=["Fz", "Cz", "Pz", *names], seed=seed)
        eeg.channels[3:] = ["EXG1", "EXG2", "EXG3", "EXG4"]
        configure(study, recording={"channel_names": dict(zip(eeg.channels[3:], names, strict=True))})
        return eeg.save(tmp_path / f"{seed}.bdf")

    add(study, log, recorded(1, ["M1", "M2", "T7", "T8"]))
    add(study, log, recorded(2, ["T7", "T8", "M1", "M2"]), subject="02")
    dataset = load(study)
    assert_recognised(dataset.trials, pd.concat([log, log], ignore_index=True))
    assert any("sub-01_ses-1" in note and "keeps its own recording.channel_names" in note for note in dataset.notes)
    relabel_recordings(study, subject="01")
    assert_recognised(load(study).trials, pd.concat([log.assign(signature=0.0), log], ignore_index=True))


PEOPLE = 3
_person, _place = st.integers(0, PEOPLE - 1), st.integers(0, PEOPLE)
MIX_UPS = st.one_of(
    st.tuples(st.sampled_from(["import", "attach", "copy in", "replace"]), _person, _place),
    st.tuples(st.sampled_from(["swap", "overwrite", "move"]), _place, _place),
    st.tuples(st.just("detach"), _person, st.just(0)),
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Three people who saw one plan, each imported rightly. Their files have one size, and their breaks differ."""
    folder = tmp_path_factory.mktemp("lab")
    logs = [with_break(make_log(40), 10 + 5 * person, 10 * (person + 1)) for person in range(PEOPLE)]
    for person, log in enumerate(logs):
        last = log.tail(1).assign(onset=110, code=0)
        make_eeg(pd.concat([log, last]), seed=person).save(folder / f"{person}.bdf")
        add(configure(folder / "study"), log, folder / f"{person}.bdf", subject=f"p{person}")
    return folder


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(MIX_UPS, min_size=2, max_size=7))
def test_no_mix_up_gives_one_person_anothers_eeg(lab, steps):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(lab, Path(scratch, "lab"))
        study = folder / "study"
        for action, one, other in steps:
            first, second, subject = folder / f"{one}.bdf", folder / f"{other}.bdf", f"p{one}"
            with suppress(InputError, FileNotFoundError, shutil.SameFileError):
                if action == "swap" and first.exists() and second.exists():
                    spare = first.rename(folder / "spare")
                    first == second or second.rename(first)
                    spare.rename(second)
                elif action in ("overwrite", "move"):
                    (shutil.copyfile if action == "overwrite" else Path.replace)(first, second)
                elif action == "detach":
                    detach_recordings(study, subject=subject)
                elif action != "swap":
                    log = folder / f"log-{subject}.csv" if action == "import" else None
                    options = {"copy": action == "copy in", "replace": action == "replace"}
                    import_recordings(study, second, subject=subject, log=log, **options)
        for session in list_sessions(study):
            with suppress(InputError):
                for placed in place_trials(session, load_settings(study))[1]:
                    eeg = placed.recording.read(0, placed.recording.length)[0] * placed.recording.gains[0]
                    found = eeg[placed.onsets[placed.onsets >= 0] + 51]
                    np.testing.assert_allclose(found, 10 * (int(session.info.subject[1]) + 1), atol=3)


def make_epochs(log, *, seed=0, **columns):
    raw = make_eeg(log, noise=3, seed=seed).raw()
    metadata = log[["category", "word"]].assign(cloze=np.arange(len(log)) / 100, **columns)
    return mne.Epochs(raw, mne.find_events(raw), tmin=-0.1, tmax=0.8, metadata=metadata, preload=True)


def test_epochs_are_imported_with_mnes_amplitudes_and_their_dropped_ones_as_gaps(study, log, tmp_path):
    epochs = make_epochs(log).drop([0, 17])
    epochs.save(path := tmp_path / "a-epo.fif")
    assert "matched 58 of 60 trials" in n400lab("import", study, "--subject", "01", path).stdout
    trials = load(study).trials
    assert np.flatnonzero(trials.rejected).tolist() == [0, 17]
    expected = 1e6 * epochs.get_data(["Fz", "Cz"])[..., (epochs.times >= 0.3) & (epochs.times < 0.5)].mean(axis=(1, 2))
    np.testing.assert_allclose(trials.amplitude.dropna(), expected, atol=0.01)
    assert trials.cloze.dropna().tolist() == epochs.metadata.cloze.tolist()


def test_epochs_have_the_same_guards_as_recordings(study, log, tmp_path):
    first, second, moved = (tmp_path / f"{name}-epo.fif" for name in "abc")
    make_epochs(log).save(first)
    make_epochs(log.assign(signature=30.0), seed=1).save(second)
    import_recordings(study, first, subject="01")
    make_epochs(log, rating=3).save(moved, fmt="double")
    with pytest.raises(InputError, match="same recording"):
        import_recordings(study, moved, subject="02")
    with pytest.raises(InputError, match="differs from that only in its typing"):
        import_recordings(study, second, subject="1")
    with pytest.raises(InputError, match="replace=True"):
        import_recordings(study, second, subject="01")
    with pytest.raises(InputError, match="one such file alone"):
        import_recordings(study, [first, second], subject="03")
    first.replace(moved)
    shutil.copyfile(second, first)
    with pytest.raises(InputError, match="is not the recording that was imported"):
        load(study)
    import_recordings(study, moved, subject="01")
    assert load(study).trials.amplitude.mean() < 5
    import_recordings(study, second, subject="01", replace=True)
    assert load(study).trials.amplitude.mean() > 25


def test_epochs_that_name_someone_else_in_the_study_are_refused(study, log, tmp_path):
    for seed, name in enumerate("ab"):
        make_epochs(log, seed=seed, subject=7).save(tmp_path / f"{name}-epo.fif")
    import_recordings(study, tmp_path / "a-epo.fif", subject="07")
    with pytest.raises(InputError, match='holds the epochs of subject "7"'):
        import_recordings(study, tmp_path / "b-epo.fif", subject="08")


def test_our_own_epochs_come_back_with_their_amplitudes_and_their_mode(study, log, eeg, tmp_path):
    eeg.status[round(log.onset[17] * eeg.rate) :][:4] = 0
    add(study, log, eeg.save(tmp_path / "a.bdf"), mode="simulated")
    expected = load(study)
    expected.to_mne().save(tmp_path / "a-epo.fif")
    import_recordings(again := configure(tmp_path / "again"), tmp_path / "a-epo.fif", subject="01")
    found, columns = load(again), ["trial", "category", "item", "rejected", "amplitude", "signature"]
    assert found.mode == "simulated"
    pd.testing.assert_frame_equal(found.trials[columns], expected.trials[columns], atol=0.01)
