"""`planshape play`: step through an episode."""

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from planshape.cli.inspection_options import inspection_options
from planshape.errors import InputError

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
@click.option(
    "--actions",
    metavar="LIST",
    help="Take these actions, such as 'up up left' or '[1 0] [0.5 -1]'.",
)
@click.option("--gif", metavar="FILE", help="Write the episode as a GIF.")
def command(
    task: "Task", actions: str | None, gif: str | None, as_json: bool, **options: Any
) -> str:
    """Step through an episode, showing the world, atoms, plan step and the learner's reward.

    Actions come from --policy, --actions, the keyboard, or standard input.
    """
    from planshape.inspection.play import play_out
    from planshape.inspection.playback import Playback, action_words

    if options["policy"] is not None and actions is not None:
        raise InputError("give either --policy or --actions, not both")
    playback = Playback(task, **options)
    if options["policy"] is not None:
        choices = playback.following()
    elif actions is None and sys.stdin.isatty():
        choices = _typed(playback)
    else:
        lines = sys.stdin if actions is None else actions.splitlines()
        choices = map(playback.find_action, action_words(lines))
    play_out(playback, choices, gif, None if as_json else _show)
    return json.dumps(playback.to_dict()) if as_json else str(playback)


def _typed(playback: "Playback") -> Iterator[Any]:
    while True:
        offered = playback.offered()
        menu = "  ".join(f"{action} {name}" for name, action in offered.items())
        click.echo(f"{menu}  q quit", err=True)
        try:
            if max(offered.values(), default=_SINGLE_KEYS) < _SINGLE_KEYS:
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
