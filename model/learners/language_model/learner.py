"""The learner, and its store of passages that are already scored."""

import hashlib
import importlib.util
import sqlite3
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from model.learners.language_model.passages import COLUMNS, Passage, lay_out
from model.learners.learner import Words
from study.arrays import Floats
from study.errors import InputError
from study.reporting import note
from study.settings import CONFIG_NAME

if TYPE_CHECKING:
    from model.learners.language_model.scoring import Scorer

CACHE = Path("results", ".cache", "language-model.sqlite")


class LanguageModel:
    """A model by hub name or folder, which is loaded only when a passage is in neither memory nor the `cache`."""

    def __init__(self, name: str, cache: Path | None = None) -> None:
        if not all(map(importlib.util.find_spec, ["torch", "transformers"])):
            raise InputError(
                "A language model needs PyTorch and transformers. Install n400lab again with its extra "
                "`language-model`, as the README shows."
            )
        self.name, self.cache = name, cache
        self.told: set[str] = set()
        """The notes that the user has had."""
        self._known: dict[Passage, Floats] = {}
        self._lock = threading.Lock()

    def __deepcopy__(self, memo: object) -> "LanguageModel":
        return self

    def measure(self, sessions: Sequence[Words], source: object) -> tuple[list[Floats], list[str]]:
        """Return words x (surprisal, entropy) for each session, and notes on how the words were read."""
        try:
            layouts = [lay_out(words) for words in sessions]
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        with self._lock:
            self._score({passage for layout in layouts for passage in layout.rows} - self._known.keys())
        values, lost = [np.full((len(words), 2), np.nan) for words in sessions], []
        for words, layout, found in zip(sessions, layouts, values, strict=True):
            for passage, served in layout.rows.items():
                rows, places = np.transpose(served)
                found[rows] = self._known[passage][places]
            lost += words.text[np.isnan(found[:, 0]) & (words.text != "")].tolist()
        notes = [layout.rule for layout in layouts[:1]]
        if lost:
            notes.append(
                "Some words have no lm_surprisal, because their sentence or an earlier word of it is missing. "
                'Keep a row for every word, rejected ones too, or add a column "context".'
            )
        return values, notes

    @cached_property
    def _scorer(self) -> "Scorer":
        from model.learners.language_model.scoring import Scorer

        return Scorer(self.name)

    def _score(self, passages: Collection[Passage]) -> None:
        if passages and self.cache:
            with suppress(OSError, sqlite3.Error), self._opened(self.cache) as store:
                for passage, key in self._keys(passages):
                    for (values,) in store.execute("SELECT value FROM scores WHERE key = ?", [key]):
                        self._known[passage] = np.frombuffer(values).reshape(-1, 2)
        if new := sorted(passage for passage in passages if passage not in self._known):
            self._known.update(zip(new, self._scorer.score(new), strict=True))
            if self.cache:
                with suppress(OSError, sqlite3.Error), self._opened(self.cache) as store:
                    rows = ((key, self._known[passage].tobytes()) for passage, key in self._keys(new))
                    store.executemany("INSERT OR IGNORE INTO scores VALUES (?, ?)", rows)

    @staticmethod
    @contextmanager
    def _opened(cache: Path) -> Iterator[sqlite3.Connection]:
        cache.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(cache)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, value BLOB)")
            yield store

    def _keys(self, passages: Collection[Passage]) -> Iterator[tuple[Passage, bytes]]:
        """Yield keys that change with the passage, with the model's files, and with the code that scores."""
        from huggingface_hub import try_to_load_from_cache

        version: object = None
        if Path(self.name).is_dir():
            files = sorted(file for file in Path(self.name).iterdir() if file.is_file())
            version = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        else:
            with suppress(ValueError):  # no valid name, which loading will explain
                version = self.name, try_to_load_from_cache(self.name, "config.json")
        code = [Path(__file__).with_name(name).read_bytes() for name in ("network.py", "scoring.py")]
        origin = hashlib.sha256(repr((version, code)).encode()).digest()
        for passage in passages:
            yield passage, hashlib.sha256(origin + repr(tuple(passage)).encode()).digest()


class LanguageModelLearner:
    """Gives each word's surprisal and the entropy before it. It learns nothing during a session."""

    measures = MappingProxyType({"lm_surprisal": False, "lm_entropy": False})

    def __init__(self, model: LanguageModel) -> None:
        self.model = model
        self.reset(0)

    def reset(self, tau: float) -> None:
        self._seen: Words | None = None
        self._foreseen = np.empty((0, 2))

    def foresee(self, plan: Words) -> None:
        """Score all words that are to come after a reset, so that `observe` answers at once."""
        self._foreseen = self._measure(plan)

    def observe(self, words: Words) -> dict[str, Floats]:
        if len(self._foreseen):
            values, self._foreseen = np.split(self._foreseen, [len(words)])
        else:
            self._seen = _joined(self._seen, words) if self._seen else words
            values = self._measure(self._seen)[len(self._seen) - len(words) :]
        return dict(zip(self.measures, values.T, strict=True))

    def _measure(self, words: Words) -> Floats:
        if not len(words):
            return np.empty((0, 2))
        (values,), notes = self.model.measure([words], "model.language_model")
        for text in notes:
            kind = text.partition(",")[0]
            if kind not in self.model.told:
                self.model.told.add(kind)
                note(f"Language model: {text}")
        return values


def study_model(folder: Path, name: str) -> LanguageModel:
    """Return the model that the settings in `folder` name. A study keeps its scores, so the companion finds them."""
    cache = folder / CACHE if (folder / CONFIG_NAME).is_file() else None
    return LanguageModel(str(folder / name) if (folder / name).is_dir() else name, cache)


def _joined(first: Words, second: Words) -> Words:
    columns = {
        name: np.concatenate([values, second.columns[name]])
        for name, values in first.columns.items()
        if name.casefold() in COLUMNS
    }
    text, category = np.append(first.text, second.text), np.append(first.category, second.category)
    return Words(text, category, np.append(first.position, second.position), second.n_categories, columns)
