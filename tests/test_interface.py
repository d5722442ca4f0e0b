import re
import subprocess
import sys

import pytest

import n400lab as package
from tests.support import ROOT, n400lab

TABLE = ROOT / "tests" / "fixtures" / "lmertest" / "simulated.csv"
HEAVY = {"numpy", "pandas", "scipy", "matplotlib", "mne", "psychopy", "pylsl", "wordfreq"}


def imported(*arguments, cwd=None):
    output = n400lab(*arguments, cwd=cwd, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return HEAVY & set(re.findall(r"\| +(\w+)$", output, re.MULTILINE))


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [
        (["--help"], set()),
        (["init", "study"], set()),
        (["design", ROOT], {"numpy", "pandas", "scipy"}),
        (
            ["fit", TABLE, "y ~ x + (1 | subject)"],
            {"numpy", "pandas", "scipy"},
        ),
    ],
)
def test_command_imports_only_what_it_uses(tmp_path, arguments, needed):
    assert imported(*arguments, cwd=tmp_path) == needed


def test_each_python_name_exists_and_is_documented():
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for name in package.__all__:
        assert getattr(package, name).__doc__
        assert re.search(rf"\b{name}\b", manual), name


def test_users_own_module_goes_on_working_beside_ours(tmp_path):
    (tmp_path / "model.py").write_text("answer = 42", encoding="utf-8")
    script = "import n400lab, model; n400lab.init_study('s'); print(len(n400lab.design_study('s').plan), model.answer)"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["3220", "42"], done.stderr


SPAWNING = """
import multiprocessing
import n400lab

def make(folder):
    n400lab.init_study(folder)
    return n400lab.load_settings(folder)

def tau_of(settings):
    return settings.model.tau

if __name__ == "__main__":
    def in_a_new_worker(function, argument):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply_async(function, [argument]).get(100)

    settings = in_a_new_worker(make, "s")
    print(in_a_new_worker(tau_of, settings), in_a_new_worker(n400lab.load_settings, "s") == settings)
"""


def test_spawned_workers_and_their_parent_survive_a_users_study_py(tmp_path):
    (tmp_path / "study.py").write_text(SPAWNING, encoding="utf-8")
    done = subprocess.run([sys.executable, "study.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["3.0", "True"], done.stderr


def test_an_error_names_an_option_as_each_front_end_spells_it(tmp_path):
    with pytest.raises(package.InputError, match="go with `out`") as raised:
        package.analyze(TABLE)
    assert raised.value.options == ["out"]
    assert "go with --out." in n400lab("analyze", TABLE, expect=2).stderr


def test_a_reporter_hears_progress_and_can_cancel(tmp_path, capsys):
    heard = []

    class Impatient(package.Reporter):
        def progress(self, task, done, total):
            heard.append((done, total))

        def cancelled(self):
            return len(heard) > 3

    with package.reporting_to(Impatient()), pytest.raises(package.Cancelled):
        package.design_study(ROOT, optimize="tau")
    assert [done for done, _ in heard[:4]] == [0, 1, 2, 3]
    assert capsys.readouterr() == ("", "")


def test_demo_finds_its_planted_effect_and_leaves_a_used_folder_alone(tmp_path, display):
    output = n400lab("demo", cwd=tmp_path, env={"DISPLAY": display}).stdout
    report = tmp_path / "n400lab-demo" / "results" / "report.html"
    assert str(report.resolve()) in output
    assert '"found": true' in report.with_name("results.json").read_text(encoding="utf-8")
    assert "is not empty" in n400lab("demo", report.parent, expect=2).stderr
