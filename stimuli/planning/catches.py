"""Where the non-words go."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from study.arrays import Integers


def open_places(length: Integers) -> NDArray[np.bool_]:
    """Say, for 0, 1, 2... words shown, whether a non-word may come next: not before or after a run's last word."""
    ends = length.cumsum()
    allowed = np.ones(length.sum() + 1, dtype=bool)
    allowed[0] = allowed[ends] = allowed[ends - 1] = False
    return allowed


def place_catches(
    length: Integers, count: int, gap: tuple[int, int], rng: np.random.Generator, stretches: Sequence[list[int]] = ()
) -> Integers | None:
    """Return the number of words before each non-word, or None where these runs have no room for them.

    The last one comes within the longest gap of the end, unless there are too few to reach that far.
    `stretches` confines each non-word to a range of those numbers.
    """
    words = int(length.sum())
    shortest, longest = gap[0], min(gap[1], words)
    if count * shortest > words:
        return None
    allowed = int.from_bytes(np.packbits(open_places(length), bitorder="little").tobytes(), "little")
    each = [allowed & (1 << stop) - (1 << start) for start, stop in stretches] or [allowed] * count
    for earliest_end in (words - longest, 0):
        places = _workable(each, earliest_end, shortest, longest)
        if not count or _steps_back(places[0], shortest, longest) & 1:
            return _draw(places, words, shortest, longest, rng)
    return None


def _workable(allowed: list[int], earliest_end: int, shortest: int, longest: int) -> list[int]:
    """Return for each non-word, as a bit set, the places from which all later ones can still be placed."""
    places: list[int] = []
    for own in reversed(allowed):
        places.append(
            own & _steps_back(places[-1], shortest, longest) if places else own >> earliest_end << earliest_end
        )
    return places[::-1]


def _steps_back(places: int, shortest: int, longest: int) -> int:
    places, covered = places >> shortest, shortest
    while covered < longest:
        step = min(covered - shortest + 1, longest - covered)
        places, covered = places | places >> step, covered + step
    return places


def _draw(places: list[int], words: int, shortest: int, longest: int, rng: np.random.Generator) -> Integers:
    """Draw each gap evenly around the mean that the remaining words ask for, and take the nearest workable one."""
    chosen = [0]
    for index, (workable, jitter) in enumerate(zip(places, rng.uniform(-1, 1, len(places)), strict=True)):
        mean = min(max((words - chosen[-1]) / (len(places) - index + 0.5), shortest), longest)
        wanted = mean + jitter * (min(mean - shortest, longest - mean) + 0.5)
        ahead = workable >> chosen[-1] & (2 << longest) - 1
        split = max(int(wanted) + 1, shortest)
        below, above = (ahead & (1 << split) - 1).bit_length() - 1, ahead >> split << split
        gaps = [gap for gap in (below, (above & -above).bit_length() - 1) if gap >= shortest]
        chosen.append(chosen[-1] + min((abs(gap - wanted), gap) for gap in gaps)[1])
    return np.array(chosen[1:], dtype=np.int64)
