"""Read a domain's declarations, actions and derived predicates."""

from collections.abc import Sequence
from difflib import get_close_matches

from planshape.errors import did_you_mean
from planshape.pddl import vocabulary
from planshape.pddl.formulas import EffectReader, read_condition
from planshape.pddl.model import And, Definition, Schema, literals_in
from planshape.pddl.numeric import OPERATIONS
from planshape.pddl.sections import PddlDocument
from planshape.pddl.syntax import ACTION_PARTS, Group, Node, Word
from planshape.pddl.vocabulary import MisreadError, Vocabulary, as_group, as_name, typed_list

_NUMBER_TYPES = ("number", "int", "integer", "float", "real")


def declare_types(names: Vocabulary, domain: PddlDocument) -> dict[str, Word]:
    """Declare the domain's types, and return those that it names only as a supertype."""
    supertypes: dict[str, Word] = {}
    declared: dict[str, Word] = {}
    for section in domain.sections[":types"]:
        with names.recovering:
            for entry, parents in typed_list(section.rest):
                word = as_name(entry, "a type")
                declared[word.text] = word
                supertypes |= {parent.text: parent for parent in parents}
                above = [
                    parent.text for parent in parents if parent.text not in (word.text, "object")
                ]
                names.types[word.text] = (*names.types.get(word.text, ()), *above)
    implied = {name: word for name, word in supertypes.items() if name not in names.types}
    names.types |= dict.fromkeys([*implied, "object"], ())
    for name, word in declared.items():
        if any(name in names.supertypes(parent) for parent in names.types[name]):
            names.fault(word, f"type '{name}' is its own supertype; break the cycle")
    return implied


def declare_objects(names: Vocabulary, sections: Sequence[Group]) -> None:
    """Declare objects or constants. One that is declared twice belongs to both types."""
    for section in sections:
        with names.recovering:
            for entry, words in typed_list(section.rest):
                name = as_name(entry, "the name of an object").text
                # Having every type keeps one misspelling from being reported at each use.
                types = names.known_types(words) or names.types
                earlier = names.objects.get(name, frozenset())
                names.objects[name] = earlier.union(*map(names.supertypes, types))


def declare_symbols(names: Vocabulary, domain: PddlDocument) -> None:
    for entry in domain.entries(":predicates"):
        with names.recovering:
            _declare(names, as_group(entry, "a predicate"), names.predicates)
    with names.recovering:
        for entry, types in typed_list(domain.entries(":functions")):
            if any(kind.text not in _NUMBER_TYPES for kind in types):
                raise vocabulary.refusal(entry, "object-fluent", "a function with an object value")
            function = as_group(entry, "a function")
            if function.head in OPERATIONS:
                raise MisreadError(function, "expected a name of your own, then its variables")
            _declare(names, function, names.functions)
    _declare_derived(names, domain.sections[":derived"])


def _declare_derived(names: Vocabulary, sections: Sequence[Group]) -> None:
    """Declare the derived predicates that :predicates omits, unless they look like typos."""
    heads = []
    for section in sections:
        with names.recovering:
            heads.append(_derived_head(section))
    names.derived = {head.head for head in heads}
    basic = names.predicates.keys() - names.derived
    for head in heads:
        if head.head not in names.predicates and not get_close_matches(head.head, basic, 1, 0.8):
            with names.recovering:
                _declare(names, head, names.predicates)


def _declare(names: Vocabulary, group: Group, signatures: vocabulary.Signatures) -> None:
    if not group.items or group.head in (*vocabulary.CONNECTIVES, "="):
        raise MisreadError(group, "expected a name of your own, then its variables")
    name = as_name(group.items[0], "a name").text
    parameters = tuple(parameter for _, parameter in names.parameters(group.rest))
    earlier = signatures.setdefault(name, parameters)
    if [each.types for each in earlier] != [each.types for each in parameters]:
        raise MisreadError(group, f"'{name}' is declared twice, differently; rename one")


def read_schemas(names: Vocabulary, domain: PddlDocument) -> dict[str, Schema]:
    schemas: dict[str, Schema] = {}
    for section in domain.sections[":action"]:
        with names.recovering:
            schema = _read_schema(names, section)
            if schemas.setdefault(schema.name, schema) is not schema:
                raise MisreadError(section.rest[0], f"action '{schema.name}' is defined twice")
    return schemas


def _read_schema(names: Vocabulary, section: Group) -> Schema:
    if not section.rest:
        raise MisreadError(section, "expected the name of the action")
    name = as_name(section.rest[0], "the name of the action").text
    parts = dict.fromkeys(ACTION_PARTS, Group(section.start, section.end)) | _parts(section)
    parameters, scope = names.bind(parts[":parameters"].items, {})
    precondition = read_condition(names, parts[":precondition"], scope)
    reader = EffectReader(names)
    reader.read(parts[":effect"], scope, (), And())
    return Schema(name, parameters, precondition, reader.effects, tuple(reader.updates))


def _parts(action: Group) -> dict[str, Group]:
    parts: dict[str, Group] = {}
    previous: Node = action
    for node in action.items[2:]:
        if isinstance(node, Group):
            if not isinstance(previous, Word):
                raise MisreadError(node, "expected a keyword; join several parts with (and ...)")
            parts[previous.text] = node
        elif kind := vocabulary.UNSUPPORTED.get(node.text):
            raise vocabulary.refusal(node, kind, f"'{node.text}'")
        elif node.text not in ACTION_PARTS:
            hint = did_you_mean(node.text, ACTION_PARTS) or f"; it has {', '.join(ACTION_PARTS)}"
            raise MisreadError(node, f"an action has no part '{node.text}'{hint}")
        elif node.text in parts:
            raise MisreadError(node, f"a second '{node.text}'; join the two with (and ...)")
        previous = node
    return parts


def _derived_head(section: Group) -> Group:
    if len(section.rest) != 2:
        raise MisreadError(section.items[0], "expected (:derived (PREDICATE VARIABLES) CONDITION)")
    return as_group(section.rest[0], "a predicate")


def read_strata(names: Vocabulary, domain: PddlDocument) -> tuple[tuple[Definition, ...], ...]:
    """The definitions of derived predicates, grouped in the order in which to evaluate them."""
    definitions = []
    for section in domain.sections[":derived"]:
        with names.recovering:
            head = _derived_head(section)
            parameters, scope = names.bind(head.rest, {})
            variables = [variable for variable, _ in typed_list(head.rest)]
            atom = names.literal(Group(head.start, head.end, head.items[:1] + variables), scope)
            body = read_condition(names, section.rest[1], scope)
            definitions.append(Definition(atom, parameters, body))
    levels = _levels(names, definitions)
    return tuple(
        tuple(each for each in definitions if levels[each.head.predicate] == level)
        for level in sorted(set(levels.values()))
    )


def _levels(names: Vocabulary, definitions: Sequence[Definition]) -> dict[str, int]:
    """Each derived predicate's stratum: above those it negates, and not below those it uses."""
    levels = {definition.head.predicate: 0 for definition in definitions}
    uses = [
        (definition.head.predicate, literal)
        for definition in definitions
        for literal in literals_in(definition.body)
        if literal.predicate in levels
    ]
    settled = False
    while not settled:
        settled = True
        for name, literal in uses:
            least = levels[literal.predicate] + (not literal.positive)
            if least > len(levels) and literal.node:
                names.fault(literal.node, f"'{literal.predicate}' depends on its own negation")
                return levels
            if least > levels[name]:
                levels[name], settled = least, False
    return levels
