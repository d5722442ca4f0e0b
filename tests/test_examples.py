"""Each example from `init` to BIDS, with simulated recordings. benchmarks/examples.py runs them live."""

import pandas as pd
import pytest
import yaml

import n400lab
from study.errors import InputError


@pytest.mark.parametrize(("example", "language"), [("sentences", "de"), ("pictures", "de"), ("tones", "en")])
def test_example_recovers_its_planted_effect_and_is_exported(tmp_path, example, language):
    n400lab.init_study(study := tmp_path / "study", example=example, language=language)
    config = yaml.safe_load((study / "config.yaml").read_bytes())
    config["simulation"] |= {"sampling_rate": 128, "channels": 15}
    (study / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    assert not [problem for problem in n400lab.pilot_study(study).findings.problems if problem.fatal]
    n400lab.simulate(study, subjects=2)
    effect = n400lab.analyze(study).results["effect"]
    assert effect["slope"] == pytest.approx(config["simulation"]["slope"], rel=0.25)
    n400lab.export_bids(study, tmp_path / "bids")
    events = pd.concat(pd.read_csv(path, sep="\t") for path in (tmp_path / "bids").rglob("*_events.tsv"))
    if example == "sentences":
        versions = events[events.target == 1].groupby("item").condition.agg(sorted)
        assert versions.tolist() == [["anomalous", "expected"]] * 32
        assert events.answer_correct.count() == 20
    else:
        assert all((study / name).is_file() for name in events.file.unique())


def test_unknown_example_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match='Did you mean "tones"'):
        n400lab.init_study(tmp_path / "study", example="tone")
    assert not (tmp_path / "study").exists()
