import shutil

import edfio
import mne
import numpy as np
import pytest
import pyxdf

from analysis.readers.opening import FORMATS, open_recording
from analysis.readers.triggers import trigger_label
from analysis.readers.xdf_files import open_xdf
from study.errors import InputError
from study.settings.recording import RecordingSettings
from tests.analysis.made_up import add, assert_recognised, configure, load, make_eeg
from tests.support import SHARED_DATA

REAL_FILES = sorted(str(p.relative_to(SHARED_DATA)) for p in SHARED_DATA.rglob("*") if p.name.endswith(FORMATS))
REFUSED = {
    "minimal.xdf": "whole numbers with no unit",
    "empty_streams.xdf": "no stream of the type EEG",
    "sub-099_ses-001_task-freeviewing_run-002_eeg.xdf": r"varies by 2\.7e\+05 µV.*no electrodes were connected",
}


def microvolts(recording):
    return recording.read(0, recording.length) * recording.gains[:, None]


@pytest.mark.parametrize("name", [name for name in REAL_FILES if not name.endswith(".xdf")])
def test_real_files_give_what_mne_gives(shared_data, name):
    recording, raw = open_recording(shared_data / name, RecordingSettings()), mne.io.read_raw(shared_data / name)
    signals = [name for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True) if kind != "stim"]
    assert [name.lower() for name in recording.channels] == [name.lower().removeprefix("eeg ") for name in signals]
    assert recording.rate == raw.info["sfreq"]
    np.testing.assert_allclose(microvolts(recording), 1e6 * raw.get_data(signals), rtol=1e-6, atol=0.02)
    found = [
        pair for one in recording.triggers for pair in zip(recording.samples_at(one.times), one.labels, strict=True)
    ]
    if "Status" in raw.ch_names:
        expected = [(sample, str(code)) for sample, _, code in mne.find_events(raw, mask=0xFFFF, shortest_event=1)]
    else:
        samples = raw.time_as_index(raw.annotations.onset, use_rounding=True)
        labels = map(trigger_label, raw.annotations.description)
        expected = [pair for pair in zip(samples, labels, strict=True) if not pair[1].startswith("new segment")]
    assert found == expected


@pytest.mark.parametrize("name", [name for name in REAL_FILES if name.endswith(".xdf")])
def test_real_xdf_files_give_what_pyxdf_gives(shared_data, name):
    path = shared_data / name
    if path.name in REFUSED:
        with pytest.raises(InputError, match=REFUSED[path.name]):
            open_recording(path, RecordingSettings())
    if path.name == "empty_streams.xdf":
        return
    recording, streams = open_xdf(path, RecordingSettings(gain=1)), pyxdf.load_xdf(path, dejitter_timestamps=False)[0]
    eeg, smoothed = (stream for stream in streams + pyxdf.load_xdf(path)[0] if stream["info"]["type"] == ["EEG"])
    np.testing.assert_array_equal(microvolts(recording), eeg["time_series"].T)
    assert {piece.start for piece in recording.pieces} >= {start for start, _ in smoothed["info"]["segments"]}
    times = np.concatenate([np.interp(np.arange(p.start, p.stop), p.samples, p.times) for p in recording.pieces])
    assert np.std(times - eeg["time_stamps"]) <= 1.1 * np.std(smoothed["time_stamps"] - eeg["time_stamps"]) + 1e-6
    assert abs(np.mean(times - eeg["time_stamps"])) < 0.1 / recording.rate + 0.001
    markers = [s for s in streams if s["info"]["channel_format"] == ["string"] and len(s["time_stamps"])]
    for triggers, stream in zip(recording.triggers, markers, strict=True):
        np.testing.assert_allclose(triggers.times, stream["time_stamps"], atol=1e-6, rtol=0)


def test_microvolts_saved_as_volts_are_refused_until_the_unit_is_set(study, log, eeg, tmp_path):
    eeg.data *= 1e6
    with pytest.raises(InputError, match=r"varies by .* µV.*recording\.unit"):
        add(study, log, eeg.save(tmp_path / "a_raw.fif"))
    assert not (study / "sessions").exists()
    add(configure(study, recording={"unit": "uV"}), log, tmp_path / "a_raw.fif")
    assert_recognised(load(study).trials, log)


@pytest.mark.parametrize("suffix", [".bdf", ".fif"])
def test_a_file_cut_short_gives_what_exists_and_says_how_much(study, log, eeg, tmp_path, suffix):
    path = eeg.save(tmp_path / f"a_raw{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    assert 27 <= add(study, log, path).matched <= 30
    dataset = load(study)
    covered = int(dataset.trials.amplitude.notna().sum())
    assert_recognised(dataset.trials, log, lost=range(covered, 60))
    assert f"cover {covered} of the 60 trials" in dataset.notes[0]
    assert set(dataset.trials.reason[covered:]) == {"not recorded"}


def test_a_pause_marked_only_in_biosemis_bit_16_is_never_filtered_or_epoched_across(study, log, eeg, tmp_path):
    start, stop = (round((log.onset[trial] + 0.4) * eeg.rate) for trial in (20, 25))
    eeg.data[:3, stop:] += 5000
    eeg.status[stop : stop + eeg.rate] |= 1 << 16
    add(study, log, eeg[np.r_[:start, stop : len(eeg.status)]].save(tmp_path / "a.bdf"))
    assert_recognised(load(study).trials, log, lost=range(20, 26))


def test_a_split_recording_is_one_session(study, log, eeg, tmp_path):
    cut = round((log.onset[30] + 0.2) * eeg.rate)
    files = eeg[:cut].save(tmp_path / "a_raw.fif"), eeg[cut:].save(tmp_path / "b.bdf")
    assert list(add(study, log, *files).files.values()) == [31, 29]
    assert_recognised(load(study).trials, log, lost=[30])


def test_renamed_brainvision_files_are_named_and_left_alone(study, log, eeg, tmp_path):
    mne.export.export_raw(tmp_path / "old.vhdr", eeg.raw(triggers=False))
    for path in list(tmp_path.glob("old.*")):
        path.rename(path.with_stem("new"))
    header = (tmp_path / "new.vhdr").read_bytes()
    with pytest.raises(InputError, match=r'names "old\.eeg", which is missing.*renamed to "new\.eeg"'):
        add(study, log, tmp_path / "new.vhdr")
    assert (tmp_path / "new.vhdr").read_bytes() == header
    with pytest.raises(InputError, match=r"Name its \.vhdr file"):
        add(study, log, tmp_path / "new.eeg")


def test_an_edf_with_annotations_is_imported(study, log, eeg, tmp_path):
    signals = [
        edfio.EdfSignal(row, eeg.rate, label=f"EEG {name.upper()}", physical_dimension="uV")
        for name, row in zip(eeg.channels, eeg.data, strict=True)
    ]
    notes = [edfio.EdfAnnotation(onset, None, f"S{code:3}") for onset, code in zip(log.onset, log.code, strict=True)]
    edfio.Edf(signals, annotations=notes).write(tmp_path / "a.edf")
    add(study, log, tmp_path / "a.edf")
    assert_recognised(load(study).trials, log)


def test_biosemis_sockets_get_their_names_from_the_cap_and_the_map(study, log, tmp_path):
    eeg = make_eeg(log, channels=[*(f"A{n}" for n in range(1, 17)), "M1", "M2", "EXG7"])
    eeg.channels[-3:-1] = ["EXG1", "EXG2"]
    eeg.data[-1] *= 1000
    outcome = add(study, log, eeg.save(tmp_path / "a.bdf"))
    assert "recording.channel_names" in outcome.notes[0]
    with pytest.raises(InputError, match=r'no channel "M1", which preprocessing\.reference'):
        load(study)
    names = {"EXG1": "M1", "exg2": "m2"}
    with pytest.raises(InputError, match=r"no EEG channel Fz, Cz, which analysis\.roi"):
        load(configure(study, recording={"channel_names": names}))
    dataset = load(configure(study, recording={"channel_names": names, "cap": "biosemi16"}))
    assert dataset.channels[:4] == ("Fp1", "Fp2", "F4", "Fz")
    assert_recognised(dataset.trials, log)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_that_is_no_recording_is_refused_by_name(tmp_path, suffix):
    shutil.copyfile(__file__, path := tmp_path / f"notes{suffix}")
    with pytest.raises(InputError, match="notes"):
        open_recording(path, RecordingSettings())
