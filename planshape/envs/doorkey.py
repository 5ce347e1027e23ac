"""One layout of MiniGrid's DoorKey as a world. MiniGrid itself takes every step."""

from typing import Any, ClassVar, NamedTuple

from planshape.envs.minigrid import doorkey
from planshape.errors import require
from planshape.options import checked, whole
from planshape.worlds.world import World

IN_HAND = (0, 0)
SIZES = whole(5, 1000)
HEADINGS = ">v<^"


class DoorKeyState(NamedTuple):
    x: int
    y: int
    heading: int
    key: tuple[int, int]
    door_open: bool
    door_locked: bool


def _find(core: Any, kind: str) -> Any:
    return next((thing for thing in core.grid.grid if thing and thing.type == kind), None)


def full_state(env: Any) -> DoorKeyState:
    """The state of a DoorKey env, which is what this world's policies observe."""
    core = env.unwrapped
    return _read(core, core.carrying or _find(core, "key"), _find(core, "door"))


def _read(core: Any, key: Any, door: Any) -> DoorKeyState:
    (x, y), (key_x, key_y) = core.agent_pos, IN_HAND if core.carrying else key.cur_pos
    place = int(key_x), int(key_y)
    return DoorKeyState(int(x), int(y), int(core.agent_dir), place, door.is_open, door.is_locked)


class DoorKey(World[DoorKeyState]):
    """The layout of `reset(seed=seed)`. The goal pays 1, without MiniGrid's charge for time."""

    colours: ClassVar = {
        **dict.fromkeys("kDd", "#c9a81c"),
        **dict.fromkeys(HEADINGS, "#1c1c1c"),
        "*": "#2e9e4f",
    }

    def __init__(self, seed: int = 0, size: int = 8) -> None:
        envs = require("minigrid.envs", "DoorKey")
        core = envs.DoorKeyEnv(size=checked("size", size, SIZES))
        core.reset(seed=seed)
        # The agent's view is nine tenths of a step's cost, and nothing here looks at it.
        core.gen_obs = dict
        self.core, self.action_count = core, int(core.action_space.n)
        self.observation_sizes = size, size, len(HEADINGS), size, size, 2, 2
        self.key, self.door = _find(self.core, "key"), _find(self.core, "door")
        self.start = _read(self.core, self.key, self.door)

    def _place(self, state: DoorKeyState) -> None:
        core = self.core
        if not core.carrying:
            core.grid.set(*self.key.cur_pos, None)
        core.carrying = self.key if state.key == IN_HAND else None
        if not core.carrying:
            core.put_obj(self.key, *state.key)
        core.agent_pos, core.agent_dir, core.step_count = (state.x, state.y), state.heading, 0
        self.door.is_open, self.door.is_locked = state.door_open, state.door_locked

    def starts(self) -> list[DoorKeyState]:
        return [self.start]

    def outcomes(
        self, state: DoorKeyState, action: int
    ) -> list[tuple[float, DoorKeyState, float, bool]]:
        self._place(state)
        _, reward, terminated, _, _ = self.core.step(action)
        return [(1.0, _read(self.core, self.key, self.door), float(reward > 0), terminated)]

    def atoms(self, state: DoorKeyState) -> list[str]:
        self._place(state)
        return doorkey(self.core, None, {})

    def cell(self, state: DoorKeyState) -> tuple[int, int]:
        return state.y, state.x

    def action_name(self, action: int) -> str:
        return str(self.core.actions(action).name)

    def render(self, state: DoorKeyState) -> str:
        self._place(state)
        symbols = {"wall": "#", "key": "k", "goal": "*", "door": "d" if state.door_open else "D"}
        cells = [symbols[thing.type] if thing else "." for thing in self.core.grid.grid]
        width = self.core.width
        cells[state.y * width + state.x] = HEADINGS[state.heading]
        return "\n".join("".join(cells[top : top + width]) for top in range(0, len(cells), width))
