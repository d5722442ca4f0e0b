"""A world's propositions, and formulas spelled out in terms of them."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from model.semantics.worlds.syntax import Atom, Compound, Formula, Quantified, parse
from study.errors import InputError, did_you_mean, first_few

MAX_PROPOSITIONS = 2_000
Binding = Mapping[str, str]


@dataclass(frozen=True)
class Junction:
    """The conjunction or the disjunction of its parts."""

    every: bool
    parts: tuple["Ground", ...]

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.every, self.parts))


# A formula with no variable, and negation on propositions only: i is proposition i, and ~i its negation.
Ground = int | Junction
TRUE, FALSE = Junction(True, ()), Junction(False, ())


def junction(every: bool, parts: Iterable[Ground]) -> Ground:
    """Return a conjunction or a disjunction, flattened and without repeats or constants."""
    kept: dict[Ground, None] = {}
    for part in parts:
        if isinstance(part, Junction) and part.every == every:
            kept |= dict.fromkeys(part.parts)
        else:
            kept[part] = None
    decisive = FALSE if every else TRUE
    if decisive in kept:
        return decisive
    return next(iter(kept)) if len(kept) == 1 else Junction(every, tuple(kept))


def literals(formula: Ground) -> set[int]:
    """Return the propositions and negated propositions that a formula is made of."""
    return {formula} if isinstance(formula, int) else set().union(*map(literals, formula.parts))


def proposition_name(predicate: str, entities: Sequence[str]) -> str:
    return f"{predicate}({','.join(entities)})" if entities else predicate


class Signature:
    """The entities of each kind, the kinds that each predicate takes, and the propositions that follow."""

    def __init__(self, entities: Mapping[str, Sequence[str]], predicates: Mapping[str, Sequence[str]]) -> None:
        self.entities, self.predicates = entities, predicates
        self.names = {name for members in entities.values() for name in members}
        if sum(math.prod(len(entities[kind]) for kind in kinds) for kinds in predicates.values()) > MAX_PROPOSITIONS:
            raise InputError(f"the world has over {MAX_PROPOSITIONS:,} propositions. Use fewer entities or predicates.")
        self.propositions = tuple(
            proposition_name(predicate, arguments)
            for predicate, kinds in predicates.items()
            for arguments in product(*(entities[kind] for kind in kinds))
        )
        self._indices = {name: index for index, name in enumerate(self.propositions)}

    def kinds(self, atom: Atom) -> Sequence[str]:
        """Return the kind of each of an atom's arguments."""
        name = proposition_name(atom.predicate, atom.arguments)
        if atom.predicate not in self.predicates:
            hint = did_you_mean(atom.predicate, self.predicates) or f" Use one of: {_some(self.predicates)}."
            raise InputError(f'"{name}" is not a proposition: the world has no predicate "{atom.predicate}".{hint}')
        kinds = self.predicates[atom.predicate]
        if len(kinds) != len(atom.arguments):
            raise InputError(f'"{name}" is not a proposition. Write {proposition_name(atom.predicate, kinds)}.')
        return kinds

    def index(self, atom: Atom, binding: Binding) -> int:
        """Return the number of the proposition that an atom stands for."""
        entities = [binding.get(argument, argument) for argument in atom.arguments]
        name = proposition_name(atom.predicate, entities)
        if name not in self._indices:
            for argument, kind in zip(atom.arguments, self.kinds(atom), strict=True):
                entity = self.entity(argument, binding, f'"{name}" is not a proposition: ')
                if entity not in self.entities[kind]:
                    raise InputError(
                        f'"{name}" is not a proposition. In place of "{entity}", use: {_some(self.entities[kind])}.'
                    )
        return self._indices[name]

    def entity(self, term: str, binding: Binding, context: str = "") -> str:
        """Return the entity that a name or a variable stands for."""
        if term in binding or term in self.names:
            return binding.get(term, term)
        if term.startswith("?"):
            raise InputError(f'{context}nothing says what {term} stands for. Add "exists {term} in KIND (...)".')
        hint = did_you_mean(term, self.names) or " Add it to `entities`, or begin a variable with ?."
        raise InputError(f'{context}the world has no entity "{term}".{hint}')

    def domain(self, name: str, binding: Binding) -> Sequence[str]:
        """Return the entities of a kind, or the one entity of this name."""
        if name in self.entities:
            return self.entities[name]
        if name in self.names or name in binding:
            return [self.entity(name, binding)]
        hint = did_you_mean(name, [*self.entities, *self.names]) or f" Use one of: {_some(self.entities)}."
        raise InputError(f'the world has no entity or kind of entity "{name}".{hint}')


class Grounder:
    """Spells formulas out, and refuses once all of them together pass `limit` terms."""

    def __init__(self, signature: Signature, limit: int) -> None:
        self.signature, self.limit, self.terms = signature, limit, 0

    def closed(self, text: str) -> Ground:
        """Return a formula in which every variable has its quantifier."""
        return self.ground(parse(text), {})

    def bindings(self, formula: Formula) -> Iterator[Binding]:
        """Yield each way to give the free variables entities that fit every place where they stand."""
        fitting: dict[str, list[str]] = {}
        for variable, kind in self._free_variables(formula, frozenset()):
            members = dict.fromkeys(self.signature.entities[kind])
            fitting[variable] = [name for name in fitting.get(variable, members) if name in members]
            if not fitting[variable]:
                raise InputError(f"no entity fits every place where {variable} stands. Use a second variable.")
        for entities in product(*fitting.values()):
            yield dict(zip(fitting, entities, strict=True))

    def ground(self, formula: Formula, binding: Binding, positive: bool = True) -> Ground:
        """Return a formula, or its negation, with the variables replaced and the quantifiers expanded."""
        self.terms += 1
        if self.terms > self.limit:
            raise InputError(
                f"spelled out for every entity, the formulas pass {self.limit:,} terms. Use fewer variables at once."
            )
        if isinstance(formula, Atom):
            return self._atom(formula, binding, positive)
        if isinstance(formula, Quantified):
            cases = ({**binding, formula.variable: name} for name in self.signature.domain(formula.domain, binding))
            return junction(formula.universal == positive, (self.ground(formula.body, b, positive) for b in cases))
        if formula.operator == "not":
            return self.ground(formula.parts[0], binding, not positive)
        if formula.operator == "iff":
            a, b = formula.parts
            ways = [[self.ground(a, binding, not v), self.ground(b, binding, v)] for v in (True, False)]
            return junction(positive, (junction(not positive, way) for way in ways))
        parts = (self.ground(part, binding, positive) for part in formula.parts)
        return junction((formula.operator == "and") == positive, parts)

    def _atom(self, atom: Atom, binding: Binding, positive: bool) -> Ground:
        if atom.predicate == "=":
            left, right = (self.signature.entity(term, binding) for term in atom.arguments)
            return TRUE if (left == right) == positive else FALSE
        index = self.signature.index(atom, binding)
        return index if positive else ~index

    def _free_variables(self, formula: Formula, bound: frozenset[str]) -> Iterator[tuple[str, str]]:
        if isinstance(formula, Quantified):
            yield from self._free_variables(formula.body, bound | {formula.variable})
        elif isinstance(formula, Compound):
            for part in formula.parts:
                yield from self._free_variables(part, bound)
        elif formula.predicate != "=":
            places = zip(formula.arguments, self.signature.kinds(formula), strict=True)
            yield from ((term, kind) for term, kind in places if term.startswith("?") and term not in bound)


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return first_few(listed)
