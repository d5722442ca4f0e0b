"""How soon the console's study page is on the screen for 400 analysed sessions of 3,200 trials.

One session is simulated and analysed, and its files are linked under 399 further IDs.
`watching` puts the console beside the benchmarks of frames and of live surprise, which take `--console`.
"""

import multiprocessing
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from analysis.preprocessing.cache import Cached
from analysis.sources.sessions import load_study
from experiment.processes.activity import current_activity
from experiment.simulation.simulate import simulate
from stimuli.new_study import init_study
from study.sessions import INFO_NAME, Session
from study.settings import load_settings
from tests.console.serving import launched
from tests.support import COMMAND

SESSIONS = 400


def make_study(study: Path) -> None:
    init_study(study)
    (study / "config.yaml").write_text("simulation: {channels: 15, sampling_rate: 128}\n", encoding="utf-8")
    (first,) = simulate(study)
    load_study(study, load_settings(study))
    people = ["participant_id\tgroup\tage"]
    for number in range(2, SESSIONS + 1):
        info = first.info.model_copy(update={"subject": f"sim{number:02d}"})
        session = Session(study / "sessions" / f"sub-{info.subject}" / "ses-1", info)
        shutil.copytree(first.folder, session.folder, copy_function=os.link, ignore=lambda *_: [INFO_NAME])
        (session.folder / INFO_NAME).write_text(info.model_dump_json(), encoding="utf-8")
        shutil.copytree(*(Cached(study / "results", one, "").folder for one in (first, session)), copy_function=os.link)
        people.append(f"{info.subject}\t{'ab'[number % 2]}\t{20 + number % 30}")
    (study / "participants.tsv").write_text("\n".join(people), encoding="utf-8")


def main(study: Path) -> None:
    make_study(study)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        with launched(*COMMAND, "open", study, "--no-browser") as (_, address):
            print(f"The console prints its address after {time.perf_counter() - began:.2f} s")
            for visit in range(1, 5):
                began = time.perf_counter()
                page.goto(address)
                page.evaluate("new Promise(requestAnimationFrame)")
                print(f"Visit {visit}: the study's page takes {time.perf_counter() - began:.2f} s (target: 1 s)")
            if page.locator("#sessions tbody tr:has-text(' of 3,2')").count() != SESSIONS:
                raise RuntimeError("the page lacks some sessions' usable trials")


@contextmanager
def watching(study: Path) -> Iterator[None]:
    """Have the console and Chromium, each in processes of their own, follow the session that this block runs."""
    context = multiprocessing.get_context("spawn")
    ready, done = context.Event(), context.Event()
    with launched(*COMMAND, "open", study, "--no-browser") as (_, address):
        watcher = context.Process(target=_watch, args=[study, address, ready, done], daemon=True)
        watcher.start()
        ready.wait(120)
        yield
        done.set()
        watcher.join()
    if watcher.exitcode:
        raise RuntimeError("the console did not show the session")


def _watch(study: Path, address: str, ready, done) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.goto(address)
        ready.set()
        while not current_activity(study):
            time.sleep(0.1)
        page.reload()
        page.get_by_text("Watch the session").click()
        page.wait_for_selector("#trace polyline", state="attached")
        done.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
