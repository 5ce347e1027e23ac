"""The stated limits. Past any of them, the answer is a `LimitError`."""

import math
import time

from planshape.errors import LimitError
from planshape.options import checked

FILE_BYTES = 16 * 2**20
NESTING = 200
GROUND_SIZE = 10_000_000
"""Literals in the ground task; each action counts as six more."""
STATES = 5_000_000
"""States that the built-in search may hold."""
NUMBER_BITS = 1000
"""The size of a fluent's numerator or denominator: about 300 digits."""
PLANNER_BYTES = 4 * 2**30
PLAN_STEPS = 20_000
SECONDS = 60.0
SEARCH_SHARE = 0.9
"""The share of the time limit that goes to proving a plan optimal."""
WORK_PER_SECOND = 1_000_000
"""A unit of work is what takes a microsecond on a modest machine."""


class Deadline:
    """A time limit, which starts to run when it is made."""

    def __init__(self, seconds: float = SECONDS) -> None:
        self.seconds: float = checked("time_limit", seconds)
        self._end: float = time.monotonic() + self.seconds
        self._work = math.inf

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def share(self, fraction: float) -> "Deadline":
        """A deadline that leaves the rest of the remaining time to later stages."""
        part = Deadline(self.seconds)
        part._end = time.monotonic() + self.remaining * fraction
        return part

    def attempt(self, fraction: float) -> "Deadline":
        """A share of the whole limit, counted in work, so that it ends alike on every machine.

        The clock ends it only on a machine so slow that it takes half of the remaining time.
        """
        part = self.share(0.5)
        part._work = fraction * self.seconds * WORK_PER_SECOND
        return part

    def spend(self, work: float) -> None:
        self._work -= work

    def check(self, activity: str) -> None:
        if self._work < 0 or time.monotonic() >= self._end:
            raise self.passed(activity)

    def passed(self, activity: str) -> LimitError:
        return LimitError(
            f"the time limit of {self.seconds:g} s passed while {activity}; "
            "raise it with --time-limit, or simplify the task"
        )


class Allowance:
    """Counts the work of grounding, against a size and a deadline."""

    def __init__(self, deadline: Deadline | None = None, size: int = GROUND_SIZE) -> None:
        self.deadline = deadline or Deadline(math.inf)
        self.size = size
        self.bindings = size // 10
        """The most combinations of objects for one action, rule or quantifier."""
        self.subject = "the goal"
        self._kept = 0
        self._ticks = 0

    def tick(self) -> None:
        """Count a small piece of work, and now and then check the deadline."""
        self._ticks += 1
        if not self._ticks & 1023:
            self.deadline.check(f"grounding {self.subject}")

    def keep(self, literals: int) -> None:
        self._kept += literals
        if self._kept > self.size:
            raise self._too_large(f"{self.size:,} literals")

    def foresee(self, bindings: int) -> None:
        """Refuse too many combinations before they are made."""
        if bindings > self.bindings:
            raise self._too_large(f"{self.bindings:,} combinations of objects")

    def _too_large(self, limit: str) -> LimitError:
        return LimitError(
            f"grounding {self.subject} passes the limit of {limit}; "
            "use fewer objects or parameters, or narrower types"
        )
