"""Stand-ins for labs' amplifiers, on real LSL. `PROGRAMS` send what the makers' own programs are known to send."""

import threading
import uuid
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pylsl
from mne.channels import make_standard_montage

from experiment.streams import lsl
from study.settings import Settings
from study.settings.session import LslSettings

ROI = Settings().analysis.roi
CAP = (*ROI, "Pz", "Oz", "M1", "M2", "LO1", "LO2", "SO1", "IO1")
BRAIN_PRODUCTS = (*ROI, "Pz", "Oz", "TP9", "TP10")
SOCKETS = tuple(f"{row}{number}" for row in "AB" for number in range(1, 33))
PEAK_SECONDS, PEAK_MICROVOLTS, NOISE_MICROVOLTS = 0.4, -10.0, 0.4


@dataclass(frozen=True)
class Program:
    """How a program describes, scales and stamps its samples. `signal` names the channels that get the wave."""

    labels: tuple[str, ...] = CAP
    signal: tuple[str, ...] = ROI
    fields: dict[str, str] = field(default_factory=lambda: {"type": "EEG", "unit": "microvolts"})
    microvolts_a_unit: float = 1.0
    channel_format: str = "float32"
    rate: float = 250
    claimed: float | None = None
    offset: float = 0.0
    """The largest of the channels' constant offsets, in µV."""
    others: dict[str, tuple[str, Callable]] = field(default_factory=dict)
    """For each label that is not EEG: its type, and its values given the samples' numbers."""
    stamp_error: Callable[[np.random.Generator], float] = lambda _: 0.0
    """What is added to the stamps of each chunk."""
    parent: str | None = "channels"
    labelled: bool = True


PROGRAMS = {
    "BioSemi": Program(
        labels=("Trig1", *SOCKETS, *(f"EX{n}" for n in range(1, 9)), *(f"AUX{n}" for n in range(1, 17))),
        signal=tuple(s for s, n in zip(SOCKETS, make_standard_montage("biosemi64").ch_names, strict=True) if n in ROI),
        rate=256,
        offset=30_000,
        others={"Trig1": ("Trigger", lambda _: -6_815_744)} | {f"AUX{n}": ("AUX", np.zeros_like) for n in range(1, 17)},
    ),
    "actiCHamp": Program(
        labels=(*BRAIN_PRODUCTS, "Markers", "SampleCounter"),
        rate=500,
        offset=5000,
        others={"Markers": ("Markers", lambda _: -1), "SampleCounter": ("Misc", np.asarray)},
        stamp_error=lambda _: -0.02,
    ),
    "BrainVision RDA": Program(
        labels=(*BRAIN_PRODUCTS, "MkIdx"),
        others={"MkIdx": ("Marker", lambda numbers: (numbers % 300 == 0) * (numbers // 300))},
        stamp_error=lambda rng: rng.exponential(0.001),
    ),
    "BrainAmp": Program(
        labels=BRAIN_PRODUCTS,
        fields={"type": "EEG", "unit": "microvolts", "scaling_factor": "0.500000"},
        microvolts_a_unit=0.5,
        channel_format="int16",
    ),
    "eego": Program(microvolts_a_unit=1e6, channel_format="double64", offset=10_000),
    "OpenBCI": Program(labels=tuple("12345678"), signal=("3", "4"), fields={}, labelled=False, offset=20_000),
    "muse-lsl": Program(labels=("TP9", "AF7", "AF8", "TP10", "Right AUX"), signal=("AF7", "AF8"), rate=256),
    "Neuroelectrics": Program(
        fields={"type": "EEG", "unit": "nanovolts"}, microvolts_a_unit=1e-3, channel_format="int32", parent=None
    ),
}
UNIX_CLOCK = 1.8e9
"""What muse-lsl adds to its stamps, unless it is started with --lsltime."""


def wave(seconds):
    return PEAK_MICROVOLTS * np.exp(-0.5 * ((seconds - PEAK_SECONDS) / 0.05) ** 2)


def header_of(program, name):
    """Return a program's stream. Its type keeps other tests from finding it."""
    claimed = program.rate if program.claimed is None else program.claimed
    info = pylsl.StreamInfo(name, "Mock", len(program.labels), claimed, program.channel_format, uuid.uuid4().hex)
    parent = info.desc().append_child(program.parent) if program.parent else info.desc()
    for label in program.labels if program.labelled else ():
        channel, kind = parent.append_child("channel"), program.others.get(label)
        for key, value in {"label": label, **({"type": kind[0]} if kind else program.fields)}.items():
            channel.append_child_value(key, value)
    return info


@contextmanager
def sending(program, *, name=None, onsets=(), noise=NOISE_MICROVOLTS, spoil=lambda *chunk: chunk):
    """Send EEG with a wave after each of `onsets`, a list that may grow. `spoil` changes samples and stamps."""
    lsl.configure(LslSettings())
    name, stop = name or uuid.uuid4().hex, threading.Event()
    outlet, rng = pylsl.StreamOutlet(header_of(program, name)), np.random.default_rng(0)
    offsets = rng.uniform(-program.offset, program.offset, len(program.labels))
    value_type = program.channel_format.replace("double", "float")

    def send():
        began, sent = pylsl.local_clock(), 0
        while not stop.wait(0.04):
            numbers = np.arange(sent, sent := int((pylsl.local_clock() - began) * program.rate))
            times = began + numbers / program.rate
            samples = rng.normal(offsets, noise, (len(times), len(offsets)))
            for onset in onsets[-4:]:
                samples += np.outer(wave(times - onset), np.isin(program.labels, program.signal))
            samples /= program.microvolts_a_unit
            for label, (_, values) in program.others.items():
                samples[:, program.labels.index(label)] = values(numbers)
            samples, stamps = spoil(samples, times + program.stamp_error(rng))
            if len(stamps):
                samples = samples.round() if "int" in value_type else samples
                outlet.push_chunk(np.ascontiguousarray(samples, value_type), stamps.tolist())

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield name
    finally:
        stop.set()
        thread.join()
        outlet = None


def settings_for(stream, *, roi=("Cz", "Pz"), **recording):
    return {
        "recording": {"stream": stream, "channel_names": {"exg1": "M1"}} | recording,
        "analysis": {"roi": list(roi)},
        "preprocessing": {"reference": ["M1"], "eog": []},
    }


def amplifier(*, name=None, unit="microvolts", size=10, rate=500, claimed=500, clock=0, light=np.zeros_like):
    """A small amplifier for `settings_for`, whose last channel holds `light(times)`."""

    def spoil(samples, times):
        samples[:, -1] += light(times)
        return samples, times + clock

    program = Program(("Cz", "Pz", "EXG1", "Erg1"), fields={"unit": unit or ""}, rate=rate, claimed=claimed)
    return sending(program, name=name, noise=size, spoil=spoil)
