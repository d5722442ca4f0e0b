"""An amplifier's channels, named and scaled in one way during a session and in the analysis."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from study.arrays import Floats
from study.errors import InputError
from study.settings.recording import RecordingSettings

AVERAGE = "average"
NOT_EEG = re.compile(
    r"exg|e[ckmo]g|aux|gsr|^(erg|ex|bip)\s?\d|resp|plet|temp|^acc|gyro|ppg|photo|diode|count|sample|batt|stamp|mkidx"
    r"|^[lsi]o[12]$|^[lri]ep?[cz]$",
    re.IGNORECASE,
)
_MICROVOLTS = {"nv": 1e-3, "uv": 1.0, "μv": 1.0, "mv": 1e3, "v": 1e6}
_MICROVOLTS |= {"nanovolt": 1e-3, "microvolt": 1.0, "millivolt": 1e3, "volt": 1e6}
_MICROVOLTS |= {"-9": 1e-3, "-6": 1.0, "-3": 1e3, "0": 1e6}  # MNE-LSL states the power of ten
_NO_UNIT = ("", "none", "unknown", "n/a", "na")


class StreamChannel(NamedTuple):
    """A channel as its LSL stream describes it. One with no label is called by its number."""

    label: str
    type: str
    unit: str
    scaling_factor: float | None

    @property
    def may_be_eeg(self) -> bool:
        return self.type.casefold() in ("eeg", "", "ref")


def stream_channels(header: ElementTree.Element) -> list[StreamChannel]:
    """Return the channels in the XML of an LSL stream or of an XDF file's stream."""
    count = int(header.findtext("channel_count", ""))
    entries = header.findall("desc/channels/*") or header.findall("desc/channel")
    channels = []
    for number, entry in enumerate([*entries, *[ElementTree.Element("channel")] * count][:count], 1):
        label, name, kind, unit, factor = (
            entry.findtext(field, "").strip() for field in ("label", "name", "type", "unit", "scaling_factor")
        )
        channels.append(StreamChannel(label or name or str(number), kind, unit, _number(factor)))
    return channels


def stream_scales(
    channels: Sequence[StreamChannel], settings: RecordingSettings, *, whole_numbers: bool, name: str
) -> list[Floats]:
    """Return the ways to read a stream, each as the µV in one of each channel's values. Take the first that EEG fits.

    What the stream states comes before the settings, but whole numbers with no scaling factor are counts, and there
    recording.gain comes first. Counts of no known size are refused, in a message that starts with `name`.
    """
    units = np.array([microvolts_in(channel.unit) or np.nan for channel in channels])
    factors = np.array([channel.scaling_factor or np.nan for channel in channels])
    unit = microvolts_in(settings.unit or "uV") or 1.0
    unknown = np.isnan(units) & np.isnan(factors)
    factors = np.nan_to_num(factors, nan=1.0)
    given = np.full(len(channels), unit * settings.gain) if settings.gain else unit * factors
    stated = np.where(unknown, given, np.nan_to_num(units, nan=unit) * factors)
    eeg = [c for c in channels if c.may_be_eeg and not NOT_EEG.search(c.label)]
    counts = [
        c
        for c in eeg
        if not (c.scaling_factor or microvolts_in(c.unit)) and (whole_numbers or c.unit.casefold() not in _NO_UNIT)
    ]
    if 2 * len(counts) > len(eeg) and not settings.gain:
        sent = f'has the unit "{counts[0].unit}"' if counts[0].unit else "has whole numbers with no unit"
        if not settings.unit or "count" in counts[0].unit.casefold():
            raise InputError(
                f"{name} {sent}, so the size of its EEG is unknown. Set recording.gain to the µV in one count, "
                "which the amplifier's manual calls its resolution, or have its program send µV."
            )
    if settings.gain and whole_numbers and not any(channel.scaling_factor for channel in eeg):
        return [given]
    return [stated, given] if settings.unit or settings.gain else [stated]


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", "."))  # a program may write it in its computer's language
    except ValueError:
        return None
    return number if np.isfinite(number) and number else None


def microvolts_in(unit: str) -> float | None:
    """Return how many µV a unit is, or None for one that is no voltage."""
    return _MICROVOLTS.get(unit.strip().casefold().removesuffix("s"))


def study_names(labels: Sequence[str], settings: RecordingSettings) -> list[str]:
    """Return an amplifier's labels as the study names them, by its cap and its `channel_names`."""
    new_names = {}
    if settings.cap:
        from mne.channels import make_standard_montage

        places = make_standard_montage(settings.cap).ch_names
        sockets = {f"{'ab'[index // 32]}{index % 32 + 1}": place for index, place in enumerate(places)}
        if sockets.keys() <= {label.casefold() for label in labels}:
            new_names = sockets
    new_names |= {old.casefold(): new for old, new in settings.channel_names.items()}

    def rename(label: str) -> str:
        bare = re.sub(r"^EEG[ _](?=\D)|(?<=.)-REF$", "", label.strip(), flags=re.IGNORECASE)
        return new_names.get(label.casefold(), new_names.get(bare.casefold(), bare))

    return [rename(label) for label in labels]


def is_average(reference: Sequence[str]) -> bool:
    """Say whether preprocessing.reference asks for the average of all channels."""
    return [name.casefold() for name in reference] == [AVERAGE]
