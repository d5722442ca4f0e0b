"""A session's cleaned EEG without cutting it into epochs, for models of overlapping responses."""

from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass

import mne
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from threadpoolctl import threadpool_limits

from analysis.alignment.onsets import place_trials
from analysis.dataset import Continuous
from analysis.preprocessing.artefacts import broken_limits
from analysis.preprocessing.cleaning import Cleaning, clean, require_epochs, shared_channels
from analysis.preprocessing.epoching import SINC_LOBES, interpolation_weights, resampling_cutoff
from analysis.preprocessing.segments import Stretch
from analysis.preprocessing.trials import conditions_of, evoked_classes
from study.arrays import Flags, Floats, Indices, Samples
from study.lag import trial_lags
from study.sessions import Session
from study.settings import Settings
from study.settings.preprocessing import PreprocessingSettings

BLOCK_SAMPLES = 2**11


@dataclass(frozen=True)
class _Part:
    channels: tuple[str, ...]
    data: Samples
    bad: Flags
    rows: Indices
    onsets: Floats


def continuous(session: Session, settings: Settings, *, threads: int = 1) -> Continuous:
    """Return a session's EEG as the epochs have it, but for the baseline: filtered, referenced and corrected."""
    steps = settings.preprocessing
    with mne.use_log_level("error"), ThreadPoolExecutor(threads) as pool, threadpool_limits(1):
        events, placed = place_trials(session, settings)
        parts = [
            _resampled(cleaning, stretch, steps, pool)
            for cleaning in clean(session, placed, settings, evoked_classes(events, conditions_of(events)), pool)
            for stretch in cleaning.segments.stretches
        ]
    require_epochs(session, placed, found=bool(parts))
    parts.sort(key=lambda part: part.rows[0])
    channels = shared_channels(session, [part.channels for part in parts])
    gap = round(2 * (steps.epoch[1] - steps.epoch[0]) * steps.sampling_rate)
    starts = gap + np.cumsum([0, *(len(part.bad) + gap for part in parts)])
    data, bad = np.zeros((len(channels), starts[-1]), np.float32), np.ones(starts[-1], bool)
    onsets = np.full(len(events), np.nan)
    for part, start in zip(parts, starts, strict=False):
        span = slice(start, start + len(part.bad))
        data[:, span], bad[span] = part.data[[*map(part.channels.index, channels)]], part.bad
        onsets[part.rows] = start + part.onsets
    # An onset is when light or sound appeared, and a response time counts from the flip before that.
    delays = events.response_time.to_numpy(dtype=float) - trial_lags(
        session.records(), session.settings(), by_lsl=False
    )
    return Continuous(data, steps.sampling_rate, tuple(channels), onsets, onsets + delays * steps.sampling_rate, bad)


def _resampled(cleaning: Cleaning, stretch: Stretch, settings: PreprocessingSettings, pool: Executor) -> _Part:
    filtered, piece, rate = stretch.filtered, stretch.piece, cleaning.segments.rate
    per_sample = stretch.placed.recording.rate / settings.sampling_rate
    samples = np.arange(piece.start, piece.stop - 0.5, per_sample)
    columns = (samples - filtered.origin) / filtered.step
    corrected, cutoff = cleaning.corrected.astype(np.float32), resampling_cutoff(rate, settings)
    # Limits are tried in windows of twice this length that overlap by half, so no range is missed.
    hop = max(2, round(settings.range_window * rate))
    reach = int(SINC_LOBES / cutoff) + 1
    data = np.empty((len(corrected), len(samples)), np.float32)
    bad = np.logical_or.reduce(filtered.flat[cleaning.watched])[columns.astype(int) // filtered.flat_block]
    used = [name for name in cleaning.roles.used if name not in cleaning.bad_channels]
    bad |= (
        stretch.placed.recording.marked(samples.astype(np.intp), np.ceil(samples + per_sample).astype(np.intp), used)
        != ""
    )

    def finish(first: int) -> None:
        wanted = columns[first : first + BLOCK_SAMPLES]
        start = max(0, (int(wanted[0]) - reach) // hop - 1) * hop
        block = corrected @ filtered.data[:, start : int(wanted[-1]) + reach + 2 * hop]
        block = np.pad(block, ((0, 0), (0, -block.shape[1] % hop + hop)), "edge")
        taps = wanted.astype(int) + np.arange(-reach, reach + 1)[:, None]
        weights = interpolation_weights((taps - wanted) * cutoff).astype(np.float32)
        places = np.tile(np.arange(len(wanted)), len(taps)), (taps - start).clip(0, block.shape[1] - 1).ravel()
        matrix = sparse.csr_array((weights.ravel(), places), shape=(len(wanted), block.shape[1]))
        data[:, first : first + len(wanted)] = (matrix @ block.T).T
        windows = sliding_window_view(block, 2 * hop, axis=1)[:, ::hop]
        broken = np.any([np.zeros(windows.shape[:2], bool), *broken_limits(windows, rate, settings).values()], (0, 1))
        spoilt = np.append(broken, False) | np.insert(broken, 0, False)
        bad[first : first + len(wanted)] |= spoilt[(wanted - start).astype(int) // hop]

    list(pool.map(finish, range(0, len(samples), BLOCK_SAMPLES)))
    onsets = stretch.placed.onsets
    rows = np.flatnonzero((onsets >= piece.start) & (onsets < piece.stop))
    return _Part(cleaning.montage.eeg, data, bad, rows, (onsets[rows] - piece.start) / per_sample)
