"""The forms of BrainVision's specification that Analyzer and other makers' programs write."""

import numpy as np
import pytest

from analysis.readers.opening import open_recording
from study.errors import InputError
from study.settings.recording import RecordingSettings
from tests.analysis.made_up import write_brainvision

VALUES = np.random.default_rng(0).integers(-99, 99, (3, 400))
NAMES = ["Fz", "EOG left", "Cz"]


def opened(path):
    recording = open_recording(path, RecordingSettings())
    return recording, recording.read(0, recording.length) * recording.gains[:, None]


def as_text(rows, separator=" "):
    return "\r\n".join(separator.join(map(str, row)) for row in rows).encode()


@pytest.mark.parametrize(
    ("common", "section", "content"),
    [
        ("BINARY MULTIPLEXED", "[Binary Infos]\nBinaryFormat=INT_16", VALUES.T.astype("<i2").tobytes()),
        ("BINARY VECTORIZED", "[Binary Infos]\nBinaryFormat=INT_32", VALUES.astype("<i4").tobytes()),
        (
            "BINARY MULTIPLEXED",
            "[Binary Infos]\nBinaryFormat=INT_16\nUseBigEndianOrder=YES\nDataOffset=3\nTrailerSize=8",
            b"abc" + VALUES.T.astype(">i2").tobytes() + bytes(8),
        ),
        ("ASCII MULTIPLEXED", "[ASCII Infos]\nSkipLines=1", as_text([NAMES, *VALUES.T], "\t")),
        (
            "ASCII VECTORIZED",
            "[ASCII Infos]\nDecimalSymbol=,\nSkipColumns=1",
            as_text([name, *(f"{value},0" for value in row)] for name, row in zip(NAMES, VALUES, strict=True)),
        ),
    ],
    ids=["int16", "vectorized", "big-endian", "text", "text with channels in rows"],
)
def test_every_layout_gives_the_same_microvolts(tmp_path, common, section, content):
    path = write_brainvision(tmp_path / "a.vhdr", content, NAMES, layout=common, section=section, resolution=0.5)
    recording, microvolts = opened(path)
    np.testing.assert_array_equal(microvolts, VALUES / 2)
    np.testing.assert_array_equal(recording.read(30, 70), VALUES[:, 30:70] / 2)
    assert recording.is_eeg == (True, False, True)


def test_a_channel_with_no_known_position_stays_eeg_and_twins_are_numbered(tmp_path):
    more = "[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Coordinates]\nCh1=1,45,90\nCh2=0,0,0\nCh3=0,0,0"
    recording, _ = opened(write_brainvision(tmp_path / "a.vhdr", VALUES, ["Cz", "A", "A"], section=more))
    assert (recording.channels, recording.is_eeg) == (("Cz", "A-0", "A-1"), (True,) * 3)
    assert "A-0, A-1" in recording.notes[0]


def test_text_whose_rows_are_not_the_channels_is_refused(tmp_path):
    path = write_brainvision(tmp_path / "a.vhdr", as_text(VALUES[:2]), NAMES, layout="ASCII VECTORIZED", section="")
    with pytest.raises(InputError, match="has 2 rows for 3 channels"):
        opened(path)
