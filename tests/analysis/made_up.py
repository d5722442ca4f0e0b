"""Made-up logs and recordings in which each trial can be recognised from its EEG alone."""

from dataclasses import dataclass

import edfio
import mne
import numpy as np
import pandas as pd
import yaml

from analysis.importing.importing import import_recordings
from analysis.sources.sessions import load_study
from study.formats.xdf import XdfWriter, stream_header
from study.settings import load_settings

CHANNELS = ["Fz", "Cz", "Pz", "M1", "M2"]
CAP = ["Fp1", "Fp2", "F3", "Fz", "F4", "C3", "Cz", "C4", "P3", "Pz", "P4", "Oz", "T7", "T8", "M1", "M2"]


def make_log(count=60, *, seed=0, jitter=0.3, interval=1.7):
    """Return a roving sequence with its onsets, codes, and a signature in µV that differs between neighbours."""
    rng = np.random.default_rng(seed)
    category = np.repeat(np.cumsum(rng.integers(1, 5, count)) % 5, rng.integers(3, 7, count))[:count]
    item = 5 * category + rng.integers(5, size=count)
    return pd.DataFrame(
        {
            "onset": 2 + np.cumsum(interval + rng.uniform(0, jitter, count)),
            "category": np.array(["bird", "tool", "tree", "fish", "town"])[category],
            "word": [f"word{number}" for number in item],
            "code": 1 + item,
            "signature": 10.0 * (np.arange(count) % 7 - 3),
        }
    )


@dataclass
class Eeg:
    """Channels x samples in µV, and a trigger channel."""

    data: np.ndarray
    status: np.ndarray
    rate: float
    channels: list

    def __getitem__(self, samples):
        return Eeg(self.data[:, samples], self.status[samples], self.rate, self.channels)

    def row(self, name):
        return self.data[self.channels.index(name)]

    def raw(self, *, triggers=True):
        info = mne.create_info([*self.channels, "STI"], self.rate, ["eeg"] * len(self.channels) + ["stim"])
        raw = mne.io.RawArray(np.vstack([1e-6 * self.data, self.status]), info, verbose="error")
        return raw if triggers else raw.drop_channels("STI")

    def save(self, path, *, triggers=True):
        if path.suffix == ".fif":
            self.raw(triggers=triggers).save(path, overwrite=True, verbose="error")
        else:
            whole = self[: len(self.status) // self.rate * self.rate]
            signals = [
                edfio.BdfSignal(row, self.rate, label=name, physical_dimension="uV", physical_range=(-262144, 262143))
                for name, row in zip(self.channels, whole.data, strict=True)
            ]
            status = edfio.BdfSignal(
                whole.status * 1.0, self.rate, label="Status", physical_range=(-(2**23), 2**23 - 1)
            )
            edfio.Bdf([*signals, status]).write(path)
        return path


def make_eeg(log, *, rate=128, channels=CHANNELS, noise=0.5, seed=0):
    """Return noise in which each trial's signature is the scalp's mean from 0.3 to 0.5 s."""
    length = int(log.onset.max() + 3) * rate
    data = noise * np.random.default_rng(seed).standard_normal((len(channels), length))
    status, scalp = np.zeros(length, int), [name not in ("M1", "M2") for name in channels]
    shape = np.interp(np.arange(rate) / rate, [0.1, 0.25, 0.55, 0.7], [0, 1, 1, 0])
    for sample, code, signature in zip(np.rint(log.onset * rate).astype(int), log.code, log.signature, strict=True):
        data[scalp, sample : sample + rate] += signature * shape
        status[sample : sample + 4] = code
    return Eeg(data, status, rate, list(channels))


def write_xdf(path, eeg, stamps, *, log=None, unit="microvolts", first_streams=(), trigger_channel=None):
    """Write the EEG in chunks, with the log's codes as a marker stream."""
    channels, samples = [{"label": name, "unit": unit} for name in eeg.channels], eeg.data.T
    if trigger_channel is not None:
        channels, samples = [{"label": "Trig1"}, *channels], np.column_stack([trigger_channel, samples])
    with XdfWriter(path) as writer:
        for name, filled in first_streams:
            other = writer.add_stream(stream_header(name, "EEG", "other", "float32", eeg.rate, channels))
            writer.write_samples(other, samples[::-1][:filled], stamps[:filled])
        stream = writer.add_stream(stream_header("amplifier", "EEG", "amplifier", "float32", eeg.rate, channels))
        if log is not None:
            markers = writer.add_stream(stream_header("codes", "Markers", "codes", "string", 0, [{"label": "code"}]))
            writer.write_samples(markers, [[str(code)] for code in log.code], log.onset)
        for start in range(0, len(stamps), 100):
            writer.write_samples(stream, samples[start : start + 100], stamps[start : start + 100])
            if start % 1000 == 0:
                writer.flush()
    return path


def write_brainvision(
    path,
    samples,
    names,
    *,
    markers=(),
    layout="BINARY MULTIPLEXED",
    section="[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32",
    resolution=1,
):
    """Write channels x samples at 128 Hz, or a data file's bytes. A marker is a line as it stands after "Mk1="."""
    path.with_suffix(".eeg").write_bytes(samples if isinstance(samples, bytes) else samples.T.astype("<f4").tobytes())
    common = f"[Common Infos]\nDataFile={path.stem}.eeg\n"
    channels = "".join(f"Ch{number}={name},,{resolution},µV\n" for number, name in enumerate(names, 1))
    path.write_text(
        f"Brain Vision Data Exchange Header File Version 1.0\n{common}MarkerFile={path.stem}.vmrk\n"
        f"DataFormat={layout.split()[0]}\nDataOrientation={layout.split()[1]}\nNumberOfChannels={len(names)}\n"
        f"SamplingInterval={1e6 / 128}\n[Channel Infos]\n{channels}{section}\n",
        encoding="cp1252",
    )
    lines = "".join(f"Mk{number}={marker}\n" for number, marker in enumerate(markers, 1))
    path.with_suffix(".vmrk").write_text(f"Brain Vision Data Exchange Marker File\n{common}[Marker Infos]\n{lines}")
    return path


def configure(study, **sections):
    """Write a config.yaml for a small cap with no eye channels, and return the study."""
    content = {"preprocessing": {"eog": []}, "analysis": {"roi": ["Fz", "Cz"]}}
    for name, values in sections.items():
        content[name] = content.get(name, {}) | values
    study.mkdir(exist_ok=True)
    (study / "config.yaml").write_text(yaml.safe_dump(content), encoding="utf-8")
    return study


def add(study, log, *recordings, subject="01", **options):
    """Import recordings with their log, and return the outcome."""
    path = study.parent / f"log-{subject}.csv"
    log.to_csv(path, index=False)
    return import_recordings(study, recordings, subject=subject, log=path, **options)[0]


def load(study, **options):
    return load_study(study, load_settings(study), **options)


def assert_recognised(trials, log, *, lost=()):
    """Check that exactly the trials not `lost` were kept, and that each has its own EEG."""
    assert np.flatnonzero(trials.rejected).tolist() == list(lost)
    kept = ~trials.rejected.to_numpy()
    np.testing.assert_allclose(trials.amplitude[kept], log.signature[kept], atol=2)
