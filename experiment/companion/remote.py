"""`companion`: following a session from a second computer, which shares no disk with the presenter."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pylsl import StreamInlet

from experiment.companion.companion import Companion
from experiment.processes.recorder import record
from experiment.streams import lsl
from experiment.streams.announcement import Announcement
from study.errors import InputError, option
from study.reporting import note
from study.sessions import Session, subject_label
from study.settings import load_settings
from study.triggers import MARKER_STREAM

ADVICE_SECONDS = 15


def run_companion(study: str | Path, *, subject: str | None = None, record_eeg: bool = False) -> Path:
    """Wait for a session, follow it until it is completed, and return the folder with what was written.

    `subject` chooses among several sessions on the network. `record_eeg` also records here, to XDF.
    """
    study = Path(study)
    own = load_settings(study)
    lsl.configure(own.lsl)
    announcement = _wait_for_session(subject and subject_label(subject))
    info, theirs = announcement.info, announcement.settings
    name = f"sub-{subject_label(info.subject)}_ses-{info.session}_{info.mode}_{re.sub(r'[^0-9a-f]', '', info.id)[:8]}"
    folder = study / "sessions" / "companion" / name
    folder.mkdir(parents=True, exist_ok=True)
    # Learners are code, so their files are named by this study and never by the network.
    model = own.model.model_copy(update={"tau": theirs.model.tau, "prior": theirs.model.prior})
    companion = Companion(study, theirs.model_copy(update={"model": model, "lsl": own.lsl}), info, folder, own=False)
    note(f"Following {info.mode} session {info.session} of subject {info.subject}.")
    note(f"The operator's page: {companion.page.address}")
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        recorder = thread.submit(record, Session(folder, info), stop, own=False) if record_eeg else None
        if recorder:
            recorder.add_done_callback(lambda _: stop.set())
        try:
            companion.run(stop)
        finally:
            stop.set()
    if recorder:
        recorder.result()
    return folder


def _wait_for_session(subject: str | None) -> Announcement:
    note("Waiting for a session. Ctrl+C stops.")
    advise_at = time.monotonic() + ADVICE_SECONDS
    while not (found := _running_sessions(subject)):
        if time.monotonic() > advise_at:
            note(f"None so far. If one is running on another computer, {lsl.NETWORK_ADVICE}")
            advise_at = float("inf")
    if len(found) > 1:
        names = ", ".join(sorted(f'"{announcement.info.subject}"' for announcement in found))
        raise InputError(f"Sessions of {names} are running. Choose one with {option('subject')}, or end the others.")
    return found[0]


def _running_sessions(subject: str | None) -> list[Announcement]:
    found = []
    for stream in lsl.find(lambda stream: stream.name() == MARKER_STREAM):
        with suppress(*lsl.STREAM_GONE):
            found.append(Announcement.read(StreamInlet(stream, recover=False)))
    return [each for each in found if not subject or each.info.subject.casefold() == subject.casefold()]
