"""A microworld: its propositions, what must hold among them, and how likely each is."""

from model.semantics.worlds.logic import FALSE, TRUE, Ground, Grounder, Junction, Signature
from model.semantics.worlds.syntax import Compound, parse, parse_rule
from study.errors import InputError

DEFAULT_PROBABILITY = 0.5
MAX_TERMS = 500_000


class World:
    """Takes constraints and rules as text. A free variable such as ?p stands for every entity that fits."""

    def __init__(self, signature: Signature, *, allow_empty: bool = True) -> None:
        self.signature = signature
        self.allow_empty = allow_empty
        self.constraints: dict[Ground, str] = {}
        """Each formula that must hold, with the text that it came from."""
        self.rules: list[dict[Ground, float]] = [{} for _ in signature.propositions]
        """For each proposition: conditions, in order, with its probability under the first that holds."""
        self._grounder = Grounder(signature, MAX_TERMS)

    def add_constraint(self, text: str) -> None:
        formula = parse(text)
        for binding in self._grounder.bindings(formula):
            ground = self._grounder.ground(formula, binding)
            for part in ground.parts if isinstance(ground, Junction) and ground.every else [ground]:
                # In one order, "not both a and b" and "not both b and a" are a single constraint.
                same = part if isinstance(part, int) else Junction(False, tuple(sorted(part.parts, key=hash)))
                self.constraints.setdefault(same, text)

    def add_rule(self, text: str, probability: float) -> None:
        """Add "proposition" or "proposition if condition", which yields to the rules that came before."""
        head, condition = parse_rule(text)
        reachable = False
        for binding in self._grounder.bindings(Compound("and", (head, condition))):
            rules = self.rules[self.signature.index(head, binding)]
            ground = self._grounder.ground(condition, binding)
            if ground != FALSE and ground not in rules and TRUE not in rules:
                rules[ground], reachable = probability, True
        if not reachable:
            raise InputError(
                f'the rule "{text}" can never apply. The first rule that fits is used, so put rules with '
                "an `if`, and rules that name an entity, before the general ones."
            )
