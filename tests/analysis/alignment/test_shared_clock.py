"""LabRecorder's file of a session that n400lab ran, with or without its markers."""

import struct
from datetime import UTC, datetime

import numpy as np
import pytest

from analysis.alignment.onsets import place_trials
from analysis.importing.importing import import_recordings
from study.errors import InputError
from study.formats.xdf import XdfWriter, stream_header
from study.log import LOG_FORMAT, append_records, encode, plan_rows
from study.sessions import create_session
from study.settings import load_settings
from study.triggers import MARKER_STREAM, source_id
from tests.analysis.made_up import assert_recognised, configure, load

BOOTED, WALL = 5000.0, 1.8e9
"""The presenter's LSL clock and the Unix time at the EEG's first sample."""


def run_session(study, log, **start):
    plan = log.assign(trial=np.arange(1, 61), block=1, kind="word", text=log.word, run=1, position=1, isi=0.7)
    plan = plan.drop(columns=["onset", "code"])
    session = create_session(study, "01", 1, "real", settings=load_settings(study), plan=plan, seed=1)
    records = [{"type": "start", "format": LOG_FORMAT, "time": BOOTED, "wall_time": WALL, "host": "Booth-1", **start}]
    for time, code, row in zip(log.onset + BOOTED, log.code.tolist(), plan_rows(plan), strict=True):
        records += [{"type": "stimulus", "time": time, "code": code, **row}]
        records += [{"type": "trial_end", "time": time + 1, "trial": row["trial"]}]
    append_records(session.log_path, records)
    return session


def record(path, eeg, *, host="BOOTH-1", began=WALL, dated=True, recorder=BOOTED, markers=None, triggers=False):
    """Write what a recorder saves whose own clock stands at `recorder` when the EEG begins."""
    channels = [{"label": name, "unit": "uV"} for name in [*eeg.channels, *["Status"] * triggers]]
    header, seconds = stream_header("amplifier", "EEG", "a", "float32", 128, channels), len(eeg.status) / 128
    with XdfWriter(path) as writer:
        streams = [writer.add_stream(header.replace("</name>", f"</name><hostname>{host}</hostname>"))]
        samples = np.vstack([eeg.data, *[eeg.status] * triggers]).T
        writer.write_samples(streams[0], samples, BOOTED + np.arange(len(samples)) / 128)
        if markers:
            sender, records = source_id(MARKER_STREAM, markers.info.id), markers.records()
            streams += [writer.add_stream(stream_header(MARKER_STREAM, "Markers", sender, "string", 0, [{}]))]
            writer.write_samples(streams[1], [[encode(one)] for one in records], [one["time"] for one in records])
        for stream in streams:
            for second in range(0, int(seconds), 5):
                writer.write_clock_offset(stream, BOOTED + second, recorder - BOOTED)
    if dated:
        date = f"<info><version>1.0</version><datetime>{datetime.fromtimestamp(began, UTC):%FT%T%z}</datetime></info>"
        content = path.read_bytes()
        path.write_bytes(b"XDF:" + struct.pack("<BBH", 1, len(date) + 2, 1) + date.encode() + content[6 + content[5] :])
    return path


@pytest.mark.parametrize("how", [{}, {"recorder": 77.0}])
def test_a_file_without_markers_is_placed_by_the_clock(study, log, eeg, tmp_path, how):
    run_session(study, log)
    (imported,) = import_recordings(study, record(tmp_path / "a.xdf", eeg, **how), subject="01")
    assert "placed by the clock that it shares" in repr(imported)
    assert_recognised(load(study).trials, log)


@pytest.mark.parametrize("how", [{"host": "booth-2"}, {"began": WALL + 86400}, {"began": WALL - 600}, {"dated": False}])
def test_the_same_clock_on_another_computer_or_after_another_start_is_refused(study, log, eeg, tmp_path, how):
    run_session(study, log)
    with pytest.raises(InputError, match="stream from the presenting computer"):
        import_recordings(study, record(tmp_path / "a.xdf", eeg, **how), subject="01")


@pytest.mark.parametrize(("by", "lag"), [("triggers", 0.016), ("markers", -0.094), ("clock", -0.094)])
def test_a_lag_measured_over_lsl_never_shifts_trials_that_triggers_place(study, log, eeg, tmp_path, by, lag):
    session = run_session(configure(study, display={"lag": 0.016}), log, measured_lag=-0.094)
    path = record(tmp_path / "a.xdf", eeg, triggers=by != "clock", markers=session if by == "markers" else None)
    import_recordings(study, path, subject="01")
    (placed,) = place_trials(session, load_settings(study))[1]
    assert np.mean(placed.onsets / 128 - log.onset) == pytest.approx(lag, abs=0.004)


def test_a_session_made_from_markers_alone_has_the_lag_that_was_measured(study, log, eeg, tmp_path):
    path = record(tmp_path / "a.xdf", eeg, markers=run_session(study, log, measured_lag=0.047))
    (imported,) = import_recordings(other := configure(tmp_path / "other"), path, subject="01")
    (placed,) = place_trials(imported.session, load_settings(other))[1]
    assert np.mean(placed.onsets / 128 - log.onset) == pytest.approx(0.047, abs=0.004)
