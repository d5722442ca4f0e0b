"""The part of R's language that formulas, row filters and contrasts are written in. It is parsed, and never run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from study.errors import InputError

MAX_LENGTH = 2000
MAX_DEPTH = 200
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
# How tightly R binds each operator, between two operands and before one.
INFIX = {"=": 1, "~": 2, "|": 3, "||": 3, "&": 4, **dict.fromkeys(COMPARISONS, 6)}
INFIX |= {"+": 7, "-": 7, "*": 8, "/": 8, "%in%": 9, ":": 10, "^": 12}
PREFIX = {"!": 5, "+": 11, "-": 11}
SYNONYMS = {"**": "^", "and": "&", "or": "|"}
PLAIN_NAME = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)|(?P<name>`[^`]+`|(?:[^\W\d]|\.)[\w.]*)"""
    r"""|(?P<text>"[^"]*"|'[^']*')|(?P<sign>\|\||\*\*|%in%|[=!<>]=|[-+*/:^~|&!<>=(),])|(?P<stray>\S)"""
)


class ExpressionError(InputError):
    """A fault in an expression. Its message is a clause, which the caller completes by saying where it is."""


@dataclass(frozen=True)
class Node:
    """An expression. Two are equal if R prints them alike."""

    text: str
    """As R prints it, which is how lme4 names an effect."""
    kind: str = field(compare=False)
    """An operator, "(", "call", "name", "number", "text" or "truth"."""
    value: str = field(default="", compare=False)
    """The name of a column or a function, or a constant."""
    parts: tuple["Node", ...] = field(default=(), compare=False)
    depth: int = field(default=0, compare=False)

    def walk(self) -> Iterator["Node"]:
        """Yield this expression and all those in it, but for the names of a function's arguments."""
        yield self
        for part in self.parts[self.kind == "=" :]:
            yield from part.walk()

    @property
    def columns(self) -> list[str]:
        """The columns that it names."""
        return [node.value for node in self.walk() if node.kind == "name"]


def parse(text: str) -> Node:
    """Return the expression that `text` holds."""
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"there are over {MAX_LENGTH:,} characters")
    tokens = [(match.lastgroup or "", match[0]) for match in TOKEN.finditer(text)]
    for kind, token in tokens:
        if kind == "stray":
            raise ExpressionError(f'"{token}" has no meaning. Put an unusual name between backticks')
    if tokens.count(("sign", "(")) != tokens.count(("sign", ")")):
        raise ExpressionError("the brackets do not match")
    parser = _Parser(tokens)
    node = parser.expression(0, 0)
    parser.expect("")
    return node


def number_text(number: float) -> str:
    """Return a number as R prints it: to 15 digits, and with an exponent where that is shorter."""
    plain = f"{number:.15g}"
    digits, _, exponent = f"{number:.14e}".partition("e")
    return min(plain, f"{digits.rstrip('0').rstrip('.')}e{exponent}", key=len)


class _Parser:
    """Reads tokens by precedence climbing."""

    def __init__(self, tokens: list[tuple[str, str]]) -> None:
        self.tokens = [("end", ""), *reversed(tokens)]

    def expression(self, binding: int, depth: int) -> Node:
        """Read up to the first operator that binds no more tightly than `binding`."""
        _check_depth(depth)
        left = self._operand(depth + 1)
        while INFIX.get(operator := SYNONYMS.get(self._next, self._next), 0) > binding:
            self.tokens.pop()
            right = self.expression(INFIX[operator] - (operator == "^"), depth + 1)
            space = "" if operator in "/:^" else " "
            left = _branch(f"{left.text}{space}{operator}{space}{right.text}", operator, left, right)
        return left

    def expect(self, token: str) -> None:
        if self._next != token:
            raise self._misplaced()
        self.tokens.pop()

    @property
    def _next(self) -> str:
        return self.tokens[-1][1]

    def _operand(self, depth: int) -> Node:
        if self.tokens[-1][0] in ("end", "sign") and self._next not in ("(", *PREFIX):
            raise self._misplaced()
        kind, token = self.tokens.pop()
        if token in PREFIX:
            operand = self.expression(PREFIX[token], depth)
            return _branch(token + operand.text, token, operand)
        if token == "(":
            inner = self.expression(0, depth)
            self.expect(")")
            return _branch(f"({inner.text})", "(", inner)
        if kind == "number":
            return Node(number_text(float(token)), kind, token)
        if kind == "text":
            return Node(f'"{token[1:-1]}"', kind, token[1:-1])
        if token in ("TRUE", "FALSE"):
            return Node(token, "truth", token)
        name = token.strip("`")
        if self._next != "(":
            return Node(name if PLAIN_NAME.fullmatch(name) else f"`{name}`", kind, name)
        arguments: list[Node] = []
        while self._next == ("," if arguments else "("):
            self.tokens.pop()
            arguments.append(self.expression(0, depth))
        self.expect(")")
        return _branch(f"{name}({', '.join(part.text for part in arguments)})", "call", *arguments, value=name)

    def _misplaced(self) -> ExpressionError:
        return ExpressionError(f'"{self._next}" is out of place' if self._next else "the end is incomplete")


def _branch(text: str, kind: str, *parts: Node, value: str = "") -> Node:
    depth = 1 + max(part.depth for part in parts)
    _check_depth(depth)
    return Node(text, kind, value, parts, depth)


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ExpressionError(f"over {MAX_DEPTH} operators or brackets build on each other")
