"""One episode shown step by step: the world, its atoms, the plan step and the shaped reward."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

from planshape.atoms import Label
from planshape.envs.blackbox import BlackBox
from planshape.errors import InputError, did_you_mean
from planshape.inspection.episode import Episode, SteppedWorld, open_stepped
from planshape.shaping.potential import shaping_term
from planshape.shaping.success import RULES, disagreement
from planshape.tasks.task import Task
from planshape.user_code import blame

_ACTION = re.compile(r"\([^()]*\)|[^\s,]+")
_SHOWN_CHARACTERS, _SHOWN_SUBGOALS = 400, 4


def action_words(lines: Iterable[str]) -> Iterator[str]:
    """Actions as people list them. A `;` starts a comment, as it does in a plan file."""
    for line in lines:
        yield from _ACTION.findall(line.lstrip("\ufeff").partition(";")[0])


class Playback:
    """An episode and its history. `potentials` has Φ for each plan step."""

    def __init__(self, task: Task, potentials: Sequence[float], seed: int = 0) -> None:
        self.task, self.measure, self.potentials = task, task.plan.measure, potentials
        self.stepped = open_stepped(task, seed)
        self.episode = Episode(task, self.stepped, self.measure, seed)
        self.history: list[dict[str, Any]] = []
        self._note()

    def action_name(self, action: int) -> str:
        if isinstance(self.stepped, SteppedWorld):
            return self.stepped.world.action_name(action)
        core = self.stepped.env.unwrapped
        if callable(name := getattr(core, "action_name", None)):
            return str(name(action + self.stepped.first_action))
        names = getattr(core, "actions", None)  # MiniGrid keeps an enum there.
        known = {each.value: each.name for each in getattr(names, "__members__", {}).values()}
        return str(known.get(action, action + self.stepped.first_action))

    def offered(self) -> dict[str, int]:
        """The actions on offer, by name."""
        return {self.action_name(action): action for action in self.episode.now.percept.actions}

    def find_action(self, word: str) -> int:
        """The action on offer with this name, this number, or a name that starts so."""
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

    def following(self, policy: Callable[[Hashable, Label], int]) -> Iterator[int]:
        """The policy's actions. If it chooses one that is not on offer, the first is taken."""
        first_action = self.stepped.first_action if isinstance(self.stepped, BlackBox) else 0
        while True:
            key, label, offered = self.episode.now.percept
            action = policy(key, label) - first_action
            yield action if action in offered else offered[0]

    def step(self, action: int) -> None:
        self.episode.step(action)
        self._note()

    def _note(self) -> None:
        now = self.episode.now
        step = self.measure.step(now.progress)
        potential = 0.0 if now.terminated else self.potentials[step]
        before = self.history[-1]["potential"] if now.time else 0.0
        shaping = shaping_term(before, potential, self.task.gamma) if now.time else 0.0
        self.history.append(
            {
                "time": now.time,
                "action": None if now.action is None else self.action_name(now.action),
                "atoms": sorted(now.percept.label),
                "step": step,
                "potential": potential,
                "reward": now.reward,
                "shaped_reward": now.reward + shaping,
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
        """What the next few subgoals wait for, and at the start what success does."""
        now = self.episode.now
        lines = self.measure.explain(now.progress, now.percept.label)
        rule = [] if now.time else [f"success: when {RULES[self.stepped.judge.rule]}"]
        return [line for line in lines if not line.endswith(": achieved")][:_SHOWN_SUBGOALS] + rule

    def summary(self) -> dict[str, Any]:
        now, judge = self.episode.now, self.stepped.judge
        success, goal, paid = judge.verdict
        only = now.over and goal and not paid, paid and not goal
        return {
            "success": success,
            "success_rule": judge.rule,
            "disagreement": disagreement(judge.rule, 1, *only),
            "terminated": now.terminated,
            "truncated": now.truncated,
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
