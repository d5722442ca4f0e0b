import base64
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from analysis.analyze import analyze
from analysis.report import files
from analysis.report.files import write_outputs
from tests.analysis.roving import results_of, roving
from tests.support import address_of

MARKUP = "<b>&"
CHANNELS = ("Fz", "Cz", "Pz", "C3", "C4", "Oz", MARKUP)
TIMES = np.arange(8) / 10


@pytest.fixture(scope="module")
def rich():
    """Results with everything, from subjects whose rows are interleaved, and with an effect at Cz at 0.4 s."""
    table = roving(3, 200, slope=-12).sort_values("trial", kind="stable", ignore_index=True)
    names = {"item": {table.item[0]: MARKUP, "w1": "$x\x01", "w2": "=1+1"}, "category": {"c0": "<script>", "c1": "猫"}}
    table = table.replace(names | {"subject": {"s1": MARKUP}}).assign(rejected=table.trial == 7)
    epochs = np.random.default_rng(0).normal(0, 3, (len(table), len(CHANNELS), len(TIMES))).astype(np.float32)
    epochs[:, 1, 4] = table.amplitude
    epochs[table.rejected] = np.nan
    eeg = {"times": TIMES, "channels": CHANNELS, "time_courses": epochs[:, 1], "channel_means": epochs[:, :, 4]}
    eeg |= {"epochs": lambda subject: epochs[table.subject == subject], "mode": "simulated", "notes": (MARKUP,)}
    return results_of(table, eeg=eeg, map=True, roi=["Cz"])


@pytest.fixture(scope="module")
def out(rich, tmp_path_factory):
    write_outputs(rich, folder := tmp_path_factory.mktemp("results"))
    return folder


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_report_stands_alone_and_shows_users_words_as_text(out, page, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    shutil.copy(out / "report.html", alone := tmp_path / "report.html")
    page.goto(address_of(alone))
    assert [url for url in requests if not url.startswith("data:")] == [address_of(alone)]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 7
    assert page.locator("b, script").count() == 0
    assert all(text in page.inner_text("body") for text in (MARKUP, "<script>", "Simulated data"))


def test_the_report_fits_a_narrow_window_and_every_download_exists(out, page):
    page.set_viewport_size({"width": 640, "height": 900})
    page.goto(address_of(out / "report.html"))
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 640
    links = page.evaluate("[...document.querySelectorAll('a[download]')].map(link => link.getAttribute('href'))")
    assert all((out / link).is_file() for link in links)
    assert page.locator("figcaption a[download]").count() == page.locator("figure").count()
    assert not re.search(r"[a-z\d)]\.[A-Z][a-z]", page.inner_text("body"))


def test_scalp_maps_are_vectors(out):
    assert not [*ElementTree.parse(out / "figures" / "mixed.svg").iterfind(".//{*}image")]


def test_each_figure_is_an_svg_that_is_labelled_as_simulated(out):
    texts = {path.stem: "".join(ElementTree.parse(path).getroot().itertext()) for path in out.glob("figures/*.svg")}
    assert len(texts) == 7
    assert all("simulated data" in text for text in texts.values())
    assert MARKUP in texts["learner"]


def test_the_map_shows_only_significant_cells_in_full_colour(out, rich):
    image = next(ElementTree.parse(out / "figures" / "map.svg").iterfind(".//{*}image"))
    png = base64.b64decode(image.get("{http://www.w3.org/1999/xlink}href").partition(",")[2])
    assert (imread(io.BytesIO(png))[..., 3] == 1).sum() == (rich.full_map.cells.p_corrected < 0.05).sum() > 0


def test_the_tables_place_the_effect_at_its_channel_and_time(out):
    significant = pd.read_csv(out / "tables" / "map.tsv", sep="\t").query("p_corrected < 0.02")
    assert significant[["channel", "time"]].to_numpy().tolist() == [["Cz", 0.4]]
    results = json.loads((out / "results.json").read_text(encoding="utf-8"))
    assert significant.slope.item() == pytest.approx(results["effect"]["slope"], rel=1e-5)
    assert (results["over_time"]["significant"], results["over_channels"]["significant"]) == ([0.4], ["Cz"])
    assert list(results["held_out_roi"]["channels"].values()) == [["Cz"]] * 3


def test_trials_tsv_gives_the_same_results_and_stays_simulated(out, tmp_path):
    first, again = json.loads((out / "results.json").read_bytes()), analyze(out / "trials.tsv", out=tmp_path).results
    pd.testing.assert_frame_equal(pd.DataFrame(again["models"]), pd.DataFrame(first["models"]))
    assert (again["mode"], again["left_out"]) == ("simulated", {"rejected": 3})


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs Rscript on the PATH")
def test_r_refits_the_lead_model_from_trials_tsv(out, rich):
    script = """d <- subset(read.delim("trials.tsv"), !rejected)
        cat(lme4::fixef(lme4::lmer(amplitude ~ scaled_regressor + (1 | subject) + (1 | item), d))[2])"""
    slope = subprocess.run(["Rscript", "-e", script], cwd=out, capture_output=True, check=True).stdout
    assert float(slope) == pytest.approx(rich.paper.intercepts.slope, rel=1e-4)


def test_a_rerun_leaves_nothing_stale_and_spares_other_files(out, rich, tmp_path):
    shutil.copytree(out, tmp_path, dirs_exist_ok=True)
    for name in ("pilot.html", "figures/mine.svg", ".0123abcd-report.html"):
        (tmp_path / name).touch()
    write_outputs(replace(rich, over_time=None, over_channels=None, full_map=None, sharpened=None), tmp_path)
    gone = {f"figures/{name}.svg" for name in ("map", "mixed", "sharpened")}
    gone |= {"tables/map.tsv", "tables/channels.tsv", "tables/time_course.tsv"}
    assert set(contents(tmp_path)) == set(contents(out)) - gone | {"pilot.html", "figures/mine.svg"}


def test_an_interrupted_run_leaves_the_last_results_whole(out, rich, tmp_path, monkeypatch):
    def interrupt(*_):
        visible = {name: data for name, data in contents(tmp_path).items() if "/." not in f"/{name}"}
        assert visible == contents(out)  # what a kill at this moment would leave
        raise KeyboardInterrupt

    shutil.copytree(out, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(files, "report_page", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_outputs(results_of(roving(1, 50)), tmp_path)
    assert contents(tmp_path) == contents(out)
