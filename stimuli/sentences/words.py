"""A typed sentence as the words that are shown, and which of them are targets."""

import re
import unicodedata

from study.formats.punctuation import bare

SEPARATOR = "|"
MARKED = re.compile(r"([^\w*]*)\*([^*].*?)\*([^\w*]*)")
STRAY_MARK = re.compile(r"^[^\w*]*\*|\*[^\w*]*$")
OPENING = "¿¡"


def split_words(sentence: str) -> tuple[list[str], list[int]]:
    """Return a sentence's words without their marks, and the positions, from 1, of those marked like *this*.

    A ValueError says what is wrong with it.
    """
    pieces = [piece.strip() for piece in sentence.split(SEPARATOR if SEPARATOR in sentence else None)]
    words, targets = [], []
    for piece in filter(None, pieces):
        if marked := MARKED.fullmatch(piece):
            piece = "".join(marked.groups())
        if STRAY_MARK.search(piece) or re.search(r"\s\*|\*\s", piece):
            raise ValueError(
                f'has a stray * in "{piece}". Put one on each side of the target, as in *socks*. To show several '
                f"words at once, divide the whole sentence with {SEPARATOR}."
            )
        words.append(piece)
        targets.append(bool(marked))
    words, targets = _with_punctuation_joined(words, targets)
    if len(words) < 2:
        raise ValueError(f"has only one word. Write the whole sentence, with a space or {SEPARATOR} between its words.")
    return words, [position for position, target in enumerate(targets, 1) if target]


def find_target(words: list[str], cell: str, marked: list[int]) -> int:
    """Return the position of the word that a cell of the column `target` names or counts to. Any mark must agree."""
    found = [position for position, word in enumerate(words, 1) if bare(word).casefold() == bare(cell).casefold()]
    if cell.isdecimal() and 1 <= int(cell) <= len(words):
        found = sorted({*found, int(cell)})
    if not found:
        raise ValueError(f"is none of the sentence's {len(words)} words. Write the word, or its position from 1.")
    if marked and not (len(marked) == 1 and marked[0] in found):
        raise ValueError("is not the word that the sentence marks. Keep one of the two.")
    if len(found := marked or found) > 1:
        raise ValueError(f"could be word {found[0]} or word {found[1]}. Empty the cell, and mark the word like *this*.")
    return found[0]


def _with_punctuation_joined(words: list[str], targets: list[bool]) -> tuple[list[str], list[bool]]:
    """A mark that is typed with a space, as in French, stays with its word. An & or a % is read as a word."""
    joined: list[str] = []
    marked: list[bool] = []
    waiting = ""
    for word, target in zip(words, targets, strict=True):
        if bare(word) or target or word in "&%#@§":
            joined.append(waiting + word)
            marked.append(target)
            waiting = ""
        elif not joined or waiting or word in OPENING or unicodedata.category(word[-1]) in ("Ps", "Pi"):
            waiting += f"{word} "
        else:
            joined[-1] += f" {word}"
    if waiting and joined:
        joined[-1] += f" {waiting.strip()}"
    return joined, marked
