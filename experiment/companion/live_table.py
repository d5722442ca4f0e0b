"""A table that grows by a row at a time during a session."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


class LiveTable:
    """Rows that cannot be written wait for the next one. On Windows, that happens while Excel has the file open."""

    def __init__(self, path: Path, columns: Iterable[str]) -> None:
        self.path = path
        self._header, self._unwritten = _line(columns), ""

    def add(self, cells: Iterable[str]) -> None:
        self._unwritten += _line(cells)
        with suppress(OSError):
            with self.path.open("a", encoding="utf-8", newline="\n") as file:
                file.write(self._unwritten if file.tell() else self._header + self._unwritten)
            self._unwritten = ""

    def stored(self) -> bytes:
        """Return what an earlier companion left."""
        return self.path.read_bytes() if self.path.exists() else b""


def _line(cells: Iterable[str]) -> str:
    return "\t".join(cells) + "\n"
