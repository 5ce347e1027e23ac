"""`planshape play`: step through an episode."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from planshape.cli.task_options import inspection_options
from planshape.errors import InputError
from planshape.text import count

if TYPE_CHECKING:
    from planshape.inspection.playback import Playback
    from planshape.tasks.task import Task

# Arrow keys as terminals send them, then as the Windows console does.
_ARROWS = {
    prefix + code: name
    for prefixes, codes in [(("\x1b[", "\x1bO"), "ABDC"), (("\xe0", "\x00"), "HPKM")]
    for prefix in prefixes
    for code, name in zip(codes, ("up", "down", "left", "right"), strict=True)
}
_SINGLE_KEYS = 10


@click.command()
@inspection_options
@click.option("--policy", metavar="FILE", help="Follow a saved policy.")
@click.option("--actions", metavar="LIST", help="Take these actions, such as 'up up left'.")
@click.option("--gif", metavar="FILE", help="Write the episode as a GIF.")
def command(
    task: "Task", policy: str | None, actions: str | None, gif: str | None, **options: Any
) -> str:
    """Step through an episode, showing the world, atoms, plan step and shaped reward.

    Actions come from --policy, --actions, the keyboard, or standard input.
    """
    from planshape.inspection.gif import GifRecorder
    from planshape.inspection.playback import Playback
    from planshape.shaping.potential import potentials

    if policy is not None and actions is not None:
        raise InputError("give either --policy or --actions, not both")
    levels = potentials(
        options["shaping"], task.plan.measure.size, task.goal_reward, options["base"]
    )
    playback = Playback(task, levels, options["seed"])
    with closing(playback.stepped):
        choices = _choices(playback, policy, actions)
        recorder = GifRecorder(playback)
        while True:
            if not options["as_json"]:
                _show(playback)
            if gif:
                recorder.add_frame()
            if playback.episode.now.over or (action := next(choices, None)) is None:
                break
            playback.step(action)
        if gif:
            recorder.save(gif)
    summary = playback.summary()
    return json.dumps(summary) if options["as_json"] else _ending(summary)


def _choices(playback: "Playback", policy: str | None, actions: str | None) -> Iterator[int]:
    from planshape.inspection.playback import action_words

    if policy is not None:
        return _followed(playback, policy)
    if actions is None and sys.stdin.isatty():
        return _typed(playback)
    lines = sys.stdin if actions is None else actions.splitlines()
    return map(playback.find_action, action_words(lines))


def _followed(playback: "Playback", file: str) -> Iterator[int]:
    from planshape.learning.policy import load_policy

    policy = load_policy(file)
    if policy.find(playback.episode.now.percept.key) is None:
        doubt = "was it trained on this task, with this --seed?"
        click.echo(f"warning: {file} never met this start; {doubt}", err=True)
    policy.reset()
    return playback.following(policy)


def _typed(playback: "Playback") -> Iterator[int]:
    while True:
        offered = playback.offered()
        menu = "  ".join(f"{action} {name}" for name, action in offered.items())
        click.echo(f"{menu}  q quit", err=True)
        try:
            if max(offered.values()) < _SINGLE_KEYS:
                key = click.getchar()
                word = _ARROWS.get(key, key)
            else:
                word = click.prompt("action", err=True).strip()
            if word.lower() == "q":
                return
            yield playback.find_action(word)
        except EOFError:
            return
        except InputError as error:
            click.echo(str(error), err=True)


def _show(playback: "Playback") -> None:
    waiting = [f"  {line}" for line in playback.waiting()]
    click.echo("\n".join([playback.world_text(), *playback.status(), *waiting, ""]))


def _ending(summary: dict[str, Any]) -> str:
    endings = {"success": "success", "terminated": "ended without success", "truncated": "cut off"}
    ending = next((words for name, words in endings.items() if summary[name]), "stopped")
    line = (
        f"{ending} after {count(summary['length'], 'step')}, with a return of {summary['return']:g}"
    )
    return "\n".join(filter(None, [line, summary["disagreement"]]))
