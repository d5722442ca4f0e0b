"""A lab day in Chromium, from the launcher to the report, with a mock amplifier and the keyboard alone."""

import csv
from dataclasses import replace

import psutil
import pytest

from experiment.processes.activity import current_activity, end_activity
from study.log import read_log
from study.notes import read_notes
from study.participants import read_participants
from study.sessions import list_sessions
from tests.console.serving import SHELL, kill, launched
from tests.experiment import live
from tests.experiment.keyboard import press
from tests.experiment.mock_amplifier import CAP, Program, sending

DESIGN = live.SMALL_DESIGN | {"blocks": 1, "practice_trials": 0}
NOTE = '=1+1 <img src=x> "Möhre"'


def reach(page, name):
    """Press Tab until the control with this text or label has the focus."""
    page.get_by_text(name).or_(page.get_by_label(name)).locator("visible=true").first.wait_for()
    has_focus = "name => [document.activeElement, ...document.activeElement.labels ?? []].some(one => "
    has_focus += "one !== document.body && one.innerText.trim().startsWith(name))"
    for _ in range(60):
        if page.evaluate(has_focus, name):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {name}")


def use(page, name):
    reach(page, name)
    page.keyboard.press("Enter")


def logged(study, kind, **fields):
    wanted = {"type": kind, **fields}.items()
    return [record for record in read_log(study / "sessions/sub-01/ses-1/log.jsonl") if wanted <= record.items()]


def play_participant(study, display, screen):
    live.wait_until(lambda: logged(study, "screen", name=screen), screen)
    press(display, "f")


@pytest.mark.timeout(900)
def test_from_the_launcher_through_check_run_kill_and_resume_to_the_report(tmp_path, page, display, look):
    study, stream, loose = tmp_path / "a study's folder", f"mock-{tmp_path.stat().st_ino}", {"Oz", "M2"}
    live.make_study(study, 50, design=DESIGN, timing={"word": 0.1, "isi": [0.05, 0.1]}, recording={"stream": stream})
    (study / "participants.tsv").write_text("participant_id\tgroup\tage\n")
    launcher = (*SHELL, next(study.glob("Open n400lab.*")), "--no-browser")
    errors = []
    page.on("pageerror", errors.append)
    page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    page.set_default_timeout(1000 * live.PATIENCE)

    def with_loose_electrodes(samples, times):
        return samples * [name not in loose for name in CAP], times

    try:
        with sending(replace(Program(), rate=128), name=stream, noise=8, spoil=with_loose_electrodes):
            with launched(*launcher, cwd=tmp_path, DISPLAY=display) as (console, address):
                page.goto(address)
                look("empty")
                use(page, "Next participant")
                assert page.get_by_label("Participant's ID").input_value() == "01"
                reach(page, "group")
                page.keyboard.type("control")
                look("participant")
                use(page, "Go on")

                page.wait_for_selector("#traces .faulty:has-text('Oz: flat')")
                assert page.locator("#traces canvas").count() == len(CAP)
                look("cap")
                use(page, "Go on to the check")
                page.wait_for_selector("#findings .failed:has-text('M2')")
                page.wait_for_selector("text=Check again")
                look("check-failed")
                loose.clear()
                use(page, "Check again")
                page.wait_for_selector("text=Everything is ready")
                look("check")
                page.get_by_label("Trials").select_option("plan.tsv")
                page.get_by_text("Start the session").dblclick()
                page.wait_for_selector("#status:has-text('reading the instructions')")
                first = current_activity(study)

                kill(console.pid)
                page.wait_for_selector("#banner.alarm:has-text('The console has been closed')")
                play_participant(study, display, "instructions")
                live.wait_until(lambda: logged(study, "stimulus", trial=20))
                press(display, "p")

            with launched(*launcher, DISPLAY=display) as (console, address):
                page.goto(address)
                use(page, "Watch the session")
                reach(page, "Note")
                page.keyboard.insert_text(NOTE)
                page.keyboard.press("Enter")
                page.wait_for_selector(".notes li")
                assert page.inner_text(".notes bdi") == NOTE
                assert current_activity(study).id == first.id
                page.wait_for_selector("#erp:has-text('deviant')")
                page.wait_for_selector("#status:has-text('paused')")
                look("watch")

                psutil.Process(current_activity(study).process.pid).kill()
                page.wait_for_selector("#banner.alarm:has-text('The session has crashed')")
                assert "ALARM" in page.title()
                look("crashed")
                use(page, study.name)
                page.wait_for_selector("text=Participant 01, session 1 is not finished")
                look("unfinished")
                use(page, "Resume 01")
                play_participant(study, display, "resumed")
                page.wait_for_selector("h2:has-text('The cap can come off')")
                look("summary")

                use(page, "Back to the study")
                use(page, "Make the analysis report")
                page.wait_for_selector("progress")
                look("working")
                with page.expect_popup() as report:
                    use(page, "Open the report")
                assert report.value.wait_for_selector("figure img").evaluate("async img => (await img.decode(), true)")
                use(page, "Back to the study")
                page.wait_for_selector("#sessions")
                row = page.locator("#sessions td").all_inner_texts()
                look("study")
                use(page, "Close the console")
                assert console.wait(live.PATIENCE) == 0
    finally:
        end_activity(study)

    (session,) = list_sessions(study)
    live.assert_each_trial_is_accounted_for(session)
    assert (len(session.plan()), len(logged(study, "start"))) == (50, 2)
    with (study / "results" / "trials.tsv").open(encoding="utf-8") as file:
        usable = [trial["reason"] in ("", "non-word") for trial in csv.DictReader(file, delimiter="\t")]
    assert row[:2] + row[3:7] == ["01", "1", "control", "", "complete", "saved"]
    assert row[7].startswith(f"{sum(usable)} of 50")
    assert read_participants(study).frame.group.to_dict() == {"01": "control"}
    assert [note.note for note in read_notes(session)] == [NOTE]
    assert not errors
