"""The owner's marks of artefacts and breaks hold in every format."""

import edfio
import mne
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from analysis.importing.importing import import_recordings
from study.errors import InputError
from tests.analysis.made_up import add, assert_recognised, load, write_brainvision


def as_fif(path, eeg, events):
    names, onsets, lengths = zip(*events, strict=True)
    eeg.raw(triggers=False).set_annotations(mne.Annotations(onsets, lengths, names)).save(path / "a_raw.fif")
    return path / "a_raw.fif"


def as_edf(path, eeg, events):
    signals = [edfio.EdfSignal(eeg.row(name), eeg.rate, label=name, physical_dimension="uV") for name in eeg.channels]
    notes = [edfio.EdfAnnotation(onset, length, name) for name, onset, length in events]
    edfio.Edf(signals, annotations=notes).write(path / "a.edf")
    return path / "a.edf"


def as_eeglab(path, eeg, events):
    rows = [(float(name) if name[-1].isdigit() else name, at * eeg.rate + 1, s * eeg.rate) for name, at, s in events]
    content = {
        "data": eeg.data.astype("f4"),
        "nbchan": len(eeg.data),
        "pnts": len(eeg.status),
        "trials": 1,
        "srate": float(eeg.rate),
        "xmin": 0.0,
        "chanlocs": np.array([(name,) for name in eeg.channels], [("labels", "O")]),
        "event": np.array(rows, [("type", "O"), ("latency", "O"), ("duration", "O")]),
    }
    savemat(path / "a.set", {"EEG": content})
    return path / "a.set"


def as_brainvision(path, eeg, events):
    kinds = [name if "," in name else f"Event,{name}" for name, _, _ in events]
    markers = [f"{k},{round(at * 128) + 1},{round(s * 128)},0" for k, (_, at, s) in zip(kinds, events, strict=True)]
    return write_brainvision(path / "a.vhdr", eeg.data, eeg.channels, markers=markers)


@pytest.mark.parametrize(
    ("write", "name", "seconds"),
    [
        (as_fif, "BAD_muscle", 2),
        (as_fif, "BAD boundary", 0),
        (as_edf, "bad", 2),
        (as_edf, "Artifact", 2),
        (as_eeglab, "BAD_blink", 2),
        (as_eeglab, "-99", 0),
        (as_eeglab, "boundary", 0),
        (as_brainvision, "Bad Interval,Userdefined", 2),
        (as_brainvision, "DC Correction,", 0),
    ],
)
def test_the_trials_that_a_mark_touches_are_rejected(study, log, eeg, tmp_path, write, name, seconds):
    events = [(str(code), onset, 0) for code, onset in zip(log.code, log.onset, strict=True)]
    events.insert(21, (name, log.onset[20] + 0.4, seconds))
    add(study, log, write(tmp_path, eeg, events))
    assert_recognised(load(study).trials, log, lost=[20, 21] if seconds else [20])


def test_a_word_that_starts_like_a_mark_is_a_stimulus(study, log, eeg, tmp_path):
    log.loc[10:12, "word"] = ["badger", "bad", "artefact"]
    events = [(word, onset, 0.3) for word, onset in zip(log.word, log.onset, strict=True)]
    add(study, log.drop(columns="code"), as_fif(tmp_path, eeg, events))
    assert_recognised(load(study).trials, log)


@pytest.mark.parametrize("column", ["trial_type", "category"])
def test_bids_sidecars_are_inherited_and_their_marks_are_no_trials(study, log, eeg, tmp_path, column):
    (folder := tmp_path / "bids" / "sub-01" / "eeg").mkdir(parents=True)
    eeg.save(folder / "sub-01_task-words_eeg.bdf", triggers=False)
    rows = pd.DataFrame({"onset": log.onset, "duration": 0.2, "trial_type": "word"} | {column: log.category})
    rows.loc[60, ["onset", "duration", "trial_type"]] = log.onset[20] + 0.4, 2, "BAD_muscle"
    rows.to_csv(tmp_path / "bids" / "task-words_events.tsv", sep="\t", index=False, na_rep="n/a")
    (tmp_path / "bids" / "task-other_events.tsv").write_text("onset\tduration\n1\t1\n")
    (tmp_path / "bids" / "channels.tsv").write_text("name\ttype\tstatus\nFz\tEEG\tbad\n")
    (folder.parent / "sub-01_channels.tsv").write_text("name\ttype\tstatus\nPz\tEEG\tbad\n")
    import_recordings(study, tmp_path / "bids")
    dataset = load(study)
    assert_recognised(dataset.trials, log, lost=[20, 21])
    assert dataset.channels[:2] == ("Fz", "Cz")
    assert "Pz" not in dataset.channels
    (folder.parent / "task-words_channels.tsv").touch()
    with pytest.raises(InputError, match="both apply"):
        import_recordings(study, tmp_path / "bids")
