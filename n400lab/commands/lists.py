"""`init`, `design`, `pilot`, and the commands that mend a list."""

from pathlib import Path
from typing import Annotated

import typer

from n400lab.commands import Study, column_names

app = typer.Typer()

Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
NewList = Annotated[Path, typer.Option(help="The new list, as CSV, TSV or xlsx.", show_default=False)]
Lexicon = Annotated[Path | None, typer.Option(help="A lexicon of your own, in place of wordfreq's.")]
ListColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="OURS=YOURS",
        help="Your name for the column word, category, nonword, lexicon_word, lexicon_frequency or vectors_word.",
    ),
]


@app.command()
def init(
    study: Annotated[Path, typer.Argument(help="The folder to make.", show_default=False)],
    language: Annotated[str, typer.Option(metavar="de|en", help="The language of the lists.")] = "de",
    example: Annotated[
        str | None,
        typer.Option(metavar="conditions|sentences|pictures|tones", help="Another kind of study than the paper's."),
    ] = None,
) -> None:
    """Start a study with the paper's settings and ready-made word lists, or from an example."""
    from stimuli.new_study import init_study

    init_study(study, language=language, example=example)
    print(f"Made the study {study}. Read its config.yaml, then check its lists with `n400lab pilot`.")


@app.command()
def design(
    study: Study,
    seed: Seed = 1,
    participant: Annotated[int, typer.Option(help="Whose order of conditions to take: 1 is the first person's.")] = 1,
    out: Annotated[Path | None, typer.Option(help="Where to write the plan, such as plan.tsv.")] = None,
    optimize: Annotated[
        str | None,
        typer.Option(
            metavar="tau|models|measures",
            help="A plan that measures tau better, tells surprise from a mere switch of category, "
            "or tells Bayesian surprise from prediction error.",
        ),
    ] = None,
    column: ListColumns = None,
) -> None:
    """Make a trial plan and audit its balance."""
    from stimuli.planning.design import design_study

    print(
        design_study(
            study, seed=seed, participant=participant, out=out, optimize=optimize, columns=column_names(column)
        )
    )
    if out:
        print(f"Plan: {out}")


@app.command()
def pilot(
    study: Study,
    column: ListColumns = None,
    lexicon: Lexicon = None,
    vectors: Annotated[
        Path | None, typer.Option(help="A table of embeddings or feature norms, to judge the categories by.")
    ] = None,
    embed: Annotated[bool, typer.Option("--embed", help="Make the vectors with sentence-transformers.")] = False,
    embedding_model: Annotated[str | None, typer.Option(help="Another model's name or folder, for --embed.")] = None,
    seed: Seed = 1,
) -> None:
    """Check the word lists, the plan and any pilot sessions, and write a report."""
    from stimuli.piloting import pilot_study

    print(
        pilot_study(
            study,
            columns=column_names(column),
            lexicon=lexicon,
            vectors=vectors,
            embed=embed,
            embedding_model=embedding_model,
            seed=seed,
        )
    )


@app.command()
def match(
    study: Study,
    pool: Annotated[Path, typer.Argument(help="A list with more words than are needed.", show_default=False)],
    out: NewList,
    per_category: Annotated[int, typer.Option(help="How many words to pick for each category.")] = 10,
    on: Annotated[
        list[str] | None,
        typer.Option(help="A variable or column to match on; repeatable. By default length, frequency and neighbours."),
    ] = None,
    seed: Seed = 1,
    column: ListColumns = None,
    lexicon: Lexicon = None,
) -> None:
    """Pick the best-matched words for each category from a larger pool."""
    from stimuli.lists.matching import match_words

    columns = column_names(column)
    print(
        match_words(
            study, pool, per_category=per_category, on=on or (), seed=seed, out=out, columns=columns, lexicon=lexicon
        )
    )
    print(f"Words: {out}. To use them, name that file in stimuli.words.")


@app.command()
def nonwords(
    study: Study,
    out: NewList,
    count: Annotated[int | None, typer.Option(help="How many. By default the catch and practice trials.")] = None,
    seed: Seed = 1,
    no_neighbours: Annotated[
        bool,
        typer.Option("--no-neighbours", help="Allow none that is one letter from a word, even if it must be longer."),
    ] = False,
    column: ListColumns = None,
    lexicon: Lexicon = None,
) -> None:
    """Make pronounceable non-words that match the words in length, syllables, diacritics and letter triples."""
    from stimuli.lists.nonwords import make_nonwords

    columns = column_names(column)
    print(
        make_nonwords(
            study, count=count, seed=seed, out=out, no_neighbours=no_neighbours, columns=columns, lexicon=lexicon
        )
    )
    print(f"Non-words: {out}. To use them, name that file in stimuli.nonwords.")
