"""The example with two conditions, from `init` to BIDS. benchmarks/examples.py runs it live."""

import pandas as pd
import pytest
import yaml

import n400lab


def test_each_conditions_planted_tau_is_recovered_and_the_conditions_are_exported(tmp_path):
    n400lab.init_study(study := tmp_path / "study", example="conditions")
    config = yaml.safe_load((study / "config.yaml").read_bytes())
    config["simulation"] |= {"sampling_rate": 128, "channels": 15}
    (study / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
    sessions = n400lab.simulate(study, subjects=4)
    assert [session.info.details["list"] for session in sessions] == ["volatile, stable", "stable, volatile"] * 2
    by = n400lab.analyze(study).results["by"]
    assert by["levels"]["volatile"]["tau"]["estimate"] == pytest.approx(1.5, rel=0.3)
    assert by["levels"]["stable"]["tau"]["estimate"] == pytest.approx(8, rel=0.3)
    assert by["tau_difference"]["p"] < 0.01
    n400lab.export_bids(study, tmp_path / "bids")
    events = pd.concat(pd.read_csv(path, sep="\t") for path in (tmp_path / "bids").rglob("*_events.tsv"))
    assert events[events.block > 0].condition.value_counts().to_dict() == {"volatile": 848, "stable": 848}
