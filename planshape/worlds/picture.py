"""Draw what a world's `render` gives: a grid world as tiles, and any other as lines of text."""

from collections.abc import Hashable, Sequence
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from planshape.worlds.checked import CheckedWorld
from planshape.worlds.text_map import AGENT, FLOOR, WALL

PAPER, INK, WALL_GREY, ITEM_BLUE = "#f6f3ec", "#1c1c1c", "#4a4f57", "#5b7c99"
LINE_HEIGHT, MARGIN = 20, 8
_GRID_PIXELS, _SMALLEST_TILE, _LARGEST_TILE = 600, 10, 40


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@cache
def _tile(symbol: str, colour: str | None, size: int) -> Image.Image:
    tile = Image.new("RGB", (size, size), WALL_GREY if symbol == WALL else PAPER)
    draw, middle, inside = ImageDraw.Draw(tile), (size / 2, size / 2), (1, 1, size - 2, size - 2)
    font = _font(size * 3 // 4)
    if symbol == AGENT:
        draw.ellipse(inside, INK)
    elif colour or symbol.isalnum() or symbol == "*":
        draw.rounded_rectangle(inside, size // 6, colour or ITEM_BLUE)
        draw.text(middle, symbol, "white", font, anchor="mm")
    elif symbol == FLOOR:
        draw.rectangle((size // 2 - 1, size // 2 - 1, size // 2, size // 2), "#cfc9bb")
    elif symbol != WALL:
        draw.text(middle, symbol, INK, font, anchor="mm")
    return tile


def draw_lines(lines: Sequence[str], width: int = 0) -> Image.Image:
    font = _font(14)
    longest = max((int(font.getlength(line)) for line in lines), default=0)
    size = width or longest + 2 * MARGIN, LINE_HEIGHT * len(lines) + 2 * MARGIN
    image = Image.new("RGB", size, PAPER)
    draw = ImageDraw.Draw(image)
    for number, line in enumerate(lines):
        draw.text((MARGIN, MARGIN + number * LINE_HEIGHT), line, INK, font)
    return image


def picture(world: CheckedWorld, state: Hashable) -> Image.Image:
    """The state as an image. A world's `colours` may map symbols to colours like "#2e9e4f"."""
    rows = world.render(state).splitlines()
    if world.cell(state) is None or len(rows) < 2:
        return draw_lines(rows)
    columns = max(map(len, rows))
    size = min(max(_GRID_PIXELS // max(columns, len(rows)), _SMALLEST_TILE), _LARGEST_TILE)
    colours = getattr(world.world, "colours", {})
    image = Image.new("RGB", (columns * size, len(rows) * size), PAPER)
    for y, row in enumerate(rows):
        for x, symbol in enumerate(row):
            image.paste(_tile(symbol, colours.get(symbol), size), (x * size, y * size))
    return image
