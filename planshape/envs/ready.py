"""Plans and labellers for well-known envs."""

from importlib.resources import files

from planshape.envs import minigrid, taxi
from planshape.envs.labelling import Labeller
from planshape.errors import require
from planshape.options import check_choice
from planshape.shaping.compiler import compile
from planshape.shaping.plan import CompiledPlan

_MINIGRID: dict[str, Labeller] = {
    "doorkey": minigrid.doorkey,
    "unlock": minigrid.unlock,
    "unlock-pickup": minigrid.unlock_pickup,
    "blocked-unlock-pickup": minigrid.blocked_unlock_pickup,
    "key-corridor": minigrid.key_corridor,
}
_LABELLERS: dict[str, Labeller] = {"taxi": taxi.labeller, **_MINIGRID}


def ready_made(name: str) -> tuple[CompiledPlan, Labeller]:
    """The plan and labeller for Taxi or a MiniGrid task, whose envs `gym.make` can then find.

    >>> plan, labeller = planshape.ready_made("doorkey")
    >>> env = planshape.PlanShaping(gym.make("MiniGrid-DoorKey-8x8-v0"), plan, labeller, gamma=0.99)
    """
    check_choice("ready-made task", name, _LABELLERS)
    if name in _MINIGRID:
        require("minigrid", name)
    folder = files("planshape.domains") / name
    plan = compile(str(folder / "domain.pddl"), str(folder / "problem.pddl"))
    return plan, _LABELLERS[name]
