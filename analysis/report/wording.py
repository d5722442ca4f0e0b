"""How the report names measures and prints numbers."""

import math

from analysis.results import Lead, Results
from analysis.statistics.tau import TauEstimate
from study.formats.pages import p_value

NAMES = {
    "bayesian_surprise": "Bayesian surprise",
    "confidence_corrected_surprise": "confidence-corrected surprise",
    "lm_surprisal": "language-model surprisal",
    "lm_entropy": "language-model entropy",
}
SURPRISES = {
    "bayesian_surprise": "how far a word shifts the learner's belief about which category comes next",
    "prediction_error": "how improbable the word's category was to the learner",
    "confidence_corrected_surprise": "how improbable the category was, counting for more when the learner was sure",
    "category_switch": "1 where the category changes and 0 elsewhere; it needs no learner",
    "run_length": "1 on a run's first word, fading with each further word; it needs no learner",
    "feature_surprise": "how far a word shifts a learner's belief about which semantic features come next",
    "embedding_surprise": "how far a word shifts a learner's belief about the next word's vector",
    "lm_surprisal": "how improbable the word was to the language model",
}
OTHER_MEASURES = {"lm_entropy": "how uncertain the language model was about what comes next"}
TERMS = {
    "time": ("Time on task", "a smooth curve over the session (a linear spline in the logarithm of the trial number)"),
    "after_nonword": ("After a non-word", "whether a word was the first, second or third after a non-word"),
    "block_start": ("A block's first word", "whether a word opened its block"),
    "repetition": ("Repetition", "the same word's earlier showings, counted with decay over 15 and over 100 words"),
    "word_position": ("Word position", "the word's position in its sentence"),
}
SMALLEST_P = 1e-300


def measure_name(measure: str) -> str:
    return NAMES.get(measure, measure.replace("_", " "))


def definition(measure: str) -> str:
    """Return what a built-in measure is, and nothing for a user's own."""
    if measure.startswith("network_"):
        from model.semantics.networks.comprehension import HYPOTHESES

        return HYPOTHESES.get(measure, "").partition(":")[0]
    return (SURPRISES | OTHER_MEASURES).get(measure, "")


def lead_name(results: Results, lead: Lead | None = None) -> str:
    """Return the name of the lead measure, by default the adjusted model's, with its tau where it has one."""
    lead = lead or results.lead
    name = measure_name(lead.measure) if results.sample.scaled else lead.measure
    return name + (f" at tau = {tau_text(lead.tau)}" if lead.uses_tau else "")


def topic(results: Results) -> str:
    """Return what the analysis asks about: surprise in general, a measure, or the conditions."""
    if results.factor or not results.sample.scaled:
        return results.factor or results.lead.measure
    return "surprise" if results.lead.measure in SURPRISES else measure_name(results.lead.measure)


def slope_span(results: Results) -> str:
    """Return the change in the lead measure to which a slope refers."""
    if results.factor and results.conditions:
        names = results.conditions.means.index
        other = f'"{names[0]}"' if len(names) == 2 else "the other conditions"
        return f'from {other} to "{results.lead.measure.removeprefix(f"{results.factor}: ")}"'
    if results.sample.scaled:
        return f"from a subject's lowest to their highest {measure_name(results.lead.measure)}"
    return f"for each unit of {results.lead.measure}"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(names: list[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def signed(value: float | None, decimals: int = 2) -> str:
    """Return a number with a true minus sign, or a dash for a missing one."""
    return "–" if value is None or math.isnan(value) else f"{value:z,.{decimals}f}".replace("-", "−")


def size(value: float, se: float) -> str:
    """Return an estimate with two decimals, or with enough to show its standard error."""
    return signed(value, min(max(2, -math.floor(math.log10(se))), 12) if 0 < se < math.inf else 2)


def p_cell(p: float, *, counted: bool = False) -> str:
    """Return a p. One that was `counted` among permutations cannot be told from smaller ones below .001."""
    if math.isnan(p):
        return "–"
    if counted and p < 0.001:
        return "< .001"
    return f"< {SMALLEST_P}" if p < SMALLEST_P else p_value(p)


def p_text(p: float, *, counted: bool = False) -> str:
    cell = p_cell(p, counted=counted)
    return f"p {cell}" if cell.startswith("<") else f"p = {cell}"


def tau_text(tau: float) -> str:
    return "–" if math.isnan(tau) else f"{tau:.{0 if tau % 1 == 0 else 2 if tau < 1 else 1}f}"


def interval_text(tau: TauEstimate) -> str:
    """Return the 95% interval of tau, whose ends may be open."""
    if tau.low is None:
        return "no limits" if tau.high is None else f"up to {tau_text(tau.high)}"
    return f"{tau_text(tau.low)} or more" if tau.high is None else f"{tau_text(tau.low)} to {tau_text(tau.high)}"


def share(weight: float) -> str:
    return "over 99.99%" if weight >= 0.99995 else "under 0.01%" if weight < 0.00005 else f"{weight:.2%}"


def window_text(window: tuple[float, float]) -> str:
    return " to ".join(f"{1000 * edge:g}".replace("-", "−") for edge in window) + " ms"
