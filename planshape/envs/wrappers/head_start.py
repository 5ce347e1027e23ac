"""A bonus for progress that fades away. docs/deep-rl.md says when to use it."""

SUCCESS_MEMORY = 10
"""About this many of the latest episodes make up the success rate."""


class HeadStart:
    """Pays κ for each rise of the linear potential above its best so far in the episode."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.elapsed = 0
        self.success_rate = 0.0
        self.best = 0.0

    @property
    def weight(self) -> float:
        """κ: it falls as success rises, and reaches 0 after `steps` whatever happens."""
        return (1 - self.success_rate) * max(0.0, 1 - self.elapsed / self.steps)

    def begin_episode(self, potential: float) -> None:
        self.best = potential

    def pay(self, potential: float) -> float:
        """The bonus for one step of the env."""
        bonus = 0.0
        if potential > self.best:
            bonus = self.weight * (potential - self.best)
            self.best = potential
        self.elapsed += 1
        return bonus

    def end_episode(self, success: bool) -> None:
        self.success_rate += (success - self.success_rate) / SUCCESS_MEMORY
