"""A new study, ready to run: the paper's settings and our lists."""

from pathlib import Path

from study.errors import InputError, option
from study.formats.files import write_text
from study.launcher import write_launcher
from study.settings import CONFIG_NAME, Settings
from study.settings.design import StimuliSettings
from study.settings.template import config_text

SHIPPED_LISTS = {"de": Path(__file__).parent, "en": Path(__file__).parent / "en"}
IGNORED = ("/sessions/", "/results/", "/.activity-*/", "/Open n400lab.*")


def init_study(study: str | Path, *, language: str = "de") -> None:
    """Write a commented config.yaml, a word list and a non-word list into a folder. Nothing is overwritten."""
    study, language = Path(study), language.lower()
    if language not in SHIPPED_LISTS:
        raise InputError(
            f'n400lab has no lists in "{language}". Start with {option("language")} {" or ".join(SHIPPED_LISTS)}, '
            "then put in your own lists and set stimuli.language."
        )
    if (study / CONFIG_NAME).exists():
        raise InputError(f"{study} already holds a study, and nothing was changed. Name a new folder.")
    stimuli = StimuliSettings(language=language)
    for name in (stimuli.words, stimuli.nonwords):
        if not (study / name).exists():
            write_text(study / name, (SHIPPED_LISTS[language] / Path(name).name).read_text(encoding="utf-8"))
    _ignore_data(study / ".gitignore")
    write_launcher(study)
    write_text(study / CONFIG_NAME, config_text(Settings(stimuli=stimuli)))


def _ignore_data(path: Path) -> None:
    """Keep participants' data out of git, adding to any rules that are there."""
    rules = path.read_bytes().splitlines() if path.exists() else []
    if missing := [rule for rule in map(str.encode, IGNORED) if rule not in rules]:
        with path.open("ab") as file:
            file.write((b"\n" if rules else b"") + b"\n".join(missing) + b"\n")
