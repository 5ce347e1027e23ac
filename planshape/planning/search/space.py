"""A ground task's states and moves, fast enough to fill a world of a million states."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from planshape.atoms import Atom
from planshape.bitsets import mask_of, members
from planshape.limits import Deadline
from planshape.pddl.literals import Literal, atom_of, is_negative
from planshape.planning.grounding.ground_task import Condition, GroundTask, Rule
from planshape.traversal import breadth_first

StateBits = int
"""Bit i is set if `facts[i]` holds. Derived atoms are not part of it."""


class _Test(NamedTuple):
    """A condition whose literals are compiled: the bits in `named` must be as in `wanted`."""

    named: int
    wanted: int
    choices: Condition | None
    """The rest of the condition, if it has disjunctions."""


_Move = tuple[int, int, list[tuple[_Test, int, int]]]
"""The bits that an action adds and deletes, then those of each conditional effect."""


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
        self.facts: tuple[Atom, ...] = (*basic, *task.definitions)
        """Every atom that can hold: the changeable ones, then the derived."""
        self.places = {atom: place for place, atom in enumerate(self.facts)}
        self._basic = (1 << len(basic)) - 1
        self.initial = self.state(task.init)
        self._goal = self.test(task.goal)
        self._moves: list[_Move | None] = [None] * len(task.actions)
        self._last_closed = (-1, 0)

    @cached_property
    def index(self) -> dict[str, int]:
        """Each action's number, by its name."""
        return {action.name: number for number, action in enumerate(self.task.actions)}

    def state(self, atoms: Iterable[Atom]) -> StateBits:
        """The state in which these atoms hold. Static, derived and unknown atoms are ignored."""
        return self._mask(atoms) & self._basic

    def atoms(self, state: StateBits) -> list[Atom]:
        return [self.facts[place] for place in members(state)]

    def derived(self, state: StateBits) -> list[Atom]:
        """The derived atoms that hold, each after those that it rests on."""
        return [self.facts[place] for place in self._derive(state)[1]]

    def is_goal(self, state: StateBits) -> bool:
        return self.passes(self._goal, self.closed(state))

    def applicable(self, state: StateBits) -> list[int]:
        """The numbers of the actions that apply, in rising order."""
        return self._preconditions.matches(self.closed(state))

    def apply(self, state: StateBits, action: int) -> StateBits:
        """The state after the action's effects. Its precondition is not checked."""
        adds, deletes, conditional = self._moves[action] or self._compile(action)
        if conditional:
            bits = self.closed(state)
            for test, more, fewer in conditional:
                if bits & test.named == test.wanted and self.passes(test, bits):
                    adds |= more
                    deletes |= fewer
        return state & ~deletes | adds

    def explore(
        self, start: StateBits, moves: int, deadline: Deadline, settled: Container[StateBits] = ()
    ) -> dict[StateBits, list[StateBits]] | None:
        """Each state reachable from `start`, with its predecessors; None past `moves` moves.

        Nothing is explored beyond a `settled` state.
        """

        def onward(state: StateBits) -> list[StateBits]:
            actions = () if state in settled else self.applicable(state)
            return [self.apply(state, action) for action in actions]

        sources: dict[StateBits, list[StateBits]] = {start: []}
        for state, successors in breadth_first([start], onward):
            deadline.check("searching")
            for after in successors:
                sources.setdefault(after, []).append(state)
            if (moves := moves - len(successors)) < 0:
                return None
        return sources

    def closed(self, state: StateBits) -> int:
        """The state with its derived atoms, which conditions may read."""
        if not self.task.strata:
            return state
        last = self._last_closed
        if last[0] != state:
            last = self._last_closed = state, self._derive(state)[0]
        return last[1]

    def truth(self, state: StateBits) -> Callable[[Literal], bool]:
        """A function that tells whether a literal holds in the state, for `Condition.holds`."""
        return self.reader(self.closed(state))

    def reader(self, bits: int) -> Callable[[Literal], bool]:
        """As `truth`, for bits that include the derived atoms."""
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
        move = self._moves[number] = adds, deletes, conditional
        return move

    @cached_property
    def _strata(self) -> list["_Stratum"]:
        return [_Stratum(self, rules) for rules in self.task.strata]

    def _derive(self, state: StateBits) -> tuple[int, list[int]]:
        order: list[int] = []
        for stratum in self._strata:
            state = stratum.close(state, order)
        return state, order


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
