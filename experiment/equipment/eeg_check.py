"""The preflight's look at an EEG stream: its channels, clock, rate and unit."""

import time

import numpy as np
from pylsl import StreamInfo, cf_string, local_clock

from experiment.streams import lsl
from experiment.streams.announcement import Amplifier
from experiment.streams.eeg_stream import EegInlet
from study.arrays import Floats
from study.channels import microvolts_in
from study.errors import InputError
from study.settings import Settings

LISTEN_SECONDS = 1.5
LOWEST_RATE = 100
RATE_TOLERANCE = 0.1
PLAUSIBLE_MICROVOLTS = (0.5, 2000)


def examine(stream: StreamInfo, settings: Settings) -> tuple[Amplifier, float]:
    """Listen to a stream. Return it as the session's amplifier, with the size of its signal in µV."""
    name = f'The EEG stream "{stream.name()}"'
    if stream.nominal_srate() < LOWEST_RATE or stream.channel_format() == cf_string:
        raise InputError(
            f"{name} has {stream.nominal_srate():g} samples a second. "
            f"Set the amplifier to {LOWEST_RATE} Hz or more, or name another stream in recording.stream."
        )
    try:
        inlet = EegInlet(stream, settings)
        weights = inlet.weights()[:, : len(settings.analysis.roi)]
        time.sleep(LISTEN_SECONDS)
        samples, stamps = inlet.pull_all()
    except lsl.STREAM_GONE:
        raise InputError(
            f"{name} on {stream.hostname()} can be seen but not read. Restart its program, {lsl.NETWORK_ADVICE}"
        ) from None
    _require_timely(name, stamps, inlet.rate)
    used = weights.any(axis=1)
    size = float(np.median((samples[:, used] @ weights[used]).std(axis=0)))
    # As in the analysis, recording.unit counts where the stream states no unit, or one that cannot be true.
    stated, given = inlet.units[int(used.argmax())], settings.recording.unit or ""
    scales = [scale for scale in (microvolts_in(stated), microvolts_in(given)) if scale] or [1.0]
    for scale in scales:
        if PLAUSIBLE_MICROVOLTS[0] <= scale * size <= PLAUSIBLE_MICROVOLTS[1]:
            known_by = {"name": stream.name(), "source_id": stream.source_id(), "hostname": stream.hostname()}
            return Amplifier(**known_by, microvolts_per_unit=scale), scale * size
    raise InputError(
        f"{name} is about {scales[0] * size:.2g} µV in size, which EEG never is. "
        "Connect the cap and its reference, or set recording.unit to uV, mV or V."
    )


def _require_timely(name: str, stamps: Floats, rate: float) -> None:
    if len(stamps) < rate * LISTEN_SECONDS / 4:
        raise InputError(f"{name} sent {len(stamps)} samples in {LISTEN_SECONDS} s. Start the amplifier's acquisition.")
    if abs(age := local_clock() - stamps[-1]) > LISTEN_SECONDS:
        raise InputError(f"{name} has stamps {age:.1f} s off LSL's clock. Set its program to use LSL's own clock.")
    true_rate = (len(stamps) - 1) / max(stamps[-1] - stamps[0], 1e-6)
    if abs(true_rate / rate - 1) > RATE_TOLERANCE:
        raise InputError(
            f"{name} claims {rate:g} Hz but sends {true_rate:.0f}. Set one rate in the amplifier and its LSL program."
        )
