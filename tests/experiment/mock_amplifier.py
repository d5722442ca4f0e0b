"""A stand-in for a lab's amplifier, on real LSL."""

import threading
import uuid
from contextlib import contextmanager

import numpy as np
import pylsl

from experiment.streams import lsl
from study.settings.session import LslSettings

LABELS = ("Cz", "Pz", "EXG1", "Erg1")


def settings_for(stream, *, roi=("Cz", "Pz"), **recording):
    return {
        "recording": {"stream": stream, "channel_names": {"exg1": "M1"}} | recording,
        "analysis": {"roi": list(roi)},
        "preprocessing": {"reference": ["M1"], "eog": []},
    }


@contextmanager
def amplifier(*, name=None, unit="microvolts", size=10, rate=500, claimed=500, clock=0, light=np.zeros_like):
    """An amplifier on LSL whose last channel holds `light(times)`. Its type keeps other tests from finding it."""
    lsl.configure(LslSettings())
    name, stop = name or uuid.uuid4().hex, threading.Event()
    info = pylsl.StreamInfo(name, "Mock", len(LABELS), claimed, "float32", uuid.uuid4().hex)
    info.set_channel_labels(list(LABELS))
    if unit:
        info.set_channel_units(unit)

    def send():
        outlet, rng, last = pylsl.StreamOutlet(info), np.random.default_rng(0), pylsl.local_clock()
        while not stop.wait(0.05):
            times = np.arange(last, pylsl.local_clock() - 0.02, 1 / rate)[1:]
            samples = rng.normal(0, size, (len(times), len(LABELS)))
            samples[:, -1] += light(times)
            outlet.push_chunk(samples, list(times + clock))
            last = times.max(initial=last)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield name
    finally:
        stop.set()
        thread.join()
