"""An EEG stream's channels, from its header: their names in the study, what each is for, and their size in µV."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import fromstring

import numpy as np

from experiment.streams.channel_advice import advice_on_channels
from study.arrays import Floats
from study.channels import NOT_EEG, is_average, stream_channels, stream_scales, study_names
from study.errors import InputError, did_you_mean
from study.settings import Settings
from study.usable_eeg import PLAUSIBLE_MICROVOLTS

TRIGGER_CHANNEL = re.compile("trig|status|sti|mark", re.IGNORECASE)


class DescriptionError(InputError):
    """The settings do not fit a stream's names or unit. Its samples may well be sound."""


class Layout:
    """What the columns of a stream's samples hold."""

    def __init__(self, header: str, settings: Settings) -> None:
        info = fromstring(header)
        self.name, self.rate = info.findtext("name", ""), float(info.findtext("nominal_srate", ""))
        self.title = f'The EEG stream "{self.name}"'
        self._settings, self._channels = settings, stream_channels(info)
        self._whole_numbers = "int" in info.findtext("channel_format", "")
        self.labels = study_names([channel.label for channel in self._channels], settings.recording)
        self.description = f"{self.name}: {len(self.labels)} channels at {self.rate:g} Hz"
        self._folded = [label.casefold() for label in self.labels]
        self._online_reference = (settings.recording.online_reference or "").casefold()

    def column(self, label: str, setting: str) -> int:
        """Return a channel's column. `setting` is the key that asks for it."""
        if label.casefold() not in self._folded:
            advice = advice_on_channels([channel.label for channel in self._channels], self._settings)
            raise DescriptionError(
                f'{self.title} has no channel "{label}", which {setting} names.{did_you_mean(label, self.labels)} '
                f"Change that setting, or name the channels in recording.channel_names or recording.cap. "
                f"The stream has: {', '.join(self.labels[:140])}.{advice}"
            )
        return self._folded.index(label.casefold())

    def columns_of(self, labels: Iterable[str]) -> list[int]:
        """Return the columns of those labels that the stream has."""
        return [self._folded.index(label) for label in map(str.casefold, labels) if label in self._folded]

    def scalp_columns(self) -> list[int]:
        """Return the columns that hold EEG, without the eyes' channels and the online reference."""
        preprocessing, photodiode = self._settings.preprocessing, self._settings.display.photodiode_channel
        others = self.columns_of([*preprocessing.ignore, *preprocessing.eog, photodiode or ""])
        reference = self.columns_of(preprocessing.reference)
        return [
            column
            for column, (label, channel) in enumerate(zip(self._folded, self._channels, strict=True))
            if label != self._online_reference
            and (
                column in reference
                or (
                    channel.may_be_eeg
                    and not (column in others or NOT_EEG.search(label) or TRIGGER_CHANNEL.match(label))
                )
            )
        ]

    def weights(self, given_up: Iterable[str] = ()) -> Floats:
        """Return the matrix that turns samples into the ROI's channels, then the eyes', against the reference.

        A channel that is `given_up` is left out of the reference, and in the ROI the others' mean stands for it.
        """
        preprocessing, identity = self._settings.preprocessing, np.eye(len(self.labels))
        identity[self.columns_of(given_up)] = np.nan
        if twice := [label for label in self.labels if self._folded.count(label.casefold()) > 1]:
            raise DescriptionError(
                f'{self.title} would have two channels named "{twice[0]}". Give one another name in '
                "recording.channel_names, or in the amplifier's program."
            )

        def rows(labels: Iterable[str], setting: str) -> Floats:
            own, zero = self._online_reference, np.zeros(len(identity))
            picked = [zero if label.casefold() == own else identity[self.column(label, setting)] for label in labels]
            return np.reshape(picked, (-1, len(identity)))

        def mean(channels: Floats) -> Floats:
            good = channels[np.isfinite(channels[:, 0])]
            return np.asarray(good.sum(axis=0) / max(len(good), 1))

        average = is_average(preprocessing.reference)
        zero = mean(
            identity[self.scalp_columns()] if average else rows(preprocessing.reference, "preprocessing.reference")
        )
        roi = rows(self._settings.analysis.roi, "analysis.roi")
        eyes = rows(preprocessing.eog, "preprocessing.eog") - zero * preprocessing.reference_eog
        return np.vstack([np.where(np.isnan(roi), mean(roi), roi) - zero, np.nan_to_num(eyes)]).T

    def scales(self) -> list[Floats]:
        """Return the µV in one of each column's values, for each way to read the stream."""
        channels = [channel._replace(label=label) for channel, label in zip(self._channels, self.labels, strict=True)]
        try:
            return stream_scales(channels, self._settings.recording, whole_numbers=self._whole_numbers, name=self.title)
        except InputError as error:
            raise DescriptionError(*error.args) from None

    def fitting_scale(self, samples: Floats) -> Floats | None:
        """Return the first of `scales` by which these samples are of the size of EEG."""
        low, high = PLAUSIBLE_MICROVOLTS
        return next((scale for scale in self.scales() if low <= self.typical_size(samples * scale) <= high), None)

    def typical_size(self, samples: Floats) -> float:
        """Return the median SD of the EEG channels that vary in these samples, or 0 if none does."""
        with np.errstate(invalid="ignore", over="ignore"):
            sizes: Floats = (samples - samples[:1])[:, self.scalp_columns()].std(axis=0, dtype=float)
        varying: Floats = sizes[sizes > 0]
        return float(np.median(varying)) if len(varying) else 0.0

    def states_unit(self) -> bool:
        """Say whether the stream or the settings say how large a value is."""
        recording, channels = self._settings.recording, [self._channels[column] for column in self.scalp_columns()]
        return bool(recording.unit or recording.gain) or any(c.unit or c.scaling_factor for c in channels)
