"""Gratton and Coles's regression on the eye channels."""

from collections.abc import Iterable
from concurrent.futures import Executor

import numpy as np

from analysis.preprocessing.channels import Montage
from analysis.preprocessing.corrections.correction import Artefact
from analysis.preprocessing.segments import Batch, Segments
from study.arrays import Floats, Indices

SHARES = 8  # fixed, so that rounding does not depend on the number of threads


class EyeRegression:
    """Regresses each EEG channel on the eye channels, in what is left of the epochs after their class's average."""

    def fit(self, segments: Segments, montage: Montage, classes: Indices, pool: Executor) -> Artefact:
        eeg, eyes = np.split(montage.matrix, [len(montage.eeg)])
        weights = np.zeros((len(eeg), len(montage.matrix)))
        if not len(eyes):
            return Artefact(weights)
        counts = np.bincount(classes[segments.rows])

        def sums(batches: Iterable[Batch]) -> tuple[Floats, Floats]:
            products = np.zeros(eyes.T.shape)
            totals = np.zeros((len(counts), eyes.shape[1], len(segments.offsets)))
            for batch in batches:
                data = batch.data()
                data -= data.mean(axis=-1, keepdims=True)
                products += (data @ (eyes.astype(np.float32) @ data).mT).sum(axis=0)
                for number, epoch in zip(classes[batch.rows], data, strict=True):
                    totals[number] += epoch
            return products, totals

        shares = pool.map(sums, [segments.batches[start::SHARES] for start in range(SHARES)])
        products, totals = (np.sum(parts, axis=0) for parts in zip(*shares, strict=True))
        averaged = counts > 1  # taking a lone trial from itself would leave only rounding errors to fit
        products -= (totals[averaged] @ (eyes @ totals[averaged]).mT / counts[averaged, None, None]).sum(axis=0)
        weights[:, len(eeg) :] = np.linalg.lstsq(eyes @ products, (eeg @ products).T, rcond=1e-6)[0].T
        return Artefact(weights, keeps_mean=True)
