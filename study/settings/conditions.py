"""A condition: the settings that differ in its blocks."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, SerializerFunctionWrapHandler, model_serializer

from study.formats.yaml_files import Section
from study.settings.design import RunLengths
from study.settings.session import Seconds
from study.settings.types import FilePath, InOrder

MAX_CONDITIONS = 24


class Overrides(Section):
    """Values that are left empty keep the study's own, and are not written out."""

    @model_serializer(mode="wrap")
    def _given(self, dump: SerializerFunctionWrapHandler) -> Any:
        return {name: value for name, value in dump(self).items() if value not in (None, {})}


class ConditionStimuli(Overrides):
    words: FilePath | None = None
    nonwords: FilePath | None = None


class ConditionDesign(Overrides):
    run_lengths: RunLengths | None = None
    max_return_rate: float | None = Field(default=None, ge=0, le=1)


class ConditionTiming(Overrides):
    word: Annotated[Seconds, Field(ge=0.001)] | None = None
    isi: Annotated[tuple[Seconds, Seconds], InOrder] | None = None


class ConditionSettings(Overrides):
    stimuli: ConditionStimuli = ConditionStimuli()
    design: ConditionDesign = ConditionDesign()
    timing: ConditionTiming = ConditionTiming()
    visual_noise: float | None = Field(default=None, ge=0, le=1)


def _usable_names(conditions: dict[str, ConditionSettings]) -> dict[str, ConditionSettings]:
    """Each name goes into a column of a table, and must come out of it again as the same text."""
    if len(conditions) == 1 or len(conditions) > MAX_CONDITIONS:
        raise ValueError(f"it names {len(conditions)}. Name 2 to {MAX_CONDITIONS} conditions, or none.")
    seen: dict[str, str] = {}
    for name in conditions:
        from study.formats.tables import MISSING_VALUES, plain_spelling  # it loads pandas, which `init` can do without

        usable = name[:1].isalpha() and name.isprintable() and name == " ".join(name.split()) and len(name) <= 40
        if not usable or name.lower() in {*MISSING_VALUES, "true", "false"}:
            raise ValueError(
                f'a table would not keep "{name[:40]}" as a name. Use up to 40 characters that start with a letter, '
                'such as "fast" or "noise 20".'
            )
        if (twin := seen.setdefault(plain_spelling(name), name)) != name:
            raise ValueError(f'"{twin}" and "{name}" differ only in their typing. Rename one.')
    return conditions


Conditions = Annotated[dict[str, ConditionSettings], AfterValidator(_usable_names)]
