"""YAML that users type, checked against a typed description, with errors that name the line."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from study.errors import InputError, did_you_mean
from study.formats.files import read_text

MAX_BYTES = 2**20
MAX_VALUES = 100_000
MAX_DEPTH = 30
Place = tuple[str, ...]


class Section(BaseModel):
    """A group of named values. The docstring under a field is its documentation for users."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return {} if values is None else values
        matched = {}
        for key, value in values.items():
            name = str(key).strip().lower().replace("-", "_").replace(" ", "_")
            if name not in cls.model_fields:
                hint = did_you_mean(name, cls.model_fields) or f" Use one of: {', '.join(cls.model_fields)}."
                raise PydanticCustomError("key", "is not a known key.{hint}", {"key": key, "hint": hint})
            if name in matched:
                raise PydanticCustomError("key", "is given twice. Keep one.", {"key": key})
            matched[name] = value
        return matched


S = TypeVar("S", bound=Section)


def read_yaml(path: Path, description: type[S], *, language: str | None = None) -> S:
    """Read a YAML file into `description`.

    Values stay text until their field gives them a type, so subject `010` and the word `no` survive.
    """
    lines: dict[Place, int] = {}
    text = read_text(path, language=language, max_bytes=MAX_BYTES).replace(":\u00a0", ": ")  # as pasted from a web page
    if text.count(",") > MAX_VALUES:  # before the slow parser starts
        raise InputError(f"{path} has over {MAX_VALUES:,} values. Shorten it.")
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{path}, line {mark.line + 1 if mark else 1}: this is not valid YAML "
            f"({getattr(error, 'problem', 'unreadable text')}). Indent with spaces, not tabs, put a space "
            "after each colon, and write paths with forward slashes."
        ) from None
    try:
        return description.model_validate(_plain(root, (), lines, path))
    except ValidationError as error:
        raise _explain(error, lines, path) from None


def _plain(node: yaml.Node | None, place: Place, lines: dict[Place, int], path: Path) -> Any:
    """Return a node as dicts, lists and text, noting in `lines` where each value stands."""
    if node is None:
        return None
    lines.setdefault(place, node.start_mark.line + 1)
    if len(lines) > MAX_VALUES or len(place) > MAX_DEPTH:
        raise InputError(f"{path} has over {MAX_VALUES:,} values or {MAX_DEPTH} levels. Shorten it.")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*place, str(i)), lines, path) for i, item in enumerate(node.value)]
    if not isinstance(node, yaml.MappingNode):
        return None if node.tag.endswith(":null") else node.value
    content = {}
    for key_node, value in node.value:
        key, line = key_node.value, key_node.start_mark.line + 1
        if not isinstance(key, str):
            raise InputError(f"{path}, line {line}: a key must be plain text. Put it in quotation marks.")
        if key in content:
            raise InputError(f'{path}, line {line}: "{key}" is given twice. Merge the two into one.')
        lines[(*place, key)] = line
        content[key] = _plain(value, (*place, key), lines, path)
    return content


def _explain(error: ValidationError, lines: dict[Place, int], path: Path) -> InputError:
    first = error.errors()[0]
    place = tuple(map(str, first["loc"]))
    if first["type"] == "key":
        place, message = (*place, first["ctx"]["key"]), first["msg"]
    elif first["type"] == "value_error":
        message = f"is not usable: {first['ctx']['error']}"
    elif first["type"] == "missing":
        message = "is missing a value. Add it."
    elif first["input"] is None:
        message = "is empty. Fill it in or delete the line."
    else:
        wanted = first["msg"].replace("Input", "It").replace("Tuple", "It").split(" or instance of")[0]
        wanted = wanted.replace("valid tuple", "list in [ ]").replace("valid dictionary", "set of key: value")
        message = f"is {str(first['input'])[:60]!r}. {wanted.split(', unable')[0]}."
    known = next((place[:n] for n in range(len(place), -1, -1) if place[:n] in lines), ())
    name = ".".join(part for part in place if not part.isdigit()) or "the file"
    return InputError(f'{path}, line {lines.get(known, 1)}: "{name}" {message}')
