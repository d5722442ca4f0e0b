"""From a fault in a simulated session to the red banner on the operator's page. It needs Xvfb and Chromium."""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.experiment import live


def time_alarm(page: Page, name: str, fault: Callable[[], object], mend: Callable[[], object] = str) -> None:
    page.wait_for_selector("#health .good:has-text('The EEG is being saved')")
    began = time.monotonic()
    fault()
    try:
        page.wait_for_function("() => document.title.includes('ALARM')")
        print(f"{name}: {time.monotonic() - began:.1f} s to {page.title()!r}", flush=True)
    finally:
        mend()


def main(study: Path) -> None:
    live.make_study(study, timing={"word": 1.0})
    with sync_playwright() as playwright, live.running(study, "--simulate") as run:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(run.page_address())
        run.wait_for_record("stimulus")
        amplifier, presenter = run.helper("amplifier"), run.presenter()
        time_alarm(page, "The amplifier falls silent", amplifier.suspend, amplifier.resume)
        time_alarm(page, "The presenter freezes", presenter.suspend, presenter.resume)
        time_alarm(page, "The presenter is killed", presenter.kill)
    print("Target: at most 3 s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
