"""The preflight's look at an EEG stream: its clock, rate, channels, unit and signal."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from pylsl import StreamInfo, cf_string, local_clock

from experiment.streams import lsl
from experiment.streams.announcement import Amplifier
from experiment.streams.clock_watch import RATE_TOLERANCE, least_delay
from experiment.streams.eeg_stream import EegInlet
from experiment.streams.eeg_watch import DROPOUT_MEND, MOST_DROPOUTS, SignalWatch, count_dropouts
from experiment.streams.layout import DescriptionError, Layout
from study.arrays import Floats
from study.channels import microvolts_in
from study.errors import InputError, first_few
from study.settings import Settings
from study.stamps import stretches, true_rate
from study.usable_eeg import PLAUSIBLE_MICROVOLTS

LISTEN_SECONDS, LISTENS = 2.0, 4
LOWEST_RATE = 100
LONGEST_DELAY = 0.1
MEASURABLE_DELAY = 0.2
UNIX_TIME = 1e9


@dataclass
class Heard:
    """What a stream has sent, and how old each chunk's last stamp was when it came."""

    samples: Floats
    stamps: Floats = field(default_factory=lambda: np.empty(0))
    ages: list[float] = field(default_factory=list)

    def listen(self, inlet: EegInlet) -> None:
        chunks, until = [(self.samples, self.stamps)], local_clock() + LISTEN_SECONDS
        while (left := until - local_clock()) > 0:
            chunks.append(inlet.pull(left))
            self.ages += list(local_clock() - chunks[-1][1][-1:])
        self.samples, self.stamps = (np.concatenate(parts) for parts in zip(*chunks, strict=True))

    def breaks(self, rate: float) -> Floats:
        """Return the seconds into the samples at which their stamps break, or a value is missing."""
        missing = np.isnan(self.samples).sum(axis=1)
        holes = np.flatnonzero(np.diff(missing) > 0)
        return np.array([*(part.start for part in stretches(self.stamps, rate)[1:]), *holes]) / rate


class Examined(NamedTuple):
    """A stream that has passed, and what the operator should know of it."""

    amplifier: Amplifier
    finding: str
    early_by: float | None
    """The seconds by which its stamps are too early, where its program is known for that."""


def examine(stream: StreamInfo, settings: Settings, listed_bad: Sequence[str] = ()) -> Examined:
    """Listen to a stream, and refuse one whose trials would be lost or wrong."""
    if stream.nominal_srate() < LOWEST_RATE or stream.channel_format() == cf_string:
        raise DescriptionError(
            f'The EEG stream "{stream.name()}" has {stream.nominal_srate():g} samples a second. '
            f"Set the amplifier to {LOWEST_RATE} Hz or more, or name another stream in recording.stream."
        )
    try:
        inlet = EegInlet(stream, settings)
        layout, heard = inlet.layout, Heard(np.empty((0, stream.channel_count())))
        for _ in range(LISTENS):  # a busy moment must not pass for a fault, nor one dropout for many
            heard.listen(inlet)
            fault = timing_fault(heard, layout.rate, settings)
            if not (fault or len(heard.breaks(layout.rate))):
                break
    except lsl.STREAM_GONE:
        raise InputError(
            f'The EEG stream "{stream.name()}" on {stream.hostname()} can be seen but not read. '
            f"Restart its program, {lsl.NETWORK_ADVICE}"
        ) from None
    if fault:
        raise InputError(f"{layout.title} {fault}")
    size, bad = _require_signal(layout, heard.samples, settings, listed_bad)
    amplifier = Amplifier(
        name=stream.name(),
        source_id=stream.source_id(),
        hostname=stream.hostname(),
        delay=min(heard.ages),
        given_up=(*listed_bad, *(name for name, state in bad.items() if state == "flat")),
    )
    finding = (
        f'"{layout.name}", {len(layout.labels)} channels at {layout.rate:g} Hz, {size}, '
        f"arriving {round(1000 * amplifier.delay)} ms after its time stamps"
        + "".join(f"; {name} is {state}" for name, state in bad.items())
    )
    # actiCHamp's program gives each chunk the time at which it sent the one before.
    is_actichamp = "SampleCounter" in layout.labels or layout.name.casefold().startswith("actichamp")
    return Examined(amplifier, finding, amplifier.delay if is_actichamp else None)


def timing_fault(heard: Heard, claimed: float, settings: Settings) -> str | None:
    """Return what is wrong with a stream's stamps and how to mend it, as the rest of a sentence."""
    if len(heard.stamps) < claimed * LISTEN_SECONDS * 0.6:
        return f"sent only {len(heard.stamps)} samples. Start the amplifier's acquisition."
    if heard.stamps[-1] > UNIX_TIME > local_clock():
        return "is stamped with the time of day, not by LSL's clock. Set its program to that: muse-lsl needs --lsltime."
    parts, jitter = stretches(heard.stamps, claimed), settings.recording.max_jitter
    if abs((rate := true_rate(heard.stamps, parts, claimed)) / claimed - 1) > RATE_TOLERANCE:
        return f"claims {claimed:g} Hz but sends {rate:.0f}. Set one rate in the amplifier and its LSL program."
    if (dropouts := count_dropouts(heard.breaks(claimed))) > MOST_DROPOUTS:
        seconds = len(heard.stamps) / claimed
        return f"dropped out {dropouts} times in {seconds:.0f} s, and each dropout would cost a trial. {DROPOUT_MEND}"
    if -(step := min(part.jump for part in parts)) > jitter + sum(max(part.jump, 0) for part in parts):
        return f"has time stamps that stepped back by {-1000 * step:,.0f} ms. Restart its program."
    measured = settings.display.photodiode_channel or settings.display.lsl_lag is not None
    mend = "Set its program to stamp each sample by LSL's clock, with no offset of its own."
    if (ahead := -min(heard.ages)) > jitter + (MEASURABLE_DELAY if measured else 0):
        return f"has time stamps {1000 * ahead:,.0f} ms in the future, which would make every wave that late. {mend}"
    if least_delay(heard.ages) > jitter + (MEASURABLE_DELAY if measured else LONGEST_DELAY):
        return (
            f"has time stamps that are {1000 * min(heard.ages):,.0f} ms old when they arrive, which could make every "
            f"wave that early. {mend} If the link really is that slow, raise recording.max_jitter."
        )
    return None


def _require_signal(
    layout: Layout, samples: Floats, settings: Settings, listed_bad: Sequence[str]
) -> tuple[str, dict[str, str]]:
    """Refuse a signal that the analysis could not use. Return words on its size, and its bad channels."""
    layout.weights()
    watch = SignalWatch(layout, settings, listed_bad)
    watch.add(samples)
    if watch.size and not PLAUSIBLE_MICROVOLTS[0] <= watch.size <= PLAUSIBLE_MICROVOLTS[1]:
        raise DescriptionError(
            f"{layout.title} is about {watch.size:.2g} µV in size, which EEG never is. Connect the cap and its "
            "reference, or set recording.unit to nV, uV, mV or V. For counts, set recording.gain."
            + _advice_on_unit(layout.typical_size(samples[-round(layout.rate) :]))
        )
    if watch.scale is None:
        raise InputError(
            f"{layout.title} is flat or empty in every channel. Switch the amplifier on, and connect the cap."
        )
    bad, preprocessing = watch.bad_channels(), settings.preprocessing
    reference, roi = (
        {layout.labels[c] for c in layout.columns_of(n)} for n in (preprocessing.reference, settings.analysis.roi)
    )
    needed = {name: state for name, state in bad.items() if name in reference or (name in roi and state == "flat")}
    if needed:
        online = " If the amplifier measures against one, name it in recording.online_reference."
        raise InputError(
            f"{layout.title} has bad channels that the analysis needs: "
            f"{first_few(f'{name} is {state}' for name, state in needed.items())}. Check those electrodes. To go on "
            "without one, list it for this subject in preprocessing.bad_channels."
            f"{online if any(needed.get(name) == 'flat' for name in reference) else ''}"
        )
    if watch.problem:
        unused = " List unused channels in preprocessing.ignore." if bad else ""
        raise InputError(f"{layout.title} cannot be used. {watch.problem}{unused}")
    if reference and reference <= {layout.labels[column] for column in layout.columns_of(listed_bad)}:
        raise InputError("preprocessing.bad_channels lists every channel of preprocessing.reference. Choose another.")
    recorded, scale = samples[:, layout.scalp_columns()], float(np.median(watch.scale[layout.scalp_columns()]))
    if layout.states_unit():
        return f"about {watch.size:.0f} µV in size" + (f" at {scale:g} µV a unit" if scale != 1 else ""), bad
    if np.array_equal(recorded, recorded.round(), equal_nan=True):
        raise DescriptionError(
            f"{layout.title} has whole numbers with no unit, so they are counts. Set recording.gain to the µV in one."
        )
    return f"about {watch.size:.0f} µV in size if it is in µV, which it does not say", bad


def _advice_on_unit(size: float) -> str:
    """Name the unit in which values of that size would be usual for EEG."""
    for unit in ("nV", "uV", "mV", "V"):
        if 0.3 <= (microvolts := size * (microvolts_in(unit) or 0)) < 300:
            outcome = f"If its manual agrees, this in config.yaml makes it {microvolts:.2g} µV:"
            return f"\n\n{outcome}\n\nrecording: {{unit: {unit}}}"
    return ""
