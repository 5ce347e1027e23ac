"""Read a Gymnasium env's table of transitions as a world, so that it runs at compiled speed."""

from collections.abc import Hashable
from itertools import cycle, islice
from typing import Any

import gymnasium as gym

from planshape.atoms import Label
from planshape.envs.blackbox import BlackBox, Env, is_toy_text
from planshape.envs.labelling import Labelling
from planshape.envs.world_env import WorldEnv
from planshape.envs.wrappers.layers import wrappers_in
from planshape.errors import InputError
from planshape.shaping.success import Judge
from planshape.traversal import breadth_first
from planshape.worlds.checked import CheckedOutcome, CheckedWorld
from planshape.worlds.world import World

# Any other wrapper might change rewards, observations or actions without the table showing it.
_HARMLESS = (
    gym.wrappers.TimeLimit,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
)
MOST_STATES_REPLAYED = 20_000
"""Replaying this many takes a second or two. A larger table is not trusted."""
MOST_TRIES = 50
"""Of one action in one state, to see each of its outcomes."""
LONGEST_REPLAY = 5_000
"""Steps, at most, for which a replay is drawn out to match the episode limit."""
_ACTION_NAMES = {
    "TaxiEnv": "down up right left pick-up drop-off",
    "FrozenLakeEnv": "left down right up",
    "CliffWalkingEnv": "up right down left",
}
_CLIFF_SYMBOLS = str.maketrans("xoT", "@.*", " ")


class ToyText(World[int]):
    """A toy-text env, through its `P` table."""

    def __init__(self, core: Any) -> None:
        self.core, self.action_count = core, int(core.action_space.n)

    @property
    def state(self) -> int:
        return int(self.core.s)

    def place(self, state: int) -> tuple[int, dict[str, Any]]:
        """Put the env in `state`, and return its observation and info."""
        self.core.s = state
        info = {"prob": 1.0}
        if hasattr(self.core, "action_mask"):
            info["action_mask"] = self.core.action_mask(state)
        return state, info

    def starts(self) -> dict[int, float]:
        return dict(enumerate(self.core.initial_state_distrib.tolist()))

    def outcomes(self, state: int, action: int) -> list[CheckedOutcome]:
        row = self.core.P[state][action]
        return [(chance, int(after), reward, ends) for chance, after, reward, ends in row]

    def atoms(self, state: int) -> list[str]:
        return []

    def cell(self, state: int) -> tuple[int, int]:
        if hasattr(self.core, "decode"):
            row, column, *_ = self.core.decode(state)
            return row, column
        width: int = getattr(self.core, "ncol", None) or self.core.shape[1]
        return divmod(state, width)

    def action_name(self, action: int) -> str:
        names = _ACTION_NAMES.get(type(self.core).__name__)
        return names.split()[action] if names else str(action)

    def render(self, state: int) -> str:
        """`@` is the agent. In Taxi, `P` is the waiting passenger and `*` the destination."""
        if not hasattr(self.core, "desc"):
            self.core.s = state
            return str(self.core._render_text()).translate(_CLIFF_SYMBOLS).rstrip()
        rows = [list(b"".join(row).decode()) for row in self.core.desc.tolist()]
        marks = {self.cell(state): "@"}
        if hasattr(self.core, "decode"):
            *_, passenger, destination = self.core.decode(state)
            roles = {passenger: "P", destination: "*"}
            stands = {cell: roles[i] for i, cell in enumerate(self.core.locs) if i in roles}
            marks = {(y + 1, 2 * x + 1): mark for (y, x), mark in (stands | marks).items()}
        for (row, column), mark in marks.items():
            rows[row][column] = mark
        return "\n".join(map("".join, rows))


class LabelledWorld(CheckedWorld):
    """A world whose atoms come from a labeller, which finds the world's own in `info["atoms"]`."""

    def __init__(self, world: Any, labelling: Labelling, judge: Judge) -> None:
        super().__init__(world, judge=judge)
        self._labelling = labelling
        self._audit = self._new_audit()

    def label(self, state: Hashable) -> Label:
        return self._labelling(*self.shown(state))


class TabledEnv(LabelledWorld):
    """The table of a toy-text env or a `WorldEnv`. The labeller sees the env, set to each state."""

    def __init__(self, box: BlackBox) -> None:
        self.env, core = box.env, box.env.unwrapped
        self.table = core if isinstance(core, WorldEnv) else ToyText(core)
        self.inner = core.world if isinstance(core, WorldEnv) else CheckedWorld(self.table)
        self._slip = core.slip if isinstance(core, WorldEnv) else 0.0
        super().__init__(self.inner.world, box.labelling, box.judge)
        self._audit = None  # The inner world has its own, and `replays` checks the labeller.

    def outcomes(self, state: Hashable, action: int) -> list[CheckedOutcome]:
        slip = self._slip
        offered = self.actions(state) if slip else [action]
        return [
            (share * chance, after, reward, ends)
            for taken in offered
            if (share := slip / len(offered) + (1 - slip) * (taken == action))
            for chance, after, reward, ends in self.inner.outcomes(state, taken)
        ]

    def shown(self, state: Any) -> tuple[Any, Any, dict[str, Any]]:
        observation, info = self.table.place(state)
        return self.env, observation, info

    def key(self, state: Hashable) -> Hashable:
        return self.inner.key(state)

    def finish_audit(self) -> None:
        self.inner.finish_audit()


def has_table(env: Env) -> bool:
    """Whether the env is of a kind whose table can be read, with no `step` or `reset` replaced."""
    core: Any = env.unwrapped
    if any(type(wrapper) not in _HARMLESS for wrapper in wrappers_in(env)):
        return False
    if any({"step", "reset"} & vars(layer).keys() for layer in (*wrappers_in(env), core)):
        return False
    plain = is_toy_text(type(core).step) and is_toy_text(type(core).reset) and hasattr(core, "P")
    return type(core) is WorldEnv or (plain and not getattr(core, "fickle_passenger", False))


def replays(box: BlackBox, episode_steps: int) -> bool:
    """Whether the env and the user's functions do in every transition what the table says.

    The env takes each action in each state, as one long episode. Then it is reset, and each state
    is labelled again, in both orders. A function that reads the last action, the clock or a
    memory of its own answers differently the second time.
    """
    world = TabledEnv(box)

    def onward(state: Hashable) -> list[Hashable]:
        outcomes = (each for a in world.actions(state) for each in world.outcomes(state, a))
        return [after for _, after, _, ends in outcomes if not ends]

    states = list(islice(breadth_first(world.starts(), onward), MOST_STATES_REPLAYED + 1))
    if len(states) > MOST_STATES_REPLAYED:
        return False
    choices = [(state, action) for state, _ in states for action in world.actions(state)]
    steps = max(len(choices), min(episode_steps, LONGEST_REPLAY))
    try:
        first = box.reset(0).label
        seen: list[tuple[Hashable, Label, bool | None]] = [(world.table.state, first, None)]
        for state, action in islice(cycle(choices), steps):
            possible = {each[1:3] for each in world.outcomes(state, action)}
            unseen = {each[1:3] for each in world.inner.outcomes(state, action)}
            for _ in range(MOST_TRIES):
                world.shown(state)
                percept, reward, *_ = box.step(action)
                if (outcome := (world.table.state, reward)) not in possible:
                    return False
                seen.append((world.table.state, percept.label, box.flag))
                if not (unseen := unseen - {outcome}):
                    break
        box.reset(0)
        answers = list(dict.fromkeys(seen))
        return all(
            world.label(state) == label and (flag is None or flag == world.flag(state))
            for state, label, flag in [*reversed(answers), *answers]
        )
    except InputError:  # A function may expect a real episode. If it fails there too, it says so.
        return False
