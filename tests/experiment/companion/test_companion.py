import http.client
import uuid
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment.companion.live_eeg import contrast_of
from experiment.companion.live_surprise import LiveSurprise
from experiment.companion.online_n400 import OnlineN400
from experiment.companion.operator_page import PageServer
from experiment.companion.remote import run_companion
from experiment.presentation.event_log import EventLog
from experiment.streams import lsl
from experiment.streams.announcement import Announcement
from model.learners.categorical import CategoricalLearner
from model.learners.regressors import session_regressors
from study.errors import InputError
from study.plans import read_plan
from study.sessions import create_session
from study.settings import Settings, load_settings
from study.trials import Trials
from tests.experiment import live

RATE = 500
ONE_EYE = Settings(analysis={"roi": ["Cz"]}, preprocessing={"eog": ["IO1"]})


def plan_of(categories):
    return [
        {
            "trial": trial,
            "block": 1,
            "kind": "word" if name else "nonword",
            "text": "x",
            "category": name,
            "position": 1,
        }
        for trial, name in enumerate(categories, 1)
    ]


def records_of(plan):
    return [row | {"type": "stimulus", "time": 1.5 * row["trial"]} for row in plan]


def follow(plan, categories, *, tau=3, shown=0):
    records = records_of(plan)
    surprise = LiveSurprise(plan, categories, [CategoricalLearner(tau=1, prior=1)], tau, records[:shown])
    for record in records[shown:]:
        if surprise.take(record):
            surprise.look_ahead()
    return pd.DataFrame(surprise.rows, columns=surprise.columns)


def test_live_values_match_the_published_code(shared_data):
    reference = pd.read_csv(shared_data / "reference" / "lindborg_surprise_subject0_tau3.csv", dtype={"category": str})
    values = follow(plan_of(reference.category), sorted(set(reference.category)))
    ours = values[["bayesian_surprise", "prediction_error", "confidence_corrected_surprise"]]
    np.testing.assert_allclose(ours, reference[["BS_lindborg", "PE_lindborg", "CS_gijsen"]], rtol=0, atol=1e-9)


@given(st.lists(st.sampled_from(["a", "b", "c", ""]), min_size=1, max_size=30), st.data())
def test_companion_that_joins_at_any_trial_gives_the_offline_values(categories, data):
    plan = plan_of(categories)
    offline = session_regressors(pd.DataFrame(plan), [*"abc"], [CategoricalLearner(tau=3, prior=1)], 3).dropna()
    values = follow(plan, [*"abc"], shown=data.draw(st.integers(0, len(plan))))
    assert values.trial.tolist() == (offline.index + 1).tolist()
    np.testing.assert_allclose(values.iloc[:, 1:].astype(float), offline, rtol=0, atol=1e-12)


@pytest.mark.parametrize("joins", range(9))
def test_words_that_a_resume_leaves_out_of_a_sentence_are_not_learned(joins):
    plan = [row | {"run": n // 3, "columns": {"sentence": n // 3}} for n, row in enumerate(plan_of("aabbbaabb"))]
    start, stimuli = {"type": "start", "time": 0, "wall_time": 0}, records_of(plan)
    records = [start, *stimuli[:4], start, *stimuli[6:]]
    surprise = LiveSurprise(plan, ["a", "b"], [CategoricalLearner(tau=1, prior=1)], 3, records[:joins])
    for record in records[joins:]:
        if surprise.take(record):
            surprise.look_ahead()
    shown = pd.DataFrame(plan[:4] + plan[6:]).drop(columns="columns")
    offline = session_regressors(shown, ["a", "b"], [CategoricalLearner(tau=1, prior=1)], 3)
    np.testing.assert_allclose(surprise.rows, np.column_stack([shown.trial, offline]))
    assert surprise.series("prediction_error")[1] == pytest.approx(
        dict(zip(shown.trial, offline.prediction_error, strict=True))
    )


def test_running_erp_of_sentences_has_a_line_for_each_conditions_targets():
    words = pd.DataFrame(
        {"trial": [1, 2, 3, 4], "position": [1, 2, 1, 2], "sentence": [1, 1, 2, 2], "target": [0, 1] * 2}
    )
    words = words.assign(block=1, kind="word", category="")
    assert contrast_of(Trials(words)) == ["", "all", "", "all"]
    assert contrast_of(Trials(words.assign(condition=["ok", "ok", "a\tb", "a\tb"]))) == ["", "ok", "", "a b"]


def test_live_values_stay_finite_at_500_categories_and_a_memory_of_10000():
    names = [str(number) for number in range(500)]
    values = follow(plan_of(np.random.default_rng(0).choice(names, 1000)), names, tau=10_000)
    assert len(values) == 1000
    assert np.isfinite(values).all(axis=None)


def test_beliefs_do_not_give_the_next_word_away():
    surprise = LiveSurprise(
        plan_of("ab"), ["a", "b"], [CategoricalLearner(tau=3, prior=1)], 3, records_of(plan_of("a"))
    )
    assert surprise.beliefs == pytest.approx([2 / 3, 1 / 3])


def online_epochs(samples, times, onsets):
    online, waiting, epochs = OnlineN400(RATE, ONE_EYE), list(onsets), []
    for start in range(0, len(times), 77):
        online.add(samples[start : start + 77], times[start : start + 77])
        while waiting and online.has_passed(waiting[0]):
            epochs.append(online.epoch(waiting.pop(0)))
    return epochs


def test_online_amplitude_is_the_planted_one_despite_blinks_and_an_offset():
    rng, times, onsets = np.random.default_rng(1), np.arange(0, 64, 1 / RATE), np.arange(2, 62, 1.5)
    planted = rng.normal(0, 5, len(onsets))
    brain = sum(size * (abs(times - onset - 0.4) < 0.2) for size, onset in zip(planted, onsets, strict=True))
    eye = sum(200 * np.exp(-(((times - blink) / 0.08) ** 2)) for blink in onsets[::2] + rng.uniform(0.2, 0.6, 20))
    epochs = online_epochs(np.column_stack([brain + 0.4 * eye + 20_000, eye]), times, onsets)
    assert [epoch.amplitude for epoch in epochs[20:]] == pytest.approx(planted[20:], abs=2)
    assert not any(epoch.rejected for epoch in epochs)


def test_online_epoch_is_rejected_for_an_artefact_and_skipped_across_a_gap_or_broken_sample():
    times = np.arange(0, 12, 1 / RATE)
    samples = np.column_stack([500.0 * (abs(times - 2.6) < 0.05), 0 * times])
    samples[np.searchsorted(times, 7.2)] = np.nan
    kept = abs(times - 4.4) > 0.2
    artefact, gap, broken, clean = online_epochs(samples[kept], times[kept], [2, 4, 7, 10])
    assert (artefact.rejected, gap, broken, clean.rejected) == (True, None, None, False)


def test_page_is_read_only_and_answers_only_to_this_computers_name():
    def status(method, path, host="127.0.0.1"):
        with closing(http.client.HTTPConnection(server.address.split("/")[2])) as connection:
            connection.request(method, path, headers={"Host": host})
            return connection.getresponse().status

    with closing(PageServer(SimpleNamespace(id="a", subject="1", session=1, mode="real"), 0, dict)) as server:
        assert server.address.startswith("http://127.0.0.1:")
        assert [status("GET", "/"), status("GET", "/state.json"), status("GET", "/log.jsonl")] == [200, 200, 404]
        assert [status("POST", "/"), status("GET", "/state.json", "other.test")] == [501, 403]


def test_companion_refuses_to_guess_between_two_sessions(tmp_path):
    study, subject = live.make_study(tmp_path, 5), uuid.uuid4().hex
    settings, plan = load_settings(study), read_plan(study / "plan.tsv")
    lsl.configure(settings.lsl)
    sessions = [create_session(study, subject, n, "real", settings=settings, plan=plan, seed=1) for n in (1, 2)]
    first, second = (
        EventLog(session.log_path, Announcement(info=session.info, settings=settings, amplifier=None), [], [])
        for session in sessions
    )
    with closing(first), closing(second), pytest.raises(InputError, match="Choose one with `subject`"):
        run_companion(study, subject=subject)
