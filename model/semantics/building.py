"""From a world to its observations, and from those and a grammar to a trained network."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from model.semantics.networks.comprehension import Comprehender
from model.semantics.networks.language import Language
from model.semantics.networks.stored import save_network
from model.semantics.networks.training import Trainer, Training, random_network
from model.semantics.user_files import CHAPTER, read_grammar, read_space, read_world
from model.semantics.worlds.reduction import agreement, competitive_layer, select_observations
from model.semantics.worlds.sampling import sample
from model.semantics.worlds.space import Space
from model.semantics.worlds.world import World
from study.errors import InputError, option
from study.formats.files import write_text
from study.options import require_unused, seeded
from study.reporting import progress

if TYPE_CHECKING:
    from study.formats.tables import TableSource

OBSERVATIONS, KEEP = 10_000, 150
MAX_UNITS = 2_000
MAX_MEANING_CELLS = 5 * 10**8
MAX_LAYER_CELLS = 5 * 10**7


@dataclass(frozen=True)
class Trained:
    """A network, and how well it and its space came out."""

    comprehender: Comprehender
    misunderstood: list[str]
    """The sentences whose output is not strictly closest to their own meaning."""
    meanings: int
    """How many different meanings the sentences have."""
    agreement: float
    """Pearson's r between the propositions' comprehension scores in the kept observations and in all."""

    @property
    def correct(self) -> int:
        return len(self.comprehender.sentences) - len(self.misunderstood)

    def __repr__(self) -> str:
        return (
            f"The kept observations hold the world's inferences with r = {self.agreement:.3f}.\n"
            f"{self.correct} of {len(self.comprehender.sentences)} sentences ({self.meanings} meanings) are closest "
            "to their own meaning."
        )


def copy_example(folder: str | Path) -> tuple[Path, Path]:
    """Write the chapter's world.yaml and grammar.yaml into a folder, unless that would replace other content."""
    world, grammar = Path(folder, "world.yaml"), Path(folder, "grammar.yaml")
    texts = {path: (CHAPTER / path.name).read_text(encoding="utf-8") for path in (world, grammar)}
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists and is not the example, so nothing was changed. Use another folder.")
    for path, text in texts.items():
        write_text(path, text)
    return world, grammar


def sample_world(
    world: str | Path,
    *,
    observations: int = OBSERVATIONS,
    seed: int = 0,
    keep: int | None = None,
    grammar: str | Path | None = None,
    competitive: bool = False,
    out: str | Path | None = None,
) -> Space:
    """Sample a world's observations, and write them as a table if `out` is given.

    With `keep`, they are reduced to that many: to a choice that keeps the meanings of `grammar` apart, or to the
    real-valued prototypes of a `competitive` layer.
    """
    if keep is None and (grammar or competitive):
        raise InputError(
            f"{option('grammar')} and {option('competitive')} say how to reduce the observations. "
            f"Add {option('keep')}, as in {option('keep', 150)}."
        )
    if out:
        require_unused(Path(out))
    described, rng = read_world(world), seeded(seed)
    language = read_grammar(grammar, described.signature) if grammar else None
    space = _sampled(described, world, observations, rng)
    if keep is not None:
        space = _reduced(space, _meanings(space, language, grammar) if language else None, keep, rng, competitive)
    if out:
        import pandas as pd

        from study.formats.tables import write_table

        values = space.matrix.astype(np.int8) if space.matrix.dtype == bool else space.matrix
        write_table(Path(out), pd.DataFrame(values, columns=space.signature.propositions))
    return space


def train_network(
    world: str | Path,
    grammar: str | Path,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    space: "TableSource | None" = None,
    observations: int = OBSERVATIONS,
    keep: int = KEEP,
    training: Training = Training(),  # noqa: B008 - it is frozen
) -> Trained:
    """Train a network on a grammar's sentences, and save it if `out` is given.

    The observations are sampled from the world, or read from the table `space`. Of more than `keep`, that many stay.
    """
    _check_training(training)
    if out and Path(out).suffix.lower() != ".npz":
        raise InputError(f"{out} cannot hold a network. Give {option('out')} a name that ends in .npz.")
    if out:
        require_unused(Path(out))
    described, rng = read_world(world), seeded(seed)
    language = read_grammar(grammar, described.signature)
    full = (
        read_space(space, described.signature) if space is not None else _sampled(described, world, observations, rng)
    )
    widest_layer = max(min(keep, len(full.matrix)), training.hidden)
    if sum(map(len, language.sentences)) * widest_layer > MAX_LAYER_CELLS:
        raise InputError(
            f"{grammar}: the sentences' words times {option('keep')} or {option('hidden')} pass {MAX_LAYER_CELLS:,}. "
            "Lower one."
        )
    kept = _reduced(full, _meanings(full, language, grammar), keep, rng)
    targets = _meanings(kept, language, grammar)
    network = random_network(len(language.words), len(kept.matrix), training, rng)
    learning = Comprehender(network, kept, language.words, language.sentences, targets, language.phrases)
    with threadpool_limits(1):  # the products are small, and one thread gives the same sums on every run
        trainer = Trainer(network, learning.encoded_sentences(), targets, training, language.frequencies)
        trainer.run(progress(range(training.epochs), "Training"))
    exact = network.with_weights(network.weights.astype(np.float64))
    comprehender = replace(learning, network=exact)
    if out:
        save_network(out, comprehender)
    wrong = [" ".join(language.sentences[number]) for number in np.flatnonzero(~comprehender.understood())]
    return Trained(comprehender, wrong, len(np.unique(targets, axis=0)), agreement(full.matrix, kept.matrix))


def _check_training(training: Training) -> None:
    for name, value, fits, wanted in [
        ("hidden", training.hidden, 1 <= training.hidden <= MAX_UNITS, f"1 to {MAX_UNITS:,} units"),
        ("epochs", training.epochs, training.epochs >= 1, "1 or more"),
        ("learning_rate", training.learning_rate, 0 < training.learning_rate <= 100, "over 0 and up to 100"),
        ("momentum", training.momentum, 0 <= training.momentum < 1, "0 or more, but less than 1"),
    ]:
        if not fits:
            raise InputError(f"{option(name)} cannot be {value}. Give {wanted}.")


def _sampled(world: World, path: str | Path, observations: int, rng: np.random.Generator) -> Space:
    try:
        return Space(world.signature, sample(world, observations, rng))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _meanings(space: Space, language: Language, grammar: str | Path | None) -> np.ndarray:
    """Return sentences x observations, none of them empty."""
    count = len(space.matrix)
    if len(language.meanings) * space.matrix[:, 0].nbytes > MAX_MEANING_CELLS:
        raise InputError(f"{grammar}: {count:,} observations are too many for so many sentences. Use fewer of either.")
    meanings = np.empty((len(language.meanings), count), dtype=space.matrix.dtype)
    for row, (sentence, meaning) in enumerate(zip(language.sentences, language.meanings, strict=True)):
        meanings[row] = space.evaluate(meaning)
        if not meanings[row].any():
            raise InputError(
                f'{grammar}: "{" ".join(sentence)}" is true in none of {count:,} observations. If it is impossible '
                f"in this world, take it out of the grammar; if it is only rare, raise {option('observations')}."
            )
    return meanings


def _reduced(
    space: Space, meanings: np.ndarray | None, keep: int, rng: np.random.Generator, competitive: bool = False
) -> Space:
    matrix = space.matrix
    if not 1 <= keep <= MAX_UNITS:
        raise InputError(f"{option('keep')} cannot be {keep}. Give 1 to {MAX_UNITS:,} observations.")
    if keep >= len(matrix):
        return space
    if competitive or matrix.dtype != bool:
        return Space(space.signature, competitive_layer(matrix, keep, rng))
    protected = matrix.T[matrix.any(axis=0)] if meanings is None else meanings
    with threadpool_limits(1):
        return Space(space.signature, matrix[select_observations(matrix, protected, keep, rng)])
