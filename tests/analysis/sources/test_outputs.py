"""What a study's sessions leave beside the report, and what the report is told about them."""

from concurrent.futures import ThreadPoolExecutor

import mne
import numpy as np
import pytest

from analysis.sources.sessions import load_study
from study.errors import InputError
from study.settings import load_settings
from tests.analysis.made_up import CAP, add, assert_recognised, configure, load, make_eeg
from tests.analysis.roving import plain_surprise
from tests.support import address_of

FIF = "epochs/sub-01_ses-1_epo.fif"


def published(folder):
    return {path: path.read_bytes() for name in ("epochs", "quality") for path in (folder / name).iterdir()}


def test_side_analyses_run_at_once_and_leave_the_main_one_alone(study, log, eeg, tmp_path):
    add(study, log, eeg.save(tmp_path / "a.bdf"))
    load(study)
    before, own = published(study / "results"), load_settings(study)
    sides = {name: own.replaced("preprocessing", reference=(name,)) for name in ("Pz", "Cz")}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: load_study(study, sides[name], out=tmp_path / name), sides))
    load_study(study, sides["Pz"])
    assert published(study / "results") == before
    for name in sides:
        assert not mne.read_epochs(tmp_path / name / FIF).get_data(name).any()


def test_saved_epochs_say_what_was_done_and_when_each_word_came(study, log, tmp_path):
    eeg = make_eeg(log, rate=256)
    eeg.status[round(log.onset[4] * eeg.rate) :][:4] = 0
    add(configure(study, preprocessing={"band": [0.1, 20], "baseline": [-0.05, 0]}), log, eeg.save(tmp_path / "a.bdf"))
    load(study)
    saved, kept = mne.read_epochs(study / "results" / FIF), log.drop(4)
    assert [saved.info["highpass"], saved.info["lowpass"], *saved.baseline] == pytest.approx([0.1, 20, -0.05, 0])
    assert saved.info["custom_ref_applied"]
    assert saved.events[:, 0].tolist() == np.rint(kept.onset * 256).tolist()
    np.testing.assert_allclose(np.diff(saved.metadata.onset), np.diff(kept.onset), atol=1e-3)
    surprise = plain_surprise(log.category, sorted(set(log.category)), 3)
    np.testing.assert_allclose(saved.metadata.bayesian_surprise, np.delete(surprise, 4), atol=1e-8)
    assert set(saved["deviant"].metadata.role) == {"deviant"}


@pytest.fixture
def two(study, log, tmp_path):
    """A clean subject, and one in whom Cz alone spoils every third trial."""
    spoiled = make_eeg(log, channels=CAP, seed=1)
    for sample in np.rint((log.onset[::3] + 0.3) * spoiled.rate).astype(int):
        spoiled.row("Cz")[sample : sample + 20] += 400 * np.hanning(20)
    add(study, log, make_eeg(log, channels=CAP).save(tmp_path / "a.bdf"))
    add(study, log, spoiled.save(tmp_path / "b.bdf"), subject="02")
    return study


def test_the_worst_subject_comes_first_with_the_channel_to_blame(two, page):
    dataset = load(two)
    worst, best = dataset.quality().itertuples()
    assert (worst.subject, worst.rejected, worst.reason) == ("02", 20, "artefacts: Cz alone spoiled 20")
    assert (best.subject, best.share) == ("01", 0)
    assert len(dataset.to_mne()) == 100
    page.set_viewport_size({"width": 640, "height": 800})
    page.goto(address_of(two / "results" / worst.page))
    assert "Cz alone spoiled 20" in page.inner_text(".findings")
    assert page.evaluate("document.documentElement.scrollWidth") <= 640


def test_an_excluded_subject_is_not_read_and_leaves_no_files(two, log, tmp_path):
    load(two)
    (tmp_path / "b.bdf").unlink()
    (two / "participants.tsv").write_text("subject\tgroup\texclude\n1\tyoung\t\n2\told\tloose cap\n", encoding="utf-8")
    dataset = load(two)
    assert_recognised(dataset.trials, log)
    assert set(dataset.trials.group) == {"young"}
    assert "02 (loose cap)" in dataset.notes[0]
    assert {path.name[:6] for path in published(two / "results")} == {"sub-01"}
    (two / "participants.tsv").write_text("subject\texclude\n1\tyes\n2\tyes\n", encoding="utf-8")
    with pytest.raises(InputError, match="excludes every subject"):
        load(two)
