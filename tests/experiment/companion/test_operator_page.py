"""The operator's page in Chromium, beside a live session that meets one fault after another."""

import re
import socket
import sys
from contextlib import closing, contextmanager

import pytest

from experiment.companion.operator_page import PageServer
from study.sessions import SessionInfo, find_session
from tests.experiment import live

SCREEN = {"width": 1280, "height": 600}  # what a browser leaves of 1280x720
TIMING = {"word": 0.1, "isi": [0.1, 0.1]}


def wait_for_banner(page, kind, words):
    page.wait_for_selector(f"#banner.{kind}:has-text('{words}')")
    assert words in page.title()
    assert ("ALARM" in page.title()) == (kind == "alarm")
    assert "EEG is being saved to" not in page.inner_text("body")


def wait_until_all_is_well(page):
    page.wait_for_selector("#banner", state="hidden")
    page.wait_for_selector("#health .good:has-text('The EEG is being saved to recording-')")
    assert "ALARM" not in page.title()


def is_in_view(page, selector):
    box = page.locator(selector).bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= SCREEN["height"]


def epochs_in_erp(page):
    return sum(map(int, re.findall(r"\((\d+)\)", page.locator("#erp").text_content())))


@contextmanager
def frozen(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


@pytest.mark.usefixtures("display")
def test_page_raises_an_alarm_for_each_fault_and_none_for_a_normal_end(tmp_path, page):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    study = live.make_study(tmp_path, 130, timing=TIMING, lsl={"page_port": port}, simulation={"noise": 5})
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.set_viewport_size(SCREEN)
    page.set_default_timeout(1000 * live.PATIENCE)

    with live.running(study, "--simulate", "--plan", study / "plan.tsv") as run:
        page.goto(address := run.page_address())
        page.wait_for_selector("#erp:has-text('deviant')")
        wait_until_all_is_well(page)
        assert all(is_in_view(page, part) for part in ("#erp", "#health"))

        with frozen(run.helper("amplifier")):
            wait_for_banner(page, "alarm", "No usable EEG")
            run.wait_for_record("screen", name="not_recording")
        wait_until_all_is_well(page)

        presenter = run.presenter()
        screens = [child for child in presenter.children(recursive=True) if child.cmdline()[:1] == ["Xvfb"]]
        assert len(screens) == (sys.platform == "linux")
        for process in (presenter, *screens):  # with its screen frozen, the presenter's other threads go on
            with frozen(process):
                wait_for_banner(page, "alarm", "screen has frozen")
            wait_until_all_is_well(page)

        before = epochs_in_erp(page)
        run.kill_presenter()
    page.wait_for_selector("#banner.alarm:has-text('--resume')")
    page.wait_for_function("() => /crashed|not answering/.test(document.title)")
    assert not re.search("running|being saved", page.inner_text("#status") + page.inner_text("#health"))
    page.mouse.wheel(0, 2000)
    page.wait_for_function("() => scrollY > 200")
    assert is_in_view(page, "#banner")

    with live.running(study, "--simulate", "--resume") as run:
        wait_until_all_is_well(page)
        page.wait_for_selector("#health:has-text('38 channels at 256 Hz')")
        assert epochs_in_erp(page) >= before > 0
        run.finish()
    page.wait_for_event("requestfailed")
    wait_for_banner(page, "ended", "The session is complete")
    text = page.inner_text("body")
    for expected in ("Simulated data", "trial 130 of 130: complete", "95% interval", "no reason to stop"):
        assert expected in text
    assert page.locator("#beliefs rect").count() == len(find_session(study, "01", 1, "simulated").info.categories)
    assert all(url.startswith(address) for url in requests)
    assert not errors


def test_page_draws_any_conditions_and_a_measure_below_zero_and_keeps_names_as_text(page):
    names = ["<b>good</b>", "anomalous", "related", "unrelated"]
    erp = {"times": [-0.1, 0.4, 0.8], "means": {name: [0, -len(name), 0] for name in names}}
    progress = dict.fromkeys(["block", "blocks", "trial", "trials", "minutes_left", "late_frames", "correct"], 1)
    view = {
        "progress": progress | {"screen": "question", "questions": 2, "nonwords": 0},
        "presenter": "running",
        "source": "external",
        "beliefs": [],
        "measure": "lm_surprisal",
        "trace": [(1, -2), (2, 3)],
        "eeg": {"erp": erp | {"counts": dict.fromkeys(names, 5)}, "window": (0.3, 0.5), "bad_channels": {}},
    }
    info = SessionInfo.model_construct(id="1", subject="01", session=1, mode="real")
    with closing(PageServer(info, 0, lambda: view)) as server:
        page.goto(server.address)
        page.wait_for_selector("#status:has-text('running')")
        assert all(f"{name} (5)" in page.locator("#erp").text_content() for name in names)
        colours = page.eval_on_selector_all(
            "#erp [stroke-width='2']", "all => all.map(one => one.getAttribute('stroke'))"
        )
        assert len(set(colours)) == len(names)
        assert all(words in page.inner_text("body") for words in ("lm surprisal", "−2.00", "Right answers\n1 of 2"))
        assert not page.is_visible("#beliefs")
        assert not page.is_visible("#hits")
        page.close()
