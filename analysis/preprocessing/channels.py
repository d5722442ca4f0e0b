"""What each channel is for, which ones are bad, and the one matrix that repairs and re-references them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import mne
import numpy as np

from analysis.readers.recording import Recording
from study.arrays import Floats
from study.channels import is_average
from study.errors import InputError, did_you_mean
from study.settings.preprocessing import PreprocessingSettings

MONTAGE = "colin27_1005"
MIN_NEIGHBOURS = 8  # a spline through fewer electrodes is a guess


@dataclass(frozen=True)
class Roles:
    """The channels of a recording that take part, by name."""

    eeg: tuple[str, ...]
    eog: tuple[str, ...]
    reference: tuple[str, ...]
    online_reference: str | None

    @property
    def used(self) -> tuple[str, ...]:
        return self.eeg + self.eog


@dataclass(frozen=True)
class Montage:
    """`matrix` turns the used channels into the `eeg` ones, repaired and referenced, followed by the `eog` ones."""

    eeg: tuple[str, ...]
    eog: tuple[str, ...]
    reference: tuple[str, ...]
    matrix: Floats


def standard_name(name: str) -> str:
    """Return a name of the 10-05 system in its usual spelling, and any other as it is."""
    return _standard_names().get(name.casefold(), name)


def assign_roles(recording: Recording, settings: PreprocessingSettings, online_reference: str | None) -> Roles:
    """Find the channels that the settings name. The online reference is among the EEG, recorded or not."""
    names = {name.casefold(): name for name in recording.channels}
    online = online_reference and names.setdefault(online_reference.casefold(), standard_name(online_reference))

    def find(setting: str, wanted: Iterable[str], otherwise: str) -> tuple[str, ...]:
        for name in wanted:
            if name.casefold() not in names:
                raise InputError(
                    f'{recording.path} has no channel "{name}", which preprocessing.{setting} asks for (it has: '
                    f"{listing(recording.channels)}). Rename channels in recording.channel_names, or change "
                    f"preprocessing.{setting}; {otherwise}."
                )
        return tuple(dict.fromkeys(names[name.casefold()] for name in wanted))

    average = is_average(settings.reference)
    reference = () if average else find("reference", settings.reference, "[] keeps the recording's own reference")
    without_eyes = "[] turns the regression off, and with `correction: ica` finds blinks by the frontal channels"
    eog = find("eog", settings.eog, without_eyes)
    left_out = {name.casefold() for name in (*settings.ignore, *eog)}
    is_eeg = dict(zip(recording.channels, recording.is_eeg, strict=True))
    eeg = tuple(
        name
        for folded, name in names.items()
        if name in reference or (folded not in left_out and is_eeg.get(name, True))
    )
    if not eeg:
        raise InputError(f"{recording.path} has no EEG channel. Check preprocessing.eog and preprocessing.ignore.")
    return Roles(eeg, tuple(name for name in eog if name not in eeg), eeg if average else reference, online or None)


def listed_bad_channels(recording: Recording, roles: Roles, listed: Iterable[str]) -> dict[str, str]:
    """Return the channels that the settings or the file call bad, each with that reason."""
    names = {name.casefold(): name for name in recording.channels}
    bad = dict.fromkeys(recording.bad_channels, "marked in the file")
    for name in listed:
        if name.casefold() not in names:
            raise InputError(
                f'{recording.path} has no channel "{name}", which preprocessing.bad_channels lists.'
                f"{did_you_mean(name, recording.channels)} Correct the name."
            )
        bad[names[name.casefold()]] = "listed in the settings"
    return {name: reason for name, reason in bad.items() if name in roles.used}


def make_montage(roles: Roles, bad: Collection[str], *, reference_eog: bool) -> Montage:
    """Interpolate the bad channels that can be, drop the others, and subtract the reference."""
    rows = dict(zip(roles.used, np.eye(len(roles.used)), strict=True))
    good = {name: row for name, row in rows.items() if name not in bad}
    repaired = good | _interpolated(roles.eeg, good, rows)
    reference = tuple(name for name in roles.reference if name in good)
    zero = np.mean([good[name] for name in reference], axis=0) if reference else 0
    eeg, eog = (tuple(name for name in names if name in repaired) for names in (roles.eeg, roles.eog))
    matrix = [repaired[name] - (zero if name in eeg or reference_eog else 0) for name in eeg + eog]
    return Montage(eeg, eog, reference, np.array(matrix))


def listing(names: Sequence[str], limit: int = 12) -> str:
    """Return names for a message, with the middle of a long list left out."""
    return ", ".join(names if len(names) <= limit else [*names[:4], "...", *names[4 - limit :]])


def with_positions(info: mne.Info) -> mne.Info:
    """Give the EEG channels that have standard names their places."""
    return info.set_montage(_montage(), on_missing="ignore")


def _interpolated(eeg: Sequence[str], good: dict[str, Floats], rows: dict[str, Floats]) -> dict[str, Floats]:
    """Return the weights of MNE's spherical splines, by letting it interpolate the identity."""
    placed = [name for name in eeg if name.casefold() in _standard_names()]
    bad = [name for name in placed if name not in good]
    # Where most names are not standard, the rest are so by chance, as with BioSemi's sockets A1, A2 and C1 to C6.
    if not bad or len(placed) - len(bad) < MIN_NEIGHBOURS or 2 * len(placed) < len(eeg):
        return {}
    raw = mne.io.RawArray([rows[name] for name in placed], with_positions(mne.create_info(placed, 1.0, "eeg")))
    raw.info["bads"] = bad
    return dict(zip(bad, raw.interpolate_bads().get_data(bad), strict=True))


@cache
def _montage() -> mne.channels.DigMontage:
    return mne.channels.make_standard_montage(MONTAGE)


@cache
def _standard_names() -> dict[str, str]:
    return {name.casefold(): name for name in _montage().ch_names}
