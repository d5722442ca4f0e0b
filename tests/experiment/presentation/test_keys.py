import json
import os
import subprocess
import sys

from tests.support import ROOT

# PsychoPy takes its display when it is imported, so it gets a process of its own.
PROBE = """
import json, os, sys, time
from concurrent.futures import ThreadPoolExecutor
from experiment.presentation import keys
from experiment.presentation.screen import Screen
from study.settings import Settings
from tests.experiment.keyboard import other_window, press
from tests.experiment.live import wait_until

def heard(*typed):
    with ThreadPoolExecutor(1) as thread:
        typing, presses = thread.submit(lambda: press(display, *typed, seconds=0.3) or time.sleep(0.3)), []
        while not typing.done():
            presses += keyboard.poll(["f"])
            time.sleep(0.005)
    return sorted(each.key for each in presses), keyboard.focused, keyboard.last_typing > 0

display, screen, found = os.environ.get("DISPLAY", ""), Screen(Settings().display), []
for kind in [keys.WindowKeys] * (sys.platform == "linux") + [keys.open_keys]:
    keyboard = kind()
    here = heard("f", "p")
    with other_window(display):
        elsewhere = heard("p", "f", "Escape")
    wait_until(lambda: keyboard.poll() or keyboard.focused)  # nobody presses a key in the same frame as their click
    found.append([here, elsewhere, heard("Escape")[:2]])
print(json.dumps(found))
"""


def test_only_the_response_key_is_heard_while_another_window_has_the_focus(display):
    command, environment = [sys.executable, "-c", PROBE], os.environ | {"DISPLAY": display}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for here, elsewhere, back in json.loads(done.stdout.splitlines()[-1]):
        assert here == [["f", "p"], True, False]
        assert elsewhere == [["f"], False, True]
        assert back == [["escape"], True]
