"""What a figure plots: a metric of the runs against their steps or episodes."""

from dataclasses import dataclass
from typing import NamedTuple

from planshape.options import between, check_choice, checked, whole
from planshape.toml_file import TEXT


class Metric(NamedTuple):
    label: str
    source: str
    """`curve` (the frozen policy), `episodes` (training) or `probes` (the paper's evaluation)."""
    column: str


METRICS = {
    "success": Metric("Success rate, in evaluation", "curve", "success"),
    "return": Metric("Return, in evaluation", "curve", "return"),
    "discounted_return": Metric("Discounted return, in evaluation", "curve", "discounted_return"),
    "length": Metric("Episode length, in evaluation", "curve", "length"),
    "regret": Metric("Regret", "curve", "regret"),
    "training_success": Metric("Success rate in training", "episodes", "success"),
    "training_return": Metric("Return in training", "episodes", "reward"),
    "training_discounted_return": Metric("Discounted return in training", "episodes", "discounted"),
    "training_length": Metric("Episode length in training", "episodes", "length"),
    "probe_success": Metric("Success rate at ε = 0.05", "probes", "success"),
    "probe_return": Metric("Return at ε = 0.05", "probes", "reward"),
}


@dataclass(frozen=True)
class Figure:
    title: str = ""
    y: str = "success"
    x: str = "steps"
    x_scale: str = "auto"
    y_label: str = ""
    scale: float = 1.0
    """Multiplies the metric, to change its unit."""
    bins: int = 100
    """Training episodes are averaged in this many bins along the x axis."""

    def __post_init__(self) -> None:
        check_choice("y", self.y, METRICS)
        check_choice("x", self.x, ("steps", "episodes"))
        check_choice("x_scale", self.x_scale, ("auto", "linear", "log"))
        checked("scale", self.scale, between(-1e300, 1e300))
        checked("bins", self.bins, whole(2, 2000))
        checked("title", self.title, TEXT)
        checked("y_label", self.y_label, TEXT)

    @property
    def metric(self) -> Metric:
        return METRICS[self.y]
