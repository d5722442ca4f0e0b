"""Studies whose EEG has known responses."""

import numpy as np

from tests.analysis.made_up import CAP, Eeg, add, configure, make_log

RATE = 128


def n400(times):
    """Return a response that is 1 from 300 to 500 ms."""
    return np.interp(times, [0.15, 0.28, 0.52, 0.65], [0, 1, 1, 0])


def fast_study(folder, *, subjects, interval, jitter, effect, channels=CAP[2:11], trials=400, noise=1.0):
    """Return a study in which each word brings a P2, and an N400 of -4 µV plus `effect(log)` at the C channels."""
    study = configure(folder / "study", analysis={"permutations": 500})
    times, central = np.arange(RATE) / RATE, [name.startswith("C") or name == "Fz" for name in channels]
    for subject in range(subjects):
        rng, log = np.random.default_rng(subject), make_log(trials, seed=subject, interval=interval, jitter=jitter)
        log = log.drop(columns="signature").assign(cloze=rng.uniform(size=trials), cue=rng.choice(["a", "b"], trials))
        length = int(log.onset.max() + 3) * RATE
        data, status = noise * rng.standard_normal((len(channels) + 2, length)), np.zeros(length, int)
        for sample, code, size in zip(np.rint(log.onset * RATE).astype(int), log.code, effect(log), strict=True):
            data[: len(channels), sample : sample + RATE] += 5 * np.exp(-(((times - 0.2) / 0.04) ** 2))
            data[np.flatnonzero(central), sample : sample + RATE] += (size - 4) * n400(times)
            status[sample : sample + 2] = code
        recording = Eeg(data, status, RATE, [*channels, "M1", "M2"]).save(folder / f"{subject}_raw.fif")
        add(study, log, recording, subject=f"{subject + 1:02}", mode="simulated")
    return study
