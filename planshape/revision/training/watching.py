"""Revise beside a learner that steps envs for itself. It is only watched, and keeps its plan."""

from dataclasses import replace

from planshape.learning.env_trainer import EnvTrainer
from planshape.learning.run import Run
from planshape.learning.settings import Settings
from planshape.revision.evidence import Evidence
from planshape.revision.record import Revised, TrainingTime
from planshape.revision.recorded import revised_by
from planshape.tasks.task import Task


class WatchedTrainer(EnvTrainer):
    """Its episodes are evidence as a recording is: they never show what cannot happen."""

    def __init__(
        self, task: Task, settings: Settings, seed: int, agent: str, earlier: Run | None = None
    ) -> None:
        super().__init__(task, settings, seed, agent, earlier)
        self._evidence = Evidence(task.plan.model, confidence=settings.confidence)
        self.log.on_label = self._evidence.see

    def revised(self, every_edit: bool = False) -> Revised:
        now = TrainingTime(self.log.steps, len(self.log.episodes))
        return revised_by(self.task.plan, self._evidence, now, every_edit)

    def result(self, keep_policy: bool) -> Run:
        return replace(super().result(keep_policy), revised=self.revised())
