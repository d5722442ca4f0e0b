"""The chapter by Brouwer, Crocker & Venhuizen, from its world to its Figure 1."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from model.semantics.asking import read_sentence
from model.semantics.building import copy_example, train_network
from model.semantics.figures import plot_reading
from model.semantics.networks.comprehension import HYPOTHESES
from model.semantics.networks.stored import save_network
from study.errors import InputError
from study.formats.files import write_json

RESULTS_FORMAT = 1
SENTENCE = "john entered the restaurant and ordered wine"
FIGURE_PROPOSITIONS = (
    "enter(john,restaurant)",
    "enter(john,bar)",
    "order(john,wine)",
    "order(john,beer)",
    "drink(john,wine)",
    "leave(ellen)",
)


def reproduce_chapter(folder: str | Path, *, seed: int = 0) -> dict[str, Any]:
    """Write the chapter's world, grammar, trained network, figure1.png and results.json, and return the results."""
    folder = Path(folder)
    for name in ("network.npz", "results.json"):
        if (folder / name).exists() and not (folder / "figure1.png").exists():
            raise InputError(f"{folder / name} is not from this demo, so nothing was changed. Use another folder.")
    trained = train_network(*copy_example(folder), seed=seed)
    network = trained.comprehender
    reading = read_sentence(network, SENTENCE, formulas=FIGURE_PROPOSITIONS)
    scores = {name: values.tolist() for name, values in reading.scores.items()}
    results = {
        "format": RESULTS_FORMAT,
        "seed": seed,
        "propositions": len(network.space.signature.propositions),
        "words": len(network.words),
        "sentences": len(network.sentences),
        "meanings": trained.meanings,
        "correct": trained.correct,
        "misunderstood": trained.misunderstood,
        "agreement": trained.agreement,
        "sentence": reading.words,
        "scores": scores,
        "pattern": figure_pattern(scores),
        "measures": {name: values.tolist() for name, values in reading.measures.items()},
        "hypotheses": dict(HYPOTHESES),
    }
    plot_reading(reading, folder / "figure1.png")
    save_network(folder / "network.npz", network)
    write_json(folder / "results.json", results)
    return results


def figure_pattern(scores: Mapping[str, Sequence[float]]) -> dict[str, bool]:
    """Say whether each claim that the chapter makes of its Figure 1 holds. The thresholds are ours."""
    restaurant, bar, wine, beer, drinks, ellen = (scores[name] for name in FIGURE_PROPOSITIONS)
    return {
        'at "restaurant", john is in the restaurant and not in the bar': restaurant[3] > 0.5 and bar[3] < -0.5,
        'at "ordered", beer is ahead of wine': beer[5] > wine[5],
        'at "wine", he ordered wine and probably no beer': wine[6] > 0.5 and beer[6] < 0,
        'at "wine", he probably drank it': drinks[6] > 0.2,
        "nothing is inferred about ellen's leaving": max(map(abs, ellen)) < 0.2,
    }
