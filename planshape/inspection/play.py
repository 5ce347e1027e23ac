"""`planshape.play`: one episode of a policy or of listed actions, and its GIF."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from planshape.errors import InputError
from planshape.files import StrPath
from planshape.inspection.gif import GifRecorder
from planshape.inspection.playback import Playback, action_words
from planshape.inspection.policies import SEED, seeded
from planshape.options import checked
from planshape.tasks.loading import task_of


def play(
    *source: Any,
    policy: Any = None,
    actions: str | None = None,
    gif: StrPath | None = None,
    deterministic: bool = False,
    seed: int = 0,
    agent: Any = None,
    shaping: str | None = None,
    base: float | None = None,
    **options: Any,
) -> Playback:
    """Play an episode. The keywords are the command's options, and `policy` is as for `check`.

    >>> play("mario", actions="left left").history[-1]["action"]
    'left'
    """
    if (policy is None) == (actions is None):
        raise InputError("give either a policy or actions")
    task = task_of(source, options)
    playback = Playback(
        task, policy, deterministic, checked("seed", seed, SEED), agent, shaping, base
    )
    listed = map(playback.find_action, action_words(str(actions).splitlines()))
    play_out(playback, playback.following() if actions is None else listed, gif)
    return playback


def play_out(
    playback: Playback,
    actions: Iterator[Any],
    gif: StrPath | None,
    show: Callable[[Playback], None] | None = None,
) -> None:
    """Take `actions` until they or the episode end. `show` is called at each moment."""
    with closing(playback.stepped), seeded(playback.episode.seed):
        recorder = GifRecorder(playback)
        while True:
            if show:
                show(playback)
            if gif:
                recorder.add_frame()
            if playback.episode.now.over or (action := next(actions, None)) is None:
                break
            playback.step(action)
        if gif:
            recorder.save(gif)
