"""The potential Φ of each plan step, and the conditions that Müller et al. set on it."""

import math

from planshape.errors import InputError
from planshape.options import check_choice, checked

KINDS = ("exponential", "linear", "none")
PAPER_BASE = 32.0
"""The base of the exponential potential in the paper's experiments."""
GAMMA = 0.99
"""The discount that is assumed where none is given."""
_SMALLEST = {"float32": 2.0**-126, "float64": 2.0**-1022}
"""Each type's smallest normal number. Below it precision goes, and some hardware gives 0."""


def potentials(
    kind: str,
    size: int,
    goal_reward: float = 1.0,
    base: float | None = None,
    dtype: str = "float64",
) -> tuple[float, ...]:
    """Φ for each plan step from 0 to `size`. `dtype` is the type that will hold it.

    >>> potentials("linear", 4), potentials("exponential", 2, base=10)
    ((0.0, 0.25, 0.5, 0.75, 1.0), (0.01, 0.1, 1.0))
    """
    check_choice("potential", kind, KINDS)
    goal_reward = checked("goal_reward", goal_reward)
    base = None if base is None else checked("base", base)
    if kind == "none" or not size:
        return (0.0,) * (size + 1)
    if kind == "linear":
        return tuple(goal_reward * (step / size) for step in range(size + 1))
    base = float(base or default_base(size, goal_reward, dtype))
    return tuple(goal_reward * base ** (step - size) for step in range(size + 1))


def shaping_term(before: float, after: float, gamma: float) -> float:
    """γΦ(s′) − Φ(s), which is added to the reward (Ng, Harada and Russell 1999).

    Φ is 0 once an episode has terminated. The arguments may also be arrays, and Numba can
    compile this function.
    """
    return gamma * after - before


def default_base(size: int, goal_reward: float = 1.0, dtype: str = "float64") -> float:
    """The largest base, up to the paper's, at which `dtype` can still hold the lowest Φ."""
    room = math.log2(min(goal_reward, 1.0)) - math.log2(_SMALLEST[dtype])
    if room < 1:
        raise InputError(f"a goal reward of {goal_reward:g} is too small for {dtype}")
    return PAPER_BASE if size * math.log2(PAPER_BASE) <= room else 2 ** (room / size) * (1 - 1e-9)


def exploration_horizon(before: float, after: float, gamma: float) -> float:
    """Steps for which a new subgoal still pays (Müller et al., eq. 14)."""
    if gamma == 1:
        return math.inf if after > before else 0.0
    return math.log(before / after, gamma) - 1 if before else math.inf


def broken_conditions(kind: str, size: int, gamma: float, base: float | None = None) -> list[str]:
    """A sentence for each of the paper's conditions that the potential breaks.

    Equations 6 and 7 hold for every potential here: standing still earns nothing, and no
    potential exceeds the goal reward.
    """
    if kind == "linear":
        unpaid = [step for step in range(1, size + 1) if gamma <= (step - 1) / step]
        return [
            f"the linear potential breaks equation 5: the plan is too long for gamma {gamma:g}, "
            f"and from step {step} on a subgoal earns nothing or less; use the exponential one"
            for step in unpaid[:1]
        ]
    return _exponential_faults(size, gamma, base) if kind == "exponential" and size else []


def _exponential_faults(size: int, gamma: float, base: float | None) -> list[str]:
    faults = []
    chosen = base or default_base(size)
    if chosen * gamma <= 1:
        faults.append(
            f"the exponential potential breaks equation 10: base {chosen:g} is not above "
            f"1/gamma = {1 / gamma:g}, so a subgoal earns nothing or less; raise the base or gamma"
        )
    if chosen**-size < _SMALLEST["float64"]:
        faults.append(
            f"at base {chosen:g} the first of {size} potentials underflow float64, so the first "
            f"subgoals earn nothing; the default base, {default_base(size):g}, keeps them apart"
        )
    return faults
