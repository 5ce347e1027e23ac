"""Get past a moving hazard: back up along a way, and take its last steps with other timing.

A cell says where the agent is, and not when. So the best way to it may always arrive too late.
"""

from collections.abc import Iterator
from random import Random
from typing import Any

from planshape.learning.archive import tuning
from planshape.learning.archive.walker import Moment
from planshape.learning.archive.wandering import Wanderer
from planshape.learning.archive.ways import Way


def run_up(way: Way, random: Random) -> list[Moment]:
    """Its last moments: more of them if it is much tried, or if episodes end soon after it."""
    steps = tuning.BACK_PER_RETURN * (way.returns - 1) + tuning.BACK_IF_DOOMED * way.doom
    return way.end.trail(since=way.end.length - int(steps * random.expovariate(1)))


def retimed(moments: list[Moment], wanderer: Wanderer, random: Random) -> Iterator[Any]:
    """The actions after the first moment, a little later, a little sooner, or after a pause."""
    start, *rest = moments
    change = random.choice(("later", "sooner", "pause"))
    shift = 1 + int(random.expovariate(1 / tuning.SHIFT))
    if change == "sooner":
        rest = rest[shift:]
    elif change == "later" and start.previous:
        rest = [start] * shift + rest
    else:
        yield from [wanderer.pause()] * random.randint(1, tuning.LONGEST_HOLD)
    follow_through = [moments[-1]] * int(random.expovariate(1 / tuning.FOLLOW_THROUGH))
    yield from (moment.action for moment in rest + follow_through)
