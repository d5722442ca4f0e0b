"""Settings that would fit an amplifier, worked out from the labels that its program sends."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from study.channels import is_average, study_names
from study.settings import Settings

BEHIND_THE_EARS = (("M1", "M2"), ("TP9", "TP10"), ("A1", "A2"), ("LM", "RM"), ("P9", "P10"))
EXTERNAL_ELECTRODES = ("M1", "M2", "LO1", "LO2", "SO1", "IO1")
OPENBCI = ("Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2", "F7", "F8", "F3", "F4", "T7", "T8", "P3", "P4")
EYE_CHANNEL = re.compile(r"eog|^[lsi]o[12]$", re.IGNORECASE)
PLACE = re.compile(r"(Fp|AF|FC|FT|CP|TP|PO|[FCTPO])(z|\d\d?)", re.IGNORECASE)


def advice_on_channels(labels: Sequence[str], settings: Settings) -> str:
    """Return a paragraph with lines for config.yaml, or nothing where the labels give too little to go by."""
    amplifier, naming = _recognise(labels, settings)
    names = study_names(labels, settings.recording.model_copy(update=naming))
    known = {name.casefold() for name in (*names, settings.recording.online_reference or "")}

    def present(wanted: Sequence[str]) -> list[str]:
        return [name for name in wanted if name.casefold() in known]

    def lacks(wanted: Sequence[str]) -> bool:
        return len(present(wanted)) < len(wanted)

    steps: dict[str, Any] = {}
    reference = settings.preprocessing.reference
    if lacks(reference) and not is_average(reference):
        pair = next((pair for pair in BEHIND_THE_EARS if not lacks(pair)), ())
        if pair and len(reference) == 2 and not present(reference):
            renamed = dict(zip(pair, reference, strict=True))
            naming["channel_names"] = naming.get("channel_names", settings.recording.channel_names) | renamed
            names = [renamed.get(name.upper(), name) for name in names]
        else:
            steps["reference"] = list(pair)
    if lacks(settings.preprocessing.eog):
        steps["eog"] = [name for name in names if EYE_CHANNEL.search(name)]
    roi = present(settings.analysis.roi) or [name for name in names if PLACE.fullmatch(name)]
    analysis = {"roi": roi} if lacks(settings.analysis.roi) else {}
    sections = {"recording": naming, "preprocessing": steps, "analysis": analysis}
    if not roi or not any(sections.values()):
        return ""
    lines = yaml.safe_dump(
        {name: keys for name, keys in sections.items() if keys}, default_flow_style=None, sort_keys=False
    )
    own = " An empty reference keeps the amplifier's own." if steps.get("reference") == [] else ""
    return (
        f"\n\n{amplifier}These values in config.yaml would fit. Use them only if the electrodes really sit there.{own}"
        f"\n\n{lines.rstrip()}"
    )


def _recognise(labels: Sequence[str], settings: Settings) -> tuple[str, dict[str, Any]]:
    """Return a sentence on the amplifier whose labels these are, and the keys of `recording` that would name them."""
    given, naming = settings.recording.channel_names, dict[str, Any]()
    if labels == [str(number) for number in range(1, len(labels) + 1)] and len(labels) in (8, 16) and not given:
        places = dict(zip(labels, OPENBCI, strict=False))
        return "OpenBCI sends no labels; the places below are its Ultracortex's. ", {"channel_names": places}
    sockets = sum(bool(re.fullmatch(r"[A-H]\d\d?", label)) for label in labels)
    if (
        sockets in (16, 32, 64)
        and {f"A{number}" for number in range(1, 17)} <= {*labels}
        and not settings.recording.cap
    ):
        naming["cap"] = f"biosemi{sockets}"
    external = [label for label in labels if re.fullmatch(r"EXG?[1-8]", label)]
    if external and not {*map(str.upper, given)} & {*external}:
        # A map that says EXG1 where the stream says EX1 is the commonest slip, and keeps its places.
        meant = {label: new for label in external for old, new in given.items() if old.upper() == f"EXG{label[-1]}"}
        naming["channel_names"] = given | (meant or dict(zip(external, EXTERNAL_ELECTRODES, strict=False)))
    return "The labels are BioSemi's. " if naming else "", naming
