"""Read a Gymnasium env's table of transitions as a world, so that it runs at compiled speed."""

from collections.abc import Hashable, Iterator
from itertools import islice
from random import Random
from typing import Any

import gymnasium as gym

from planshape.atoms import Label
from planshape.envs.blackbox import BlackBox, Env, is_toy_text
from planshape.envs.labelling import Labelling
from planshape.envs.world_env import WorldEnv
from planshape.traversal import breadth_first
from planshape.worlds.checked import CheckedOutcome, CheckedWorld
from planshape.worlds.walk import pick
from planshape.worlds.world import World

# Any other wrapper might change rewards, observations or actions without the table showing it.
_HARMLESS = (
    gym.wrappers.TimeLimit,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
)
_PROBE_STEPS, _PROBE_STATES = 300, 2000
_ACTION_NAMES = {
    "TaxiEnv": "down up right left pick-up drop-off",
    "FrozenLakeEnv": "left down right up",
    "CliffWalkingEnv": "up right down left",
}
_CLIFF_SYMBOLS = str.maketrans("xoT", "@.*", " ")


def wrappers(env: Env) -> Iterator[Env]:
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


class ToyText(World[int]):
    """A toy-text env, through its `P` table."""

    def __init__(self, env: Env, labelling: Labelling) -> None:
        self.env, self.labelling = env, labelling
        core: Any = env.unwrapped
        self.core, self.action_count = core, int(core.action_space.n)

    def starts(self) -> dict[int, float]:
        return dict(enumerate(self.core.initial_state_distrib.tolist()))

    def outcomes(self, state: int, action: int) -> list[CheckedOutcome]:
        row = self.core.P[state][action]
        return [(chance, int(after), reward, ends) for chance, after, reward, ends in row]

    def atoms(self, state: int) -> Label:
        self.core.s = state
        info = {"prob": 1.0}
        if hasattr(self.core, "action_mask"):
            info["action_mask"] = self.core.action_mask(state)
        return self.labelling(self.env, state, info)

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


class InnerWorld(CheckedWorld):
    """The world inside a `WorldEnv`, with the labeller's atoms and the env's slip."""

    def __init__(self, env: Env, core: WorldEnv, labelling: Labelling) -> None:
        super().__init__(core.world.world)
        self.env, self.core, self.labelling = env, core, labelling

    def outcomes(self, state: Hashable, action: int) -> list[CheckedOutcome]:
        world, slip = self.core.world, self.core.slip
        offered = world.actions(state) if slip else [action]
        return [
            (share * chance, after, reward, ends)
            for taken in offered
            if (share := slip / len(offered) + (1 - slip) * (taken == action))
            for chance, after, reward, ends in world.outcomes(state, taken)
        ]

    def label(self, state: Hashable) -> Label:
        return self.labelling(self.env, *self.core.place(state))


def as_world(box: BlackBox) -> World[Any] | None:
    """The env's table, if that is all there is to the env and its labeller."""
    core: Any = box.env.unwrapped
    if any(type(wrapper) not in _HARMLESS for wrapper in wrappers(box.env)):
        return None
    if type(core) is WorldEnv:
        world: World[Any] = InnerWorld(box.env, core, box.labelling)
        return world if _labels_by_state(box, world, "state") else None
    plain = is_toy_text(type(core).step) and is_toy_text(type(core).reset) and hasattr(core, "P")
    if not plain or getattr(core, "fickle_passenger", False):
        return None
    world = ToyText(box.env, box.labelling)
    return world if _labels_by_state(box, world, "s") else None


def _labels_by_state(box: BlackBox, world: World[Any], state_attribute: str) -> bool:
    """Whether the labeller shows no memory, noise or use of the last action.

    It labels a random walk and the states nearest the start, then the same states backward.
    """
    dice, seen = Random(0), list[tuple[Hashable, object]]()
    percept = box.reset(0)
    for _ in range(_PROBE_STEPS):
        percept, _, terminated, truncated, _ = box.step(pick(percept.actions, dice))
        seen.append((getattr(box.env.unwrapped, state_attribute), percept.label))
        if terminated or truncated:
            percept = box.reset()
    box.reset()
    seen += [(state, world.atoms(state)) for state in _nearest_states(CheckedWorld.of(world))]
    return all(world.atoms(state) == label for state, label in reversed(seen))


def _nearest_states(world: CheckedWorld) -> list[Hashable]:
    def onward(state: Hashable) -> list[Hashable]:
        outcomes = (each for a in world.actions(state) for each in world.outcomes(state, a))
        return [after for _, after, _, ends in outcomes if not ends]

    return [state for state, _ in islice(breadth_first(world.starts(), onward), _PROBE_STATES)]
