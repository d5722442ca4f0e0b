"""An amplifier's LSL stream: choosing it, and reading its channels in µV."""

import re
from xml.etree.ElementTree import fromstring

import numpy as np
from pylsl import StreamInfo

from experiment.streams import lsl
from experiment.streams.announcement import Amplifier
from study.arrays import Floats
from study.channels import NOT_EEG, is_average, study_names
from study.errors import InputError, did_you_mean
from study.settings import Settings
from study.settings.recording import RecordingSettings

SIMULATED_STREAM = "n400lab-simulated-eeg"
SEARCH_SECONDS = 1.0
MAX_CHUNK = 4096
TRIGGER_CHANNEL = re.compile("trig|status|sti|mark", re.IGNORECASE)


def eeg_streams(settings: RecordingSettings) -> list[StreamInfo]:
    """Return the streams that could be the lab's amplifier. A simulated one never is."""

    def wanted(stream: StreamInfo) -> bool:
        fits = stream.name() == settings.stream if settings.stream else stream.type().upper() == "EEG"
        return fits and stream.name() != SIMULATED_STREAM

    return lsl.find(wanted, SEARCH_SECONDS)


def only_stream(streams: list[StreamInfo], settings: RecordingSettings) -> StreamInfo:
    """Return the one stream of `eeg_streams`; refuse none, and refuse to guess among several."""
    if len(streams) > 1:
        names = ", ".join(sorted(f'"{stream.name()}" on {stream.hostname()}' for stream in streams))
        raise InputError(
            f"Several EEG streams fit: {names}. Name yours in recording.stream, and stop or rename any of that name."
        )
    if not streams:
        named = f' named "{settings.stream}"' if settings.stream else ""
        raise InputError(
            f"No EEG stream{named} answered. Start the amplifier's LSL program. If that runs on another computer, "
            f"{lsl.NETWORK_ADVICE} With no LSL amplifier, set recording.source to external or none."
        )
    return streams[0]


def find_amplifier(amplifier: Amplifier) -> StreamInfo:
    """Return the session's own EEG stream, or raise one of STREAM_GONE where there is not exactly one."""
    streams = lsl.find(amplifier.sends)
    if len(streams) != 1:
        raise lsl.LostError(amplifier.name)
    return streams[0]


class EegInlet:
    """A connection to an EEG stream, whose channels have the study's names."""

    def __init__(self, stream: StreamInfo, settings: Settings) -> None:
        self._inlet, self._settings = lsl.connect(stream, buffer=30), settings
        info = self._inlet.info(lsl.CONNECT_SECONDS)
        self.name: str = info.name()
        self.rate: float = info.nominal_srate()
        labels, self.units, self._types = (_described(info, field) for field in ("label", "unit", "type"))
        self.labels = study_names([label or str(n) for n, label in enumerate(labels, 1)], settings.recording)

    def column(self, label: str, setting: str) -> int:
        """Return a channel's column. `setting` is the key that asks for it."""
        folded = [own.casefold() for own in self.labels]
        if label.casefold() not in folded:
            raise InputError(
                f'The EEG stream "{self.name}" has no channel "{label}", which {setting} names.'
                f"{did_you_mean(label, self.labels)} Change that setting, or name the channels in "
                f"recording.channel_names or recording.cap. The stream has: {', '.join(self.labels[:140])}."
            )
        return folded.index(label.casefold())

    def scalp_columns(self) -> list[int]:
        """Return the columns that hold EEG, without the eyes' channels."""
        preprocessing = self._settings.preprocessing
        others = (*preprocessing.ignore, *preprocessing.eog, self._settings.recording.online_reference or "")
        return [
            column
            for column, (label, kind) in enumerate(zip(self.labels, self._types, strict=True))
            if kind.casefold() in ("eeg", "", "ref")
            and label.casefold() not in map(str.casefold, others)
            and not (NOT_EEG.search(label) or TRIGGER_CHANNEL.match(label))
        ]

    def weights(self) -> Floats:
        """Return the matrix that turns samples into the ROI's channels, then the eyes', against the reference."""
        preprocessing, identity = self._settings.preprocessing, np.eye(len(self.labels))
        online_reference = (self._settings.recording.online_reference or "").casefold()

        def pick(label: str, setting: str) -> Floats:
            return 0 * identity[0] if label.casefold() == online_reference else identity[self.column(label, setting)]

        if is_average(preprocessing.reference):
            reference = list(identity[self.scalp_columns()])
        else:
            reference = [pick(label, "preprocessing.reference") for label in preprocessing.reference]
        zero = np.mean(reference, axis=0) if reference else 0
        roi = [pick(label, "analysis.roi") - zero for label in self._settings.analysis.roi]
        eyes = [pick(label, "preprocessing.eog") - zero * preprocessing.reference_eog for label in preprocessing.eog]
        return np.column_stack(roi + eyes)

    def pull(self) -> tuple[Floats, Floats]:
        """Return samples x channels that have come, in the stream's own unit, and their times on this clock."""
        samples, stamps = self._inlet.pull_chunk(0.0, MAX_CHUNK, as_numpy=True)
        return samples.astype(float), stamps

    def pull_all(self) -> tuple[Floats, Floats]:
        chunks = [self.pull()]
        while len(chunks[-1][1]):
            chunks.append(self.pull())
        samples, stamps = zip(*chunks, strict=True)
        return np.concatenate(samples), np.concatenate(stamps)


def _described(info: StreamInfo, field: str) -> list[str]:
    """Return one field of each channel's description, which is empty where the stream leaves it out."""
    values = [channel.findtext(field, "").strip() for channel in fromstring(info.as_xml()).iterfind("desc/channels/*")]
    return (values + [""] * info.channel_count())[: info.channel_count()]
