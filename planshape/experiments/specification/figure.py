"""What a figure plots: a measure of the runs against their steps or episodes."""

from dataclasses import dataclass
from typing import NamedTuple

from planshape.errors import InputError
from planshape.options import between, check_choice, checked, whole


class Measure(NamedTuple):
    label: str
    source: str
    """`curve` for the frozen greedy policy, `episodes` for training, or `probes` among those."""
    column: str


MEASURES = {
    "success": Measure("Success rate, greedy", "curve", "success"),
    "return": Measure("Return, greedy", "curve", "return"),
    "discounted_return": Measure("Discounted return, greedy", "curve", "discounted_return"),
    "length": Measure("Episode length, greedy", "curve", "length"),
    "regret": Measure("Regret", "curve", "regret"),
    "training_success": Measure("Success rate in training", "episodes", "success"),
    "training_return": Measure("Return in training", "episodes", "reward"),
    "training_discounted_return": Measure(
        "Discounted return in training", "episodes", "discounted"
    ),
    "training_length": Measure("Episode length in training", "episodes", "length"),
    "probe_success": Measure("Success rate at ε = 0.05", "probes", "success"),
    "probe_return": Measure("Return at ε = 0.05", "probes", "reward"),
}


@dataclass(frozen=True)
class Figure:
    title: str = ""
    y: str = "success"
    x: str = "steps"
    x_scale: str = "auto"
    y_label: str = ""
    scale: float = 1.0
    """Multiplies the measure, to change its unit."""
    bins: int = 100
    """How many stretches training episodes are averaged over."""

    def __post_init__(self) -> None:
        check_choice("measure", self.y, MEASURES)
        check_choice("x", self.x, ("steps", "episodes"))
        check_choice("x_scale", self.x_scale, ("auto", "linear", "log"))
        checked("scale", self.scale, between(-1e300, 1e300))
        checked("bins", self.bins, whole(2, 2000))
        for name in ("title", "y_label"):
            if not isinstance(getattr(self, name), str):
                raise InputError(f"{name} must be text in quotes, not {getattr(self, name)!r}")

    @property
    def measure(self) -> Measure:
        return MEASURES[self.y]
