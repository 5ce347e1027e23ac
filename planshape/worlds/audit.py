"""Catch a world that breaks the protocol in a way that no single answer shows.

Learners ask a world each question once, and keep the answer. So a world that draws random numbers
inside `outcomes` would be learned as one frozen draw, with no sign that anything is wrong. The
audit asks a thinning sample of the questions again.
"""

import random
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any

from planshape.atoms import Label
from planshape.errors import InputError
from planshape.worlds.observation import observation_key

CALLS_PER_GAP = 32
"""At first every call is audited. After each so many calls, one more is skipped between audits."""
LONGEST_GAP = 128
"""So in a long run, under 1% of calls are audited."""
REPEATS = 500
"""How often to repeat a call that used a random generator, to see if the draw changes anything."""
MOST_REPEATS = 5_000
"""For one world. It may well draw numbers that change nothing, as with a slip of 0."""


class Audit:
    """Calls a world's `outcomes`, through `ask`. `label` and `observe` are the checked ones too."""

    def __init__(
        self,
        world: Any,
        ask: Callable[[Hashable, int], list[Any]],
        label: Callable[[Hashable], Label],
        observe: Callable[[Hashable], object],
    ) -> None:
        self._name, self._ask, self._label, self._observe = (
            type(world).__name__,
            ask,
            label,
            observe,
        )
        self._generators = _generators_of(world)
        self._dice: list[object] | None = self._read_dice()
        self._calls, self._gap, self._spare_repeats = 0, 0, MOST_REPEATS
        self._recent: list[tuple[Hashable, int, list[Any]]] = []
        self._labels: list[tuple[Hashable, Label]] = []
        self._states: dict[Hashable, Hashable] = {}
        """The state behind each observation that has been checked."""

    def outcomes(self, state: Hashable, action: int) -> list[Any]:
        is_due = len(self._recent) >= self._gap
        contents = self._contents if is_due else hash
        before = contents(state)
        outcomes = self._ask(state, action)
        if contents(state) != before:
            raise InputError(
                f"{self._name}.outcomes({state!r}, {action}) changed the state that it was given; "
                "return a new state, and leave the old one as it is"
            )
        self._recent.append((state, action, outcomes))
        if is_due:
            self._calls += len(self._recent)
            self._gap = min(self._calls // CALLS_PER_GAP, LONGEST_GAP)
            self.check_recent()
            self._check_labels(state)
            for each in (state, *(after for _, after, _, ends in outcomes if not ends)):
                if self._contents(each) is not None:
                    self.key(each)
        return outcomes

    def key(self, state: Hashable) -> Hashable:
        """The key of the state's observation, which no other state may have."""
        observation = self._observe(state)
        other = self._states.setdefault(key := observation_key(observation), state)
        if other != state:
            raise InputError(
                f"{self._name} has two states, {other!r} and {state!r}, that are both observed "
                f"as {observation!r}, so a policy could not tell them apart. `observe` must give "
                "each state its own observation, and states that are alike must compare equal"
            )
        return key

    def _contents(self, state: Hashable) -> Hashable:
        """None if the state has no key, which only a policy needs."""
        with suppress(InputError, RecursionError):
            return observation_key(self._observe(state))
        return None

    def check_recent(self) -> None:
        """Repeat the latest call, or if a generator has been used, all since the last audit."""
        dice = self._read_dice() if self._spare_repeats > 0 else None
        is_suspect = dice is not None and dice != self._dice
        for call in self._recent if is_suspect else self._recent[-1:]:
            self._repeat(*call)
            if is_suspect and self._spare_repeats > 0 and self._read_dice() != dice:
                self._spare_repeats -= REPEATS
                for _ in range(REPEATS):
                    self._repeat(*call)
                dice = self._read_dice()
        self._dice = dice
        self._recent.clear()

    def _repeat(self, state: Hashable, action: int, outcomes: list[Any]) -> None:
        if (again := self._ask(state, action)) != outcomes:
            raise InputError(
                f"{self._name}.outcomes({state!r}, {action}) gave {outcomes}, and then {again}. "
                "It must give the same each time: list every outcome with its probability "
                "instead of drawing one, and keep all that changes in a state that compares equal"
            )

    def _check_labels(self, state: Hashable) -> None:
        """A label must not depend on the states that were labelled in between."""
        self._labels.append((state, self._label(state)))
        earlier, label = self._labels[len(self._labels) // 2]
        if (again := self._label(earlier)) != label:
            raise InputError(
                f"{self._name}'s state {earlier!r} had the atoms {sorted(label)}, and then "
                f"{sorted(again)}. Atoms must depend on the state alone: keep any memory in it"
            )

    def _read_dice(self) -> list[object]:
        return [read() for read in self._generators]


def _generators_of(world: Any) -> list[Callable[[], object]]:
    """A reader of the state of each generator in reach: global, the world's, or its module's."""
    parts = [*getattr(world, "__dict__", {}).values(), *vars(type(world)).values()]
    parts += getattr(world.outcomes, "__globals__", {}).values()
    readers: list[Callable[[], object]] = [random.getstate]
    readers += [part.getstate for part in parts if type(part) is random.Random]
    if numpy := sys.modules.get("numpy.random"):
        kinds = numpy.Generator, numpy.RandomState
        generators = [part for part in (numpy.mtrand._rand, *parts) if isinstance(part, kinds)]
        readers += [partial(_numpy_state, generator) for generator in generators]
    return readers


def _numpy_state(generator: Any) -> object:
    if hasattr(generator, "bit_generator"):
        return repr(generator.bit_generator.state)
    _, words, *position = generator.get_state()
    return words.tobytes(), position
