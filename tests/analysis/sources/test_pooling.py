from itertools import count

import numpy as np
import pytest

from analysis.sources.pooling import Shown, unlike_sessions
from study.errors import InputError
from study.sessions import create_session
from study.settings import Settings
from study.trials import PLAN_TYPES
from tests.analysis.made_up import make_log

FAST_AND_SLOW = {"conditions": {"slow": {}, "fast": {"timing": {"word": 0.4}}}}


@pytest.fixture
def shown(study):
    subjects = count(1)

    def shown(*, settings=None, imported=False, interval=1.7, trials=400, **columns):
        subject = next(subjects)
        log = make_log(400, seed=subject, interval=interval).rename(columns={"word": "text"})
        ours = {"trial": log.index + 1, "block": 1, "kind": "word", "run": 1, "position": 1, "isi": 0.7}
        events = log.assign(**ours | columns)
        session = create_session(
            study,
            str(subject),
            1,
            "real",
            settings=Settings.model_validate(settings or {}),
            plan=events[list(PLAN_TYPES)],
            seed=1,
            categories=sorted(set(events.category) - {""}),
            details={"imported_from": "a.csv"} if imported else {},
        )
        return Shown(session, events[:trials])

    return shown


def halves(first, second):
    return np.repeat([first, second], 200)


def sentences(list_number, *, table="a"):
    """Return 80 items of five words on a Latin square, whose last word depends on the condition."""
    item, position = np.arange(400) // 5, 1 + np.arange(400) % 5
    condition = np.array(["expected", "odd"])[(item + list_number) % 2]
    text = [
        f"{table}{n}.{p}{c * (p == 5)}" for n, p, c in zip(item.tolist(), position.tolist(), condition, strict=True)
    ]
    columns = {"item": item, "sentence": item, "position": position, "condition": condition, "text": text}
    return columns | {"list": list_number, "category": "", "interval": 0.5}


def test_what_differs_by_design_is_one_experiment(shown):
    studies = [
        [shown(), shown(), shown(trials=12), shown(imported=True)],
        [shown(settings=FAST_AND_SLOW, condition=halves(*order)) for order in (["fast", "slow"], ["slow", "fast"])],
        [shown(condition=name, interval=pace, text=f"{name} word") for name, pace in [("a", 1), ("b", 2), ("a", 1)]],
        [shown(**sentences(1)), shown(**sentences(2)), shown(**sentences(1), trials=33)],
    ]
    assert [unlike_sessions(sessions, pool=False) for sessions in studies] == [[]] * 4


@pytest.mark.parametrize(
    ("usual", "odd", "message"),
    [
        ({}, {"settings": {"timing": {"word": 0.9}}}, r"other timing \(words for 0.9 s"),
        ({"imported": True}, {"imported": True, "interval": 1.0}, r"other timing \(a word every 1.[12] s"),
        ({}, {"text": lambda log: log.text.replace("word3", "new")}, r"another word list \(only one has new"),
        ({}, {"category": lambda log: log.category.replace("tree", "car")}, "other categories"),
        (
            {"settings": FAST_AND_SLOW, "condition": halves("slow", "fast")},
            {
                "settings": {"conditions": {"slow": {}, "fast": {"timing": {"word": 0.45}}}},
                "condition": halves("fast", "slow"),
            },
            r"other timing \(words for 0.45 s",
        ),
        (sentences(1), sentences(2) | {"interval": 0.9}, "other timing"),
        (
            sentences(1) | {"settings": {"sentences": {"table": "a.csv"}}},
            sentences(2) | {"settings": {"sentences": {"table": "a.csv", "word": 0.2, "blank": 0.3}}},
            r"other timing \(words for 0.2 s",
        ),
        (sentences(1), sentences(1, table="b"), "other sentences"),
    ],
)
def test_a_session_that_differs_is_named_and_pooled_only_on_request(shown, usual, odd, message):
    sessions = [shown(**usual), shown(**usual), shown(**odd)]
    with pytest.raises(InputError, match=f"sub-3_ses-1 had {message}.*pool=True"):
        unlike_sessions(sessions, pool=False)
    assert "sub-3_ses-1" in unlike_sessions(sessions, pool=True)[0]
