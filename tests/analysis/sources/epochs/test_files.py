import mne
import numpy as np
import pandas as pd
import pybv
import pytest
from scipy.io import savemat

from analysis.regressors import Regressors
from analysis.sources.tables.loading import Tables, load_tables
from model.learners.categorical import CategoricalLearner
from study.errors import InputError
from study.settings.analysis import AnalysisSettings, TableSettings
from study.settings.recording import RecordingSettings
from tests.analysis.made_up import CAP, make_eeg, make_log
from tests.analysis.roving import plain_surprise

ROI, DROPPED = ["Fz", "Cz"], [0, 7, 8, 30, 59]
LOG = make_log().assign(code=lambda log: 1 + pd.factorize(log.category)[0])
NAMES = dict(zip(LOG.code, LOG.category, strict=True))
KEPT = LOG.index.difference(DROPPED)


def cut(metadata=LOG[["category", "word"]], *, seed=0, **options):
    """Return the epochs as a lab would cut them."""
    raw = make_eeg(LOG, channels=CAP, noise=4, seed=seed).raw()
    options = {"tmin": -0.125, "tmax": 0.75, "preload": True} | options
    return mne.Epochs(raw, mne.find_events(raw), metadata=metadata, **options)


def amplitudes(epochs):
    window = (epochs.times >= 0.3) & (epochs.times < 0.5)
    return epochs.get_data(ROI, units="uV")[:, :, window].mean(axis=(1, 2))


def load(source, *, categories=None, analysis=None, **tables):
    recording = RecordingSettings(categories=categories or {})
    chosen = AnalysisSettings(**{"roi": ROI} | (analysis or {}))
    return load_tables(Tables(source), TableSettings(**tables), chosen, recording=recording)


def saved(epochs, path):
    path.parent.mkdir(exist_ok=True)
    epochs.save(path)
    return path


@pytest.mark.parametrize("name", [None, "sub-07_task-words-epo.fif", "sub-07_epo.fif.gz"])
def test_amplitudes_are_those_of_mne(tmp_path, name):
    epochs = cut()
    trials = load(saved(epochs, tmp_path / name) if name else {"07": epochs}).trials
    np.testing.assert_allclose(trials.amplitude, amplitudes(epochs), atol=1e-4)
    np.testing.assert_allclose(trials.onset, LOG.onset, atol=0.004)
    assert trials.item.tolist() == LOG.word.tolist()
    assert set(trials.subject) == {"07"}


def test_epochs_that_are_not_loaded_lose_those_that_mne_would_reject():
    limit = {"reject": {"eeg": 50e-6}}
    loaded, trials = cut(**limit), load(cut(preload=False, **limit)).trials
    assert 5 < len(loaded) < 55
    assert np.flatnonzero(~trials.rejected).tolist() == loaded.selection.tolist()
    np.testing.assert_allclose(trials.amplitude.dropna(), amplitudes(loaded), atol=1e-4)


def test_a_dropped_epoch_is_an_unknown_word_to_the_learner():
    dataset = load(cut().drop(DROPPED))
    assert np.flatnonzero(dataset.trials.reason == "dropped").tolist() == DROPPED
    shown, known = LOG.category.where(LOG.index.isin(KEPT), ""), sorted(NAMES.values())
    regressors = Regressors(dataset.trials, dataset.categories, [CategoricalLearner(tau=3, prior=1)])
    np.testing.assert_allclose(regressors.at(3)["bayesian_surprise"], plain_surprise(shown, known, 3))
    assert "5 epochs were dropped" in " ".join(dataset.notes)


def test_epochs_joined_condition_by_condition_are_put_back_by_their_trial_numbers():
    epochs = cut(LOG[["category", "word"]].assign(trial=LOG.index + 1)).drop(DROPPED[1:-1])
    joined = mne.concatenate_epochs([epochs[name] for name in epochs.event_id])
    trials = load(joined).trials
    assert np.flatnonzero(trials.rejected).tolist() == DROPPED[1:-1]
    np.testing.assert_allclose(trials.amplitude.dropna(), amplitudes(epochs), atol=1e-4)


def test_epochs_joined_condition_by_condition_with_nothing_to_order_them_are_refused():
    epochs = cut()
    with pytest.raises(InputError, match="sorted by category"):
        load(mne.concatenate_epochs([epochs[name] for name in epochs.event_id]))


def test_shuffled_epochs_are_put_back_in_order():
    epochs = cut()
    trials = load(epochs[np.random.default_rng(0).permutation(60)]).trials
    np.testing.assert_allclose(trials.amplitude, amplitudes(epochs), atol=1e-4)


def test_the_events_give_the_categories_where_there_is_no_metadata():
    trials = load(cut(None), categories={str(code): name for code, name in NAMES.items()}).trials
    assert trials.category.tolist() == LOG.category.tolist()


def test_a_bad_channel_is_interpolated_as_mne_would():
    epochs = cut().set_montage("colin27_1005")
    epochs.info["bads"] = ["Cz"]
    dataset = load(epochs)
    np.testing.assert_allclose(dataset.trials.amplitude, amplitudes(epochs.copy().interpolate_bads()), atol=0.01)
    assert dataset.quality().bad_channels.tolist() == ["Cz"]


def test_a_folder_holds_a_subject_in_each_file_and_the_maps_get_their_shared_channels(tmp_path):
    first, second = cut(), cut(seed=1, tmax=0.625).drop_channels("Oz").reorder_channels(CAP[-5::-1][1:])
    for name, epochs in [("anna-epo.fif", first), ("ben-epo.fif", second)]:
        saved(epochs, tmp_path / "all" / name)
    (tmp_path / "all" / "cleo.set").write_bytes(b"damaged")
    dataset = load(tmp_path / "all")
    assert "cleo.set" in dataset.notes[0]
    assert dataset.trials.subject.unique().tolist() == ["anna", "ben"]
    np.testing.assert_allclose(dataset.trials.amplitude, [*amplitudes(first), *amplitudes(second)], atol=1e-4)
    assert dataset.times[-1] == 0.625
    assert "Oz" in dataset.notes[-1]


def test_one_persons_epochs_under_two_names_are_refused(tmp_path):
    for name in ("anna-epo.fif", "ben-epo.fif"):
        saved(cut(), tmp_path / "all" / name)
    with pytest.raises(InputError, match=r"anna.*ben.*same EEG"):
        load(tmp_path / "all")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda: [cut(), cut(seed=1).resample(100)], "samples at different times"),
        (lambda: cut(tmax=0.4), "must hold a sample of the epochs"),
        (lambda: cut().drop_channels("Cz"), "no EEG channel Cz"),
        (lambda: cut(None), 'no column is named "category"'),
        (lambda: cut().drop(range(60)), "holds no epoch"),
        (lambda: cut().apply_function(lambda volts: 1e6 * volts, picks="eeg"), "unit"),
        (lambda: [cut().average()], "Give a study, a table, MNE's epochs"),
    ],
)
def test_epochs_that_cannot_be_analysed_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        load(source())


def test_a_damaged_file_is_named(tmp_path):
    path = saved(cut(), tmp_path / "a-epo.fif")
    path.write_bytes(path.read_bytes()[:30_000])
    with pytest.raises(InputError, match=r"a-epo\.fif cannot be read as epochs"):
        load(path)


def eeglab_fields(epochs, *, marked=()):
    """Return the epochs as pop_epoch leaves them. A key press follows each word."""
    rate, length, zero = epochs.info["sfreq"], len(epochs.times), round(-epochs.tmin * epochs.info["sfreq"])
    originals = [
        (kind, 1.0 + round(onset * rate) + delay, word, category)
        for onset, word, category, code in LOG[["onset", "word", "category", "code"]].itertuples(index=False)
        for kind, delay in [(f"S{code:3}", 0), ("press", 50)]
    ]
    events = [
        (
            originals[2 * row + n][0],
            1.0 + place * length + zero + 50 * n,
            *originals[2 * row][2:],
            2.0 * row + n + 1,
            place + 1.0,
        )
        for place, row in enumerate(epochs.selection)
        for n in (0, 1)
    ]
    names = ["type", "latency", "word", "category", "urevent", "epoch"]
    within = [([0.0], events[2 * place][0]) for place in range(len(epochs))]
    return {
        "data": epochs.get_data("eeg", units="uV").transpose(1, 2, 0).astype(np.float32),
        "nbchan": float(len(CAP)),
        "trials": float(len(epochs)),
        "pnts": float(length),
        "srate": rate,
        "xmin": epochs.tmin,
        "xmax": epochs.tmax,
        "chanlocs": np.rec.fromrecords([(name,) for name in CAP], names=["labels"]),
        "event": np.rec.fromrecords(events, names=names),
        "urevent": np.rec.fromrecords(originals, names=names[:4]),
        "epoch": np.array(within, [("eventlatency", object), ("eventtype", object)]),
        "reject": {"rejmanual": np.isin(epochs.selection, marked).astype(float)},
        "icawinv": [],
    }


@pytest.mark.parametrize("nested", [False, True])
def test_eeglab_tells_of_dropped_epochs_by_its_urevents_and_of_marked_ones(tmp_path, nested):
    epochs = cut().drop(DROPPED)
    fields = eeglab_fields(epochs, marked=[12])
    savemat(tmp_path / "a.set", {"EEG": fields} if nested else fields, appendmat=False)
    trials = load(tmp_path / "a.set").trials
    assert trials.category.tolist() == LOG.category.tolist()
    assert trials.reason[trials.rejected].to_dict() == dict.fromkeys(DROPPED, "dropped") | {12: "marked in the file"}
    np.testing.assert_allclose(trials.amplitude[KEPT], amplitudes(epochs), atol=1e-3)


def segmented(folder, epochs, *more):
    """Write the epochs as Analyzer exports its segments."""
    data, length = np.hstack(list(epochs.get_data("eeg"))), len(epochs.times)
    pybv.write_brainvision(data=data, sfreq=128, ch_names=CAP, fname_base="a", folder_out=folder)
    header = (folder / "a.vhdr").read_text("utf-8")
    layout = f"[Common Infos]\nSegmentationType=MARKERBASED\nSegmentDataPoints={length}"
    (folder / "a.vhdr").write_text(header.replace("[Common Infos]", layout), "utf-8")
    markers = [
        f"{kind},{1 + place * length + sample},1,0"
        for place, code in enumerate(epochs.events[:, 2])
        for kind, sample in [("New Segment,", 0), (f"Stimulus,S{code:3}", 16), ("Time 0,", 16), ("Response,R  1", 70)]
    ]
    lines = [f"Mk{number}={marker}" for number, marker in enumerate([*markers, *more], 1)]
    (folder / "a.vmrk").write_text("\n".join(["[Marker Infos]", *lines]), "utf-8")
    return folder / "a.vhdr"


def test_brainvision_segments_keep_their_bad_intervals(tmp_path):
    epochs = cut()
    path = segmented(tmp_path, epochs, f"Bad Interval,,{3 * len(epochs.times) + 40},20,0")
    dataset = load(path, categories={str(code): name for code, name in NAMES.items()})
    assert dataset.trials.category.tolist() == LOG.category.tolist()
    assert np.flatnonzero(dataset.trials.rejected).tolist() == [3]
    np.testing.assert_allclose(dataset.trials.amplitude, amplitudes(epochs), atol=1e-3)
    assert "does not say whether epochs were dropped" in " ".join(dataset.notes)


def test_a_segment_with_two_events_at_time_zero_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"epoch 1 has the events .* at time 0"):
        load(segmented(tmp_path, cut(), "Stimulus,S 99,17,1,0"))
