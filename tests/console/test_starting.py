"""The ways to start the console with no command typed. scripts/wine runs them on Windows' Python."""

import os
import shutil
import subprocess
import sys

import pytest

from stimuli.new_study import init_study
from study.launcher import write_launcher
from tests.console.serving import SHELL, Client, launched, serving
from tests.experiment.live import wait_until
from tests.support import ROOT, n400lab


def test_launcher_opens_its_own_study_after_a_move_and_beside_a_labs_own_modules(tmp_path):
    init_study(tmp_path / "first")
    study = (tmp_path / "first").rename(tmp_path / "Jörg's study (2)")
    for name in ("analysis.py", "study.py"):
        (study / name).write_text("raise SystemExit('the lab has a file of this name')")
    (launcher,) = study.glob("Open n400lab.*")
    with launched(*SHELL, launcher, "--no-browser", cwd=study) as (_, address):
        assert "<h1>Jörg&#39;s study (2)</h1>" in Client(address).get("/").text


@pytest.mark.skipif(sys.platform == "win32", reason="uses a shell script as the command")
def test_launcher_from_another_computer_uses_this_ones_command_or_says_what_to_do(tmp_path):
    launcher = write_launcher(tmp_path, python=str(tmp_path / "it's gone"))
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))

    def start():
        return subprocess.run([launcher], env={"PATH": str(tmp_path)}, capture_output=True, text=True)

    assert "n400lab was not found" in start().stderr
    (tmp_path / "n400lab").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "n400lab").chmod(0o755)
    assert start().stdout == f"open {tmp_path}\n"


def test_each_system_gets_a_file_that_it_runs_and_keeps_an_edited_one(tmp_path):
    names = [write_launcher(tmp_path, system).name for system in ("win32", "darwin", "linux")]
    assert names == ["Open n400lab.cmd", "Open n400lab.command", "Open n400lab.sh"]
    assert os.access(tmp_path / names[1], os.X_OK)
    (tmp_path / names[0]).write_text("edited")
    assert write_launcher(tmp_path, "win32").read_text() == "edited"


def test_psychopys_runner_gets_a_browser_that_asks_for_the_study(tmp_path):
    init_study(tmp_path / "study")
    opened, script = tmp_path / "opened.txt", ROOT / "experiment" / "__main__.py"
    (tmp_path / "browser.py").write_text(f"import sys; open({str(opened)!r}, 'w').write(sys.argv[1])")
    browser = f'"{sys.executable}" "{tmp_path / "browser.py"}" %s'.replace("\\", "/")
    with launched(sys.executable, "-u", script, "--pilot", cwd=script.parent, BROWSER=browser) as (_, address):
        client = Client(address)
        assert "Which study?" in client.get("/").text
        assert "is not a study" in client.post("/", folder=tmp_path).text
        assert "Next participant" in client.post("/", folder=f'"{tmp_path / "study"}"').text
        assert wait_until(lambda: opened.exists() and opened.read_text()) == address


def test_the_chooser_lists_the_studies_nearby_and_the_console_can_be_closed(tmp_path, monkeypatch, page, look):
    init_study(tmp_path / "here" / "first")
    monkeypatch.chdir(tmp_path / "here")
    with serving(None) as client:
        page.goto(client.address)
        look("chooser")
        page.get_by_text("Open first").click()
        page.get_by_text("Close the console").click()
        page.wait_for_selector("text=The console is closed")
        look("closed")


def test_a_folder_that_is_no_study_is_refused(tmp_path):
    assert "has no config.yaml" in n400lab("open", tmp_path, "--no-browser", expect=2).stderr
    assert not list(tmp_path.iterdir())
