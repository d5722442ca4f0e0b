"""`semantics` and its subcommands."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from n400lab.commands import Study

app = typer.Typer(no_args_is_help=True, help="Neural semantics: microworlds, and a network that reads sentences.")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write to.")]
World = Annotated[Path, typer.Argument(help="A world's YAML file.")]
Source = Annotated[Path, typer.Argument(help="A world's YAML file, or a trained network's .npz file.")]
Network = Annotated[Path, typer.Argument(help="A trained network's .npz file.")]
Sentence = Annotated[str, typer.Argument(help="A sentence, or its beginning, in quotation marks.")]
Out = Annotated[Path, typer.Option(help="The file to write.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Observations = Annotated[int, typer.Option(help="How many observations to sample.")]
SpaceTable = Annotated[Path | None, typer.Option(help="A table of observations to use in place of sampling.")]
Formulas = Annotated[
    list[str] | None, typer.Option("--formula", help="A formula to score; repeat it for more. Default: the top six.")
]
Novel = Annotated[bool, typer.Option("--novel", help="Allow a sentence that the grammar does not have.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, at full precision.")]


@app.command()
def demo(folder: Folder, seed: Seed = 0) -> None:
    """Reproduce the chapter by Brouwer, Crocker & Venhuizen, with its Figure 1."""
    from model.semantics.chapter import reproduce_chapter

    results = reproduce_chapter(folder, seed=seed)
    print("{propositions} propositions, {words} words, {sentences} sentences, {correct} understood.".format(**results))
    for claim, holds in results["pattern"].items():
        print(f"  {'yes' if holds else 'NO '}  {claim}")
    print(f"Wrote figure1.png, results.json, network.npz, world.yaml and grammar.yaml in {folder}")


@app.command()
def init(folder: Folder) -> None:
    """Write the chapter's world.yaml and grammar.yaml, to make your own from."""
    from model.semantics.building import copy_example

    print("Wrote {} and {}".format(*copy_example(folder)))


@app.command()
def sample(
    world: World,
    out: Out,
    observations: Observations = 10_000,
    seed: Seed = 0,
    keep: Annotated[int | None, typer.Option(help="Reduce the observations to this many.")] = None,
    grammar: Annotated[Path | None, typer.Option(help="A grammar whose meanings --keep must keep apart.")] = None,
    competitive: Annotated[bool, typer.Option("--competitive", help="Reduce to real-valued prototypes.")] = False,
) -> None:
    """Sample a world's observations into a table, with a column for each proposition."""
    from model.semantics.building import sample_world

    space = sample_world(
        world, observations=observations, seed=seed, keep=keep, grammar=grammar, competitive=competitive, out=out
    )
    print("Wrote {:,} observations of {:,} propositions to {}".format(*space.matrix.shape, out))


@app.command()
def train(
    world: World,
    grammar: Annotated[Path, typer.Argument(help="A grammar's YAML file.")],
    out: Annotated[Path, typer.Option(help="The .npz file to write.")],
    seed: Seed = 0,
    space: SpaceTable = None,
    observations: Observations = 10_000,
    keep: Annotated[int, typer.Option(help="How many observations to keep: the size of the output layer.")] = 150,
    hidden: Annotated[int, typer.Option(help="The size of the hidden layer.")] = 100,
    epochs: Annotated[int, typer.Option(help="How many passes over all sentences.")] = 5000,
    learning_rate: Annotated[float, typer.Option(help="The length of a step, before momentum.")] = 0.1,
    momentum: Annotated[float, typer.Option(help="The share of the last step that is taken again.")] = 0.9,
) -> None:
    """Train a network to turn a grammar's sentences into their meanings."""
    from model.semantics.building import train_network
    from model.semantics.networks.training import Training

    training = Training(hidden=hidden, epochs=epochs, learning_rate=learning_rate, momentum=momentum)
    trained = train_network(
        world, grammar, out=out, seed=seed, space=space, observations=observations, keep=keep, training=training
    )
    print(trained)
    if trained.misunderstood:
        print(f'Missed, for one: "{trained.misunderstood[0]}". More --epochs or --hidden units may help.')
    print(f"Wrote {out}")


@app.command()
def query(
    source: Source,
    formula: Annotated[str, typer.Argument(help='A formula, such as "order(john,beer) and not pay(john)".')],
    given: Annotated[str | None, typer.Option(help="A second formula, taken as known.")] = None,
    space: SpaceTable = None,
    observations: Observations = 10_000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Print a formula's probability, and what follows for it from another."""
    from model.semantics import asking

    opened = asking.open_space(source, space=space, observations=observations, seed=seed)
    answer = {k: v for k, v in asdict(asking.query(opened, formula, given=given)).items() if v is not None}
    lines = (f"{name:20} {round(value, 4) if isinstance(value, float) else value}" for name, value in answer.items())
    print(json.dumps(answer) if as_json else "\n".join(lines))


@app.command()
def read(
    network: Network, sentence: Sentence, formulas: Formulas = None, novel: Novel = False, as_json: Json = False
) -> None:
    """Print a network's measures and comprehension scores at each word of a sentence."""
    from model.semantics.asking import read_sentence
    from model.semantics.networks.stored import load_network

    reading = read_sentence(load_network(network), sentence, formulas=formulas or (), novel=novel)
    print(json.dumps(asdict(reading), default=list) if as_json else reading)


@app.command()
def plot(
    network: Network,
    sentence: Sentence,
    out: Annotated[Path, typer.Option(help="The .png, .svg or .pdf file to write.")],
    formulas: Formulas = None,
    novel: Novel = False,
) -> None:
    """Draw a network's comprehension scores and measures at each word of a sentence."""
    from model.semantics.asking import read_sentence
    from model.semantics.figures import plot_reading
    from model.semantics.networks.stored import load_network

    reading = read_sentence(load_network(network), sentence, formulas=formulas or (), novel=novel)
    plot_reading(reading, out, measures=True)
    print(f"Wrote {out}")


@app.command()
def vectors(
    source: Source,
    meanings: Annotated[Path, typer.Argument(help="A table with the columns word and formula.")],
    out: Out,
    space: SpaceTable = None,
    observations: Observations = 500,
    seed: Seed = 0,
) -> None:
    """Write words' situation vectors as a table for model.features."""
    from model.semantics.asking import open_space, write_word_vectors

    write_word_vectors(open_space(source, space=space, observations=observations, seed=seed), meanings, out=out)
    print(f"Wrote {out}")


@app.command()
def plan(
    study: Study,
    seed: Seed,
    out: Out,
    sentences: Annotated[int | None, typer.Option(help="How many sentences to show. Default: each once.")] = None,
) -> None:
    """Write a plan of the sentences of the study's model.network, for `run --plan`."""
    from stimuli.sentences.networks import plan_sentences

    trials = plan_sentences(study, seed=seed, sentences=sentences, out=out)
    print(f"Wrote {len(trials):,} trials to {out}. Show them with `n400lab run --plan`.")
