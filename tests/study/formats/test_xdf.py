import numpy as np
import pytest
import pyxdf

from study.formats.xdf import XdfWriter, stream_header


def test_pyxdf_reads_back_numbers_text_and_clock_offsets(tmp_path):
    samples, times = np.random.default_rng(0).normal(size=(300, 2)).astype("f4"), np.arange(300) / 100
    with XdfWriter(tmp_path / "a.xdf") as writer:
        eeg = writer.add_stream(stream_header("<a&>", "EEG", "a", "float32", 100, [{"label": "Cz"}, {"label": "Pz"}]))
        text = writer.add_stream(stream_header("b", "Markers", "b", "string", 0, [{"label": "text"}]))
        writer.write_samples(eeg, samples[:10], times[:10])
        writer.flush()
        writer.write_samples(eeg, samples[10:], times[10:])
        writer.write_samples(text, [["Möwe"], ["ß" * 300]], [1, 2])
        writer.write_clock_offset(eeg, 0, 0)
        writer.write_clock_offset(text, 0, 10)
    (first, second), _ = pyxdf.load_xdf(tmp_path / "a.xdf")
    assert (first["info"]["name"], first["footer"]["info"]["sample_count"]) == (["<a&>"], ["300"])
    assert (first["time_series"] == samples).all() and first["time_stamps"] == pytest.approx(times)
    assert (second["time_series"], second["time_stamps"].tolist()) == ([["Möwe"], ["ß" * 300]], [11, 12])


def test_existing_recording_is_never_overwritten(tmp_path):
    (tmp_path / "a.xdf").write_bytes(b"precious")
    with pytest.raises(FileExistsError):
        XdfWriter(tmp_path / "a.xdf")
    assert (tmp_path / "a.xdf").read_bytes() == b"precious"
