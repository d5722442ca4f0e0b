"""One source of events fits and is named, or several fit and the import is refused."""

import numpy as np
import pandas as pd
import pytest

from analysis.importing.importing import import_recordings
from study.errors import InputError
from study.formats.xdf import XdfWriter, stream_header
from tests.analysis.made_up import add, assert_recognised, configure, load, make_eeg, write_brainvision


@pytest.fixture
def coded(study, log):
    log["code"] = pd.factorize(log.category)[0] + 1
    configure(study, recording={"categories": dict(zip(log.code.tolist(), log.category, strict=True))})
    return log


def write(path, log, streams, **extra_channels):
    """Write an XDF with a marker stream for each (name, times, values)."""
    eeg = make_eeg(log)
    channels = [{"label": name, "unit": "uV"} for name in [*eeg.channels, *extra_channels]]
    with XdfWriter(path) as writer:
        stream = writer.add_stream(stream_header("amplifier", "EEG", "a", "float32", 128, channels))
        samples = np.vstack([eeg.data, *extra_channels.values()]).T
        writer.write_samples(stream, samples, np.arange(len(samples)) / 128)
        for number, (name, times, values) in enumerate(streams):
            stream = writer.add_stream(stream_header(name, "Markers", str(number), "string", 0, [{"label": "m"}]))
            writer.write_samples(stream, [[str(value)] for value in values], times)
    return path


@pytest.mark.parametrize("presses", [20, 60])
def test_buttons_that_share_the_codes_are_refused_until_a_name_or_a_log_decides(study, coded, tmp_path, presses):
    buttons = ("Buttons", coded.onset[:presses] + 0.7, 1 + np.arange(presses) % 2)
    path = write(tmp_path / "a.xdf", coded, [buttons, ("Words", coded.onset, coded.code)])
    with pytest.raises(InputError, match=r"several sources of triggers.*Words: .*Buttons: "):
        import_recordings(study, path, subject="01")
    assert "placed by Words" in repr(import_recordings(study, path, subject="01", triggers="words")[0])
    assert_recognised(load(study).trials, coded)
    assert "placed by Words" in repr(add(study, coded, path, replace=True))


def test_two_kinds_of_marker_that_share_the_codes_are_two_sources(study, coded, eeg, tmp_path):
    samples = np.rint(128 * coded.onset).astype(int)
    markers = [f"Stimulus,S{code:3},{at + 1},1,0" for code, at in zip(coded.code, samples, strict=True)]
    markers += [f"Event,1,{at + 90},1,0" for at in samples]
    path = write_brainvision(tmp_path / "a.vhdr", eeg.data, eeg.channels, markers=markers)
    with pytest.raises(InputError, match=r"annotations: .*annotations/event: "):
        import_recordings(study, path, subject="01")


def test_a_stream_that_was_restarted_is_joined(study, coded, tmp_path):
    parts = [("Words", part.onset, part.code) for part in (coded[40:], coded[:15], coded[15:40])]
    import_recordings(study, write(tmp_path / "a.xdf", coded, parts), subject="01")
    assert_recognised(load(study).trials, coded)


def test_rdas_counter_holds_no_codes_but_gives_each_marker_its_sample(study, coded, tmp_path):
    counter = np.full(len(make_eeg(coded).status), -1)
    counter[np.rint(128 * coded.onset).astype(int)] = coded.index + 1
    texts = [f"mk{number}=S{code:3}" for number, code in enumerate(coded.code, 1)]
    path = write(tmp_path / "a.xdf", coded, [("RDA Markers", coded.onset + 0.2, texts)], MkIdx=counter)
    (imported,) = import_recordings(study, path, subject="01")
    np.testing.assert_allclose(imported.session.events().time, coded.onset, atol=0.51 / 128)
    with pytest.raises(InputError, match="names none of its triggers"):
        import_recordings(study, write(tmp_path / "b.xdf", coded, [], MkIdx=counter), subject="02")
