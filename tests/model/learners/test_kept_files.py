from model.learners.kept_files import keep_learner_files
from model.learners.registry import load_learners
from study.settings.model import ModelSettings

LEARNER = """
from . import model

class Learner:
    measures = {"constant": False}

    def reset(self, tau):
        pass
"""


def kept(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_session_keeps_each_version_of_its_learners_files_and_no_others(tmp_path):
    study, session, norms = tmp_path / "study", tmp_path / "session", "word,flies\nowl,1\nsaw,0\n"
    study.mkdir()
    for name, text in {"own.py": LEARNER, "model.py": "SIZE = 1", "unused.py": "", "../norms.csv": norms}.items():
        (study / name).write_text(text)
    keep_learner_files(study, ModelSettings(), session)
    assert not session.exists()

    settings = ModelSettings(learners=["own.py"], features="../norms.csv")
    load_learners(study, settings)
    outside = "/".join(["elsewhere", *tmp_path.resolve().parts[1:], "norms.csv"])
    first = {"learners/own.py": LEARNER, "learners/model.py": "SIZE = 1", f"learners/{outside}": norms}
    for _ in range(2):
        keep_learner_files(study, settings, session)
        assert kept(session) == first

    (study / "model.py").write_text("SIZE = 22")
    keep_learner_files(study, settings, session)
    assert kept(session / "learners") == {name.removeprefix("learners/"): text for name, text in first.items()}
    assert kept(session / "learners-2") == {"own.py": LEARNER, "model.py": "SIZE = 22", outside: norms}
