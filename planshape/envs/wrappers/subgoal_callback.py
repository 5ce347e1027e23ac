"""The Stable-Baselines3 callback that logs a curve for each subgoal."""

from collections import deque
from statistics import fmean
from typing import TYPE_CHECKING, Any

from planshape.errors import InputError, require

if TYPE_CHECKING:
    from stable_baselines3.common import callbacks
else:
    callbacks = require(
        "stable_baselines3.common.callbacks", "SubgoalCallback", "stable-baselines3"
    )


class SubgoalCallback(callbacks.BaseCallback):
    """Logs the share of the last `episodes` episodes that achieved each subgoal.

    Give it to `model.learn`, whose env has a `PlanShaping` or a `VecPlanShaping` in it. The curves
    go to the model's logger, and so to TensorBoard if the model has a `tensorboard_log`.
    """

    def __init__(self, episodes: int = 100) -> None:
        super().__init__()
        self._endings: deque[dict[str, Any]] = deque(maxlen=episodes)
        self._has_news = False

    def _init_callback(self) -> None:
        envs = self.training_env
        if hasattr(envs, "subgoal_names"):
            names = envs.subgoal_names
        elif envs.has_attr("subgoal_names"):
            (names,) = envs.get_attr("subgoal_names", [0])
        else:
            raise InputError(
                "SubgoalCallback needs an env wrapped in PlanShaping or VecPlanShaping"
            )
        digits = len(str(len(names) - 1))  # TensorBoard sorts by name.
        self._tags = [f"subgoals/{number:0{digits}} {name}" for number, name in enumerate(names)]

    def _on_step(self) -> bool:
        for env in self.locals["dones"].nonzero()[0]:
            self._endings.append(self.locals["infos"][env]["planshape"])
            self._has_news = True
        return True

    def _on_rollout_end(self) -> None:
        if self._has_news:
            self._has_news = False
            for name in "step", "success", "head_start":
                self.logger.record(f"planshape/{name}", fmean(end[name] for end in self._endings))
            for number, tag in enumerate(self._tags):
                rate = fmean(number in end["achieved"] for end in self._endings)
                self.logger.record(tag, rate, exclude=("stdout", "log"))
