import struct

import numpy as np
import pytest
import pyxdf
from hypothesis import given
from hypothesis import strategies as st

from analysis.readers.opening import open_recording
from analysis.readers.timestamps import stream_clock
from study.errors import InputError
from study.formats.xdf import XdfWriter, stream_header
from study.log import LOG_FORMAT, append_records, encode, plan_rows
from study.sessions import create_session
from study.settings import load_settings
from study.settings.recording import RecordingSettings
from study.triggers import MARKER_STREAM, source_id
from tests.analysis.made_up import add, assert_recognised, configure, load, make_eeg, make_log, write_xdf


def stamps_of(eeg):
    return np.arange(len(eeg.status)) / eeg.rate


def test_an_empty_stream_of_the_same_name_is_passed_over(study, log, eeg, tmp_path):
    add(study, log, write_xdf(tmp_path / "a.xdf", eeg, stamps_of(eeg), log=log, first_streams=[("amplifier", 0)]))
    assert_recognised(load(study).trials, log)


def test_two_amplifiers_are_refused_until_one_is_named(study, log, eeg, tmp_path):
    path = write_xdf(tmp_path / "a.xdf", eeg, stamps_of(eeg), log=log, first_streams=[("next door", 5000)])
    with pytest.raises(InputError, match=r"several EEG streams.*recording\.stream"):
        add(study, log, path)
    add(configure(study, recording={"stream": "amplifier"}), log, path)
    assert_recognised(load(study).trials, log)


def test_markers_follow_the_stamps_and_not_the_nominal_rate():
    count, rate = 96 * 60 * 256, 256
    true = np.arange(count) / (rate * (1 + 12e-6))
    jitter = np.repeat(np.random.default_rng(0).normal(0, 0.002, count // 32), 32)
    (piece,) = stream_clock(true + jitter, rate, 0.01).pieces
    assert abs(np.interp(np.arange(count), piece.samples, piece.times) - true).max() < 0.001


def test_stamps_that_are_late_and_catch_up_are_no_gap():
    stamps = np.arange(20_000) / 500
    stamps[9000:9150] = stamps[9150]
    assert len(stream_clock(stamps, 500, 0.01).pieces) == 1


@given(st.floats(0.02, 5), st.integers(100, 9900), st.sampled_from([1, -1]))
def test_a_jump_in_jittered_stamps_is_found_at_its_sample(seconds, sample, direction):
    stamps = np.arange(10_000) / 500 + np.random.default_rng(sample).normal(0, 5e-4, 10_000)
    stamps[sample:] += direction * seconds
    assert [piece.start for piece in stream_clock(stamps, 500, 0.01, noted=[]).pieces] == [0, sample]


def test_a_gap_under_a_second_is_never_filtered_or_epoched_across(study, log, eeg, tmp_path):
    start = round((log.onset[20] + 0.2) * eeg.rate)
    eeg.data[:3, start:] += 5000
    kept = np.r_[:start, start + 30 : len(eeg.status)]
    add(study, log, write_xdf(tmp_path / "a.xdf", eeg[kept], stamps_of(eeg)[kept], log=log))
    assert_recognised(load(study).trials, log, lost=[20])


def test_an_amplifier_whose_clock_was_reset_is_brought_back_by_the_clock_offsets(study, log, eeg, tmp_path):
    stamps, channels = stamps_of(eeg), [{"label": name} for name in eeg.channels]
    with XdfWriter(tmp_path / "a.xdf") as writer:
        stream = writer.add_stream(stream_header("amplifier", "EEG", "a", "float32", eeg.rate, channels))
        markers = writer.add_stream(stream_header("codes", "Markers", "c", "int32", 0, [{"label": "code"}]))
        writer.write_samples(markers, log[["code"]].to_numpy(), log.onset)
        for second in [*range(50), *range(60, len(stamps) // eeg.rate)]:
            ahead, part = 9000 if second < 50 else -55, slice(second * eeg.rate, (second + 1) * eeg.rate)
            writer.write_samples(stream, eeg.data.T[part], stamps[part] + ahead)
            writer.write_clock_offset(stream, second + ahead, -ahead)
    add(study, log, tmp_path / "a.xdf")
    assert_recognised(load(study).trials, log, lost=np.flatnonzero(log.onset.between(49.1, 60.1)))


def test_a_trigger_channel_that_idles_far_below_zero_is_decoded_and_is_no_eeg(study, log, eeg, tmp_path):
    add(study, log, write_xdf(tmp_path / "a.xdf", eeg, stamps_of(eeg), trigger_channel=eeg.status - 6815744))
    dataset = load(study)
    assert "Trig1" not in dataset.channels
    assert_recognised(dataset.trials, log)


@pytest.mark.parametrize(("unit", "factor"), [("volts", 1e-6), ("mV", 1e-3), ("µV", 1), ("", 1)])
def test_a_streams_unit_is_read(log, eeg, tmp_path, unit, factor):
    expected = eeg.data.copy()
    eeg.data *= factor
    recording = open_recording(write_xdf(tmp_path / "a.xdf", eeg, stamps_of(eeg), unit=unit), RecordingSettings())
    np.testing.assert_allclose(recording.read(0, recording.length) * recording.gains[:, None], expected, rtol=1e-6)


def test_a_file_cut_at_any_byte_gives_a_start_of_its_samples(tmp_path):
    eeg = make_eeg(make_log(1))[:250]
    whole = write_xdf(tmp_path / "a.xdf", eeg, stamps_of(eeg)).read_bytes()
    lengths = []
    for size in [*range(0, 900, 7), *range(900, len(whole), 61), len(whole)]:
        (tmp_path / "b.xdf").write_bytes(whole[:size])
        recording = open_recording(tmp_path / "b.xdf", RecordingSettings())
        lengths.append(recording.length)
        if recording.length:
            np.testing.assert_array_equal(recording.read(0, recording.length), eeg.data[:, : lengths[-1]].astype("f4"))
    assert lengths == sorted(lengths)
    assert len(set(lengths)) > 100


def test_samples_without_stamps_of_their_own_are_read_as_pyxdf_reads_them(tmp_path):
    values = np.random.default_rng(0).integers(-50, 50, (300, 2)).astype("<i2")
    with XdfWriter(tmp_path / "a.xdf") as writer:
        writer.add_stream(stream_header("a", "EEG", "a", "int16", 100, [{"label": "Cz"}, {"label": "Pz"}]))
    with (tmp_path / "a.xdf").open("ab") as file:
        for start in (0, 100, 200):
            stamps = {n: struct.pack("<Bd", 8, 7 + n / 100) for n in (0, 31, 32, 250)}
            body = b"".join(stamps.get(n, b"\0") + values[n].tobytes() for n in range(start, start + 100))
            file.write(struct.pack("<BIHIBB", 4, len(body) + 8, 3, 1, 1, 100) + body)
    recording = open_recording(tmp_path / "a.xdf", RecordingSettings(gain=1))
    (expected,), _ = pyxdf.load_xdf(tmp_path / "a.xdf")
    np.testing.assert_array_equal(recording.read(20, 280), expected["time_series"][20:280].T)
    np.testing.assert_array_equal(recording.samples_at(expected["time_stamps"]), np.arange(300))


def test_a_resumed_session_is_pieced_together_from_files_that_crashes_left(study, log, eeg):
    plan = log.assign(trial=np.arange(1, 61), block=1, kind="word", text=log.word, run=1, position=1, isi=0.7)
    session = create_session(study, "01", 1, "real", settings=load_settings(study), plan=plan, seed=1)
    clock = np.where(np.arange(60) < 30, 5000, -50)  # the computer restarted after trial 30
    shown = [
        {"type": "stimulus", "time": time, "code": code, **row}
        for time, code, row in zip(log.onset + clock, log.code.tolist(), plan_rows(plan), strict=True)
    ]
    for part in (shown[:29], shown[30:]):  # trial 30 was sent, but never reached the log
        append_records(session.log_path, [{"type": "start", "format": LOG_FORMAT, "time": 0, "wall_time": 0}])
        for record in part:
            end = {"type": "trial_end", "time": record["time"] + 1, "trial": record["trial"]}
            append_records(session.log_path, [record, end][: 1 if record["trial"] == 29 else 2])

    def record(first, last, markers):
        path, samples = session.new_recording_path(".xdf"), slice(*(round(t * eeg.rate) for t in (first, last)))
        with XdfWriter(path) as writer:
            channels, sender = [{"label": name} for name in eeg.channels], source_id(MARKER_STREAM, session.info.id)
            stream = writer.add_stream(stream_header(MARKER_STREAM, "Markers", sender, "string", 0, [{"label": "r"}]))
            writer.write_samples(stream, [[encode(shown[n])] for n in markers], [shown[n]["time"] for n in markers])
            stream = writer.add_stream(stream_header("amplifier", "EEG", "a", "float32", eeg.rate, channels))
            writer.write_samples(stream, eeg.data.T[samples], stamps_of(eeg)[samples] + clock[markers[0]])

    record(0, log.onset[29] + 1.2, range(30))
    record(1, 1.02, [0])
    session.new_recording_path(".xdf").touch()
    record(log.onset[30] - 0.5, log.onset[45] + 0.5, range(33, 46))  # the recorder missed the first markers
    record(log.onset[48] - 0.5, log.onset[59] + 2, range(48, 60))
    trials = load(study).trials
    assert_recognised(trials, log.drop(29).reset_index(), lost=[28, 44, 45, 46])
    assert trials.reason[trials.rejected].tolist() == ["interrupted", *["not recorded"] * 3]


@pytest.mark.parametrize(
    ("described", "settings", "microvolts"),
    [
        ({"unit": "microvolts", "scaling_factor": "0.5"}, {}, 0.5),
        ({"unit": "counts"}, {"gain": 0.25}, 0.25),
        ({"unit": "nV"}, {}, 0.001),
        ({}, {"unit": "nV"}, 0.001),
        ({"unit": "counts"}, {}, None),
    ],
)
def test_whole_numbers_get_their_size_or_are_refused(eeg, tmp_path, described, settings, microvolts):
    with XdfWriter(tmp_path / "a.xdf") as writer:
        channels = [{"label": name} | described for name in eeg.channels]
        stream = writer.add_stream(stream_header("amplifier", "EEG", "a", "int32", eeg.rate, channels))
        writer.write_samples(stream, np.rint(eeg.data.T / (microvolts or 1)), stamps_of(eeg))
    if microvolts is None:
        with pytest.raises(InputError, match=r"Set recording\.gain"):
            open_recording(tmp_path / "a.xdf", RecordingSettings())
    else:
        recording = open_recording(tmp_path / "a.xdf", RecordingSettings(**settings))
        found = recording.read(0, recording.length) * recording.gains[:, None]
        np.testing.assert_allclose(found, eeg.data, atol=0.51 * microvolts)


def test_a_stream_that_claims_a_wrong_rate_is_read_at_its_true_one(study, log, tmp_path):
    eeg = make_eeg(log, rate=275)
    stamps, eeg.rate = stamps_of(eeg), 256
    assert "show 275 Hz" in repr(add(study, log, write_xdf(tmp_path / "a.xdf", eeg, stamps, log=log)))
    dataset = load(study)
    assert_recognised(dataset.trials, log)
    wave = log.signature.to_numpy() @ dataset.epochs("01")[:, 0]
    assert np.average(dataset.times, weights=wave.clip(0.2 * wave.max()) - 0.2 * wave.max()) == pytest.approx(
        0.4, abs=0.01
    )


@pytest.mark.parametrize("step", [-0.25, 0.25])
def test_the_trials_under_stamps_that_step_away_and_back_are_rejected(study, log, eeg, tmp_path, step):
    stamps = stamps_of(eeg)
    stamps += step * ((stamps > log.onset[20] + 0.5) & (stamps < log.onset[30] + 0.5))
    add(study, log, write_xdf(tmp_path / "a.xdf", eeg, stamps, log=log))
    assert_recognised(load(study).trials, log, lost=range(20, 31))
