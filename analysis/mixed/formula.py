"""lme4's formula language: a response, fixed effects and random terms, expanded and ordered by R's rules."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from analysis.mixed.expressions import ExpressionError, Node, parse
from study.errors import InputError

MAX_TERMS = 4096
BARS = ("|", "||")
Term = tuple[Node, ...]
"""The variables that interact. A variable is a column, or a function of columns."""
Places = list[frozenset[int]]


@dataclass(frozen=True)
class Effects:
    """A sum of terms, with main effects first."""

    intercept: bool
    terms: tuple[Term, ...] = ()


@dataclass(frozen=True)
class RandomPart:
    """`(effects | groups)`, where the groups are the combinations of some columns."""

    effects: Effects
    groups: Term


@dataclass(frozen=True)
class ModelFormula:
    """A parsed formula."""

    response: Node
    fixed: Effects
    random: tuple[RandomPart, ...]

    @property
    def response_name(self) -> str:
        """What stands before the ~."""
        return self.response.text

    @property
    def predictors(self) -> list[Node]:
        """The variables of the fixed effects and the random slopes."""
        sums = [self.fixed, *(part.effects for part in self.random)]
        return list(dict.fromkeys(variable for effects in sums for term in effects.terms for variable in term))

    @property
    def groupings(self) -> list[Node]:
        """The variables that stand after a bar."""
        return list(dict.fromkeys(variable for part in self.random for variable in part.groups))


@lru_cache
def parse_formula(text: str) -> ModelFormula:
    """Parse a formula such as `amplitude ~ surprise * list + (1 + surprise | subject) + (1 | item)`."""
    try:
        if "~" not in text or (whole := parse(text)).kind != "~" or whole.parts[0].kind == "~":
            raise ExpressionError("it needs one ~, with the response before it and the effects after it")
        response, right = whole.parts
        if not response.columns:
            raise ExpressionError("the response must be a column")
        bars: list[Node] = []
        fixed = _Expansion().effects(right, bars)
        formula = ModelFormula(response, fixed, tuple(part for bar in bars for part in _random_parts(bar)))
        if response in formula.predictors:
            raise ExpressionError(f"{response.text} is both the response and a predictor")
    except ExpressionError as problem:
        raise formula_error(text, problem) from None
    return formula


def term_name(term: Term) -> str:
    """Return the name that R gives to a term."""
    return ":".join(variable.text for variable in term)


def formula_error(text: str, problem: object) -> InputError:
    """Return the error for a formula that cannot be used."""
    example = "amplitude ~ surprise + (1 | subject) + (1 | item)"
    return InputError(f'In the formula "{text[:200]}", {problem}. An example that works: "{example}".')


class _Expansion:
    """Multiplies a sum out. A term is the set of its variables' places, in the order of their first mention."""

    def __init__(self) -> None:
        self.places: dict[Node, int] = {}
        self.intercept = True

    def effects(self, node: Node, bars: list[Node] | None = None) -> Effects:
        """Return the terms of `node`. Its random terms are added to `bars`."""
        terms = sorted(self._terms(node, True, bars), key=len)
        variables = list(self.places)
        if not terms and not self.intercept:
            raise ExpressionError("a part has no effect left in it")
        return Effects(self.intercept, tuple(tuple(variables[place] for place in sorted(term)) for term in terms))

    def _terms(self, node: Node, added: bool, bars: list[Node] | None = None) -> Places:
        match node.kind, node.parts:
            case "(", [inner] if inner.kind in BARS and bars is not None:
                bars.append(inner)
                return []
            case (("(" | "+"), [inner]):
                return self._terms(inner, added, bars)
            case "+", [left, right]:
                return _distinct(self._terms(left, added, bars) + self._terms(right, added, bars))
            case "-", [*first, right]:
                terms = self._terms(first[0], added, bars) if first else []
                removed = set(self._terms(right, not added))
                return [term for term in terms if term not in removed]
            case ((":" | "*" | "/" | "%in%"), [left, right]):
                return _combined(node, self._terms(left, added), self._terms(right, added))
            case "^", [base, power] if power.text.isdecimal() and power.text != "0":
                terms = single = self._terms(base, added)
                for _ in range(min(int(power.text), len(single)) - 1):
                    terms = _crossed(single, terms)
                return terms
            case "number", _ if node.text in ("0", "1"):
                self.intercept = (node.text == "1") == added
                return []
            case (("name" | "call"), _) if node.columns:
                return [frozenset([self.places.setdefault(node, len(self.places))])]
            case (("|" | "||"), _):
                raise ExpressionError("a random term must stand on its own, as + (effects | groups)")
        raise ExpressionError(f"{node.text} is not a term. Put arithmetic on columns inside I()")


def _combined(node: Node, left: Places, right: Places) -> Places:
    if not left or not right:
        raise ExpressionError(f"{node.text} needs a column on each side")
    if node.kind == "/":
        return _distinct(left + _crossed([frozenset().union(*left)], right))
    if node.kind == "%in%":
        return _crossed(left, [frozenset().union(*right)])
    return _distinct((left + right if node.kind == "*" else []) + _crossed(left, right))


def _crossed(left: Places, right: Places) -> Places:
    if len(left) * len(right) > MAX_TERMS:
        raise ExpressionError(f"the interactions could give over {MAX_TERMS:,} terms")
    return _distinct(one | other for one in left for other in right)


def _distinct(terms: Iterable[frozenset[int]]) -> Places:
    return list(dict.fromkeys(terms))


def _random_parts(bar: Node) -> Iterator[RandomPart]:
    effects = _Expansion().effects(bar.parts[0])
    sums = [effects]
    if bar.kind == "||":  # (a + b || g) stands for (1 | g) + (0 + a | g) + (0 + b | g)
        sums = [Effects(True)] * effects.intercept + [Effects(False, (term,)) for term in effects.terms]
    return (RandomPart(each, groups) for each in sums for groups in _groupings(bar.parts[1]))


def _groupings(node: Node) -> list[Term]:
    """Return the groupings after a bar, innermost first. lme4 calls those of school/class class:school and school."""
    match node.kind, node.parts:
        case "name", _:
            return [(node,)]
        case "call", [column] if node.value in ("factor", "as.factor") and column.kind == "name":
            return [(node,)]
        case "(", [inner]:
            return _groupings(inner)
        case ":", [left, right] if "/" not in (part.kind for part in node.walk()):
            return [_groupings(left)[0] + _groupings(right)[0]]
        case "/", [left, right]:
            outer = _groupings(left)
            return [inner + outer[0] for inner in _groupings(right)] + outer
    raise ExpressionError("only columns, joined by : or /, can stand after a bar")
