"""A new study, ready to run: the paper's settings and our lists, or one of the examples."""

from collections.abc import Iterator
from pathlib import Path

from stimuli.examples import EXAMPLES, FOLDER
from study.errors import InputError, did_you_mean, option
from study.formats.files import replacing, write_text
from study.formats.yaml_files import read_yaml
from study.launcher import write_launcher
from study.settings import CONFIG_NAME, Settings
from study.settings.template import config_text

SHIPPED_LISTS = {"de": Path(__file__).parent, "en": Path(__file__).parent / "en"}
IGNORED = ("/sessions/", "/results/", "/.activity-*/", "/Open n400lab.*")
SIMULATION_NOTE = "# The effect under `simulation` is far stronger than a real one, so that one short session shows it."


def init_study(study: str | Path, *, language: str = "de", example: str | None = None) -> None:
    """Write a commented config.yaml and the stimuli into a folder. Nothing is overwritten.

    The study is the paper's, or else an `example`: "conditions", "sentences", "pictures" or "tones".
    """
    study, language, example = Path(study), language.lower(), example and example.lower()
    if language not in SHIPPED_LISTS:
        raise InputError(
            f'n400lab has no lists in "{language}". Start with {option("language")} {" or ".join(SHIPPED_LISTS)}, '
            "then put in your own lists and set stimuli.language."
        )
    if example is not None and example not in EXAMPLES:
        hint = did_you_mean(example, EXAMPLES) or f" Use one of: {', '.join(EXAMPLES)}."
        raise InputError(f'{option("example")} "{example}" is unknown.{hint}')
    if (study / CONFIG_NAME).exists():
        raise InputError(f"{study} already holds a study, and nothing was changed. Name a new folder.")
    settings, heading = Settings(), ""
    if example:
        path = FOLDER / f"{example}.yaml"
        settings = read_yaml(path, Settings)
        heading = f"{path.read_text(encoding='utf-8').splitlines()[0]}\n{SIMULATION_NOTE}\n\n"
    for name, content in _files(example, language, settings):
        if not (study / name).exists():
            with replacing(study / name) as draft:
                draft.write_bytes(content)
    _ignore_data(study / ".gitignore")
    write_launcher(study)
    write_text(study / CONFIG_NAME, heading + config_text(settings.replaced("stimuli", language=language)))


def _files(example: str | None, language: str, settings: Settings) -> Iterator[tuple[str, bytes]]:
    if example in ("pictures", "tones"):
        from stimuli.examples.media import picture_files, tone_files

        yield from picture_files() if example == "pictures" else tone_files()
    elif table := settings.sentences.table:
        yield table, (FOLDER / "files" / f"{example}-{language}.csv").read_bytes()
    else:
        for name in (settings.stimuli.words, settings.stimuli.nonwords):
            yield name, (SHIPPED_LISTS[language] / Path(name).name).read_bytes()
    if texts := settings.display.texts:
        yield texts, (FOLDER / "files" / f"{example}-{language}.yaml").read_bytes()


def _ignore_data(path: Path) -> None:
    """Keep participants' data out of git, adding to any rules that are there."""
    rules = path.read_bytes().splitlines() if path.exists() else []
    if missing := [rule for rule in map(str.encode, IGNORED) if rule not in rules]:
        with path.open("ab") as file:
            file.write((b"\n" if rules else b"") + b"\n".join(missing) + b"\n")
