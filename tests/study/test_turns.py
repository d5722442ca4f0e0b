"""Counterbalancing over participants."""

from collections import Counter

from experiment.run import _next_hand
from stimuli.planning import make_plan
from study.sessions import create_session
from study.settings import load_settings
from study.turns import next_turn, turn_details
from tests.stimuli.studies import SMALL, write_study


def enrol(study, subject, session=1, mode="real"):
    settings = load_settings(study)
    turn = next_turn(study, settings, subject, mode)
    plan = make_plan(study, settings, 1, turn)
    details = turn_details(turn, plan, settings)
    details["response_hand"] = _next_hand(study, subject, mode, details.get("list"))
    create_session(study, subject, session, mode, settings=settings, plan=plan, seed=1, details=details)
    return details


def test_orders_and_hands_are_crossed_and_a_replacement_takes_the_excluded_persons_order(tmp_path):
    study = write_study(tmp_path, design=SMALL | {"repetitions": 14, "catch_trials": 0}, conditions={"a": {}, "b": {}})
    enrol(study, "try", mode="pilot")
    people = [enrol(study, subject) for subject in ("01", "02", "03", "04")]
    assert [one["list"] for one in people] == ["a, b", "b, a"] * 2
    assert list(Counter((one["list"], one["response_hand"]) for one in people).values()) == [1] * 4
    assert enrol(study, "02", session=2) == people[1]
    (study / "participants.tsv").write_text("subject\texclude\n02\tfell asleep\n")
    assert [enrol(study, subject)["turn"] for subject in ("05", "06")] == [1, 4]
