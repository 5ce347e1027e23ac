"""Worlds that break the protocol are refused, and those that keep it are barely slowed."""

import random
from dataclasses import dataclass

import numpy as np
import pytest

from planshape import InputError, World
from planshape.worlds.checked import CheckedWorld
from planshape.worlds.enumeration import enumerate_world


class Line(World):
    action_count = 2

    def __init__(self, length=10):
        self.length, self.calls = length, 0

    def starts(self):
        return [0]

    def outcomes(self, cell, action):
        self.calls += 1
        after = max(0, cell + 2 * action - 1)
        return [(1.0, after, float(after == self.length), after == self.length)]

    def atoms(self, cell):
        return []


class Sampling(Line):
    """Far along, at one cell, it draws the chance of a fall."""

    def __init__(self, dice, risk):
        super().__init__(length=2000)
        self.dice, self.risk = dice, risk

    def outcomes(self, cell, action):
        if cell == 1500 and self.dice.random() < self.risk:
            return [(1.0, cell, 0.0, True)]
        return super().outcomes(cell, action)


@pytest.mark.parametrize(
    "dice",
    [random, np.random, random.Random(0), np.random.default_rng(0), np.random.RandomState(0)],
)
def test_a_rare_draw_inside_outcomes_is_refused_and_one_that_changes_nothing_is_not(dice):
    assert len(enumerate_world(Sampling(dice, risk=0)).states) == 2001
    with pytest.raises(InputError, match=r"outcomes\(1500, .*list every outcome"):
        enumerate_world(Sampling(dice, risk=0.03))


@dataclass(unsafe_hash=True)
class Robot:
    cell: int = 0


@dataclass(eq=False)
class Token:
    cell: int = 0


@pytest.mark.parametrize("kind", [Robot, Token])
def test_changing_a_state_in_place_is_refused(kind):
    class InPlace(Line):
        def starts(self):
            return [kind()]

        def outcomes(self, state, action):
            state.cell = 1
            return [(1.0, state, 0.0, False)]

    with pytest.raises(InputError, match="changed the state that it was given"):
        enumerate_world(InPlace())


def test_a_world_that_keeps_its_state_in_itself_is_refused():
    class Stateful(Line):
        def outcomes(self, cell, action):
            return super().outcomes(self.calls, action)

    with pytest.raises(InputError, match="the same each time"):
        enumerate_world(Stateful())


def test_atoms_with_a_memory_are_refused():
    class Latching(Line):
        been = False

        def atoms(self, cell):
            self.been |= cell == 6
            return {"(been)": self.been}

    with pytest.raises(InputError, match=r"atoms\(.*depend on the state alone"):
        enumerate_world(Latching())


def test_two_states_with_one_observation_are_refused():
    class Blurred(Line):
        def observe(self, cell):
            return cell % 5000

    with pytest.raises(InputError, match="0 and 5000, that are both observed as 0"):
        list(map(CheckedWorld(Blurred()).key, [0, 5000]))
    Blurred.observe = lambda self, cell: cell // 2
    with pytest.raises(InputError, match="both observed"):
        enumerate_world(Blurred())


def test_few_calls_are_made_twice():
    enumerate_world(world := Line(length=20_000))
    assert 40_000 < world.calls < 40_000 * 1.02


@pytest.mark.parametrize("wrap", [str, lambda name: frozenset({name, "both"}), Robot])
def test_the_order_in_which_a_world_lists_things_does_not_matter(wrap):
    def listed(names, actions):
        world = Line()
        world.starts = lambda: [wrap(name) for name in names]
        world.actions = lambda state: actions
        world.outcomes = lambda state, action: [(1 / 3, wrap(name), 0, False) for name in names]
        checked = CheckedWorld(world)
        return list(checked.starts()), checked.actions(0), checked.outcomes(wrap("a"), 0)

    assert listed("abc", [0, 1]) == listed("cab", [1, 0])


class DrawsItsStart(Line):
    def starts(self):
        return [int(random.random() < 0.05)]


class DrawsItsActions(Line):
    def actions(self, cell):
        return [0, 1] if random.random() < 0.95 else [1]


class DrawsItsAtoms(Line):
    def atoms(self, cell):
        return {"(seen)": cell == 7 and random.random() < 0.95}


@pytest.mark.parametrize(
    ("world", "call"),
    [
        (DrawsItsStart(), r"starts\(\)"),
        (DrawsItsActions(), r"actions\(0\)"),
        (DrawsItsAtoms(), r"atoms\(7\)"),
    ],
)
def test_a_draw_in_any_other_method_is_refused(world, call):
    random.seed(0)
    with pytest.raises(InputError, match=f"{call} gave .* the same each time"):
        enumerate_world(world)


def test_a_generator_is_found_inside_a_part_of_the_world():
    class Dice:
        def __init__(self):
            self.generator = random.Random(0)

        def random(self):
            return self.generator.random()

    with pytest.raises(InputError, match=r"outcomes\(1500, "):
        enumerate_world(Sampling(Dice(), risk=0.03))


def test_a_draw_that_matters_in_one_state_is_found_after_many_that_do_not():
    class Hazard(Line):
        def outcomes(self, cell, action):
            falls = random.random() < 0.1 * (cell == 20)
            return [(1.0, cell, 0.0, True)] if falls else super().outcomes(cell, action)

    random.seed(0)
    with pytest.raises(InputError, match=r"outcomes\(20, "):
        enumerate_world(Hazard(length=30))


def test_rounding_is_no_fault():
    class Rounding(Line):
        def outcomes(self, cell, action):
            ((_, after, reward, ends),) = super().outcomes(cell, action)
            noise = sum([0.1, 0.2, 0.3][:: (-1) ** self.calls]) - 0.6
            rest = [(0.1, cell, 0, False), (1 - 0.9 - 0.1, -5, 0, False)]
            return [(0.9 + noise, after, reward + noise, ends), *rest]

    assert enumerate_world(Rounding()).states == list(range(11))


class Spot:
    __slots__ = ("cell",)

    def __init__(self, cell):
        self.cell = cell

    def __eq__(self, other):
        return isinstance(other, Spot) and self.cell == other.cell

    def __hash__(self):
        return self.cell

    def number(self):
        return self.cell


class Caching(Spot):
    def number(self):
        self.cache = self.cell
        return self.cache


@pytest.mark.parametrize("kind", [Spot, Caching])
def test_a_state_may_have_slots_or_fill_a_cache(kind):
    class Spots(Line):
        def starts(self):
            return [kind(0)]

        def outcomes(self, state, action):
            ((_, after, *rest),) = super().outcomes(state.number(), action)
            return [(1, kind(after), *rest)]

    world = CheckedWorld(Spots())
    assert len(set(map(world.key, enumerate_world(world).states))) == 11
