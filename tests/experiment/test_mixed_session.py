"""One live session with every kind of stimulus. benchmarks/examples.py takes each example through in full."""

import hashlib

import pandas as pd

from stimuli.new_study import init_study
from stimuli.planning import make_plan
from study.formats.tables import write_table
from study.sessions import list_sessions
from study.settings import load_settings
from tests.experiment.live import read_tsv, running

CONFIG = """
lsl: {page_port: 0}
stimuli: {language: en}
timing: {word: 0.1}
sentences: {table: stimuli/sentences.csv, word: 0.05, blank: 0.05, end_blank: 0.1, pause: [0.2, 0.2]}
simulation: {channels: 8, sampling_rate: 128}
"""
FILES = ["stimuli/pictures/star-1.png", "stimuli/sounds/400-1.wav", "stimuli/sounds/noise-1.wav"]


def test_sentences_pictures_and_sounds_survive_a_kill_in_mid_sentence(tmp_path, display, monkeypatch):
    for example in ("pictures", "tones", "sentences"):
        (tmp_path / "config.yaml").unlink(missing_ok=True)
        init_study(tmp_path, language="en", example=example)
    (tmp_path / "config.yaml").write_text(CONFIG, encoding="utf-8")
    words = make_plan(tmp_path, load_settings(tmp_path), 1).head(13).assign(block=1)
    words.loc[2, "planned_duration"] = 5.0  # time enough for the kill
    media = pd.DataFrame({"text": ["star", "tone", "hiss"], "kind": ["word", "word", "nonword"], "file": FILES})
    plan = pd.concat([words, media.assign(block=1, isi=0.3, sentence=[1, 2, None])], ignore_index=True)
    write_table(tmp_path / "plan.tsv", plan.assign(trial=plan.index + 1))
    monkeypatch.setenv("PULSE_SERVER", f"unix:{tmp_path}/none")  # keeps a developer's speakers quiet

    with running(tmp_path, "--simulate", "--plan", tmp_path / "plan.tsv", display=display) as run:
        run.wait_for_record("stimulus", trial=3)
        run.kill_presenter()
    with running(tmp_path, "--simulate", "--resume", display=display) as run:
        output = run.finish()

    (session,) = list_sessions(tmp_path)
    events = read_tsv(session.folder / "events.tsv")
    assert " ".join(events.text) == "My uncle plays The shop closes early in winter. star tone hiss"
    assert "Left out: 4 words" in output and " of 1 questions answered correctly" in output
    assert "0 words missing" in output and "0 markers lost" in output
    assert events.text[events.answer_given.notna()].tolist() == ["winter."]
    assert events.text[events.sound_onset.notna()].tolist() == ["tone", "hiss"]
    hashes = {name: hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() for name in FILES}
    assert dict(read_tsv(session.folder / "files.tsv").to_numpy()) == hashes
