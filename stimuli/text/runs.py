"""Cutting text into lines, and a line into the runs of one direction, script and font that HarfBuzz shapes."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from bidi import algorithm as bidi
from fontTools import unicodedata as scripts

SHARED_SCRIPTS = ("Zyyy", "Zinh", "Zzzz")  # punctuation, marks and unassigned characters
IDEOGRAPHS = "\u2e80-\u2fdf\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# A line may break after a space, and beside a Chinese or Japanese character unless punctuation would be stranded.
BREAK = re.compile(
    rf"(?<= )(?! )|(?:(?<=[{IDEOGRAPHS}、。，：；！？）」』])|(?<![(（「『“])(?=[{IDEOGRAPHS}]))"
    r"(?![ 、。，：；！？）」』”ー.,:;!?)])"
)


@dataclass(frozen=True)
class Run:
    """Some characters of a line."""

    start: int
    stop: int
    level: int
    """Its depth in Unicode's bidirectional algorithm. An odd one runs from right to left."""
    script: str
    font: int


def wrapped(paragraph: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Yield lines that fit. Nothing is hyphenated, and only a word that is longer than a line is cut."""
    line = ""
    for word in BREAK.split(paragraph):
        for piece in [word] if fits(word.rstrip()) else word:
            if line.strip() and not _is_mark(piece[:1]) and not fits((line + piece).rstrip()):
                yield line.rstrip()
                line = ""
            line += piece
    yield line.rstrip()


def base_level(paragraph: str) -> int:
    """Return 1 if a paragraph runs from right to left, and else 0."""
    return int(bidi.get_base_level(paragraph))


def runs_of(line: str, base: int, font_of: Callable[[str], int]) -> list[Run]:
    """Return a line's runs as they stand on the screen, from left to right."""
    fonts: list[int] = []
    for character in line:
        fonts.append(fonts[-1] if fonts and _is_mark(character) else font_of(character))
    keys = list(zip(_levels(line, base), _scripts(line), fonts, strict=True))
    places = (list(group) for _, group in groupby(range(len(line)), keys.__getitem__))
    runs = [Run(own[0], own[-1] + 1, *keys[own[0]]) for own in places]
    for level in range(max((run.level for run in runs), default=0), 0, -1):
        runs = _reversed_from(runs, level)
    return runs


def _reversed_from(runs: Sequence[Run], level: int) -> list[Run]:
    groups = ((deep, list(group)) for deep, group in groupby(runs, lambda run: run.level >= level))
    return [run for deep, group in groups for run in (group[::-1] if deep else group)]


def _levels(line: str, base: int) -> list[int]:
    storage = bidi.get_empty_storage() | {"base_level": base, "base_dir": "LR"[base]}
    # python-bidi knows no isolates. A zero-width space stands in, which it passes over.
    bidi.get_embedding_levels(re.sub("[\u2066-\u2069]", "\u200b", line), storage)
    characters = list(storage["chars"])
    for resolve in (
        bidi.explicit_embed_and_overrides,
        bidi.resolve_weak_types,
        bidi.resolve_neutral_types,
        bidi.resolve_implicit_levels,
    ):
        resolve(storage, False)
    resolved, levels = {*map(id, storage["chars"])}, [base]
    for character in characters:  # it drops joiners, which must stay with their neighbours
        levels.append(character["level"] if id(character) in resolved else levels[-1])
    return levels[1:]


def _scripts(line: str) -> list[str]:
    own = [scripts.script(character) for character in line]
    found = [next((script for script in own if script not in SHARED_SCRIPTS), SHARED_SCRIPTS[0])]
    for script in own:
        found.append(found[-1] if script in SHARED_SCRIPTS else script)
    return found[1:]


def _is_mark(character: str) -> bool:
    return bool(character) and unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf")
