"""Reading users' text, and writing files that are either whole or absent."""

import gzip
import io
import itertools
import json
import os
import unicodedata
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer

from study.errors import InputError

MAX_TEXT_BYTES = 2**30
PIECE_BYTES = 2**20
CODE_PAGES = {
    "cp1250": "bs cs hr hu pl ro sh sk sl sq sr-latn",
    "cp1251": "be bg kk ky mk mn ru sr tt uk",
    "cp1253": "el",
    "cp1254": "az tr uz",
    "cp1255": "he yi",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "cp950": "yue zh-hant zh-hk zh-mo zh-tw",
    "gbk": "zh",
}


def code_page(language: str | None) -> str:
    """Return the encoding other than Unicode in which Windows saves a language."""
    code = (language or "").lower().replace("_", "-")
    names = [code, "-".join(code.split("-")[:2]), code.split("-")[0]]
    return next((page for name in names for page, codes in CODE_PAGES.items() if name in codes.split()), "cp1252")


def read_text(path: Path, *, language: str | None = None, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Return a user's text file, gzipped or not, in NFC and with plain newlines.

    Code pages cannot be told apart in a list of words, so the study's `language` says which one may apply.
    """
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            data = _read_past(file, max_bytes) if path.stat().st_size <= max_bytes else None
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check its name and folder.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read ({error}). Check that it is a whole file.") from None
    if data is None or len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes >> 20} MB. Split it.")
    # A list of rare words looks like noise, so no decoding is turned down for looking odd.
    text = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", code_page(language)], threshold=1
    ).best()
    if text is None:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    return unicodedata.normalize("NFC", str(text)).replace("\r\n", "\n").replace("\r", "\n")


def _read_past(file: io.BufferedIOBase, limit: int) -> bytes:
    """Read to the end or just past `limit`, in pieces: Windows sets aside all the memory that a read asks for."""
    pieces = iter(lambda: file.read(PIECE_BYTES), b"")
    return b"".join(itertools.islice(pieces, limit // PIECE_BYTES + 1))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, content: Any) -> None:
    """Write strict JSON, whole or not at all. NumPy values are allowed; NaN is not, so pass None."""
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False, default=lambda x: x.tolist())
    write_text(path, text + "\n")


def require_format(found: object, newest: int, path: Path) -> None:
    """Refuse a stored file whose format version this release does not know."""
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise InputError(f"{path} has format version {found}, and this n400lab reads up to {newest}. Upgrade n400lab.")
