"""A played episode as a GIF."""

import io
import textwrap

from PIL import Image

from planshape.files import StrPath, write_atomically
from planshape.inspection.episode import SteppedWorld
from planshape.inspection.playback import Playback, rendered
from planshape.worlds.picture import PAPER, draw_lines, picture

MOST_FRAMES = 400
FRAME_MILLISECONDS, LAST_FRAME_MILLISECONDS = 150, 1500
_NARROWEST, _LARGEST, _PIXELS_PER_LETTER, _CAPTION_LINES = 440, 800, 7, 5


class GifRecorder:
    """To bound memory, a long episode keeps only every second frame, then every fourth."""

    def __init__(self, playback: Playback) -> None:
        self._playback = playback
        self._frames: list[Image.Image] = []
        self._stride = 1

    def add_frame(self) -> None:
        if self._playback.episode.now.time % self._stride == 0:
            self._frames.append(self._frame())
        if len(self._frames) > MOST_FRAMES:
            self._frames, self._stride = self._frames[::2], 2 * self._stride

    def save(self, path: StrPath) -> None:
        unseen = self._playback.episode.now.time % self._stride
        frames = [*self._frames, self._frame()] if unseen else self._frames
        size = max(frame.width for frame in frames), max(frame.height for frame in frames)
        first, *rest = (_padded(frame, size) for frame in frames)
        durations = [FRAME_MILLISECONDS] * len(rest) + [LAST_FRAME_MILLISECONDS]
        stream = io.BytesIO()
        first.save(stream, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
        write_atomically(path, stream.getvalue())

    def _frame(self) -> Image.Image:
        scene = self._scene()
        scene.thumbnail((_LARGEST, _LARGEST))
        width = max(scene.width, _NARROWEST)
        *figures, atoms = self._playback.status()
        room = _CAPTION_LINES - len(figures)
        wrapped = textwrap.wrap(atoms, width // _PIXELS_PER_LETTER, max_lines=room)
        caption = draw_lines([*figures, *wrapped, *[""] * (room - len(wrapped))], width)
        frame = Image.new("RGB", (width, caption.height + scene.height), PAPER)
        frame.paste(caption)
        frame.paste(scene, ((width - scene.width) // 2, caption.height))
        return frame.quantize(method=Image.Quantize.FASTOCTREE)

    def _scene(self) -> Image.Image:
        stepped = self._playback.stepped
        if isinstance(stepped, SteppedWorld):
            return picture(stepped.world, stepped.state)
        pixels = rendered(stepped, "rgb_array")
        if pixels is None:
            return draw_lines(self._playback.world_text().splitlines())
        scene = Image.fromarray(pixels)
        zoom = max(1, _NARROWEST // max(scene.size))  # A game's own frames may be tiny.
        return scene.resize((zoom * scene.width, zoom * scene.height), Image.Resampling.NEAREST)


def _padded(frame: Image.Image, size: tuple[int, int]) -> Image.Image:
    if frame.size == size:
        return frame
    page = Image.new("RGB", size, PAPER)
    page.paste(frame)
    return page
