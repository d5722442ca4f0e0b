"""The progress bar for long work."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Pass `steps` through, with a bar on standard error where that is a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        return steps
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    return track(steps, escape(description), total=total, console=Console(stderr=True), transient=True)
