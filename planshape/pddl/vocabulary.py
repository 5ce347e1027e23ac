"""The names that a task declares, and the checks on each use of one."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from planshape.errors import did_you_mean
from planshape.pddl.model import LiftedLiteral, Parameter
from planshape.pddl.numeric import OPERATIONS, RELATIONS
from planshape.pddl.source import Faults, Source
from planshape.pddl.syntax import UPDATES, Group, Node, Word
from planshape.traversal import breadth_first

Scope = Mapping[str, Parameter]
"""Variables, by the name that the user wrote."""

Signatures = dict[str, tuple[Parameter, ...]]
ANY = ("object",)
CONNECTIVES = ("and", "or", "not", "imply", "exists", "forall", "when")

_WHAT_WORKS = "write an :action for what happens when it works"
_ADVICE = {
    "temporal": f"leave time out, and {_WHAT_WORKS}",
    "probabilistic": f"leave chance to the env, and {_WHAT_WORKS}",
    "non-deterministic": f"leave chance to the env, and {_WHAT_WORKS}",
    "preference and constraint": "put what must hold into the goal and the preconditions",
    "hierarchical": "keep the actions, and give a :goal",
    "object-fluent": "use a predicate that has the value as its last argument",
}
_KEYWORDS = {
    "temporal": ":durative-action :process :event",
    "probabilistic": "probabilistic :goal-reward",
    "non-deterministic": "oneof unknown :observe",
    "preference and constraint": "preference :constraints is-violated",
    "hierarchical": ":task :method :htn",
}
UNSUPPORTED = {word: kind for kind, words in _KEYWORDS.items() for word in words.split()}
_NOT_ATOMS = frozenset([*CONNECTIVES, *UPDATES, *RELATIONS, *OPERATIONS])
_FOREIGN = {"≥": "(>= A B)", "≤": "(<= A B)", "==": "(= A B)"}
_FOREIGN |= dict.fromkeys(["!=", "<>", "/=", "≠"], "(not (= A B))")
_SPECIAL = _NOT_ATOMS.union(UNSUPPORTED)


class Misfit(NamedTuple):
    """An argument of an atom that is not of the type which its predicate declares."""

    source: Source
    atom: Group
    position: int
    types: tuple[str, ...]
    message: str


class MisreadError(Exception):
    """Abandons one piece of the text; reading goes on with the next."""

    def __init__(self, node: Node, message: str) -> None:
        self.node = node
        self.message = message


class _Recovery(NamedTuple):
    record: Callable[[Node, str], None]

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        if isinstance(error, MisreadError):
            self.record(error.node, error.message)
        return isinstance(error, MisreadError)


def refusal(node: Node, kind: str, what: str) -> MisreadError:
    return MisreadError(node, f"{kind} PDDL is not supported ({what}); {_ADVICE[kind]}")


def as_group(node: Node, expected: str) -> Group:
    if isinstance(node, Word):
        raise MisreadError(node, f"expected {expected} in brackets, not '{node.text}'")
    return node


def as_name(node: Node, expected: str) -> Word:
    if isinstance(node, Group):
        raise MisreadError(node, f"expected {expected}, not a bracket")
    if node.text[0] in "?:" or node.text == "-":
        raise MisreadError(node, f"expected {expected}, not '{node.text}'")
    if not node.text.isprintable() or "\ufffd" in node.text:
        raise MisreadError(node, f"{node.text!a} has an unreadable character; save it as UTF-8")
    return node


def typed_list(items: Sequence[Node]) -> Iterator[tuple[Node, list[Word]]]:
    """Each entry of `a b - type c`, with the words that name its types."""
    waiting: list[Node] = []
    stream = iter(items)
    for item in stream:
        if not (isinstance(item, Word) and item.text == "-"):
            waiting.append(item)
            continue
        kind = next(stream, None)
        if kind is None:
            raise MisreadError(item, "expected a type after '-'")
        either = isinstance(kind, Group) and kind.head == "either" and kind.rest
        types = [as_name(name, "a type") for name in either or [kind]]
        yield from ((entry, types) for entry in waiting)
        waiting = []
    yield from ((entry, []) for entry in waiting)


def _spell(types: Sequence[str]) -> str:
    return " or ".join(f"'{name}'" for name in types)


class Vocabulary:
    """The types, objects, predicates and functions declared so far."""

    def __init__(self, source: Source, faults: Faults) -> None:
        self.source = source
        """The text being read."""
        self.faults = faults
        self.types: dict[str, tuple[str, ...]] = {"object": ()}
        self.objects: dict[str, frozenset[str]] = {}
        self.predicates: Signatures = {}
        self.functions: Signatures = {"total-cost": ()}
        self.derived: set[str] = set()
        self.misfits: list[Misfit] = []
        self._unknown_objects: set[str] = set()
        self.recovering = _Recovery(self.fault)
        """Context in which a `MisreadError` is recorded as a fault, and reading goes on."""
        self.supertypes = cache(self._supertypes)
        self.overlap = cache(self._share_objects)

    def fault(self, node: Node, message: str) -> None:
        self.faults.add(self.source, node, message)

    def _supertypes(self, name: str) -> frozenset[str]:
        """The type itself, and all above it."""
        return frozenset(dict(breadth_first([name, "object"], self.types.__getitem__)))

    def known_types(self, words: Sequence[Word]) -> tuple[str, ...] | None:
        """The types that the words name, or None if one is undeclared."""
        unknown = [word for word in words if word.text not in self.types]
        for word in unknown:
            hint = did_you_mean(word.text, self.types) or "; declare it in the domain's :types"
            self.fault(word, f"unknown type '{word.text}'{hint}")
        return None if unknown else tuple(word.text for word in words) or ANY

    def parameters(self, items: Sequence[Node]) -> Iterator[tuple[Word, Parameter]]:
        for entry, types in typed_list(items):
            if isinstance(entry, Group) or entry.text[0] != "?" or entry.text == "?":
                hint = f"?{entry.text.strip('?') or 'x'}" if isinstance(entry, Word) else "?x"
                raise MisreadError(entry, f"expected a variable, such as '{hint}'")
            yield entry, Parameter(entry.text, self.known_types(types) or ANY)

    def bind(self, items: Sequence[Node], scope: Scope) -> tuple[tuple[Parameter, ...], Scope]:
        """Declare variables, and return them with the new scope. One that shadows is renamed."""
        bound: dict[str, Parameter] = {}
        for word, parameter in self.parameters(items):
            if word.text in bound:
                self.fault(word, f"variable '{word.text}' is declared twice; rename one")
            name = f"{scope[word.text].name}?" if word.text in scope else word.text
            bound[word.text] = Parameter(name, parameter.types)
        return tuple(bound.values()), {**scope, **bound}

    def is_keyword(self, group: Group, keywords: Container[str]) -> bool:
        """Whether the group starts with one of these, and not with a predicate of that name."""
        return group.head in keywords and (
            group.head not in self.predicates or any(isinstance(n, Group) for n in group.rest)
        )

    def literal(self, group: Group, scope: Scope, positive: bool = True) -> LiftedLiteral:
        if (name := group.head) in _SPECIAL or name not in self.predicates:
            self._refuse_non_atom(group)
        arguments = self.arguments(group, scope, self.predicates, "predicate")
        return LiftedLiteral(name, arguments, positive, group)

    def _refuse_non_atom(self, group: Group) -> None:
        if self.is_keyword(group, UNSUPPORTED):
            raise refusal(group.items[0], UNSUPPORTED[group.head], f"'{group.head}'")
        if self.is_keyword(group, _NOT_ATOMS):
            raise MisreadError(group.items[0], f"expected an atom here, not '{group.head}'")
        if self.is_keyword(group, _FOREIGN):
            advice = f"write {_FOREIGN[group.head]}"
            raise MisreadError(group.items[0], f"PDDL has no '{group.head}'; {advice}")
        if group.head in self.functions and group.head not in self.predicates:
            uses = "compare it, as in (>= F 1), change it, as in (increase F 1), or set (= F 0)"
            raise MisreadError(group, f"'{group.head}' is a function F, not a predicate; {uses}")

    def arguments(
        self, group: Group, scope: Scope, signatures: Signatures, kind: str
    ) -> tuple[str, ...]:
        """The checked arguments of a use of a predicate, a function or an action."""
        name, given = group.head, group.rest
        if not name:
            raise MisreadError(group, f"expected the name of a {kind} after '('")
        if name not in signatures:
            nested = any(isinstance(node, Group) for node in given)
            hint = did_you_mean(name, _NOT_ATOMS if nested else signatures)
            hint = hint or f"; the domain declares no such {kind}"
            raise MisreadError(group.items[0], f"unknown {kind} '{name}'{hint}")
        terms = [self.term(node, scope) for node in given]
        wanted = signatures[name]
        if len(given) != len(wanted):
            usage = " ".join([name, *(parameter.name for parameter in wanted)])
            count = f"{len(wanted)} argument{'' if len(wanted) == 1 else 's'}"
            raise MisreadError(group, f"'{name}' takes {count}, not {len(given)}; write ({usage})")
        for position, (node, parameter) in enumerate(zip(given, wanted, strict=True), 1):
            if isinstance(node, Word) and (actual := self._misfit(node.text, scope, parameter)):
                message = (
                    f"argument {position} of '{name}' must be of type {_spell(parameter.types)}, "
                    f"but '{node.text}' is of type {_spell(actual)}"
                )
                if kind == "predicate":
                    self.misfits.append(
                        Misfit(self.source, group, position - 1, (*actual,), message)
                    )
                else:
                    self.fault(node, message)
        return tuple(terms)

    def term(self, node: Node, scope: Scope) -> str:
        if isinstance(node, Group):
            raise MisreadError(node, "expected an object or a variable; is a ')' missing before?")
        if node.text in scope:
            return scope[node.text].name
        if node.text[0] == "?":
            glued = [name for name in scope if name.startswith(f"{node.text}-")]
            hint = did_you_mean(node.text, scope) or "; add it to :parameters, or quantify it"
            hint = f"; is a space missing before the '-' in '{glued[0]}'?" if glued else hint
            self.fault(node, f"unknown variable '{node.text}'{hint}")
        elif node.text not in self.objects and node.text not in self._unknown_objects:
            self._unknown_objects.add(node.text)
            hint = did_you_mean(node.text, [*self.objects, *scope])
            hint = hint or "; declare it in :objects or :constants"
            self.fault(node, f"unknown object '{node.text}'{hint}")
        return node.text

    def _misfit(self, term: str, scope: Scope, parameter: Parameter) -> Sequence[str]:
        """The term's types if none of its values suits the parameter; otherwise nothing."""
        if term in scope:
            return () if self.overlap(scope[term].types, parameter.types) else scope[term].types
        own = self.objects.get(term)
        if own is None or not own.isdisjoint(parameter.types):
            return ()
        return sorted(own - {above for name in own for above in self.supertypes(name) - {name}})

    def _share_objects(self, some: tuple[str, ...], others: tuple[str, ...]) -> bool:
        kinds = {*map(self.supertypes, self.types), *self.objects.values()}
        return any(not kind.isdisjoint(some) and not kind.isdisjoint(others) for kind in kinds)
