"""The presenter's decisions, on a made-up clock. test_live_session.py runs it with the real parts."""

from itertools import groupby
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment.equipment.trigger_ports import TriggerPorts
from experiment.presentation.presenter import Presenter, Task
from experiment.presentation.progress import Progress
from experiment.presentation.stimuli.stimulus import Stimulus
from experiment.presentation.texts import load_texts
from study.errors import InputError
from study.log import events_from
from study.settings import Settings

TEXTS = load_texts(None, Settings(stimuli={"language": "en"}))


class Recorded(Stimulus):
    """Notes what it is asked to do, and takes `frames` frames to prepare."""

    def __init__(self, lab):
        self.lab, self.frames, self.asked, self.expected = lab, 1, 0, []

    def check(self, cues):
        return ""

    def prepare(self, cue):
        self.asked += 1
        if ready := self.asked % self.frames == 0:
            self.lab.word = cue.text
        return ready

    def schedule(self, flip):
        self.expected.append((self.lab.last_flip, flip))

    def draw(self):
        pass


class Lab:
    """Stands in for the screen, keyboard, event_log and supervisor. Someone presses the right key on each message."""

    def __init__(self, *, rate=60, blocks=(1, 1, 1), kind="word", external=False, columns=()):
        self.period, self.last_flip, self.late_frames, self.last_seq = 1 / rate, 0.0, 0, 0
        self.records, self.messages, self.presses, self.stalls = [], [], [], {}
        self.answers = {"instructions": ["f"], "resumed": ["f"], "confirm_recording": ["return"]}
        self.unfocused, self.last_typing = (0, 0), -9
        self.disk_seconds, self.outage, self.word, self.words = 0, (0, 0), None, []
        row = {"kind": kind, "category": "c", "run": 1, "position": 1, "isi": 0.5, "code": 1}
        self.plan = [row | {"trial": n, "block": block, "text": f"w{n}"} for n, block in enumerate(blocks, 1)]
        for row, own in zip(self.plan, columns, strict=False):
            row["columns"] = own
        self.stimulus, self.scenes = Recorded(self), []
        self.progress = Progress(self.plan, 1.0)
        self.supervisor = SimpleNamespace(
            **dict.fromkeys(["has_started", "companion_has"], lambda *_: True),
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
        task = Task(self.plan, 1.0, 0.9, TEXTS, "left", "f", "j")
        stimuli, ports = {"text": self.stimulus}, TriggerPorts(Settings().triggers)
        self.reason = Presenter(task, self, stimuli, self, ports, self, self.progress, self.supervisor).play()
        return events_from(self.records)

    def screens(self):
        return [record["name"] for record in self.records if record["type"] == "screen"]

    def flip(self, scene, on_flip=None):
        late = sum(self.stalls.pop(when) for when in list(self.stalls) if when <= self.last_flip)
        self.late_frames += late
        self.last_flip += (1 + late) * self.period
        self.scenes.append(scene)
        if on_flip:
            self.words.append(self.word)
            on_flip(self.last_flip)
        return self.last_flip

    def typed_near(self, time):
        return abs(time - self.last_typing) <= 0.4

    def stretches(self):
        """Return each scene after the instructions, with its number of frames."""
        return [(scene, len([*frames])) for scene, frames in groupby(self.scenes)][1:]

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


@pytest.mark.parametrize(("last_typing", "begins"), [(-9, 1.6), (0.3, 21)])
def test_response_key_in_another_window_begins_the_session_unless_it_is_part_of_a_text(last_typing, begins):
    lab = Lab()
    lab.unfocused, lab.last_typing, lab.presses = (0, 19), last_typing, [("f", 20)]
    assert lab.play().time[0] == pytest.approx(begins, abs=0.2)
    assert "Click this one" in lab.messages[1]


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


def test_instructions_do_not_wait_for_the_helpers_but_the_first_trial_does():
    lab = Lab()
    lab.supervisor.has_started = lambda: lab.last_flip > 7
    assert lab.play().time[0] == pytest.approx(8, abs=0.1)
    assert next(record["time"] for record in lab.records if record["type"] == "screen") < 0.1


def test_response_key_that_the_operator_types_in_a_text_is_not_scored():
    lab = Lab(kind="nonword")
    lab.unfocused, lab.last_typing, lab.presses = (0.5, 99), 1.8, [("f", 1.6), ("f", 4.05)]
    assert lab.play().response_time.notna().tolist() == [False, True, False]


def sentence_lab(**last):
    word = {"sentence": 1, "planned_duration": 0.3, "blank": 0.5}
    return Lab(blocks=(1, 1, 1, 1), columns=[word, word, word | {"blank": 0.2, **last}, word | {"sentence": 2}])


def test_words_of_a_sentence_have_blanks_between_them_and_the_cross_comes_after_its_end():
    lab = sentence_lab(planned_duration=0.4)
    lab.play()
    word = [("stimulus", 18), ("blank", 30)]
    end = [("stimulus", 24), ("blank", 12), ("fixation", 18)]
    assert lab.stretches()[:-1] == [("fixation", 60), *word, *word, *end, *word]


@pytest.mark.parametrize(("key", "given", "correct"), [("f", "yes", 0), ("j", "no", 1)])
def test_question_waits_for_either_key_and_its_answer_is_scored(key, given, correct):
    lab = sentence_lab(question="Is $key red?", answer="no")
    lab.answers["question"], lab.presses = [key], [("f", 3.1)]  # a press before the question is no answer
    events = lab.play()
    assert events.answer_given.fillna("").tolist() == ["", "", given, ""]
    assert (events.answer_correct[2], events.answer_time[2]) == (correct, pytest.approx(0.1))
    assert "Is $key red?\n\nF: yes\nJ: no" in lab.messages
    assert "Press F for yes and J for no" in lab.messages[0]
    assert [scene for scene, _ in lab.stretches()[5:10]] == ["stimulus", "blank", "message", "fixation", "stimulus"]
    assert (lab.progress.state()["questions"], lab.progress.state()["correct"]) == (1, correct)


def test_pause_waits_for_the_end_of_the_sentence_and_of_its_question():
    lab = sentence_lab(question="Red?", answer="no")
    lab.answers["question"], lab.presses = ["j"], [("p", 1.3)]
    events = lab.play()
    assert lab.screens() == ["instructions", "question", "paused", "finished"]
    assert events.time.diff()[1:3].tolist() == pytest.approx([0.8, 0.8])


@pytest.mark.parametrize(("last_shown", "shown"), [(1, [4]), (3, [4]), (4, [])])
def test_resumed_session_leaves_out_the_rest_of_a_broken_sentence(last_shown, shown):
    lab = sentence_lab()
    lab.progress.add({"type": "stimulus", "trial": last_shown})
    assert lab.play().trial.tolist() == shown
    assert lab.reason == "completed"


@given(st.sampled_from([59.94, 60, 144]), st.sampled_from([0, 0.1]))
def test_stimulus_is_scheduled_ahead_for_the_very_flip_and_that_adds_no_time(rate, lead):
    lab = Lab(rate=rate)
    lab.stimulus.lead = lead
    events = lab.play()
    asked, expected = zip(*lab.stimulus.expected, strict=True)
    assert events.time.tolist() == pytest.approx(expected)
    assert (events.time.to_numpy() - asked >= lead).all()
    assert events.time.diff()[1:].tolist() == pytest.approx([(round(rate) + round(rate / 2)) / rate] * 2)


def test_stimulus_that_loads_slowly_keeps_the_cross_up_and_the_log_says_so():
    lab = Lab()
    lab.stimulus.frames = 100
    lab.play()
    assert lab.words == ["w1", "w2", "w3"]
    assert [record["held_frames"] for record in lab.records if record["type"] == "trial_end"] == [71, 71, 0]
