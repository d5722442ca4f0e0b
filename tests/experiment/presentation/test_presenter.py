"""The presenter's decisions, on a made-up clock. test_live_session.py runs it with the real parts."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment.equipment.trigger_ports import TriggerPorts
from experiment.presentation.presenter import Presenter, Task
from experiment.presentation.progress import Progress
from experiment.presentation.texts import load_texts
from study.errors import InputError
from study.log import events_from
from study.settings import Settings

TEXTS = load_texts(None, Settings(stimuli={"language": "en"}))


class Lab:
    """Stands in for the screen, keyboard, event_log and supervisor. Someone presses the right key on each message."""

    def __init__(self, *, rate=60, blocks=(1, 1, 1), kind="word", external=False):
        self.period, self.last_flip, self.late_frames, self.last_seq = 1 / rate, 0.0, 0, 0
        self.records, self.messages, self.presses, self.stalls = [], [], [], {}
        self.answers = {"instructions": ["f"], "resumed": ["f"], "confirm_recording": ["return"]}
        self.unfocused, self.last_typing = (0, 0), -9
        self.disk_seconds, self.outage, self.word, self.words = 0, (0, 0), None, []
        row = {"kind": kind, "category": "c", "run": 1, "position": 1, "isi": 0.5, "code": 1}
        self.plan = [row | {"trial": n, "block": block, "text": f"w{n}"} for n, block in enumerate(blocks, 1)]
        self.progress = Progress(self.plan, 1.0)
        self.supervisor = SimpleNamespace(
            **dict.fromkeys(["recorder_ready", "companion_settled", "companion_has"], lambda *_: True),
            needs_operator=lambda: external,
            trouble=lambda: "No EEG" if self.outage[0] < self.last_flip < self.outage[1] else None,
            failure=lambda: None,
            take_notes=list,
            take_doubt=lambda: None,
            note_frame=lambda focused: None,
        )

    @property
    def focused(self):
        return not self.unfocused[0] <= self.last_flip < self.unfocused[1]

    def play(self):
        task = Task(self.plan, 1.0, 0.9, TEXTS, "left", "f")
        self.reason = Presenter(
            task, self, self, TriggerPorts(Settings().triggers), self, self.progress, self.supervisor
        ).play()
        return events_from(self.records)

    def screens(self):
        return [record["name"] for record in self.records if record["type"] == "screen"]

    def flip(self, scene, on_flip=None):
        late = sum(self.stalls.pop(when) for when in list(self.stalls) if when <= self.last_flip)
        self.late_frames += late
        self.last_flip += (1 + late) * self.period
        if on_flip:
            self.words.append(self.word)
            on_flip(self.last_flip)
        return self.last_flip

    def set_word(self, text):
        self.word = text

    def set_message(self, text):
        self.messages.append(text)

    def poll(self, response_keys=()):
        due = [press for press in self.presses if press[1] <= self.last_flip]
        self.presses = [press for press in self.presses if press not in due]
        return due

    def add(self, kind, time, /, **fields):
        self.records.append({"type": kind, "time": self.last_flip if time is None else time, **fields})
        if kind == "screen" and fields["name"] not in ("not_recording", "finished", "waiting"):
            self.presses.append(((self.answers.get(fields["name"]) or ["space"]).pop(0), self.last_flip + 0.1))
        return self.records[-1]

    def is_on_disk(self, record):
        return self.last_flip >= record["time"] + self.disk_seconds

    def failure(self):
        return None


@given(st.sampled_from([50, 59.94, 60, 100, 120, 144, 240]))
def test_durations_are_the_nearest_whole_frames_at_the_measured_rate(rate):
    lab = Lab(rate=rate)
    events = lab.play()
    assert events.duration.tolist() == pytest.approx([round(rate) / rate] * 3)
    assert events.time.diff()[1:].tolist() == pytest.approx([(round(rate) + round(rate / 2)) / rate] * 2)
    assert lab.words == ["w1", "w2", "w3"]


def test_late_frames_are_logged_and_do_not_stretch_a_word():
    lab = Lab()
    lab.stalls = {1.5: 4, 3.62: 10}
    events = lab.play()
    assert events.late_frames.tolist() == [4, 10, 0]
    assert events.duration[0] == pytest.approx(1.0)
    assert events.duration[1] > 1.1  # the stall fell on the word's last frame, and the log says so


def test_press_just_before_a_word_is_not_put_on_that_word():
    onsets = Lab().play().time
    lab = Lab()
    lab.presses = [("f", onsets[1] - 0.002), ("f", onsets[2] + 1.3), ("f", onsets[2] + 1.4)]
    events = lab.play()
    assert events.response_time.isna().tolist() == [True, True, False]
    assert events.response_time[2] == pytest.approx(1.3)
    assert [record["trial"] for record in lab.records if record["type"] == "key"] == [None, None, 3, 3]


def test_response_counts_while_another_window_has_the_focus_and_is_marked():
    lab = Lab(kind="nonword")
    lab.unfocused, lab.presses = (0.5, 99), [("f", 0.7), ("f", 1.6)]
    assert lab.play().response_time.notna().tolist() == [True, False, False]
    assert [(key["trial"], key.get("elsewhere")) for key in lab.records if key["type"] == "key"][1:] == [(1, True)]


@pytest.mark.parametrize(("last_typing", "begins"), [(-9, 1.8), (0.3, 21)])
def test_response_key_in_another_window_begins_the_session_unless_it_is_part_of_a_text(last_typing, begins):
    lab = Lab()
    lab.unfocused, lab.last_typing, lab.presses = (0, 19), last_typing, [("f", 20)]
    assert lab.play().time[0] == pytest.approx(begins, abs=0.2)
    assert "Click this one" in lab.messages[2]


def test_fault_in_eeg_that_another_program_records_asks_the_operator_and_goes_on():
    lab, doubts = Lab(), [None, "M1 is flat."]
    lab.supervisor.take_doubt = lambda: doubts.pop() if doubts and lab.last_flip > 2 else None
    assert len(lab.play()) == 3
    assert lab.screens() == ["instructions", "confirm_recording", "finished"]
    assert any("M1 is flat." in message for message in lab.messages)


def test_answers_are_counted_in_the_practice_and_anew_after_it():
    progress = Lab(blocks=(0, 0, 1), kind="nonword").progress
    counts = []
    for trial in (1, 2, 3):
        progress.add({"type": "stimulus", "trial": trial})
        progress.add({"type": "trial_end", "trial": trial, "response_time": 0.5, "late_frames": 0})
        counts.append(progress.state()["hits"])
    assert counts == [1, 2, 1]


def test_slow_disk_keeps_the_cross_up_until_the_trial_is_saved():
    lab = Lab()
    lab.disk_seconds = 2.0
    events = lab.play()
    assert (events.time.diff()[1:] >= 2.0).all()
    assert events.duration.tolist() == pytest.approx([1.0] * 3)


def test_external_recording_is_confirmed_before_each_block():
    lab = Lab(blocks=(0, 1, 1, 2), external=True)
    lab.answers["confirm_recording"] = ["return"] * 3
    lab.play()
    asked = ["break", "confirm_recording"]
    assert lab.screens() == ["instructions", "confirm_recording", *asked, *asked, "finished"]


def test_lost_amplifier_pauses_at_the_next_trial_and_says_so():
    lab = Lab()
    lab.outage = (2.0, 30.0)
    events = lab.play()
    assert lab.screens() == ["instructions", "not_recording", "paused", "finished"]
    assert any("No EEG" in message for message in lab.messages)
    assert events.time[1] > 31
    assert not events.interrupted.any()


@pytest.mark.parametrize(("answer", "reason", "shown"), [("space", "completed", 3), ("return", "quit", 1)])
def test_escape_quits_only_once_it_is_confirmed(answer, reason, shown):
    lab = Lab()
    lab.presses, lab.answers["confirm_quit"] = [("escape", 1.5)], [answer]
    assert len(lab.play()) == shown
    assert lab.reason == lab.records[-1]["reason"] == reason


def test_resumed_session_goes_on_after_the_interrupted_trial():
    lab = Lab()
    lab.progress.add({"type": "stimulus", "trial": 1})
    assert lab.play().trial.tolist() == [2, 3]
    assert lab.screens()[0] == "resumed"


def test_feedback_counts_the_block_that_has_ended():
    lab = Lab(blocks=(1, 1, 2), kind="nonword")
    lab.presses = [("f", 1.7)]
    lab.play()
    assert any("Block 1 of 2" in message and "found: 1 of 2" in message for message in lab.messages)


def test_plan_without_nonwords_asks_for_reading_alone():
    lab = Lab(blocks=(1, 2))
    lab.play()
    assert not any("real word" in message for message in lab.messages)


def test_failure_ends_the_log_between_trials():
    lab = Lab()
    lab.supervisor.failure = lambda: InputError("full") if lab.last_flip > 2 else None
    with pytest.raises(InputError):
        lab.play()
    assert [record["type"] for record in lab.records[-2:]] == ["trial_end", "end"]
