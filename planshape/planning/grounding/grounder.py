"""Ground a model: every action that can apply if nothing is ever deleted."""

from collections import defaultdict, deque

from planshape.atoms import Atom, words
from planshape.limits import Allowance, Deadline
from planshape.pddl.literals import predicate_of
from planshape.pddl.model import Binding, Definition, LiftedLiteral, Model, Schema, conjuncts
from planshape.planning.grounding.ground_task import NEVER, Action, GroundTask, Rule
from planshape.planning.grounding.instances import Instances
from planshape.planning.grounding.joins import Join, Row, unify


def ground(model: Model, allowance: Allowance | None = None) -> GroundTask:
    return _Grounder(model, allowance or Allowance(Deadline())).run()


class _Producer:
    """An action schema or a derived predicate's definition, and its instances so far."""

    def __init__(self, source: Schema | Definition) -> None:
        self.source = source
        if isinstance(source, Schema):
            self.condition, self.subject = source.precondition, f"action '{source.name}'"
        else:
            self.condition, self.subject = source.body, f"'{source.head.predicate}'"
        self.tried: set[Row] = set()
        self.rules: list[Rule] = []
        self.joins: dict[int, Join] = {}
        """For each index into `atoms`, the join of the others once that one has been matched."""
        literals = (part for part in conjuncts(self.condition) if isinstance(part, LiftedLiteral))
        atoms = [each for each in literals if each.positive and each.predicate != "="]
        self.atoms = [each for each in atoms if any(term[0] == "?" for term in each.arguments)]
        self.awaited = {each.atom({}) for each in set(atoms).difference(self.atoms)}
        """The condition's ground atoms that are not reached yet. Joining them would be slow."""


class _Grounder:
    """Semi-naive evaluation: each new fact is joined, once, with those reached before it."""

    def __init__(self, model: Model, allowance: Allowance) -> None:
        self.model = model
        self.allowance = allowance
        self.instances = Instances(model, allowance)
        self.reached = set(model.init)
        self.fresh: deque[Atom] = deque()
        self.actions: list[Action] = []
        self.listeners: defaultdict[str, list[tuple[_Producer, int]]] = defaultdict(list)

    def run(self) -> GroundTask:
        model = self.model
        goal = self.instances.condition(model.goal, {})
        strata = [[*map(_Producer, stratum)] for stratum in model.strata]
        producers = [*map(_Producer, model.schemas.values())]
        self._saturate(producers + [producer for stratum in strata for producer in stratum])
        return GroundTask(
            frozenset(atom for atom in model.init if predicate_of(atom) in model.changeable),
            goal,
            tuple(sorted(self.actions, key=lambda action: action.name)),
            tuple(tuple(rule for each in stratum for rule in each.rules) for stratum in strata),
            model.derived,
            {name: n for name, n in model.values.items() if predicate_of(name) in model.fluents},
            bool(model.fluents),
        )

    def _saturate(self, producers: list[_Producer]) -> None:
        waiting_for = defaultdict(list)
        for producer in producers:
            producer.awaited = {atom for atom in producer.awaited if atom not in self.model.init}
            for atom in producer.awaited:
                waiting_for[atom].append(producer)
            self._start_if_ready(producer)
        while self.fresh:
            predicate, *row = words(atom := self.fresh.popleft())
            self.instances.facts.add(predicate, tuple(row))
            for producer, place in self.listeners[predicate]:
                binding = unify(self.model, producer.source.parameters, producer.atoms[place], row)
                if binding is not None:
                    self._produce(producer, self._join(producer, place), binding)
            for producer in waiting_for.pop(atom, ()):
                producer.awaited.remove(atom)
                self._start_if_ready(producer)

    def _start_if_ready(self, producer: _Producer) -> None:
        if not producer.awaited:
            facts, parameters = self.instances.facts, producer.source.parameters
            self._produce(producer, Join(self.model, facts, parameters, producer.atoms), {})
            for place, atom in enumerate(producer.atoms):
                self.listeners[atom.predicate].append((producer, place))

    def _join(self, producer: _Producer, place: int) -> Join:
        if place not in producer.joins:
            matched = producer.atoms[place].arguments
            unbound = [each for each in producer.source.parameters if each.name not in matched]
            others = producer.atoms[:place] + producer.atoms[place + 1 :]
            producer.joins[place] = Join(self.model, self.instances.facts, unbound, others)
        return producer.joins[place]

    def _produce(self, producer: _Producer, join: Join, given: Binding) -> None:
        self.allowance.subject = producer.subject
        source = producer.source
        for binding in join.bindings(given, self.allowance):
            row = tuple([binding[each.name] for each in source.parameters])
            if row in producer.tried:
                continue
            producer.tried.add(row)
            self.allowance.keep(2)
            condition = self.instances.condition(producer.condition, binding)
            if condition is NEVER:
                continue
            if isinstance(source, Definition):
                producer.rules.append(Rule(source.head.atom(binding), condition))
                self._reach((producer.rules[-1].head,))
                continue
            action = self.instances.complete(source, binding, condition)
            if action.precondition is not NEVER:
                self.actions.append(action)
                for change in action.effects:
                    self._reach(change.adds)

    def _reach(self, atoms: tuple[Atom, ...]) -> None:
        for atom in atoms:
            if atom not in self.reached:
                self.reached.add(atom)
                self.fresh.append(atom)
