"""The parser of logical formulas. A formula is only ever read as logic, never run as Python."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from study.errors import InputError

MAX_CHARACTERS = 10_000
MAX_DEPTH = 40
NAME = r"\w+(?:-\w+)*"
KEYWORDS = frozenset(
    ["not", "and", "or", "xor", "implies", "iff", "forall", "exists", "with", "in", "if", "true", "false"]
)
_SPELLINGS = {
    **dict.fromkeys("¬~!", "not"),
    **dict.fromkeys(["∧", "&", "&&"], "and"),
    **dict.fromkeys(["->", "=>", "→"], "implies"),
    **dict.fromkeys(["<->", "<=>", "↔"], "iff"),
    **{"∨": "or", "∀": "forall", "∃": "exists", "∈": "in", "≠": "!=", "==": "=", ".": ":"},
}
_TOKEN = re.compile(rf"\??{NAME}|<[-=]>|[-=]>|[!=]=|&&|\S")


@dataclass(frozen=True)
class Atom:
    """A predicate with its entities or variables. The predicate "=" compares two of them."""

    predicate: str
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class Compound:
    """Formulas under not, and, or, or iff. An `and` of nothing is true, and an `or` of nothing false."""

    operator: str
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class Quantified:
    universal: bool
    variable: str
    domain: str
    body: "Formula"


Formula = Atom | Compound | Quantified


def fold(text: str) -> str:
    """Return a name or a word in the form in which it is looked up."""
    return unicodedata.normalize("NFC", text).strip().lower()


def is_name(text: str) -> bool:
    """Say whether an entity, a kind or a predicate may be called this."""
    return re.fullmatch(NAME, text) is not None and text not in KEYWORDS


def parse(text: str) -> Formula:
    """Return a formula's tree. From tight to loose: not, and, or, xor, implies, iff."""
    parser = _Parser(text)
    formula = parser.formula()
    parser.expect("")
    return formula


def parse_rule(text: str) -> tuple[Atom, Formula]:
    """Return the two sides of "proposition if condition". Without an `if`, the condition is true."""
    parser = _Parser(text)
    head = parser.atom(parser.name("a proposition"))
    condition = parser.formula() if parser.accept("if") else Compound("and", ())
    parser.expect("")
    return head, condition


def _negated(formula: Formula) -> Formula:
    return Compound("not", (formula,))


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(f'"{text[:40]}..." is longer than {MAX_CHARACTERS:,} characters. Split it.')
        self.text = " ".join(text.split())
        self.tokens = [_SPELLINGS.get(token, token) for token in _TOKEN.findall(fold(text))] + [""]
        self.next = 0
        self.depth = 0

    def accept(self, token: str) -> bool:
        found = self.tokens[self.next] == token
        self.next += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.fail(f'"{token}"' if token else "a connective such as and, or the end")

    def fail(self, wanted: str) -> NoReturn:
        found = self.tokens[self.next]
        place = f'after "{" ".join(self.tokens[max(self.next - 4, 0) : self.next])}"' if self.next else "at the start"
        hint = ' Write "or" for a disjunction; a condition is given apart from the formula.' if found == "|" else ""
        instead = f'not "{found}"' if found else "but it ends there"
        raise InputError(f'"{self.text[:200]}" needs {wanted} {place}, {instead}.{hint}')

    def name(self, wanted: str) -> str:
        token = self.tokens[self.next]
        if not is_name(token.removeprefix("?")):
            self.fail(wanted)
        self.next += 1
        return token

    def nested(self, read: Callable[[], Formula]) -> Formula:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise InputError(f'"{self.text[:40]}..." is nested more than {MAX_DEPTH} levels deep. Simplify it.')
        formula = read()
        self.depth -= 1
        return formula

    def formula(self) -> Formula:
        left = self.implication()
        return Compound("iff", (left, self.nested(self.formula))) if self.accept("iff") else left

    def implication(self) -> Formula:
        left = self.exclusion()
        return Compound("or", (_negated(left), self.nested(self.implication))) if self.accept("implies") else left

    def exclusion(self) -> Formula:
        left = self.series("or", lambda: self.series("and", self.operand))
        return _negated(Compound("iff", (left, self.nested(self.exclusion)))) if self.accept("xor") else left

    def series(self, operator: str, read: Callable[[], Formula]) -> Formula:
        parts = [read()]
        while self.accept(operator):
            parts.append(read())
        return Compound(operator, tuple(parts)) if len(parts) > 1 else parts[0]

    def operand(self) -> Formula:
        if self.accept("not"):
            return _negated(self.nested(self.operand))
        if self.accept("("):
            formula = self.nested(self.formula)
            self.expect(")")
            return formula
        for keyword in ("forall", "exists", "with"):
            if self.accept(keyword):
                return self.quantified(keyword)
        for keyword, operator in (("true", "and"), ("false", "or")):
            if self.accept(keyword):
                return Compound(operator, ())
        return self.comparison_or_atom()

    def quantified(self, keyword: str) -> Formula:
        variable = self.name("a variable such as ?p")
        self.expect("=" if keyword == "with" else "in")
        domain = self.name("an entity" if keyword == "with" else "a kind of entity")
        if self.accept(","):
            body = self.nested(lambda: self.quantified(keyword))
        elif self.accept(":"):
            body = self.nested(self.formula)
        elif self.tokens[self.next] in ("(", "forall", "exists", "with"):
            body = self.nested(self.operand)
        else:
            self.fail("a formula in parentheses")
        return Quantified(keyword == "forall", variable, domain, body)

    def comparison_or_atom(self) -> Formula:
        first = self.name("a proposition")
        if self.accept("="):
            return Atom("=", (first, self.name("an entity or a variable")))
        if self.accept("!="):
            return _negated(Atom("=", (first, self.name("an entity or a variable"))))
        return self.atom(first)

    def atom(self, predicate: str) -> Atom:
        arguments = []
        if self.accept("(") and not self.accept(")"):
            arguments.append(self.name("an entity or a variable"))
            while self.accept(","):
                arguments.append(self.name("an entity or a variable"))
            self.expect(")")
        return Atom(predicate, tuple(arguments))
