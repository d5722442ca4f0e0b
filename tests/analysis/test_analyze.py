import json

import pandas as pd
import pytest

from analysis.analyze import analyze
from experiment.simulation.simulate import simulate
from stimuli.new_study import init_study
from study.errors import InputError
from study.sessions import list_sessions
from tests.analysis.roving import roving, saved
from tests.support import n400lab

SMALL_STUDY = """
design: {repetitions: 3, run_lengths: [4, 6], blocks: 1, catch_trials: 12, catch_gap: [8, 30], practice_trials: 5}
simulation: {channels: 16, sampling_rate: 128}
"""


@pytest.fixture
def table(tmp_path):
    return saved(roving(2, 100), tmp_path / "trials.csv")


def test_the_command_reads_the_users_names_beside_their_own_analysis_py(tmp_path):
    rows = roving()
    frequency = {item: int(item[1:]) % 5 for item in rows.item.unique()}
    rows["amplitude"] += 2 * rows.item.map(frequency)
    items = rows.drop_duplicates("item").assign(Freq=lambda items: items.item.map(frequency))
    saved(items[["item", "category", "Freq"]].set_axis(["ID", "Group", "Freq"], axis=1), tmp_path / "items.csv")
    saved(rows.drop(columns="category").rename(columns={"amplitude": "N400"}), tmp_path / "trials.csv")
    (tmp_path / "analysis.py").write_text("raise SystemExit(9)", encoding="utf-8")
    options = "--column amplitude=N400 --items items.csv --item-column item=ID --item-column category=Group"
    done = n400lab("analyze", "trials.csv", "--out", "out", "--covariate", "freq", *options.split(), cwd=tmp_path)
    results = json.loads((tmp_path / "out" / "results.json").read_bytes())
    frequency = results["intercept_model"]["covariates"][0]
    assert frequency["estimate"] == pytest.approx(2, abs=3 * frequency["se"])
    assert results["findings"][0] in done.stdout
    assert done.stdout.strip().endswith("report.html")


def test_a_simulated_study_goes_from_recordings_to_its_planted_effect_and_never_replaces_other_results(tmp_path):
    init_study(tmp_path)
    (tmp_path / "config.yaml").write_text(SMALL_STUDY, encoding="utf-8")
    simulate(tmp_path, subjects=3, seed=1, slope=-30)
    info = list_sessions(tmp_path)[2].folder / "session.json"
    info.write_text(json.dumps(json.loads(info.read_bytes()) | {"mode": "pilot"}), encoding="utf-8")
    finished = analyze(tmp_path, mode="simulated", full_map=True, covariates=["length"])
    assert finished.report == tmp_path / "results" / "simulated" / "report.html"
    assert not (tmp_path / "results" / "report.html").exists()
    model = finished.results["intercept_model"]
    assert abs(model["slope"]) > 8 * model["se"]
    assert model["slope"] == pytest.approx(-30, abs=3 * model["se"])
    assert (finished.results["n_subjects"], finished.results["left_out"]["practice"]) == (2, 10)
    cells = pd.read_csv(finished.report.parent / "tables" / "map.tsv", sep="\t")
    assert 0.3 < cells.time[cells.t.idxmin()] < 0.5
    assert "Non-words found" in finished.report.read_text(encoding="utf-8")


def test_the_results_never_overwrite_the_table(tmp_path):
    roving(1, 50).to_csv(table := tmp_path / "trials.tsv", sep="\t")
    with pytest.raises(InputError, match="would overwrite"):
        analyze(table, out=tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": None}, "go with `out`"),
        ({"mode": "real"}, "`mode` does not apply"),
        ({"window": (0.5, 0.3)}, "`window` cannot be"),
        ({"roi": "parietal"}, "centro-parietal"),
        ({"covariates": ["lenght"]}, 'Did you mean "length"'),
    ],
)
def test_a_wrong_option_is_refused_and_nothing_is_written(table, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        analyze(table, **{"out": tmp_path / "out"} | options)
    assert list(tmp_path.iterdir()) == [table]
