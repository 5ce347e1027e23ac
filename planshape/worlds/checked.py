"""Call a user's world, check its answers, and turn its faults into clear errors."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import index
from typing import Any, Self

from planshape.atoms import Label
from planshape.errors import InputError
from planshape.shaping.labels import LabelReader, Signature
from planshape.shaping.success import Judge, Verdict
from planshape.user_code import blame
from planshape.worlds.audit import Audit
from planshape.worlds.observation import in_stable_order, observation_key
from planshape.worlds.world import World

CheckedOutcome = tuple[float, Any, float, bool]
"""(probability, next state, reward, terminated)."""

_REQUIRED = ("action_count", "starts", "outcomes", "atoms")
_ROUNDING = 1e-6
"""How far from 1 probabilities may sum, and how far below 0 one such as `1 - 0.9 - 0.1` may be."""


def checked_reward(reward: Any, source: str = "") -> float:
    try:
        if math.isfinite(reward):
            return float(reward)
    except TypeError:
        pass
    raise InputError(f"{source} gave the reward {reward!r}; a reward is a finite number".lstrip())


def flag_from(judge: Judge, env: object, observation: object, info: Any) -> bool | None:
    try:
        return judge.flag(env, observation, info)
    except Exception as error:
        raise blame("the success function", error) from error


class CheckedWorld(World[Any]):
    """Wraps a user's world: answers come in one plain form, and faults raise `InputError`.

    The world need not subclass `World`. Given the model's `signature`, this warns once of each
    predicate that the model lacks, and reduces numbers to those that matter unless `exact`.

    A user's world may build its answers from sets, whose order differs between processes. So its
    starts, actions and outcomes are sorted, and a seed gives the same run anywhere.
    """

    def __init__(
        self,
        world: Any,
        signature: Signature | None = None,
        judge: Judge | None = None,
        exact: bool = False,
    ) -> None:
        self.world = world
        self.name = type(world).__name__
        if missing := [name for name in _REQUIRED if not hasattr(world, name)]:
            needs = ", ".join(_REQUIRED)
            raise InputError(f"{self.name} has no `{missing[0]}`; a world has {needs}")
        count = world.action_count
        if not hasattr(count, "__index__") or count < 0:
            raise InputError(f"{self.name}.action_count is {count!r}, not a number of actions")
        self.action_count = index(count)
        self._all_actions = range(self.action_count)
        self._read = LabelReader(signature, f"{self.name}.atoms()", strict=False, exact=exact)
        self.judge = judge or Judge(None, None)
        self._judge_is_ready = False
        self._is_users = not type(world).__module__.startswith("planshape.")
        self._audit = self._new_audit() if self._is_users else None

    @classmethod
    def of(cls, world: Any) -> Self:
        """`world`, wrapped unless it is already."""
        return world if isinstance(world, cls) else cls(world)

    def starts(self) -> dict[Hashable, float]:
        """Each start state with its probability, which is positive."""
        return dict(self._starts)

    @cached_property
    def _starts(self) -> dict[Hashable, float]:
        if self._audit:
            self._audit.check_starts()
        return self._ask_starts()

    def _ask_starts(self) -> dict[Hashable, float]:
        try:
            given = self.world.starts() if callable(self.world.starts) else self.world.starts
            if isinstance(given, Mapping):
                chances = {state: float(chance) for state, chance in given.items()}
            else:
                chances = _equally_likely(given)
        except Exception as error:
            raise blame(f"{self.name}.starts()", error) from error
        if fault := _fault_in(list(chances.values())):
            raise InputError(f"{self.name}.starts() {fault}")
        states = in_stable_order(chances) if self._is_users else chances
        return {state: chances[state] for state in states if chances[state] > 0}

    def actions(self, state: Hashable) -> Sequence[int]:
        """Distinct actions in range: a `range` when all are on offer, else a tuple."""
        offered = self._optional("actions", self._all_actions, state)
        if type(offered) is range and offered == self._all_actions:
            return self._all_actions
        try:
            actions = tuple(dict.fromkeys(map(index, offered)))
        except TypeError:
            actions = (-1,)
        if actions and not 0 <= min(actions) <= max(actions) < self.action_count:
            raise InputError(
                f"{self.name}.actions({state!r}) gave {offered!r}; "
                f"actions are the whole numbers from 0 to {self.action_count - 1}"
            )
        return tuple(sorted(actions)) if self._is_users else actions

    def outcomes(self, state: Hashable, action: int) -> list[CheckedOutcome]:
        """Outcomes with positive probabilities that sum to 1, and finite rewards."""
        return self._audit.outcomes(state, action) if self._audit else self._ask(state, action)

    def finish_audit(self) -> None:
        """Check the last few calls of `outcomes`, which the sample has not reached yet."""
        if self._audit:
            self._audit.check_recent()

    def _new_audit(self) -> Audit:
        return Audit(
            self.world,
            starts=self._ask_starts,
            actions=self.actions,
            outcomes=self._ask,
            atoms=self.label,
            observe=self.observe,
        )

    def _ask(self, state: Hashable, action: int) -> list[CheckedOutcome]:
        try:
            given = self.world.outcomes(state, action)
            if type(given) not in (list, tuple) and isinstance(given, Iterable):
                given = list(given)
        except Exception as error:
            raise blame(f"{self.name}.outcomes({state!r}, {action})", error) from error
        try:  # Most worlds give one outcome, which takes less checking.
            ((chance, after, reward, terminated),) = given
            hash(after)
            if chance == 1 and math.isfinite(reward):
                return [(1.0, after, float(reward), bool(terminated))]
        except (TypeError, ValueError):
            pass
        try:
            outcomes = _checked_outcomes(given)
        except InputError as error:
            raise InputError(f"{self.name}.outcomes({state!r}, {action}) {error}") from error
        return in_stable_order(outcomes) if self._is_users else outcomes

    def verdict(self, state: Hashable, label: Label, reward: float, terminated: bool) -> Verdict:
        """Whether arriving in `state`, which has this label, is a success. Ask of starts too."""
        if not self._judge_is_ready:
            self.judge.reset(frozenset[str]().union(*map(self.label, self.starts())))
            self._judge_is_ready = True
        return self.judge.transition(label, reward, terminated, self.flag(state))

    def flag(self, state: Hashable) -> bool | None:
        """What the user's success function says of the state, or else the world, if either does."""
        if self.judge.rule == "function":
            return flag_from(self.judge, *self.shown(state))
        flag = self._optional("is_success", None, state) if self.judge.takes_flags else None
        return None if flag is None else bool(flag)

    def shown(self, state: Hashable) -> tuple[Any, Any, dict[str, Any]]:
        """The (env, observation, info) that a labeller or a success function is called with."""
        return self.world, self.observe(state), {"atoms": sorted(self._own_label(state))}

    def key(self, state: Hashable) -> Hashable:
        """The key that a policy finds the state by. Two states with one key are an error."""
        return self._audit.key(state) if self._audit else observation_key(self.observe(state))

    def label(self, state: Hashable) -> Label:
        return self._own_label(state)

    def _own_label(self, state: Hashable) -> Label:
        try:
            atoms = self.world.atoms(state)
            if type(atoms) is not list and isinstance(atoms, Iterator):
                atoms = list(atoms)
        except Exception as error:
            raise blame(f"{self.name}.atoms({state!r})", error) from error
        return self._read(atoms)

    def atoms(self, state: Hashable) -> Label:
        return self.label(state)

    def observe(self, state: Hashable) -> object:
        return self._optional("observe", state, state)

    def cell(self, state: Hashable) -> tuple[int, int] | None:
        cell: tuple[int, int] | None = self._optional("cell", None, state)
        return cell

    def render(self, state: Hashable) -> str:
        return str(self._optional("render", repr(state), state))

    def action_name(self, action: int) -> str:
        return str(self._optional("action_name", action, action))

    def _optional(self, name: str, default: object, argument: object) -> Any:
        method = getattr(self.world, name, None)
        try:
            return method(argument) if callable(method) else default
        except Exception as error:
            raise blame(f"{self.name}.{name}({argument!r})", error) from error


def _equally_likely(states: Iterable[Hashable]) -> dict[Hashable, float]:
    if isinstance(states, str) or hasattr(states, "_fields") or not isinstance(states, Iterable):
        raise InputError(f"starts() gave {states!r}, not a list of states; put it in a list")
    listed = list(states)
    chances = dict.fromkeys(listed, 0.0)
    for state in listed:
        chances[state] += 1 / len(listed)
    return chances


def _fault_in(chances: list[float]) -> str | None:
    if not chances:
        return "gave nothing; it must give at least one state"
    if min(chances) < -_ROUNDING:
        return f"gave the negative probability {min(chances):g}"
    if not abs(sum(chances) - 1) <= _ROUNDING:
        return f"gave probabilities that sum to {sum(chances):.7g}, not 1"
    return None


def _checked_outcomes(given: Any) -> list[CheckedOutcome]:
    """An error's message lacks its subject, as naming each call in advance would be slow."""
    try:
        outcomes = [
            (float(chance), after, checked_reward(reward), bool(terminated))
            for chance, after, reward, terminated in given
        ]
    except (TypeError, ValueError) as error:
        form = "a list of (probability, next state, reward, terminated)"
        raise InputError(f"gave {given!r}, not {form}") from error
    try:
        hash(tuple(outcomes))
    except TypeError as error:
        advice = "use tuples and frozensets"
        raise InputError(f"gave an unhashable state in {given!r:.200}; {advice}") from error
    if fault := _fault_in([outcome[0] for outcome in outcomes]):
        raise InputError(fault)
    return [outcome for outcome in outcomes if outcome[0] > 0]
