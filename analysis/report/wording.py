"""How the report names measures and prints numbers."""

import math

from analysis.results import Lead
from analysis.statistics.profile import TauEstimate
from study.formats.pages import p_value

NAMES = {
    "bayesian_surprise": "Bayesian surprise",
    "confidence_corrected_surprise": "confidence-corrected surprise",
}
SMALLEST_P = 1e-300


def measure_name(measure: str) -> str:
    return NAMES.get(measure, measure.replace("_", " "))


def lead_name(lead: Lead) -> str:
    """Return the lead measure's name, with its tau where it has one."""
    return measure_name(lead.measure) + (f" at tau = {lead.tau:g}" if lead.uses_tau else "")


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def signed(value: float, decimals: int = 2) -> str:
    """Return a number with a true minus sign, or a dash for a missing one."""
    return "–" if value is None or math.isnan(value) else f"{value:,.{decimals}f}".replace("-", "−")


def p_cell(p: float) -> str:
    if math.isnan(p):
        return "–"
    return f"< {SMALLEST_P}" if p < SMALLEST_P else p_value(p)


def p_text(p: float) -> str:
    return f"p {'' if p < SMALLEST_P else '= '}{p_cell(p)}"


def tau_text(tau: float) -> str:
    return "–" if math.isnan(tau) else f"{round(tau, 2 if tau < 1 else 1):g}"


def interval_text(tau: TauEstimate) -> str:
    """Return the 95% interval of tau, whose ends may be open."""
    if tau.low is None:
        return "open at both ends" if tau.high is None else f"up to {tau_text(tau.high)}, open below"
    return (
        f"from {tau_text(tau.low)}, open above" if tau.high is None else f"{tau_text(tau.low)} to {tau_text(tau.high)}"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share(weight: float) -> str:
    return "over 99.99%" if weight >= 0.99995 else "under 0.01%" if weight < 0.00005 else f"{weight:.2%}"
