"""One episode shown step by step: the world, its atoms, the plan step and the shaped reward."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from planshape.envs.blackbox import BlackBox
from planshape.envs.wrappers.reward_rule import RewardRule
from planshape.errors import InputError, did_you_mean
from planshape.inspection.episode import Episode, SteppedWorld, action_name, open_stepped, spaces_of
from planshape.inspection.policies import as_action, follow, is_network, ready_to_follow
from planshape.learning.policy import SavedPolicy
from planshape.learning.settings import HEAD_START, Settings
from planshape.shaping.potential import potentials
from planshape.shaping.success import RULES, disagreement
from planshape.tasks.task import Task
from planshape.text import count
from planshape.user_code import blame

_ACTION = re.compile(r"\([^()]*\)|\[[^][]*\]|[^\s,]+")
_SHOWN_CHARACTERS, _SHOWN_SUBGOALS = 400, 4
_ENDINGS = {"success": "success", "terminated": "ended without success", "truncated": "cut off"}


def action_words(lines: Iterable[str]) -> Iterator[str]:
    """Actions as people list them. A `;` starts a comment, as it does in a plan file."""
    for line in lines:
        yield from _ACTION.findall(line.lstrip("\ufeff").partition(";")[0])


def potentials_for(task: Task, settings: Settings) -> tuple[float, ...]:
    size, top = task.plan.measure.size, task.goal_reward
    return potentials(settings.potential, size, top, settings.base_for(size, top, task.gamma))


class Playback:
    """An episode and its `history`, with the reward that `agent` would get."""

    def __init__(
        self,
        task: Task,
        policy: Any,
        deterministic: bool,
        seed: int,
        agent: Any,
        shaping: str | None,
        base: float | None,
    ) -> None:
        self.task, self.measure = task, task.plan.measure
        self.stepped = stepped = open_stepped(task, seed)
        self._policy = ready_to_follow(policy, task, stepped, deterministic, agent)
        agent = agent or ("ppo" if is_network(self._policy) else Settings.agent)
        self._settings = settings = Settings.of(agent=agent, shaping=shaping or "", base=base)
        self._levels = potentials_for(task, settings)
        self._rule = RewardRule(gamma=task.gamma, head_start=settings.shaping == HEAD_START)
        self.episode = Episode(task, stepped, self.measure, seed)
        self._before = self._levels[self.measure.step(self.episode.now.progress)]
        self.history: list[dict[str, Any]] = []
        self._note()

    def offered(self) -> dict[str, int]:
        """The discrete actions on offer, by name."""
        offered = self.episode.now.percept.actions if self.stepped.action_count else ()
        return {action_name(self.stepped, action): action for action in offered}

    def find_action(self, word: str) -> Any:
        """The action with this name, this number or a name that starts so; or these numbers."""
        if not self.stepped.action_count:
            numbers: Any = word
            with suppress(ValueError):
                numbers = list(map(float, word.strip("[]()").replace(",", " ").split()))
            return as_action(numbers, spaces_of(self.stepped)[1])
        offered = {
            " ".join(name.lower().split()): action for name, action in self.offered().items()
        }
        word = " ".join(word.lower().split())
        for name in (word, f"({word})"):
            if name in offered:
                return offered[name]
        if word.isdecimal() and len(word) < 10 and int(word) in offered.values():
            return int(word)
        begun = [name for name in offered if name.lstrip("(").startswith(word)]
        if len(begun) == 1:
            return offered[begun[0]]
        hint = did_you_mean(word, offered) or f"; choose from {', '.join(offered):.400}"
        raise InputError(
            f"'{word}' is not an action on offer at time {self.episode.now.time}{hint}"
        )

    def following(self) -> Iterator[Any]:
        """The policy's actions."""
        policy = self._policy
        if isinstance(policy, SavedPolicy) and not policy.knows(self.episode.now.percept.key):
            doubt = "was it trained on this task, with this --seed?"
            warnings.warn(f"the policy never met this start; {doubt}", stacklevel=1)
        return follow(policy, self.episode)

    def step(self, action: Any) -> None:
        self.episode.step(action)
        self._note()

    def _note(self) -> None:
        now = self.episode.now
        step = self.measure.step(now.progress)
        potential = 0.0 if now.terminated else self._levels[step]
        shaped = now.reward
        if now.time:
            extra, self._before = self._rule.pay(self._before, potential, 1.0)
            shaped += extra
        if isinstance(self.stepped, BlackBox) and self.stepped.shaping:
            potential, shaped = (
                self.stepped.shaping["potential"],
                self.stepped.paid if now.time else 0.0,
            )
        self.history.append(
            {
                "time": now.time,
                "action": None if now.action is None else action_name(self.stepped, now.action),
                "atoms": sorted(now.percept.label),
                "step": step,
                "potential": potential,
                "reward": now.reward,
                "shaped_reward": shaped,
            }
        )

    def world_text(self) -> str:
        if isinstance(self.stepped, SteppedWorld):
            return self.stepped.world.render(self.stepped.state)
        text = rendered(self.stepped, "ansi")
        if text is None and hasattr(self.stepped.env.unwrapped, "pprint_grid"):
            text = self.stepped.env.unwrapped.pprint_grid()
        return (
            f"{self.episode.now.percept.key!r:.{_SHOWN_CHARACTERS}}" if text is None else str(text)
        )

    def status(self) -> list[str]:
        last = self.history[-1]
        move = f"time {last['time']}" + (f": {last['action']}" if last["time"] else "")
        return [
            f"{move}    step {last['step']} of {self.measure.size}",
            f"reward {last['reward']:g}    shaped {last['shaped_reward']:+.4g}    "
            f"potential {last['potential']:.4g}",
            f"atoms: {' '.join(last['atoms']) or 'none'}",
        ]

    def waiting(self) -> list[str]:
        """What the next few subgoals wait for, and at the start the rules of success and pay."""
        now = self.episode.now
        lines = self.measure.explain(now.progress, now.percept.label)
        rules = [f"success: when {RULES[self.stepped.judge.rule]}", f"shaped: {self._shaping()}"]
        waiting = [line for line in lines if not line.endswith(": achieved")][:_SHOWN_SUBGOALS]
        return waiting if now.time else waiting + rules

    def _shaping(self) -> str:
        if self.stepped.shaping:
            return "by the env's own PlanShaping"
        return f"as {self._settings.agent} is paid, with --shaping {self._settings.shaping}"

    def __repr__(self) -> str:
        summary = self.to_dict()
        ending = next((words for name, words in _ENDINGS.items() if summary[name]), "stopped")
        length, total = count(summary["length"], "step"), summary["return"]
        line = f"{ending} after {length}, with a return of {total:g}"
        return "\n".join(filter(None, [line, summary["disagreement"]]))

    def to_dict(self) -> dict[str, Any]:
        """What `play --json` prints."""
        now, judge = self.episode.now, self.stepped.judge
        success, goal, paid = judge.verdict
        only = now.over and goal and not paid, paid and not goal
        return {
            "success": success,
            "success_rule": judge.rule,
            "disagreement": disagreement(judge.rule, 1, *only),
            "terminated": now.terminated,
            "truncated": now.truncated,
            "shaping": self._shaping(),
            "length": now.time,
            "return": sum(moment["reward"] for moment in self.history),
            "history": self.history,
        }


def rendered(stepped: BlackBox, mode: str) -> Any:
    """What the env renders in `mode`, whichever it was made with; None if it has no such mode."""
    core = stepped.env.unwrapped
    if mode not in core.metadata.get("render_modes", ()):
        return None
    usual, core.render_mode = core.render_mode, mode
    try:
        return core.render()
    except Exception as error:
        raise blame(f"{stepped.name}.render()", error) from error
    finally:
        core.render_mode = usual
