import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from tests.support import SHARED_DATA, WINE

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("thorough", derandomize=False, deadline=None, max_examples=1500, database=None)
settings.load_profile("seeded")
# Any process that reaches liblsl without settings of its own still stays on this machine.
os.environ["LSLAPICFG"] = str(Path(__file__).with_name("lsl_loopback.cfg"))
if WINE:
    ctypes.windll.user32.GetDesktopWindow()  # or Wine's desktop would be a child of the first session, and outlive it
    os.environ["PYTHONPATH"] += f";{Path(__file__).with_name('wine')}"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public reference data in ../shared/data, which is not part of the project")
    return SHARED_DATA


@pytest.fixture
def display(request):
    """A virtual screen, as the value for DISPLAY. Under Wine, tests take turns at the one that scripts/wine started."""
    if WINE:
        with FileLock("C:/screen.lock"):
            yield ""
    else:
        yield request.getfixturevalue("xvfb")


@pytest.fixture(scope="session")
def xvfb():
    if sys.platform != "linux" or not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture
def page():
    """A page in headless Chromium. Under Wine, it is the one that scripts/wine started."""
    chromium = shutil.which("chromium")
    if not (chromium or WINE):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if WINE:
            browser = playwright.chromium.connect_over_cdp("http://127.0.0.1:9222")
        else:
            browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        yield browser.new_page(viewport={"width": 1100, "height": 900})
        browser.close()
