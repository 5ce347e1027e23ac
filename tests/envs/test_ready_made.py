import sys
from collections import deque

import gymnasium as gym
import numpy as np
import pytest

import planshape
from planshape.envs import taxi
from planshape.envs.minigrid import OneHotView

pytestmark = pytest.mark.filterwarnings("error:the labeller gave")

LEFT, RIGHT, FORWARD, PICK_UP, DROP, TOGGLE = range(6)
HEADINGS = [(1, 0), (0, 1), (-1, 0), (0, -1)]


def shortest(start, moves, done):
    """The actions that lead to a state that is `done`, by breadth-first search."""
    paths, queue = {start: []}, deque([start])
    while not done(state := queue.popleft()):
        for action, successor in moves(state):
            if successor not in paths:
                paths[successor] = [*paths[state], action]
                queue.append(successor)
    return paths[state]


class Player:
    """Solves MiniGrid's tasks from the grid, without the labellers."""

    def __init__(self, env):
        self.env, self.world, self.steps = env, env.unwrapped, []

    def do(self, action):
        *_, info = self.env.step(action)
        self.steps.append(info["planshape"]["step"])
        self.reward = info["planshape"]["reward"]

    def ahead(self, pose):
        x, y, heading = pose
        return x + HEADINGS[heading][0], y + HEADINGS[heading][1]

    def moves(self, pose):
        x, y, heading = pose
        yield from [(LEFT, (x, y, (heading - 1) % 4)), (RIGHT, (x, y, (heading + 1) % 4))]
        thing = self.world.grid.get(*self.ahead(pose))
        if not thing or (thing.type == "door" and not thing.is_locked):
            yield FORWARD, (*self.ahead(pose), heading)

    def face(self, wanted):
        start = (*map(int, self.world.agent_pos), self.world.agent_dir)
        for action in shortest(start, self.moves, lambda pose: wanted(*self.ahead(pose))):
            thing = self.world.grid.get(*self.world.front_pos)
            if action == FORWARD and thing and not thing.is_open:
                self.do(TOGGLE)
            self.do(action)

    def use(self, kind, action):
        def wanted(x, y):
            thing = self.world.grid.get(x, y)
            is_kind = thing and kind in (thing.type, f"{thing.color} {thing.type}")
            return is_kind and getattr(thing, "is_locked", True)

        self.face(wanted)
        self.do(action)

    def drop(self):
        """In the left-hand corner of a room, where it is in nobody's way."""
        self.face(lambda x, y: x == 1 and not self.world.grid.get(x, y))
        self.do(DROP)


OPEN_UP = [("key", PICK_UP), ("door", TOGGLE)]
SOLUTIONS = {
    "doorkey": ("DoorKey-8x8", [*OPEN_UP, ("goal", FORWARD)], [2, 4, 6]),
    "unlock": ("Unlock", OPEN_UP, [2, 4]),
    "unlock-pickup": ("UnlockPickup", [*OPEN_UP, None, ("box", PICK_UP)], [2, 4, 5, 8]),
    "blocked-unlock-pickup": (
        "BlockedUnlockPickup",
        [("ball", PICK_UP), None, *OPEN_UP, None, ("box", PICK_UP)],
        [2, 3, 5, 7, 8, 11],
    ),
    "obstructed-maze": (
        "ObstructedMaze-1Dlhb",
        [("ball", PICK_UP), None, ("box", TOGGLE), *OPEN_UP, None, ("blue ball", PICK_UP)],
        [2, 3, 5, 6, 8, 9, 12],
    ),
    "key-corridor": ("KeyCorridorS3R3", [*OPEN_UP, None, ("ball", PICK_UP)], [2, 4, 5, 7]),
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", SOLUTIONS)
def test_solving_a_minigrid_task_climbs_its_plan_deed_by_deed(name, seed):
    env_id, deeds, expected = SOLUTIONS[name]
    plan, labeller = planshape.ready_made(name)
    env = planshape.PlanShaping(gym.make(f"MiniGrid-{env_id}-v0"), plan, labeller, gamma=0.99)
    env.reset(seed=seed)
    player, reached = Player(env), []
    for deed in deeds:
        player.use(*deed) if deed else player.drop()
        reached.append(player.steps[-1])
    assert player.reward > 0
    assert reached == expected


def test_facing_the_door_without_the_key_earns_nothing():
    plan, labeller = planshape.ready_made("doorkey")
    env = planshape.PlanShaping(gym.make("MiniGrid-DoorKey-8x8-v0"), plan, labeller, gamma=0.99)
    env.reset(seed=0)
    Player(env).use("door", TOGGLE)
    assert "(facing door)" in env.tracker.label and env.tracker.step <= 1


def test_putting_the_ball_back_does_not_count_as_putting_it_aside():
    plan, labeller = planshape.ready_made("blocked-unlock-pickup")
    inner = gym.make("MiniGrid-BlockedUnlockPickup-v0")
    env = planshape.PlanShaping(inner, plan, labeller, gamma=0.99)
    env.reset(seed=0)
    player = Player(env)
    player.use("ball", PICK_UP)
    player.do(DROP)
    assert player.steps[-2:] == [2, 2]


@pytest.mark.parametrize("per_episode", [False, True])
def test_every_taxi_trip_climbs_its_plan_to_the_top(per_episode):
    plan, labeller = planshape.ready_made("taxi")
    options = {"labeller": taxi.stand_labeller, "problem": taxi.problem}
    env = planshape.PlanShaping(
        gym.make("Taxi-v4"), plan, gamma=0.99, **options if per_episode else {"labeller": labeller}
    )
    world = env.unwrapped

    def moves(state):
        return [(action, outcomes[0][1]) for action, outcomes in world.P[state].items()]

    def delivered(state):
        *_, passenger, destination = world.decode(state)
        return passenger == destination

    for seed in range(100):
        start, info = env.reset(seed=seed)
        infos = [info, *(env.step(action)[4] for action in shortest(start, moves, delivered))]
        steps = [info["planshape"]["step"] for info in infos]
        assert steps[0] <= 1 and set(np.diff(steps)) <= {0, 1}
        assert steps[-1] == len(env.plan.plan) >= 3


def test_the_one_hot_view_tells_apart_what_minigrid_does_but_for_colour():
    planshape.ready_made("key-corridor")
    env = OneHotView(gym.make("MiniGrid-KeyCorridorS3R3-v0"))
    seen = set()
    for time, action in enumerate(np.random.default_rng(0).integers(6, size=1000)):
        if time % 200 == 0:
            env.reset(seed=time)
        bits = env.step(action)[0].reshape(49, -1)
        kinds = env.unwrapped.gen_obs()["image"].reshape(49, 3)[:, ::2]
        assert (bits.sum(axis=1) == 1).all()
        seen |= set(zip(bits.argmax(axis=1), map(tuple, kinds), strict=True))
    assert len(seen) == len(dict(seen)) == len({kind for _, kind in seen}) >= 6


def test_a_missing_minigrid_names_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "minigrid", None)
    with pytest.raises(planshape.PlanshapeError, match="pip install minigrid"):
        planshape.ready_made("unlock")


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(planshape.PlanshapeError, match="did you mean 'key-corridor'"):
        planshape.ready_made("keycorridor")
