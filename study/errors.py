"""The one error that users are meant to see, and the pieces of its messages."""

import difflib
import json
import re
from collections.abc import Iterable

from study.reporting import current_reporter

# Unicode keeps these two characters for a program's own use, so no user's text holds them.
_OPTION = re.compile("\ufdd0([^\ufdd0]*?)\ufdd1")


class InputError(Exception):
    """Something the user can mend. The message names the file, the place and the mend."""

    def __str__(self) -> str:
        return spelled(super().__str__())

    @property
    def options(self) -> list[str]:
        """The keyword arguments that the message speaks of."""
        return [json.loads(mention)[0] for mention in _OPTION.findall(super().__str__())]


def option(name: str, value: object = None) -> str:
    """Return a keyword argument's mention for an InputError's message, perhaps with an example of its value.

    Each front end spells it in its own way: `option("unit", "V")` is --unit V on the command line.
    """
    return f"\ufdd0{json.dumps([name, value])}\ufdd1"


def spelled(text: str) -> str:
    """Return text with each `option` in it as the current front end spells it."""
    return _OPTION.sub(lambda mention: current_reporter().spell(*json.loads(mention[1])), text)


def describe_os_error(error: OSError) -> str:
    """Return the system's refusal as a message with the file and a mend."""
    name = error.filename2 or error.filename
    mend = "Check the path and the free space, and close any program that has it open."
    return f"{f'{name}: ' if name else ''}{error.strerror or error}. {mend}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return ' Did you mean "x"?' for the nearest known name, or nothing where none is near."""
    by_folded = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""


def counted(count: int, noun: str) -> str:
    """Return "1 trial" or "1,200 trials"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Iterable[str], limit: int = 12) -> str:
    """Return names for a message, with dots for those past the limit."""
    listed = list(names)
    return ", ".join(listed if len(listed) <= limit else [*listed[:limit], "..."])
