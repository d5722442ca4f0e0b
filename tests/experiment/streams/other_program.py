"""Stands in for LabRecorder: it uses liblsl as that comes, and saves the header and the text of every stream.

It searches the network, so start it only in a namespace that reaches nothing else.
"""

import json
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pylsl
from pylsl.util import LostError

heard, seen, ended = defaultdict(list), set(), threading.Event()


def listen(stream):
    with suppress(LostError):
        inlet = pylsl.StreamInlet(stream, recover=False)
        heard[stream.name()].append(inlet.info().as_xml())
        while stream.channel_format() == pylsl.cf_string:
            heard[stream.name()] += inlet.pull_sample()[0]
    if stream.name() == "n400lab-markers":
        ended.set()


while not ended.is_set():
    for stream in pylsl.resolve_streams(0.7):
        if stream.uid() not in seen:
            seen.add(stream.uid())
            threading.Thread(target=listen, args=[stream], daemon=True).start()
Path(sys.argv[1]).write_text(json.dumps(dict(heard)), encoding="utf-8")
