"""The one rule that says whether an episode has succeeded."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from planshape.atoms import Atom, Label
from planshape.errors import InputError
from planshape.options import check_choice
from planshape.shaping.plan import CompiledPlan
from planshape.text import count

Success = str | Callable[[Any, Any, Any], object] | None
"""The `success` option: `goal`, `reward`, or a function of (env, observation, info). By default
the env's own flag decides where it gives one; else the goal does, or with no model the reward."""

RULES = {
    "flag": "the env says so",
    "goal": "the problem's goal has held",
    "reward": "the episode terminates on a positive reward",
    "function": "your success function says so",
}
"""For each rule, when an episode succeeds."""


class Verdict(NamedTuple):
    """Success, and beside it what the goal and the reward say, to notice when they disagree."""

    success: bool
    goal: bool
    reward: bool


def check_success(success: object) -> None:
    if success is not None and not callable(success):
        check_choice("success rule", success, ("goal", "reward"))


def flag_in(info: Mapping[str, Any]) -> Any:
    """The env's own word on success, or None if it gives none."""
    flag = info.get("is_success")
    return info.get("success") if flag is None else flag


def paid(reward: Any, terminated: Any) -> Any:
    """The `reward` rule, on numbers or arrays."""
    return terminated & (reward > 0)


class Judge:
    """Applies the success rule to the episodes of one env or world.

    >>> judge = Judge(None, planshape.load_task("mario").plan)
    >>> judge.reset(frozenset()), judge.step(frozenset({"(door-open)"}), -1.0, False)
    (False, True)
    >>> judge.rule, judge.verdict
    ('goal', Verdict(success=True, goal=True, reward=False))

    `plan` is the user's own, or None with no model. `rule` is a key of `RULES`: once an env has
    given a flag it is `flag` for good, as many envs give one only on an episode's last step.
    """

    def __init__(self, success: Success, plan: CompiledPlan | None) -> None:
        check_success(success)
        if success == "goal" and plan is None:
            raise InputError("success='goal' needs a model; give one, or use success='reward'")
        self._success = success
        self.takes_flags = success is None
        default = "reward" if plan is None else "goal"
        self.rule = "function" if callable(success) else success or default
        self.use(plan)

    def use(self, plan: CompiledPlan | None) -> None:
        """Judge by another problem's goal, from the next `reset` on."""
        self._goal = None if plan is None else plan.goal
        self._assumed: dict[Atom, bool] = {}
        self._label: Label | None = None
        self._holds = self._goal_held = self._paid = self._flagged = False

    def flag(self, env: object, observation: object, info: Any) -> bool | None:
        """What the user's function says of a step, or the env if the rule listens to it."""
        if callable(self._success):
            return bool(self._success(env, observation, info))
        flag = flag_in(info) if self.takes_flags else None
        return None if flag is None else bool(flag)

    def reset(self, label: Label) -> bool:
        """Start an episode. Returns whether it has succeeded already."""
        self._assumed = self._goal.assumptions(label) if self._goal else {}
        self._label, self._goal_held, self._paid, self._flagged = None, False, False, False
        return self.step(label, 0.0, False)

    def step(self, label: Label, reward: float, terminated: bool, flag: bool | None = None) -> bool:
        """See one step. Returns whether the episode has succeeded so far."""
        if not self._goal_held:
            self._goal_held = self._goal_holds(label)
        if terminated:
            self._paid = bool(paid(reward, True))
        if flag:
            self._flagged = True
        return self._decide(self._goal_held, self._paid, self._flagged, flag is not None)

    @property
    def verdict(self) -> Verdict:
        """On the episode so far."""
        success = self._decide(self._goal_held, self._paid, self._flagged, False)
        return Verdict(success, self._goal_held, self._paid)

    def transition(
        self, label: Label, reward: float, terminated: bool, flag: bool | None = None
    ) -> Verdict:
        """On one step alone, for a table. An episode's verdict is the `or` of its steps'."""
        goal, won = self._goal_holds(label), bool(paid(reward, bool(terminated)))
        return Verdict(self._decide(goal, won, bool(flag), flag is not None), goal, won)

    def _goal_holds(self, label: Label) -> bool:
        if label is not self._label and self._goal:
            self._label, self._holds = label, self._goal.holds(label, self._assumed)
        return self._holds

    def _decide(self, goal: bool, won: bool, flagged: bool, gave_flag: bool) -> bool:
        if gave_flag and self.takes_flags:
            self.rule = "flag"
        return goal if self.rule == "goal" else won if self.rule == "reward" else flagged


def disagreement(rule: str, episodes: int, goal_only: int, reward_only: int) -> str | None:
    """A sentence on the episodes in which only the goal, or only the reward, told of success.

    There is none under a flag or a function, where neither decides.
    """
    if rule not in ("goal", "reward") or not (goal_only or reward_only):
        return None
    cases = {
        "reached the goal without terminating on a positive reward": goal_only,
        "terminated on a positive reward without reaching the goal": reward_only,
    }
    told = " and ".join(f"{number:,} {what}" for what, number in cases.items() if number)
    other = "reward" if rule == "goal" else "goal"
    return (
        f"goal and reward disagree: of {count(episodes, 'episode')}, {told}. "
        f"Success is judged by the {rule}; success='{other}' would judge it by the {other}"
    )
