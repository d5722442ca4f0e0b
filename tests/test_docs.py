"""The manual's commands and scripts, run by the built wheel in a folder as awkward as a user's."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import threading
import tomllib
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import mne
import pandas as pd
import pytest
import yaml

from analysis.bids.exporting import export_bids
from stimuli.new_study import init_study
from study.formats.yaml_files import read_yaml
from study.settings import Settings
from tests.analysis.made_up import add, configure, make_eeg, make_log
from tests.experiment import live
from tests.experiment.keyboard import press
from tests.experiment.mock_amplifier import amplifier, settings_for
from tests.support import ROOT

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}
# Each of these needs a download, a second computer or the authors' data, and has a test of its own but for the first.
NOT_RUN = ("--embed", "n400lab companion", "lindborg2023")
SMALL_CAP = {"channels": 15, "sampling_rate": 128}
SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("n400lab ")]
    return [shlex.split(line, comments=True) for line in lines if not any(part in line for part in NOT_RUN)]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The scripts' folder of an environment with the wheel and our dependencies, or of the one in N400LAB_INSTALL."""
    if given := os.environ.get("N400LAB_INSTALL"):
        return Path(given, SCRIPTS)
    if not (uv := shutil.which("uv")):
        pytest.skip("needs uv to build the wheel")
    home = tmp_path_factory.mktemp("install")
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", home, ROOT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, home / "env"], check=True)
    options = ["--quiet", "--no-deps", "--compile-bytecode", "--python", home / "env"]
    subprocess.run([uv, "pip", "install", *options, *home.glob("*.whl")], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home / "env"}))
    ours = sysconfig.get_path("purelib")
    (packages / "dependencies.pth").write_text(f"import site; site.addsitedir({ours!r})", encoding="utf-8")
    return home / "env" / SCRIPTS


@pytest.fixture
def desk(tmp_path, monkeypatch):
    folder = tmp_path / "Meine Studien für Jürgen"
    folder.mkdir()
    for name in ("analysis.py", "model.py", "study.py"):
        (folder / name).write_text("raise SystemExit('the user\\'s own file was imported')", encoding="utf-8")
    monkeypatch.chdir(folder)
    with mne.use_log_level("error"):
        yield folder


@pytest.fixture
def follow(installed, desk):
    """Run commands as they are written, and return all that they print."""

    def run(lines, **environment):
        output = ""
        for program, *arguments in lines:
            done = subprocess.run(
                [installed / program, *arguments],
                env=os.environ | {"PYTHONUTF8": "1"} | environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                timeout=live.PATIENCE,
            )
            assert done.returncode == 0, f"{arguments}\n{done.stdout}{done.stderr}"
            output += done.stdout
        return output

    return run


def change_settings(study, **sections):
    config = yaml.safe_load((study / "config.yaml").read_bytes())
    config |= {name: config[name] | values for name, values in sections.items()}
    (study / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")


@contextmanager
def a_lab(study, display):
    """Shorten a study to 24 words, plug in an amplifier, and seat someone who keeps pressing the keys."""
    stream, stop = uuid.uuid4().hex, threading.Event()
    words = pd.read_csv(study / "stimuli" / "words.csv").groupby("category").head(4).head(12)
    words.to_csv(study / "stimuli" / "words.csv", index=False)
    design = {"run_lengths": [4], "repetitions": 2, "blocks": 2, "catch_trials": 0, "practice_trials": 0}
    config = yaml.safe_load((study / "config.yaml").read_text(encoding="utf-8"))
    config |= {"design": design, "timing": live.QUICK, "lsl": {"page_port": 0}} | settings_for(stream)
    (study / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")

    def keep_pressing():
        while not stop.wait(0.2):
            press(display, "f", "j", "space", seconds=0.02)

    with ExitStack() as stack:
        stack.enter_context(amplifier(name=stream))
        (person := threading.Thread(target=keep_pressing)).start()
        stack.callback(person.join)
        stack.callback(stop.set)
        yield


def test_type_checkers_see_the_real_signatures(installed, tmp_path):
    (tmp_path / "script.py").write_text("import n400lab\nreveal_type(n400lab.analyze)\nn400lab.analyse", "utf-8")
    mypy = [sys.executable, "-m", "mypy", "--python-executable", shutil.which("python", path=installed), "script.py"]
    unrelated = "[mypy-numpy.*,matplotlib.*,xarray.*,torch.*,transformers.*,dask.*,distributed.*]"  # a minute to read
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\n{unrelated}\nfollow_imports=skip\nfollow_imports_for_stubs=True", "utf-8"
    )
    output = subprocess.run(mypy, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.search(r"Revealed type is .def \(source: .*DataFrame.* roi: .*-> analysis.analyze.Analysis", output), (
        output
    )
    assert 'has no attribute "analyse"' in output


@pytest.mark.slow
def test_readme_goes_from_a_new_study_to_its_report(follow, desk, display):
    lines = commands("README")
    assert "Problems: none" in follow(lines[:2])
    with a_lab(desk / "my-study", display):
        assert "0 markers lost" in follow(lines[2:], DISPLAY=display)
    assert (desk / "my-study" / "results" / "report.html").exists()


def test_tutorial_on_piloting(follow, desk):
    init, *later = commands("pilot-a-list")
    follow([init])
    words = desk / "my-study" / "stimuli" / "words.csv"
    right = words.read_text(encoding="utf-8")
    words.write_text(right.replace("cabin", "violin").replace("pelican", "pellican"), encoding="utf-8")
    complaints = follow(later[:1])
    assert "violin" in complaints and "pellican" in complaints
    words.write_text(right, encoding="utf-8")
    output = follow(later[1:])
    assert "Problems: none" in output and "pellican" not in output
    assert (desk / "my-study" / "results" / "power.html").exists()


def test_tutorial_on_running(follow, desk, display):
    init, rehearse, resume, *later = commands("run-a-study")
    follow([init])
    study = desk / "my-study"
    change_settings(study, timing={"word": 0.02, "isi": [0.02, 0.03]}, lsl={"page_port": 0}, simulation=SMALL_CAP)
    with live.running(study, *rehearse[5:], display=display) as run:
        run.wait_for_record("trial_end", 3)
        press(display, "Escape")
        run.wait_for_record("screen", name="confirm_quit")
        press(display, "Return")
        run.process.wait(live.PATIENCE)
    assert "is complete" in follow([resume], DISPLAY=display)
    shutil.rmtree(study / "sessions")  # it was too hurried to hold an N400
    change_settings(study, timing={"word": 0.5, "isi": [0.5, 0.7]})
    follow(later)
    levels = json.loads((study / "results" / "results.json").read_bytes())["by"]["levels"]
    assert levels["volatile"]["tau"]["estimate"] == pytest.approx(1.5, rel=0.5)
    assert levels["stable"]["tau"]["estimate"] == pytest.approx(8, rel=0.5)
    assert len([*(desk / "my-dataset").glob("sub-*")]) == 3


def test_tutorial_on_reanalysing(follow, desk):
    init, *later = commands("reanalyse-data")
    follow([init])
    change_settings(desk / "their-study", simulation=SMALL_CAP)
    output = follow(later)
    assert "bayesian_surprise:conditionvolatile" in output and "bayesian_surprise is significant" in output
    assert json.loads((desk / "my-study" / "results" / "results.json").read_bytes())["effect"]["found"]
    assert (desk / "length-results" / "report.html").exists() and (desk / "over-time" / "report.html").exists()


def test_running_a_session(follow, desk, display):
    init_study(desk / "my-study")
    with a_lab(desk / "my-study", display):
        output = follow(commands("sessions"), DISPLAY=display)
    assert "f and j arrived" in output
    assert re.findall(r"The (\w+) session in .* is complete", output) == ["real", "simulated", "real"]


@pytest.mark.slow
def test_piloting_a_list(follow, desk, display):
    lines = commands("piloting")
    follow(lines[:2])
    words = pd.read_csv(desk / "my-study" / "stimuli" / "words.csv")
    words.to_csv("pool.csv", sep=";", index=False)
    words[["word"]].join(pd.get_dummies(words.category, dtype=int)).to_csv("norms.csv", index=False)
    follow(commands("plans") + commands("power"))
    with a_lab(desk / "my-study", display):
        assert "The pilot session" in follow(lines[2:], DISPLAY=display)
    assert len(pd.read_csv(desk / "my-study" / "stimuli" / "new-nonwords.csv")) == 220


def test_reanalysing_recordings(follow, desk):
    study, logs = configure(desk / "my-study"), [make_log(80, seed=seed) for seed in range(3)]
    for name in ("eeg", "logs"):
        (desk / name).mkdir()
    theirs = configure(desk / "theirs")
    add(theirs, logs[0], make_eeg(logs[0]).save(desk / "eeg" / "06_raw.fif"), subject="06")
    export_bids(theirs, desk / "their-dataset")
    add(study, logs[1], make_eeg(logs[1]).save(desk / "eeg" / "07.bdf"), subject="07")
    (study / "sessions" / "sub-07" / "ses-1" / "recordings.json").unlink()
    logs[2].rename(columns={"category": "Kategorie"}).to_csv(desk / "logs" / "08.csv", index=False)
    eeg, middle = make_eeg(logs[2]), int(128 * (logs[2].onset[40] - 0.4))
    for name, part in [("08a", eeg[:middle]), ("08b", eeg[middle:])]:
        raw = part.raw(triggers=False)
        raw.set_annotations(mne.annotations_from_events(mne.find_events(part.raw()), 128, "Stimulus/S{:3d}".format))
        raw.export(desk / "eeg" / f"{name}.vhdr")

    assert follow(commands("recordings")).count("matched 80 of 80 trials") == 3
    assert sorted(path.name for path in (desk / "my-dataset").glob("sub-*")) == ["sub-06", "sub-07", "sub-08"]


def test_analysing_tables_and_using_python(follow, desk):
    study = live.make_study(desk / "my-study", timing={}, simulation={"channels": 15, "sampling_rate": 128})
    (desk / "script.py").write_text("".join(blocks("python", "python")), encoding="utf-8")
    assert "'found': " in follow([["python", "script.py"]])
    trials = pd.read_csv(study / "results" / "trials.tsv", sep="\t").query("kind == 'word' and block > 0")
    trials[["subject", "item", "category", "amplitude"]].to_csv("trials.csv", index=False)
    words = trials[["item", "category"]].drop_duplicates().rename(columns={"item": "ID"})
    words.to_csv("words.csv", index=False)
    trials[["subject"]].assign(word_no=trials.item, N400=trials.amplitude).to_csv("n400.csv", index=False)
    pages = ["statistics", "tables", "mixed-models", "regression"]
    assert "REML criterion" in follow([line for page in pages for line in commands(page)])


@pytest.mark.slow
def test_sentences(follow):
    assert "anomalous" in follow(commands("stimuli"))


def test_uv_gets_the_same_overrides_in_a_clone_and_as_a_tool():
    listed = [line for line in (ROOT / "overrides.txt").read_text(encoding="utf-8").splitlines() if line[0] != "#"]
    with (ROOT / "pyproject.toml").open("rb") as file:
        assert listed == tomllib.load(file)["tool"]["uv"]["override-dependencies"]


@pytest.mark.slow
def test_neural_semantics(follow, desk):
    lines = commands("semantics")
    plan = next(number for number, line in enumerate(lines) if line[2] == "plan")
    assert "176 understood" in follow(lines[:plan])
    (desk / "reading" / "config.yaml").write_text(blocks("semantics", "yaml")[-1], encoding="utf-8")
    assert "network surprisal" in follow(lines[plan:]).lower()


@pytest.mark.parametrize("page", [page for page in PAGES if page != "semantics"])
def test_settings_on_a_page_are_valid(page, tmp_path):
    for block in blocks(page, "yaml"):
        (tmp_path / "config.yaml").write_text(block, encoding="utf-8")
        assert read_yaml(tmp_path / "config.yaml", Settings) != Settings()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text(encoding="utf-8")):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
