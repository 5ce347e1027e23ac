"""Plans and labellers for well-known envs."""

from pathlib import Path
from typing import NamedTuple

from planshape.envs import crafter, minigrid, taxi
from planshape.envs.labelling import Labeller
from planshape.errors import require
from planshape.options import check_choice
from planshape.shaping.compiler import compile
from planshape.shaping.plan import CompiledPlan
from planshape.user_code import BUNDLED_TASKS


class _Kit(NamedTuple):
    labeller: Labeller
    package: str | None = None
    """Imported, so that it registers its envs."""
    folder: str | None = None
    """Of the model, if it is not the kit's name."""


_KITS = {
    "taxi": _Kit(taxi.labeller),
    "doorkey": _Kit(minigrid.doorkey, "minigrid"),
    "unlock": _Kit(minigrid.unlock, "minigrid"),
    "unlock-pickup": _Kit(minigrid.unlock_pickup, "minigrid"),
    "blocked-unlock-pickup": _Kit(minigrid.blocked_unlock_pickup, "minigrid"),
    "key-corridor": _Kit(minigrid.key_corridor, "minigrid"),
    "obstructed-maze": _Kit(minigrid.obstructed_maze, "minigrid"),
    "crafter": _Kit(crafter.labeller),
    "craftax": _Kit(crafter.craftax_labeller, folder="crafter"),
    "craftax-survival": _Kit(crafter.survival_labeller),
}


def ready_made(name: str) -> tuple[CompiledPlan, Labeller]:
    """The plan and labeller for Taxi, Crafter, Craftax-Classic or a MiniGrid task.

    >>> plan, labeller = planshape.ready_made("doorkey")
    >>> env = planshape.PlanShaping(gym.make("MiniGrid-DoorKey-8x8-v0"), plan, labeller, gamma=0.99)
    """
    check_choice("ready-made task", name, _KITS)
    kit = _KITS[name]
    if kit.package:
        require(kit.package, name)
    folder = Path(BUNDLED_TASKS, kit.folder or name)
    return compile(folder / "domain.pddl", folder / "problem.pddl"), kit.labeller
