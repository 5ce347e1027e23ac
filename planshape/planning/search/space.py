"""A ground task's states and moves, fast enough to fill a world of a million states."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from planshape.atoms import Atom
from planshape.bitsets import mask_of, members
from planshape.limits import Deadline
from planshape.pddl.literals import Literal, atom_of, is_negative
from planshape.pddl.numeric import Number, Values, evaluate, value_atom, values_in
from planshape.planning.grounding.ground_task import ALWAYS, Condition, GroundTask, Rule
from planshape.planning.search.valuations import Valuation, Valuations
from planshape.traversal import breadth_first

State = int | tuple[int, Valuation]
"""Bit i is set if `facts[i]` holds. In a numeric task, the fluents' values come with the bits."""


class _Test(NamedTuple):
    """A condition whose literals are compiled: the bits in `named` must be as in `wanted`."""

    named: int
    wanted: int
    choices: Condition | None
    """The rest of the condition, if it has disjunctions."""


_Move = tuple[int, int, list[tuple[_Test, int, int]]]
"""The bits that an action adds and those that it keeps, then each conditional effect's."""


class _Matcher:
    """Finds which conditions hold. Each is tested only in states that have its rarest atom."""

    def __init__(self, space: "StateSpace", conditions: Sequence[Condition]) -> None:
        self._space = space
        self._conditions = conditions
        uses = Counter(literal for each in conditions for literal in each.literals)
        self._watchers: defaultdict[int, list[int]] = defaultdict(list)
        init = space.task.init
        for number, condition in enumerate(conditions):
            atoms = [literal for literal in condition.literals if not is_negative(literal)]
            if all(atom in space.places for atom in atoms):
                rarest = min(atoms, key=lambda atom: (atom in init, uses[atom]), default=None)
                self._watchers[space.places[rarest] + 1 if rarest else 0].append(number)
        self._watched = mask_of(key - 1 for key in self._watchers if key)
        # Made on first use: a large task's masks would not all fit in memory.
        self._tests: dict[int, list[tuple[int, int, int, Condition | None]]] = {}

    def matches(self, bits: int) -> list[int]:
        found, is_true = [], None
        watched = bits & self._watched
        while True:
            key = watched.bit_length()
            tests = self._tests.get(key)
            for number, named, wanted, choices in self._compile(key) if tests is None else tests:
                if bits & named == wanted and (
                    not choices or choices.holds(is_true := is_true or self._space.reader(bits))
                ):
                    found.append(number)
            if not key:
                found.sort()
                return found
            watched ^= 1 << key - 1

    def _compile(self, key: int) -> list[tuple[int, int, int, Condition | None]]:
        numbers = self._watchers[key]
        self._tests[key] = [(each, *self._space.test(self._conditions[each])) for each in numbers]
        return self._tests[key]


class StateSpace:
    """The states of a ground task as bit sets, and its actions as operations on them."""

    def __init__(self, task: GroundTask) -> None:
        self.task = task
        changes = (change for action in task.actions for change in action.effects)
        basic = sorted(task.init.union(*(change.adds for change in changes)))
        self.facts: tuple[Atom, ...] = (*basic, *task.definitions, *task.comparisons)
        """Every atom that can hold. Derived atoms and comparisons are not stored in a state."""
        self.places = {atom: place for place, atom in enumerate(self.facts)}
        self._basic = (1 << len(basic)) - 1
        self._numbers = Valuations(task, len(self.facts) - len(task.comparisons))
        bits = self._mask(task.init)
        self.initial: State = (bits, self._numbers.of(task.values)) if task.is_numeric else bits
        self._goal = self.test(task.goal)
        self._moves: list[_Move | None] = [None] * len(task.actions)
        self._last_closed: tuple[State, int] = (-1, 0)
        self.work = 20 + len(task.actions) + len(task.comparisons) + len(task.fluents)
        """Roughly the work of finding what applies in one state."""

    @cached_property
    def index(self) -> dict[str, int]:
        """Each action's number, by its name."""
        return {action.name: number for number, action in enumerate(self.task.actions)}

    def state(self, atoms: Collection[Atom]) -> State:
        """The state with this label. Static, derived and unknown atoms are ignored.

        A number that the label leaves out is 0.
        """
        bits = self._mask(atoms) & self._basic
        return (bits, self._numbers.of(values_in(atoms), 0)) if self.task.is_numeric else bits

    def atoms(self, state: State) -> list[Atom]:
        return [self.facts[place] for place in members(_bits(state))]

    def changed(self, before: State, after: State) -> list[Atom]:
        """The atoms that hold in just one of the two states."""
        return self.atoms(_bits(before) ^ _bits(after))

    def values(self, state: State) -> Values:
        return {} if isinstance(state, int) else self._numbers.values(state[1])

    def value_atoms(self, state: State) -> list[Atom]:
        return [value_atom(*pair) for pair in self.values(state).items()]

    def label(self, state: State) -> list[Atom]:
        """The atoms, the derived atoms and the numbers, as a labeller would report them."""
        atoms = self.atoms(state)
        if self.task.strata:
            atoms += self.derived(state)
        return atoms if isinstance(state, int) else atoms + self.value_atoms(state)

    def derived(self, state: State) -> list[Atom]:
        """The derived atoms that hold, each after those that it rests on."""
        return [self.facts[place] for place in self._derive(state)[1]]

    def is_goal(self, state: State) -> bool:
        return self.passes(self._goal, self.closed(state))

    def applicable(self, state: State) -> list[int]:
        """The numbers of the actions that apply, in rising order."""
        return self._preconditions.matches(self.closed(state))

    def apply(self, state: State, action: int) -> State:
        """The state after the action's effects. Its precondition is not checked."""
        adds, keeps, conditional = self._moves[action] or self._compile(action)
        if conditional:
            bits = self.closed(state)
            for test, more, fewer in conditional:
                if bits & test.named == test.wanted and self.passes(test, bits):
                    adds |= more
                    keeps &= ~fewer
        if isinstance(state, int):
            return state & keeps | adds
        bits, valuation = state
        if updates := self.task.actions[action].updates:
            firing = [u for u in updates if u[0] is ALWAYS or u[0].holds(self.truth(state))]
            valuation = self._numbers.updated(valuation, firing)
        return bits & keeps | adds, valuation

    def cost(self, state: State, action: int) -> Number:
        """What the action costs in this state. A part that is undefined counts as 0."""
        cost = self.task.actions[action].cost
        for condition, amount in self.task.actions[action].extra_costs:
            if condition.holds(self.truth(state)):
                cost += evaluate(amount, self.values(state)) or 0
        return cost

    def explore(
        self, start: State, moves: int, deadline: Deadline, settled: Container[State] = ()
    ) -> dict[State, list[State]] | None:
        """Each state reachable from `start`, with its predecessors; None past `moves` moves.

        Nothing is explored beyond a `settled` state.
        """

        def onward(state: State) -> list[State]:
            actions = () if state in settled else self.applicable(state)
            return [self.apply(state, action) for action in actions]

        sources: dict[State, list[State]] = {start: []}
        for state, successors in breadth_first([start], onward):
            deadline.check("searching")
            for after in successors:
                sources.setdefault(after, []).append(state)
            if (moves := moves - len(successors)) < 0:
                return None
        return sources

    def closed(self, state: State) -> int:
        """The bits that conditions read: the state's, its derived atoms' and its comparisons'."""
        if isinstance(state, int) and not self.task.strata:
            return state
        last = self._last_closed
        if last[0] != state:
            last = self._last_closed = state, self._derive(state)[0]
        return last[1]

    def truth(self, state: State) -> Callable[[Literal], bool]:
        """A function that tells whether a literal holds in the state, for `Condition.holds`."""
        return self.reader(self.closed(state))

    def reader(self, bits: int) -> Callable[[Literal], bool]:
        """As `truth`, for the bits of a `closed` state."""
        places = self.places

        def is_true(literal: Literal) -> bool:
            if (place := places.get(literal)) is not None:
                return bits >> place & 1 == 1
            return is_negative(literal) and not is_true(atom_of(literal))

        return is_true

    def test(self, condition: Condition) -> _Test:
        wanted = [literal for literal in condition.literals if not is_negative(literal)]
        present = self._mask(wanted)
        absent = self._mask(atom_of(each) for each in condition.literals if is_negative(each))
        if present & absent or not all(atom in self.places for atom in wanted):
            return _Test(0, 1, None)
        choices = Condition((), condition.choices) if condition.choices else None
        return _Test(present | absent, present, choices)

    def passes(self, test: _Test, bits: int) -> bool:
        named, wanted, choices = test
        return bits & named == wanted and (not choices or choices.holds(self.reader(bits)))

    def _mask(self, atoms: Iterable[Atom]) -> int:
        return mask_of(self.places[atom] for atom in atoms if atom in self.places)

    @cached_property
    def _preconditions(self) -> _Matcher:
        return _Matcher(self, [action.precondition for action in self.task.actions])

    def _compile(self, number: int) -> _Move:
        adds = deletes = 0
        conditional = []
        for change in self.task.actions[number].effects:
            test, more, fewer = self.test(change.condition), *map(self._mask, change[1:])
            if test == (0, 0, None):
                adds, deletes = adds | more, deletes | fewer
            elif test.named or test.choices:
                conditional.append((test, more, fewer))
        move = self._moves[number] = adds, ~deletes, conditional
        return move

    @cached_property
    def _strata(self) -> list["_Stratum"]:
        return [_Stratum(self, rules) for rules in self.task.strata]

    def _derive(self, state: State) -> tuple[int, list[int]]:
        order: list[int] = []
        bits = state if isinstance(state, int) else state[0] | self._numbers.comparisons(state[1])
        for stratum in self._strata:
            bits = stratum.close(bits, order)
        return bits, order


def _bits(state: State) -> int:
    return state if isinstance(state, int) else state[0]


class _Stratum:
    """Rules that are applied together, until they derive nothing new."""

    def __init__(self, space: StateSpace, rules: Sequence[Rule]) -> None:
        self._passes = space.passes
        self._heads = [space.places[rule.head] for rule in rules]
        self._bodies = _Matcher(space, [rule.body for rule in rules])
        heads = {rule.head for rule in rules}
        self._users: defaultdict[int, list[tuple[int, _Test]]] = defaultdict(list)
        for head, rule in zip(self._heads, rules, strict=True):
            if used := [atom for atom in dict.fromkeys(rule.body.mentioned()) if atom in heads]:
                test = space.test(rule.body)
                for atom in used:
                    self._users[space.places[atom]].append((head, test))

    def close(self, bits: int, order: list[int]) -> int:
        """Derive all that follows, and append each new atom's place to `order`."""
        proven = [self._heads[number] for number in self._bodies.matches(bits)]
        for head in proven:
            if not bits >> head & 1:
                bits |= 1 << head
                order.append(head)
                users = self._users.get(head, ())
                proven += [user for user, test in users if self._passes(test, bits)]
        return bits
