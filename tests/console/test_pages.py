"""The console's pages on studies that stand still."""

import html
import json
import re
import shutil
import subprocess
import sys

import pytest

from experiment.processes.activity import Activity, Process, activity_path, tracking
from n400lab.console.overview import LogEnd, log_end, next_free_id
from study.log import LOG_FORMAT, append_records, plan_rows
from study.notes import read_notes
from study.participants import read_participants
from study.plans import read_plan
from study.sessions import create_session, list_sessions
from study.settings import load_settings
from tests.console.serving import serving
from tests.experiment.live import wait_until
from tests.experiment.recorded_sessions import make_study
from tests.support import ROOT

MARKUP = "<img src=x>"


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path, "absent")


@pytest.fixture
def client(study):
    with serving(study) as client:
        yield client


def add_session(study, subject, *, trials=6, reason="completed", **details):
    plan, details = read_plan(study / "plan.tsv"), {"response_key": "f", **details}
    session = create_session(
        study, subject, 1, "real", settings=load_settings(study), plan=plan, seed=1, details=details
    )
    records = [{"type": "start", "time": 0, "format": LOG_FORMAT, "wall_time": 0}]
    records += [{"type": "stimulus", "time": row["trial"], "code": 1, **row} for row in plan_rows(plan)[:trials]]
    records += [{"type": "end", "time": 9, "reason": reason}] * bool(reason)
    append_records(session.log_path, [record | {"seq": place} for place, record in enumerate(records)])
    return session


def table_of(answer):
    """Return the study's table by participant."""
    rows = [re.split("<t[dh][^>]*>", row)[1:] for row in answer.text.partition("</table>")[0].split("<tr>")[1:]]
    head, *rows = [[" ".join(html.unescape(re.sub("<.*?>", "", cell)).split()) for cell in row] for row in rows]
    return {row[0]: dict(zip(head, row, strict=True)) for row in rows}


@pytest.mark.parametrize(
    ("used", "listed", "expected"),
    [
        ([], "", "01"),
        (["01", "02", "09"], "", "10"),
        (["test", "P009"], "", "P010"),
        (["99"], "", "100"),
        (["07", "03"], "", "08"),
        (["01"], "1,\n2,ill\n3,", "3"),
        (["a01"], "sub-a01,\nsub-b01,", "b01"),
        (["01"], "01,\n02,ill", "03"),
    ],
)
def test_next_free_id(tmp_path, used, listed, expected):
    (tmp_path / "participants.tsv").write_text(f"participant_id,exclude\n{listed}")
    assert next_free_id(used, read_participants(tmp_path)).lstrip("0") == expected.lstrip("0")
    assert listed or next_free_id(used, read_participants(tmp_path)) == expected


def test_the_end_of_a_log_is_found_behind_any_number_of_keys_and_a_torn_line(tmp_path):
    path = tmp_path / "log.jsonl"
    assert log_end(path) == LogEnd(0, None)
    records = [{"type": "stimulus", "trial": 7}, *[{"type": "key"}] * 5000, {"type": "end", "reason": "quit"}]
    path.write_text(text := "".join(json.dumps(record) + "\n" for record in records))
    assert log_end(path) == LogEnd(7, "quit")
    path.write_text(text + '{"type": "start"}\n{"type": "stim')
    assert log_end(path) == LogEnd(7, None)


def test_study_at_a_glance_offers_resume_first_and_keeps_text_as_text(study, client):
    (study / "participants.tsv").write_text(f"participant_id\tage\tGroup\texclude\n1\t23\t{MARKUP}\t\n03\t\tb\till\n")
    (add_session(study, "01", list="B").folder / "recording-1.xdf").touch()
    add_session(study, "02", trials=4, reason=None)
    (add_session(study, "03", trials=1, reason="quit").folder / "recordings.json").write_text("{")
    answer = client.get("/")
    table = table_of(answer)
    assert [[table[name][column] for column in ("Group", "List", "State", "Recording")] for name in sorted(table)] == [
        [MARKUP, "B", "complete", "saved"],
        ["", "", "unfinished", "missing"],
        ["b", "", "unfinished excluded: ill", "missing"],
    ]
    assert answer.text.index("Resume 02") < answer.text.index("Next participant")
    assert "It stopped after trial 4" in answer.text
    assert "Resume 03" not in answer.text
    assert MARKUP not in answer.text + client.get("/participant").text

    assert "Resume 02" not in client.post("/session/real/02/1/exclude", reason="headache").text
    assert read_participants(study).excluded(["01", "02"]) == {"02": "did not finish: headache"}


def test_damaged_tables_hide_neither_resume_nor_the_summary(study, client):
    (add_session(study, "01", trials=2, reason=None).folder / "notes.tsv").write_text("nothing\n")
    (study / "participants.tsv").write_text("name\nAda\n")
    assert all(words in client.get("/").text for words in ("Resume 01", "does not say whom each row is about"))
    assert all(words in client.get("/session/real/01/1/summary").text for words in ("Keep the cap on", "notes.tsv"))


def test_a_study_of_the_first_release_is_listed_whole(tmp_path):
    study = shutil.copytree(ROOT / "tests" / "fixtures" / "study-1", tmp_path / "study")
    with serving(study) as client:
        links = re.findall(r'<tr><td><a href="(.*?)"', client.get("/").text)
        assert len(links) == len(list_sessions(study)) > 0
        assert {client.get(link).status for link in links} == {200}


def test_participants_fields_go_to_the_right_person_alone(study, client):
    path = study / "participants.tsv"
    path.write_text(before := "participant_id\tgroup\nsub-01\ta\nsub-02\tb\n")
    fields = {"shown_for": "01", "field:group": "a"}
    assert "The fields were another person" in client.post("/participant", subject="02", **fields).text
    assert client.post("/participant", subject="01", mode="simulated", **fields | {"field:group": "c"}).status == 200
    assert path.read_text() == before
    assert "Checklist" in client.post("/participant", subject="01", **fields | {"field:group": "=c"}).text
    assert path.read_text() == before.replace("\ta", "\t'=c")


def test_an_id_that_is_taken_or_mistyped_is_refused_in_the_consoles_own_words(study, client):
    add_session(study, "S01")
    add_session(study, "S02", trials=1, reason="quit")
    refusals = {("S01", 1): "exists already", ("s1", 2): 'Use the ID "S01"', ("../a", 1): "ID", ("a", 0): "from 1"}
    for (subject, session), words in refusals.items():
        answer = client.post("/participant", subject=subject, session=session)
        assert (answer.status, words in html.unescape(answer.text)) == (400, True), subject
    assert "Keep the cap on" in client.post("/participant", subject="S02").text
    assert client.post("/session/real/S03/1/start", plan="../plan.tsv").status == 400


def test_notes_keep_their_time_trial_and_text(study, client):
    session = add_session(study, "01", trials=3, reason=None)
    typed = ['=A1 "quoted"', "NA", f"{MARKUP} שלום", "two\r\nlines\tand a tab"]
    for text in typed:
        answer = client.post("/session/real/01/1/note", note=text)
    assert MARKUP not in answer.text
    assert [note.note for note in read_notes(session)] == [*typed[:3], "two lines and a tab"]
    assert all(note.trial == "3" and note.time >= session.info.created for note in read_notes(session))
    assert client.post("/session/real/01/1/note", note=" ").status == 400


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8"])
def test_a_note_can_be_added_to_a_file_that_a_spreadsheet_has_saved(study, client, encoding):
    session = add_session(study, "01", trials=3, reason=None)
    (session.folder / "notes.tsv").write_bytes("time\ttrial\tnote\r\n9:00\t1\tmüde".encode(encoding))
    client.post("/session/real/01/1/note", note="Öl")
    assert [note.note for note in read_notes(session)] == ["müde", "Öl"]


def test_a_frozen_session_is_ended_only_from_its_own_page_and_can_then_be_resumed(study, client, page, look):
    add_session(study, "01", trials=3, reason=None)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as frozen:
        activity = Activity(task="run", subject="01", state="running", began=0, process=Process.of(frozen.pid))
        activity_path(study).parent.mkdir()
        activity_path(study).write_text(activity.model_dump_json())
        client.post("/end", id="an earlier one")
        assert frozen.poll() is None
        other = page.context.browser.new_page()
        other.goto(client.address)
        page.goto(client.address)
        page.wait_for_selector("#banner.alarm:has-text('not answering')")
        page.get_by_text("Go to the session").click()
        page.get_by_text("End the session", exact=True).click()
        look("force")
        page.get_by_text("Yes, end it").click()
        page.wait_for_selector("#banner.alarm:has-text('crashed') >> text='Resume'")
        assert frozen.wait(10)
    other.wait_for_selector("text=Resume 01")
    assert "ALARM" in other.title()
    page.get_by_text("Read the summary").click()
    page.get_by_text("The participant cannot go on").click()
    look("summary-unfinished")


def test_a_refused_report_offers_its_answer_and_can_be_stopped(study, client):
    add_session(study, "01")
    (study / "config.yaml").write_text("stimuli: {language: en}\nrecording: {source: none}")
    add_session(study, "02")
    assert table_of(client.get("/"))["02"]["Recording"] == "no EEG"
    client.post("/reports/analysis")
    refusal = wait_until(lambda: " data-busy>" not in (text := client.get("/work").text) and text)
    assert "has no recording" in refusal
    assert "<button>Leave those sessions out" in refusal
    work = re.search('name="id" value="(.*?)"', refusal)[1]
    (study / "config.yaml").write_text("unknown: 1")  # so that it cannot succeed before it is stopped
    assert " data-busy>" in client.post("/work/again", id=work, skip_broken="").text
    assert "It was stopped" in client.post("/work/stop").text


def test_a_session_from_a_terminal_is_found_and_nothing_can_start_beside_it(study, client):
    with tracking(study, Activity(task="run", subject="01")):
        assert "Participant 01, session 1 is running" in client.get("/").text
        assert 'id="status"' in client.post("/session/real/01/1/start").text
        for path in ("/session/real/02/1/start", "/session/real/02/1/check", "/reports/power"):
            answer = client.post(path)
            assert (answer.status, "is running" in answer.text) == (400, True), path
        assert "traces are off" in client.post("/session/real/02/1/traces").text
