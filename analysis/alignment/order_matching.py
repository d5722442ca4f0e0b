"""Which trigger belongs to which trial of a log that has no times, from the order of their codes."""

import itertools
from collections import Counter

import numpy as np
from rapidfuzz.distance import Indel

from analysis.alignment.trigger_matching import LOOSE_SECONDS, NO_PAIRS, Events, Pairs, joined
from study.arrays import Flags, Floats, Indices

MIN_RUNS, MIN_BITS, NEAR_TRIALS = 4, 20, 8
LONGEST_GAP = 3  # usual intervals; a longer one is a break, and no sign of lost triggers


def match_by_order(trial_codes: Indices, triggers: Events) -> Pairs:
    """Return the indices of the trials and of their triggers. What is in doubt is left out."""
    trials, found = _by_codes(trial_codes, triggers.codes)
    sound = ~_in_doubt(triggers)[found]
    return trials[sound], found[sound]


def _by_codes(trial_codes: Indices, trigger_codes: Indices) -> Pairs:
    """Match whole runs of one code, in stretches that occur once on each side."""
    if np.array_equal(trial_codes, trigger_codes):
        return np.arange(len(trial_codes)), np.arange(len(trial_codes))
    symbols: dict[tuple[int, int], str] = {}
    edges, texts = [], []
    for codes in (trial_codes, trigger_codes):
        edges.append(np.flatnonzero(np.diff(codes, prepend=-1, append=-1)))
        runs = zip(codes[edges[-1][:-1]].tolist(), np.diff(edges[-1]).tolist(), strict=True)
        texts.append("".join(symbols.setdefault(run, chr(0x10000 + len(symbols))) for run in runs))

    def runs_of(codes: Indices) -> str:
        wanted = set(codes.tolist())
        return "".join(symbol for (code, _), symbol in symbols.items() if code in wanted)

    pairs, bits = [NO_PAIRS], {run: np.log2(len(texts[0]) / count) for run, count in Counter(texts[0]).items()}
    for block in Indel.opcodes(*texts).as_matching_blocks():
        start, stop = block.a, block.a + block.size
        stretch = texts[0][start:stop]
        # Beside a loss, a run could as well be its twin on the loss's other side, or have merged with its own code.
        first, last = edges[0][start], edges[0][stop]
        before = texts[0][max(start - MIN_RUNS, 0) : start] + runs_of(trial_codes[max(first - NEAR_TRIALS, 0) : first])
        after = texts[0][stop : stop + MIN_RUNS] + runs_of(trial_codes[last : last + NEAR_TRIALS])
        start, stop = stop - len(stretch.lstrip(before)), start + len(stretch.rstrip(after))
        telling = sum(bits[run] for run in stretch) >= MIN_BITS
        if stop - start >= MIN_RUNS and telling and all(text.find(stretch) == text.rfind(stretch) for text in texts):
            trials = np.arange(edges[0][start], edges[0][stop])
            pairs.append((trials, trials - edges[0][block.a] + edges[1][block.b]))
    return joined(pairs)


def _in_doubt(triggers: Events) -> Flags:
    """Flag each run whose intervals suggest that it lost one trigger and gained another, which its length hides."""
    doubted = np.zeros(len(triggers), bool)
    if len(triggers) < NEAR_TRIALS:
        return doubted
    shortest, longest = _usual_range(np.diff(triggers.times))
    intervals = np.diff(triggers.times, prepend=-np.inf, append=np.inf)
    for start, stop in itertools.pairwise(np.flatnonzero(np.diff(triggers.codes, prepend=-1, append=-1))):
        own = intervals[start : stop + 1]
        long = own > longest
        gained = (own < shortest).any() or (long[1:] & long[:-1]).any()
        # A spurious trigger at the edge of a break leaves no sign, but the loss then does.
        hidden = (long & (own <= LONGEST_GAP * longest)).any() and long.sum() > 1
        doubted[start:stop] = (gained and long.any()) or hidden or own.min() < shortest / 2
    return doubted


def _usual_range(intervals: Floats) -> tuple[float, float]:
    """Return the range of the intervals within Tukey's fences, with a margin."""
    low, high = np.quantile(intervals, [0.25, 0.75])
    fence = 1.5 * (high - low) + LOOSE_SECONDS
    low, high = np.quantile(intervals[(intervals >= low - fence) & (intervals <= high + fence)], [0.05, 0.95])
    margin = 0.1 * (high - low) + LOOSE_SECONDS
    return float(low - margin), float(high + margin)
