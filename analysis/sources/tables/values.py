"""Numbers in tables that are not what they seem: other units, and codes for a missing value."""

from pathlib import Path

import numpy as np
import pandas as pd

from study.arrays import Flags, Floats
from study.errors import InputError, first_few, option
from study.trials import SESSION

MICROVOLTS = {"uV": 1.0, "mV": 1e3, "V": 1e6}
PLAUSIBLE_SPREAD = (0.05, 1000)  # µV; EEG in mV or V varies less than this
SAME_UNIT = 100  # the largest ratio between two sessions' typical amplitudes; the next unit is 1,000
LONGEST_SECONDS = 10  # larger times are milliseconds
MISSING_CODES = (99, 99.9, 99.99, 999, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 99999, 999999, 888, 8888, 32768)
MIN_REPEATS = 5
TELLING_VALUES = 20  # so many different amplitudes are never all alike by chance


def as_seconds(times: Floats) -> Floats:
    """Return the times within an epoch, which are in seconds or in milliseconds, as seconds."""
    return times / 1000 if np.nanmax(abs(times)) > LONGEST_SECONDS else times


def missing_codes(values: Floats, *, beyond: float, quantile: float = 1) -> Flags:
    """Say which values are codes such as -999, and more than `beyond` times that quantile of the others' size."""
    coded = abs(values) >= 0.9 * min(MISSING_CODES)
    large = values[coded].round(3)
    is_code = np.isin(abs(large), MISSING_CODES)
    found, counts = np.unique(large[is_code], return_counts=True)
    # Among many values, some are 99 by chance. A code is commoner than all the real values around it.
    real = large[~is_code]
    around = np.array([np.count_nonzero(abs(real / code - 1) < 0.05) for code in found.tolist()])
    codes = found[2 * counts > around]
    coded[coded] = np.isin(large, codes)
    if coded.any() and len(others := _some(values[~coded])):
        coded &= abs(values) > beyond * np.quantile(abs(others), quantile)
    return coded


def in_microvolts(path: Path, values: Floats, unit: str) -> tuple[Floats, list[str]]:
    """Return rows of EEG in µV, with NaN for the codes of missing values, and a note on those."""
    coded = missing_codes(values, beyond=4, quantile=0.75)
    is_zero = ~values.any(axis=1)
    if is_zero.sum() >= MIN_REPEATS and len(others := values[~is_zero, -1]):
        # Rounding makes zeros too, but no more than it makes of the values beside them.
        coded[is_zero] = is_zero.sum() >= MIN_REPEATS * np.unique(others, return_counts=True, equal_nan=False)[1].max()
    notes = []
    if coded.any():
        codes = first_few((f"{code:g}" for code in np.unique(values[coded])), 4)
        notes.append(f"{path.name}: {coded.sum():,} values of exactly {codes} cannot be EEG, and are read as missing.")
        values[coded] = np.nan
    values *= MICROVOLTS[unit]
    return values, notes


def require_one_unit(path: Path, values: Floats, sessions: pd.DataFrame) -> None:
    """Refuse rows of EEG in µV whose size shows another unit, in all the `sessions` or in some."""
    if sessions.columns.empty:
        sessions = sessions.assign(subject="")
    groups = sessions.groupby(list(sessions.columns), sort=False, dropna=False).indices.values()
    typical = [_typical_size(values[rows], MIN_REPEATS) for rows in groups]
    subjects = [str(sessions.iat[int(rows[0]), 0]) for rows in groups]
    sizes = pd.Series(typical, subjects, dtype=float).dropna()
    if sizes.max() > SAME_UNIT * sizes.min():
        small = sizes < np.sqrt(sizes.min() * sizes.max())
        odd, usual = sorted([sizes[small], sizes[~small]], key=len)
        raise InputError(
            f"{path}: the amplitudes are typically {odd.median():.2g} for {first_few(odd.index.unique(), 8)}, and "
            f"{usual.median():.2g} for the other subjects, so they are not in one unit. Convert all to microvolts."
        )
    spread, (low, high) = _typical_size(values, 1), PLAUSIBLE_SPREAD
    if spread < low:
        name, symbol = ("volts", "V") if spread < 1e-3 else ("millivolts", "mV")
        raise InputError(
            f"{path}: the amplitudes are typically {spread:.2g} µV, far too small for EEG. "
            f"If they are in {name}, add {option('unit', symbol)} or convert them to microvolts."
        )
    if spread > high:
        raise InputError(
            f"{path}: the amplitudes are typically {spread:.2g} µV, far too large for EEG. Check {option('unit')}, "
            "and that their baseline was taken off."
        )


def require_own_eeg(path: Path, trials: pd.DataFrame) -> None:
    """Refuse two sessions with the very same amplitudes, which come from one file under two names."""
    owners: dict[bytes, str] = {}
    for (subject, session), rows in trials[[*SESSION, "amplitude"]].groupby(SESSION, sort=False):
        values, name = np.sort(rows.amplitude.dropna().to_numpy()), f"subject {subject} (session {session})"
        if len(np.unique(values)) >= TELLING_VALUES and (other := owners.setdefault(values.tobytes(), name)) != name:
            raise InputError(f"{path}: {other} and {name} have the same EEG in every trial. Remove the copy.")


def _typical_size(values: Floats, least: int) -> float:
    """Return NaN where there are too few values to tell."""
    sizes = abs(_some(values))
    return float(np.median(sizes)) if len(sizes) >= least else np.nan


def _some(values: Floats) -> Floats:
    """Return up to about 100,000 of the values that are neither missing nor zero."""
    present = values[np.isfinite(values) & (values != 0)]
    return present[:: 1 + len(present) // 100_000]
