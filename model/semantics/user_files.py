"""Worlds and grammars, as users write them in YAML, and tables of observations."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import yaml
from pydantic import AfterValidator, BeforeValidator, Field

from model.semantics.networks.language import GrammarError, Language, generate
from model.semantics.worlds.logic import MAX_PROPOSITIONS, Signature
from model.semantics.worlds.space import Space
from model.semantics.worlds.syntax import fold, is_name
from model.semantics.worlds.world import World
from study.errors import InputError, did_you_mean, first_few
from study.formats.files import read_text
from study.formats.yaml_files import Section, read_yaml
from study.reporting import note

if TYPE_CHECKING:
    from study.formats.tables import TableSource

CHAPTER = Path(__file__).with_name("example")
MAX_ARGUMENTS = 8


def _name(text: str) -> str:
    if not is_name(fold(text)):
        raise ValueError(f'"{text}" cannot be a name. Use letters, digits, _ and -, and no word of logic such as "in".')
    return fold(text)


def _names(value: Any) -> Any:
    """Allow a list of names without its brackets, and nothing for an empty one."""
    return value.split(",") if isinstance(value, str) else value or []


def _formula(value: Any) -> Any:
    """Rejoin "forall ?p in person: ...", which YAML takes for a key and a value."""
    return ": ".join(map(str, *value.items())) if isinstance(value, dict) and len(value) == 1 else value


def _wordings(value: Any) -> Any:
    """Allow a list of words that mean themselves."""
    return dict(zip(map(str, value), value, strict=True)) if isinstance(value, list) else value


def _ungrouped(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2},\d{3}", value):
        raise ValueError(f"the comma in {value} could mark decimals or thousands. Write the number without it.")
    return _decimal_comma(value)


def _decimal_comma(value: Any) -> Any:
    return value.replace(",", ".") if isinstance(value, str) else value


Names = Annotated[list[Annotated[str, AfterValidator(_name)]], BeforeValidator(_names)]
Probability = Annotated[float, Field(ge=0, le=1), BeforeValidator(_decimal_comma)]
Frequency = Annotated[float, Field(ge=0.001, le=1_000_000), BeforeValidator(_ungrouped)]


class _WorldFile(Section):
    format: int = Field(default=1, ge=1, le=1)
    entities: dict[str, Annotated[Names, Field(min_length=1)]] | None = None
    predicates: dict[str, Annotated[Names, Field(max_length=MAX_ARGUMENTS)]] = Field(min_length=1)
    constraints: list[Annotated[str, BeforeValidator(_formula)]] | None = None
    probabilities: dict[str, Probability] | None = None
    allow_empty: bool = True


class _GrammarFile(Section):
    format: int = Field(default=1, ge=1, le=1)
    phrases: dict[str, Annotated[dict[str, str], Field(min_length=1), BeforeValidator(_wordings)]]
    frequencies: dict[str, Frequency] | None = None


def read_world(path: str | Path) -> World:
    """Return the world in a YAML file."""
    content = read_yaml(path := Path(path), _WorldFile)
    world = World(_signature(content, path), allow_empty=content.allow_empty)
    for number, constraint in enumerate(content.constraints or []):
        with _at(path, "constraints", str(number)):
            world.add_constraint(constraint)
    for rule, probability in (content.probabilities or {}).items():
        with _at(path, "probabilities", rule):
            world.add_rule(rule, probability)
    return world


def read_grammar(path: str | Path, signature: Signature) -> Language:
    """Return the language of a YAML grammar, whose meanings are formulas over a world's propositions."""
    phrases: dict[str, dict[str, str]] = {}
    content = read_yaml(path := Path(path), _GrammarFile)
    for name, wordings in content.phrases.items():
        if phrases.setdefault(fold(name), wordings) is not wordings:
            raise _error(path, ("phrases", name), f'"{name}" is given twice. Merge the two into one.')
    try:
        language = generate(phrases, signature, content.frequencies or {})
    except GrammarError as error:
        raise _error(path, error.place, str(error)) from None
    if twice := [f'"{" ".join(sentence)}"' for sentence in language.derived_twice]:
        note(
            f"{path}: the grammar makes {len(twice):,} of its sentences more than once: {first_few(twice, 3)}. "
            "Each counts once in training. To make a sentence more frequent, list it under `frequencies`."
        )
    return language


def read_space(source: "TableSource", signature: Signature) -> Space:
    """Return a table with a row for each observation and a column, from 0 to 1, for each proposition."""
    from study.formats.tables import read_table  # pandas is slow to import, and most commands here need no table

    table = read_table(source, required=signature.propositions, as_text=())
    matrix = np.array([table.numbers(name, missing_ok=False) for name in signature.propositions]).T
    for name, column in zip(signature.propositions, matrix.T, strict=True):
        table.refuse(name, (column < 0) | (column > 1), "is not between 0 and 1. Write 0 for false and 1 for true.")
    return Space(signature, matrix.astype(bool) if np.isin(matrix, (0, 1)).all() else matrix)


def _signature(content: _WorldFile, path: Path) -> Signature:
    entities: dict[str, list[str]] = {}
    kinds = {fold(kind) for kind in content.entities or {}}
    for kind, members in (content.entities or {}).items():
        with _at(path, "entities", kind):
            if later := [name for name in members if name in kinds and name not in entities]:
                raise InputError(f'"{later[0]}" is a kind that is not complete yet. List it above, or rename it.')
            spelled_out = list(dict.fromkeys(name for member in members for name in entities.get(member, [member])))
            if len(spelled_out) > MAX_PROPOSITIONS:
                raise InputError(f'"{kind}" has over {MAX_PROPOSITIONS:,} entities. Use fewer.')
            entities[_new_name(kind, entities)] = spelled_out
    predicates: dict[str, list[str]] = {}
    for predicate, arguments in content.predicates.items():
        with _at(path, "predicates", predicate):
            if unknown := [kind for kind in arguments if kind not in entities]:
                hint = did_you_mean(unknown[0], entities) or " Add it to `entities`."
                raise InputError(f'"{unknown[0]}" is not a kind of entity.{hint}')
            predicates[_new_name(predicate, predicates)] = arguments
    with _at(path, "predicates"):
        return Signature(entities, predicates)


def _new_name(text: str, taken: dict[str, list[str]]) -> str:
    if fold(text) in taken:
        raise InputError(f'"{text}" is given twice. Keep one.')
    try:
        return _name(text)
    except ValueError as error:
        raise InputError(str(error)) from None


@contextmanager
def _at(path: Path, *place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise _error(path, place, str(error)) from None


def _error(path: Path, place: tuple[str, ...], message: str) -> InputError:
    """Return an error with the line of the keys or list items in `place`, or of as many as the file has."""
    line = 0
    node: Any = yaml.compose(read_text(path), Loader=yaml.SafeLoader)
    for step in place:
        if isinstance(node, yaml.SequenceNode):
            entries = {str(number): (item, item) for number, item in enumerate(node.value)}
        else:
            entries = {fold(key.value): (key, value) for key, value in node.value}
        if fold(step) not in entries:
            break
        key, node = entries[fold(step)]
        line = key.start_mark.line
    return InputError(f"{path}, line {line + 1}: {message}")
