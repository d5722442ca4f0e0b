"""The paper's preprocessing as a lab would script it in MNE. It shares no code with n400lab."""

import mne
import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d


def plain_epochs(
    raw: mne.io.BaseRaw,
    samples: np.ndarray,
    conditions: np.ndarray,
    eog: list[str],
    bads: tuple[str, ...] = (),
    *,
    ica: bool = False,
) -> tuple[mne.Epochs, np.ndarray]:
    """Return the epochs of a loaded recording, and which of them have artefacts. Its rate is 512 Hz or a multiple."""
    raw.pick(["eeg", "eog"]).set_channel_types(dict.fromkeys(eog, "eog"))
    if bads:
        raw.info["bads"] = list(bads)
        raw.set_montage("colin27_1005").interpolate_bads()
    raw.set_eeg_reference(["M1", "M2"])
    raw.filter(0.023, 30, picks="all", method="iir", iir_params={"order": 2, "ftype": "butter"})
    events = np.column_stack([samples, np.zeros_like(samples), conditions])
    decimation = round(raw.info["sfreq"] / 512)
    epochs = mne.Epochs(raw, events, tmin=-0.1, tmax=0.9, baseline=None, decim=decimation, preload=True)
    if ica:
        epochs = _without_eye_components(epochs)
    elif eog:
        induced = mne.concatenate_epochs([_without_average(epochs[name]) for name in epochs.event_id])
        epochs = mne.preprocessing.EOGRegression().fit(induced).apply(epochs, copy=False)
    rejected = np.array([_has_artefact(epoch) for epoch in epochs.get_data("eeg", units="uV")])
    return epochs.apply_baseline((-0.1, 0)).crop(None, 0.8).decimate(4), rejected


def plain_amplitudes(epochs: mne.Epochs, roi: list[str]) -> np.ndarray:
    """Return each epoch's mean over the ROI from 300 to 500 ms, in µV."""
    window = (epochs.times >= 0.3) & (epochs.times < 0.5)
    return epochs.get_data(roi, units="uV")[:, :, window].mean(axis=(1, 2))


def _without_eye_components(epochs: mne.Epochs) -> mne.Epochs:
    """Fit as many components as n400lab does, for as many steps and on as many samples."""
    sample = epochs[:: -(-len(epochs) // 512)].decimate(8).apply_baseline((None, None))
    ica = mne.preprocessing.ICA(20, method="picard", max_iter=100, rng=0).fit(sample)
    return ica.apply(epochs, exclude=ica.find_bads_eog(sample, l_freq=None, h_freq=None)[0])


def _without_average(epochs: mne.Epochs) -> mne.Epochs:
    return epochs.apply_function(lambda data: data - data.mean(axis=0), picks="all", channel_wise=False)


def _has_artefact(epoch: np.ndarray) -> bool:
    wide = epoch[np.ptp(epoch, axis=1) > 200]
    ranges = maximum_filter1d(wide, 102) - minimum_filter1d(wide, 102)
    return bool((abs(epoch) > 200).any() or (abs(np.diff(epoch)) > 50 * 1000 / 512).any() or (ranges > 200).any())
