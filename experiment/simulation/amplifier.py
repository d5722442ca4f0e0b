"""The simulated amplifier: a process that sends a simulated participant's EEG over LSL as the words appear."""

import json
import socket
import threading
import zlib
from contextlib import suppress
from pathlib import Path

import pylsl

from experiment.processes.child import serve
from experiment.simulation.participant import SimulatedParticipant
from experiment.streams import lsl
from experiment.streams.announcement import Amplifier
from experiment.streams.eeg_stream import SIMULATED_STREAM
from study.lag import trial_lags
from study.log import plan_rows
from study.sessions import Session
from study.triggers import MARKER_STREAM, source_id

CHUNK_SECONDS = 0.04


def simulated_amplifier(session: Session) -> Amplifier:
    """Return what this process's stream will be known by."""
    own_id = source_id(SIMULATED_STREAM, session.info.id)
    return Amplifier(name=SIMULATED_STREAM, source_id=own_id, hostname=socket.gethostname())


def participant_of(study: Path, session: Session) -> SimulatedParticipant:
    """Return a session's simulated participant: the same one in the presenter and here."""
    info = session.info
    seed = zlib.crc32(f"{info.seed} {info.subject} {info.session}".encode())
    return SimulatedParticipant(study, session.settings(), session.plan(), info.categories, seed, info.subject)


def amplify(study: Path, session: Session, stop: threading.Event) -> None:
    """Send EEG until told to stop."""
    participant, planned = participant_of(study, session), plan_rows(session.plan())
    lags = trial_lags([row | {"type": "stimulus"} for row in planned], session.settings(), by_lsl=False)
    channels, eeg = participant.eeg(segment=1 + len(session.records()))
    info = pylsl.StreamInfo(
        SIMULATED_STREAM, "EEG", len(channels), eeg.rate, "float32", simulated_amplifier(session).source_id
    )
    info.set_channel_labels(list(channels))
    info.set_channel_types(list(channels.values()))
    info.set_channel_units("microvolts")
    # The stream opens only once the markers arrive here, so no word that is recorded lacks its response.
    markers = None
    while markers is None:
        if stop.is_set():
            return
        with suppress(*lsl.STREAM_GONE):
            (markers,) = lsl.connect_own([MARKER_STREAM], session.info.id)
    with suppress(*lsl.STREAM_GONE):
        outlet, start = pylsl.StreamOutlet(info, max_buffered=120), pylsl.local_clock()
        while not stop.wait(CHUNK_SECONDS):
            due = int((pylsl.local_clock() - start) * eeg.rate)
            while (marker := markers.pull_sample(0.0)[0]) is not None:
                if (record := json.loads(marker[0]))["type"] == "stimulus":
                    index = record["trial"] - 1
                    eeg.add_word(record["time"] + lags[index] - start, participant.amplitudes[index])
            samples = eeg.read(due - eeg.samples_read)
            outlet.push_chunk(samples, start + (due - 1) / eeg.rate)


if __name__ == "__main__":
    serve(amplify)
