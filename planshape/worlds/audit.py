"""Catch a world that breaks the protocol in a way that no single answer shows.

Learners ask a world each question once, and keep the answer. So a world that draws random numbers
inside `outcomes` would be learned as one frozen draw, with no sign that anything is wrong. The
audit asks a thinning sample of the questions again.
"""

import math
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

from planshape.errors import InputError
from planshape.worlds.observation import observation_key

CALLS_PER_GAP = 32
"""At first every call is audited. After each so many calls, one more is skipped between audits."""
LONGEST_GAP = 128
"""So in a long run, under 1% of calls are audited."""
FIRST_REPEATS = 8
"""Of each of the first calls. They may be all that a small world is ever asked."""
REPEATS = 200
"""Of the first call that uses a random generator, to see if the draw changes anything."""
DECAY = 0.99
"""Each such call is repeated less than the last. A world may draw numbers that change nothing."""
NOISE = 1e-6
"""Probabilities and rewards this close are the same. Sums of floats vary with their order."""

_ADVICE = {
    "starts": "list every start, or map each to its probability, instead of drawing one",
    "outcomes": "list every outcome with its probability instead of drawing one, and keep all "
    "that changes in a state that compares equal",
}
_OTHER_ADVICE = "it may depend on the state alone, so keep any memory or chance in that"

Question = tuple[str, tuple[Any, ...], Any]
"""(method, arguments, the answer that it gave)."""


class Audit:
    """Watches a world. `methods` are its own five, with their answers in one plain form."""

    def __init__(self, world: Any, **methods: Callable[..., Any]) -> None:
        self._name, self._observe = type(world).__name__, methods["observe"]
        self._ask: dict[str, Callable[..., Any]] = methods | {
            "observe": self._contents,
            "starts": lambda: [(self._contents(s), p) for s, p in methods["starts"]().items()],
        }
        self._generators = _generators_of(world)
        self._dice = [read() for read in self._generators]
        self._calls, self._gap, self._repeats = 0, 0, REPEATS
        self._recent: list[Question] = []
        self._labelled: list[Question] = []
        self._states: dict[Hashable, Hashable] = {}
        """The state behind each observation that has been checked."""

    def outcomes(self, state: Hashable, action: int) -> list[Any]:
        is_due = len(self._recent) >= self._gap
        hashed, is_changed = hash(state), self._watch(state) if is_due else None
        outcomes: list[Any] = self._ask["outcomes"](state, action)
        if hash(state) != hashed or (is_changed and is_changed()):
            raise InputError(
                f"{self._name}.outcomes({state!r}, {action}) changed the state that it was given; "
                "return a new state, and leave the old one as it is"
            )
        self._recent.append(("outcomes", (state, action), outcomes))
        if is_due:
            self._calls += len(self._recent)
            self._gap = min(self._calls // CALLS_PER_GAP, LONGEST_GAP)
            self.check_recent(*self._questions_about(state))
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

    def check_starts(self) -> None:
        self._check([self._question("starts")])

    def check_recent(self, *others: Question) -> None:
        """Repeat the latest call of `outcomes`, or if a generator has been used, all unaudited."""
        is_suspect = self._repeats > 0 and self._have_dice_moved()
        if not self._gap:
            self._ask_again(self._recent * FIRST_REPEATS)
        self._check([*(self._recent if is_suspect else self._recent[-1:]), *others])
        self._recent.clear()

    def _questions_about(self, state: Hashable) -> list[Question]:
        """An earlier state is labelled too, as a label with a memory changes only with time."""
        questions = [self._question(method, state) for method in ("atoms", "actions", "observe")]
        self._labelled.append(questions[0])
        return [self._labelled[len(self._labelled) // 2], *questions]

    def _question(self, method: str, *arguments: Any) -> Question:
        return method, arguments, self._ask[method](*arguments)

    def _check(self, questions: list[Question]) -> None:
        """Ask each again, and many times more if it uses a generator."""
        for question in questions if self._ask_again(questions) else ():
            if self._repeats > 0 and self._ask_again([question]):
                self._ask_again([question] * self._repeats)
                self._repeats = int(self._repeats * DECAY)

    def _ask_again(self, questions: list[Question]) -> bool:
        """Returns whether a generator was used."""
        for question in questions:
            self._repeat(*question)
        return self._have_dice_moved()

    def _repeat(self, method: str, arguments: tuple[Any, ...], answer: Any) -> None:
        again = self._ask[method](*arguments)
        if again != answer and not (method == "outcomes" and _are_close(answer, again)):
            answer, again = (
                sorted(each) if method == "atoms" else each for each in (answer, again)
            )
            raise InputError(
                f"{self._name}.{method}({', '.join(map(repr, arguments))}) gave {answer!r:.200}, "
                f"and then {again!r:.200}. It must give the same each time: "
                f"{_ADVICE.get(method, _OTHER_ADVICE)}"
            )

    def _watch(self, state: Hashable) -> Callable[[], bool]:
        """A test of whether the state has changed since now. It may fill a cache of its own."""
        contents, original = self._contents(state), None
        with suppress(Exception):
            original = deepcopy(state)
        return lambda: state != original and contents != self._contents(state)

    def _contents(self, state: Hashable) -> Hashable:
        """None if the state has no key, which only a policy needs."""
        with suppress(InputError, RecursionError):
            return observation_key(self._observe(state))
        return None

    def _have_dice_moved(self) -> bool:
        """Whether a generator has been used since this was last asked."""
        before, self._dice = self._dice, [read() for read in self._generators]
        return self._dice != before


def _are_close(some: list[Any], others: list[Any]) -> bool:
    """Whether two lists of outcomes differ by no more than rounding."""
    gaps: dict[Hashable, float] = defaultdict(float)
    for sign, outcomes in ((1, some), (-1, others)):
        for chance, after, reward, ends in outcomes:
            gaps["chance", after, ends] += sign * chance
            gaps["reward", after, ends] += sign * chance * math.asinh(reward)
    return max(map(abs, gaps.values())) <= NOISE


def _generators_of(world: Any) -> list[Callable[[], object]]:
    """A reader of the state of each generator in reach.

    Those are the global ones, and any that the world, its class, its module or a part of one holds.
    """
    parts = [*getattr(world.outcomes, "__globals__", {}).values()]
    parts += [part for holder in (world, *type(world).__mro__) for part in _parts_of(holder)]
    parts += [inner for part in parts for inner in _parts_of(part)]
    readers: list[Callable[[], object]] = [random.getstate]
    readers += {part.getstate for part in parts if type(part) is random.Random}
    if numpy := sys.modules.get("numpy.random"):
        kinds = numpy.Generator, numpy.RandomState
        generators = {part for part in (numpy.mtrand._rand, *parts) if type(part) in kinds}
        readers += [partial(_numpy_state, generator) for generator in generators]
    return readers


def _parts_of(holder: object) -> Iterable[object]:
    return dict(getattr(holder, "__dict__", {})).values()


def _numpy_state(generator: Any) -> object:
    if hasattr(generator, "bit_generator"):
        return repr(generator.bit_generator.state)
    _, words, *position = generator.get_state()
    return words.tobytes(), position
