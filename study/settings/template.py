"""Settings written out, with their explanations: as a config.yaml and as a reference page."""

import json
import textwrap
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import yaml

from study.formats.yaml_files import Section
from study.settings import Settings

_texts: dict[str, str] = {}  # each of many imported sessions stores the same text


def config_text(settings: Settings) -> str:
    """Return a commented config.yaml that holds every setting."""
    if (key := settings.model_dump_json()) not in _texts:
        _texts[key] = "\n".join([*_comment(Settings.__doc__, ""), "", *_config_lines(settings, "")]) + "\n"
    return _texts[key]


def reference_text() -> str:
    """Return the Markdown reference of every setting."""
    lines = [
        "# Settings",
        "",
        "A study's `config.yaml` holds these keys. One that is left out takes its default, which is the paper's",
        "value where the paper has one. A session keeps a copy of the settings that it ran with; `analyze` uses",
        "the study's current ones. `scripts/write_settings.py` writes this page from the source.",
    ]
    for title, section in Settings():
        if isinstance(section, Section):
            lines += ["", f"## {title}", "", str(section.__doc__), ""]
            lines += ["| Key | Default | Meaning |", "|---|---|---|"]
            for name, value in section.model_dump(mode="json").items():
                meaning = " ".join(str(type(section).model_fields[name].description).split())
                lines.append(f"| `{name}` | `{_inline(value)}` | {meaning} |")
        elif isinstance(section, dict):
            lines += ["", f"## {title}", "", " ".join(str(Settings.model_fields[title].description).split())]
    return "\n".join(lines) + "\n"


def _config_lines(section: Section, indent: str) -> Iterator[str]:
    plain = section.model_dump(mode="json")
    for name, value in section:
        if isinstance(value, Section):
            yield from ["", *_comment(value.__doc__, indent), f"{indent}{name}:"]
            yield from _config_lines(value, indent + "  ")
        elif isinstance(value, dict) and not indent:
            yield from ["", *_comment(type(section).model_fields[name].description, indent), f"{name}:"]
            yield from (f"  {_inline({key: entry})[1:-1]}" for key, entry in plain[name].items())
        else:
            yield from _comment(type(section).model_fields[name].description, indent)
            yield f"{indent}{name}: {_inline(plain[name])}"


@cache
def _comment(text: str | None, indent: str) -> list[str]:
    return [f"{indent}# {line}" for line in textwrap.wrap(" ".join(str(text).split()), 100)]


def _inline(value: Any) -> str:
    return _as_yaml(json.dumps([value]))


@lru_cache(1000)
def _as_yaml(text: str) -> str:
    flow = yaml.safe_dump(json.loads(text), default_flow_style=True, allow_unicode=True, width=2**30, sort_keys=False)
    return flow.strip()[1:-1]
