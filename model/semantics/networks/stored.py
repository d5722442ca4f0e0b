"""A trained network in one .npz file: plain arrays and JSON, and no pickle."""

import json
import zipfile
from itertools import chain
from pathlib import Path

import numpy as np
from pydantic import BaseModel, PositiveInt

from model.semantics.networks.comprehension import Comprehender
from model.semantics.networks.network import Network, weight_count
from model.semantics.worlds.logic import Signature
from model.semantics.worlds.space import Space
from model.semantics.worlds.syntax import fold
from study.errors import InputError
from study.formats.files import replacing, require_format

NETWORK_FORMAT = 1
MAX_BYTES = 2**30


class _Header(BaseModel):
    format: int = NETWORK_FORMAT
    hidden: PositiveInt
    entities: dict[str, list[str]]
    predicates: dict[str, list[str]]
    words: dict[str, str]
    """Each word, in the order of the input units, with one phrase that it stands in."""
    sentences: tuple[tuple[str, ...], ...]
    phrases: tuple[tuple[str, ...], ...]


def save_network(path: str | Path, comprehender: Comprehender) -> None:
    """Write a network with all that is needed to read sentences and score formulas."""
    signature = comprehender.space.signature
    pairs = zip(chain(*comprehender.sentences), chain(*comprehender.phrases), strict=True)
    phrase_of = {fold(word): phrase for word, phrase in pairs}
    header = _Header.model_validate(
        {
            "hidden": len(comprehender.network.hidden_bias),
            "entities": signature.entities,
            "predicates": signature.predicates,
            "words": {word: phrase_of[word] for word in comprehender.words},
            "sentences": comprehender.sentences,
            "phrases": comprehender.phrases,
        }
    )
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(
            file,
            header=np.frombuffer(header.model_dump_json().encode(), dtype=np.uint8),
            weights=comprehender.network.weights,
            observations=comprehender.space.matrix,
            targets=comprehender.targets,
        )


def load_network(path: str | Path) -> Comprehender:
    """Return the network in a file that `semantics train` wrote."""
    if not (path := Path(path)).is_file():
        raise InputError(f"{path}: there is no such file. Check the path, or make it with `n400lab semantics train`.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_BYTES >> 20} MB. Train a smaller network.")
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            require_format(header["format"], NETWORK_FORMAT, path)
            if "phrases" not in header:  # an older file has only one phrase for each word
                header["phrases"] = [[header["words"][fold(word)] for word in words] for words in header["sentences"]]
            return _assemble(_Header(**header), arrays["weights"], arrays["observations"], arrays["targets"])
    except InputError:
        raise
    except Exception:  # zipfile, zlib, NumPy and pydantic each have errors of their own for a damaged file
        raise InputError(f"{path} is not a trained network, or is damaged. Make it with `semantics train`.") from None


def _assemble(header: _Header, weights: np.ndarray, observations: np.ndarray, targets: np.ndarray) -> Comprehender:
    signature = Signature(header.entities, header.predicates)
    shape = len(header.words), header.hidden, len(observations)
    expected = (weight_count(*shape),), (shape[2], len(signature.propositions)), (len(header.sentences), shape[2])
    arrays = weights, observations, targets
    if tuple(array.shape for array in arrays) != expected or not all(np.isfinite(array).all() for array in arrays):
        raise ValueError
    if list(map(len, header.phrases)) != list(map(len, header.sentences)):
        raise ValueError
    network = Network(weights.astype(np.float64), *shape)
    return Comprehender(
        network, Space(signature, observations), list(header.words), header.sentences, targets, header.phrases
    )
