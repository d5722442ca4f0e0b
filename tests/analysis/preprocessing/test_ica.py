import numpy as np
import pytest

from study.errors import InputError
from tests.analysis.made_up import CAP, add, configure, load, make_eeg, make_log
from tests.support import address_of

CHANNELS = [*CAP, "SO1", "IO1"]
BLINK = dict(
    zip(CHANNELS, [1, 1, 0.45, 0.4, 0.45, 0.18, 0.17, 0.18, 0.08, 0.08, 0.08, *[0] * 5, 1.2, -0.6], strict=True)
)
N400 = dict(zip(CHANNELS, [0.3, 0.3, 0.6, 0.8, 0.6, 0.8, 1, 0.8, 0.7, 0.9, 0.7, 0.4, *[0] * 4, 0.2, 0], strict=True))


def session(channels, *, count=120, seed=0, blinks=True):
    """Return a log, and brain noise with an N400 after each deviant. Deviants also draw more blinks than others."""
    log, rng = make_log(count, seed=seed, interval=1.0).assign(signature=0), np.random.default_rng(seed)
    eeg = make_eeg(log, channels=channels, noise=1, seed=seed)
    times, deviant = np.arange(len(eeg.status)) / eeg.rate, (log.category != log.category.shift()).to_numpy()
    spectrum = np.fft.rfft(rng.standard_normal((24, len(times)))) / np.sqrt(np.arange(len(times) // 2 + 1) + 300)
    sources = np.fft.irfft(spectrum)
    eeg.data += rng.normal(0.3, 1, (len(channels), 24)) @ sources * 1.5 / sources.std()
    peaks = (log.onset + rng.uniform(0.25, 0.6, len(log)))[rng.random(len(log)) < np.where(deviant, 0.5, 0.2)]
    for shape, size, width, moments in [
        (BLINK, 220 * blinks, 0.07, peaks),
        (N400, -5, 0.1, log.onset[deviant] + 0.4),
    ]:
        pulses = np.bincount(np.rint(moments * eeg.rate).astype(int), minlength=len(times))
        course = np.convolve(pulses, size * np.exp(-((np.arange(-64, 65) / eeg.rate / width) ** 2)), "same")
        eeg.data += np.outer([shape[name] for name in channels], course)
    return log, eeg, deviant


def analysed(folder, channels, preprocessing, **planted):
    log, eeg, deviant = session(channels, **planted)
    folder.mkdir()
    study = configure(folder / "study", preprocessing=preprocessing)
    add(study, log, eeg.save(folder / "a_raw.fif"))
    return study, load(study), deviant


@pytest.mark.parametrize("eyes", [[], ["SO1", "IO1"]])
def test_blinks_go_and_the_n400_stays_within_5_percent(tmp_path, eyes):
    ica, plain = {"correction": "ica", "eog": eyes}, {"ignore": eyes}
    _, corrected, deviant = analysed(tmp_path / "a", CAP + eyes, ica, count=1000)
    _, truth, _ = analysed(tmp_path / "b", CAP + eyes, plain, count=1000, blinks=False)
    assert not corrected.trials.rejected.any()
    kept, planted = (one.trials.amplitude.groupby(deviant).mean().diff()[True] for one in (corrected, truth))
    assert planted < -2.5
    assert kept == pytest.approx(planted, rel=0.05)
    assert (corrected.trials.amplitude - truth.trials.amplitude).std() < 2.5  # a blink adds about 35 µV


def test_the_choice_is_shown_seeded_and_can_be_overruled(tmp_path, page):
    study, first, _ = analysed(tmp_path / "a", CAP, {"correction": "ica"})
    page.goto(address_of(study / "results" / first.quality_pages["sub-01_ses-1"]))
    (removed,) = page.locator("#components tr.bad").all_inner_texts()
    assert removed.split()[:2] in (["0", "Fp1"], ["0", "Fp2"])
    by_hand = load(configure(study, preprocessing={"correction": "ica", "ica_remove": {"01": [0]}}))
    np.testing.assert_array_equal(by_hand.trials.amplitude, first.trials.amplitude)
    none = load(configure(study, preprocessing={"correction": "ica", "ica_remove": {"01/1": []}}))
    assert none.trials.rejected.mean() > 0.15
    with pytest.raises(InputError, match="has the components 0 to 14"):
        load(configure(study, preprocessing={"correction": "ica", "ica_remove": {"01": [15]}}))


def test_nothing_is_removed_from_someone_who_never_blinks(tmp_path):
    study, dataset, _ = analysed(tmp_path / "a", CAP, {"correction": "ica"}, blinks=False)
    assert "ICA removed no component" in dataset.notes[0]
    np.testing.assert_allclose(dataset.trials.amplitude, load(configure(study)).trials.amplitude, atol=1e-4)


def test_a_cap_with_nothing_near_the_eyes_is_refused(study, log, tmp_path):
    eeg = make_eeg(log, channels=["Cz", "Pz", "Oz", "M1", "M2"])
    add(study, log, eeg.save(tmp_path / "a_raw.fif"))
    with pytest.raises(InputError, match="ICA finds the eyes by"):
        load(configure(study, preprocessing={"correction": "ica"}, analysis={"roi": ["Cz"]}))
