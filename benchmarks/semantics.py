"""Neural semantics: the whole chapter, training against a plain loop, a large world, ten seeds, and the learners."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.plain_network import plain_training
from benchmarks.timing import command
from model.learners.graded import EmbeddingLearner, FeatureLearner, Vocabulary
from model.learners.learner import Learner, Words
from model.semantics.building import sample_world
from model.semantics.chapter import reproduce_chapter
from model.semantics.networks.comprehension import Comprehender, NetworkLearner
from model.semantics.networks.stored import load_network
from model.semantics.networks.training import Trainer, Training, random_network
from model.semantics.user_files import CHAPTER

SEEDS = 10
PLAIN_EPOCHS, FAST_EPOCHS = 50, 2000
SESSION = 3000


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_training(chapter: Comprehender) -> None:
    sentences, targets, training = chapter.encoded_sentences(), chapter.targets, Training(epochs=PLAIN_EPOCHS)
    one, other = (random_network(len(chapter.words), 150, training, np.random.default_rng(0)) for _ in range(2))
    plain = seconds(lambda: plain_training(one, sentences, targets.astype(np.float32), training)) / PLAIN_EPOCHS
    fast = seconds(lambda: Trainer(other, sentences, targets, training).run(range(FAST_EPOCHS))) / FAST_EPOCHS
    print(f"An epoch: {fast * 1e3:.2f} ms; plain loop {plain * 1e3:.1f} ms; {plain / fast:.0f}x (target 30x)")


def time_large_world(folder: Path) -> None:
    guests = "".join(f", guest{number}" for number in range(14))
    text = (CHAPTER / "world.yaml").read_text(encoding="utf-8").replace("[john, ellen]", f"[john, ellen{guests}]")
    (folder / "large.yaml").write_text(text, encoding="utf-8")
    taken = seconds(lambda: sample_world(folder / "large.yaml"))
    print(f"10,000 observations of 208 propositions: {taken:.2f} s (target 10 s)")


def time_learner(name: str, learner: Learner, text: np.ndarray, position: np.ndarray) -> None:
    category = np.zeros(len(text), dtype=np.intp)
    singly = [Words(text[i : i + 1], category[:1], position[i : i + 1], 1) for i in range(len(text))]
    live = seconds(lambda: [learner.observe(word) for word in singly]) / len(text)
    learner.reset(3)
    whole = seconds(lambda: learner.observe(Words(text, category, position, 1)))
    print(f"{name}: {live * 1e3:.3f} ms a word live (target 0.2 ms); {whole * 1e3:.0f} ms for {len(text):,} words")


def time_learners(chapter: Comprehender) -> None:
    rng = np.random.default_rng(0)
    names = np.array([f"word{number}" for number in range(100)], dtype=object)
    vocabulary, text, position = Vocabulary(names.tolist(), ""), rng.choice(names, SESSION), np.ones(SESSION, np.intp)
    features = FeatureLearner(vocabulary, rng.random((100, 300)), tau=3, prior=1)
    time_learner("300 features", features, text, position)
    embeddings = EmbeddingLearner(vocabulary, rng.normal(size=(100, 300)), tau=3, noise=1)
    time_learner("300-dimensional embeddings", embeddings, text, position)
    places, words = zip(*(pair for sentence in chapter.sentences for pair in enumerate(sentence, 1)), strict=True)
    time_learner("The network", NetworkLearner(chapter, ""), np.array(words, dtype=object), np.array(places))


def count_seeds(folder: Path) -> None:
    results = [reproduce_chapter(folder / str(seed), seed=seed) for seed in range(SEEDS)]
    correct = [result["correct"] for result in results]
    print(f"176 of 176 sentences in {correct.count(176)} of {SEEDS} seeds (target 9): {correct}")
    print(f"Figure 1's whole pattern in {sum(all(result['pattern'].values()) for result in results)} of {SEEDS} seeds")
    for claim in results[0]["pattern"]:
        print(f"  {sum(result['pattern'][claim] for result in results):2}  {claim}")


def main(folder: Path) -> None:
    taken = command("semantics", "demo", folder / "demo").seconds
    print(f"The whole chapter, by `semantics demo`: {taken:.1f} s (target 8 s)")
    chapter = load_network(folder / "demo" / "network.npz")
    time_training(chapter)
    time_large_world(folder)
    time_learners(chapter)
    count_seeds(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        main(Path(scratch))
