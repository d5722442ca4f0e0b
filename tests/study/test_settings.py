import re

import pytest

from study.errors import InputError
from study.formats.yaml_files import Section
from study.settings import Settings, load_settings, with_options
from study.settings.template import config_text, reference_text
from tests.support import ROOT


def load(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text, encoding="utf-8")
    return load_settings(tmp_path)


def test_root_config_and_reference_are_written_from_the_source():
    assert (ROOT / "config.yaml").read_text(encoding="utf-8") == config_text(Settings())
    assert (ROOT / "docs" / "settings.md").read_text(encoding="utf-8") == reference_text()
    assert load_settings(ROOT) == Settings()


def test_each_setting_is_explained_and_used():
    packages = ["n400lab", "experiment", "analysis", "stimuli", "model", "study"]
    files = [path for package in packages for path in (ROOT / package).rglob("*.py") if "settings" not in path.parts]
    used = set(re.findall(r"\.(\w+)", "".join(path.read_text(encoding="utf-8") for path in files)))
    for title, section in Settings():
        for name, field in type(section).model_fields.items() if isinstance(section, Section) else []:
            assert field.description and name in used, f"{title}.{name}"


def test_keys_left_out_take_the_papers_values(tmp_path):
    settings = load(tmp_path, "Model:\n  Tau: 1e1\ndesign:\n")
    assert (settings.model.tau, settings.model.prior, settings.design.repetitions) == (10, 1, 30)
    assert load(tmp_path, "") == Settings()


def test_values_that_yaml_would_retype_stay_text_and_survive_freezing(tmp_path):
    settings = load(tmp_path, "recording: {categories: {010: no, 2: 'null'}}\nstimuli: {words: lists\\a.csv}")
    assert settings.recording.categories["010"] == "no"
    assert settings.stimuli.words == "lists/a.csv"
    assert load(tmp_path, config_text(settings)) == settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model:\n  prior: 1\n  tua: 3", 'line 3: "model.tua" is not a known key. Did you mean "tau"'),
        ("model: {tau: 3}\nmodel: {prior: 2}", 'line 2: "model" is given twice'),
        ("model:\n  tau: -1", 'line 2: "model.tau" .*greater than 0'),
        ("model:\n  tau: nan", "finite"),
        ("timing:\n  isi: [0.9, 0.6]", "line 2: .*lower bound first"),
        ("model:\n\ttau: 3", "line 2: .*not tabs"),
        ("a: &a [*a]", "levels"),
        ("stimuli:\n  language: German", "line 2: .*such as de or en"),
        ("stimuli:\n  language:", "line 2: .*is empty"),
        ("format: 2", "format"),
    ],
)
def test_bad_settings_are_refused_with_their_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_option_is_checked_like_the_setting_that_it_replaces():
    assert with_options(Settings(), "simulation", tau=5, slope=None).simulation.tau == 5
    with pytest.raises(InputError, match="`tau` cannot be -1"):
        with_options(Settings(), "simulation", tau=-1)
