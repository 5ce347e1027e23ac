"""Place a graph's boxes in layers, from the top down. Long chains fold into columns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from statistics import fmean

import networkx as nx

Point = tuple[float, float]

GAP, ROW_GAP, GUTTER = 18.0, 28.0, 56.0
"""In points: between boxes, between layers, and between the columns of a folded chain."""
SHAPE = 1.6
"""The width over the height that a large picture aims for."""
FEWEST_ROWS, NARROWEST = 7, 600
"""A picture is never folded to fewer layers, or wrapped to fewer points, than these."""
SWEEPS = 9
"""Passes down and up the layers to straighten edges. The last is downward."""


@dataclass(eq=False)
class Box:
    """A node or, with no width, a place where an edge passes through a layer."""

    width: float
    height: float
    layer: int = 0
    x: float = 0.0
    """The middle of its width."""
    top: float = 0.0
    column: int = 0


Layer = list[Box]


@dataclass
class _Column:
    layers: list[Layer]

    def __post_init__(self) -> None:
        self.boxes = [box for layer in self.layers for box in layer]
        self.left = min(box.x - box.width / 2 for box in self.boxes)
        self.width = max(box.x + box.width / 2 for box in self.boxes) - self.left
        self.height = sum(_height(layer) + ROW_GAP for layer in self.layers)

    def move_to(self, left: float, top: float, number: int) -> None:
        shift, self.left, self.bottom = left - self.left, left, top + self.height - ROW_GAP
        for layer in self.layers:
            for box in layer:
                box.x, box.top, box.column = box.x + shift, top, number
                box.height = box.height if box.width else _height(layer)
            top += _height(layer) + ROW_GAP


def _height(layer: Layer) -> float:
    return max(box.height for box in layer)


def lay_out(boxes: Sequence[Box], parents: Sequence[Sequence[int]]) -> list[list[Point]]:
    """Set each box's place, and give the corners of each edge. Parents come before children."""
    edges = _connect(boxes, parents)
    area = sum((box.width + GUTTER) * (box.height + ROW_GAP) for box in boxes)
    rows = max(FEWEST_ROWS, math.sqrt(area / SHAPE) / (_height([*boxes, Box(0, 0)]) + ROW_GAP))
    graph: nx.DiGraph[Box] = nx.DiGraph()
    graph.add_nodes_from(boxes)
    graph.add_edges_from(pair for edge in edges for pair in pairwise(edge))
    parts = [list(map(_Column, _fold(_arrange(part, graph), rows))) for part in _parts(graph)]
    columns = _shelve(parts, math.sqrt(area * SHAPE))
    return [_route(edge, columns) for edge in edges]


def _connect(boxes: Sequence[Box], parents: Sequence[Sequence[int]]) -> list[list[Box]]:
    """Assign layers, and thread each edge through the layers that it crosses."""
    links = [
        (boxes[parent], box) for box, own in zip(boxes, parents, strict=True) for parent in own
    ]
    for parent, child in links:
        child.layer = max(child.layer, parent.layer + 1)
    # Sink each node to just above its first child, which shortens edges.
    room: dict[Box, int] = {}
    for parent, child in reversed(links):
        child.layer = room.get(child, child.layer)
        parent.layer = room[parent] = min(room.get(parent, child.layer), child.layer - 1)
    return [
        [parent, *(Box(0, 0, layer) for layer in range(parent.layer + 1, child.layer)), child]
        for parent, child in links
    ]


def _parts(graph: "nx.DiGraph[Box]") -> Iterator[list[Layer]]:
    """The layers of each connected part."""
    numbers = {box: number for number, box in enumerate(graph)}
    for part in nx.weakly_connected_components(graph):
        ordered = sorted(part, key=lambda box: (box.layer, numbers[box]))
        yield [list(layer) for _, layer in groupby(ordered, lambda box: box.layer)]


def _arrange(layers: list[Layer], graph: "nx.DiGraph[Box]") -> list[Layer]:
    """Sweep down and up, drawing each box toward its neighbours in the layer just placed."""
    for sweep in range(SWEEPS):
        neighbours = graph.succ if sweep % 2 else graph.pred
        for layer in reversed(layers) if sweep % 2 else layers:
            wanted = {box: fmean(other.x for other in neighbours[box] or [box]) for box in layer}
            layer.sort(key=wanted.__getitem__)
            _spread(layer, [wanted[box] for box in layer])
    return layers


def _spread(layer: Layer, wanted: list[float]) -> None:
    """Put boxes near the `wanted` places: midway between pushing overlaps right and left."""
    steps = ((left.width + right.width) / 2 + GAP for left, right in pairwise(layer))
    offsets = [0.0, *accumulate(steps)]
    shifts = [place - offset for place, offset in zip(wanted, offsets, strict=True)]
    pushed_right, pushed_left = accumulate(shifts, max), [*accumulate(shifts[::-1], min)][::-1]
    for box, offset, *both in zip(layer, offsets, pushed_right, pushed_left, strict=True):
        box.x = offset + fmean(both)


def _fold(layers: list[Layer], rows: float) -> Iterator[list[Layer]]:
    """Cut the layers into columns, only beside a lone box, so that one edge is in each gutter."""
    rows = math.ceil(len(layers) / max(1, round(len(layers) / rows)))
    start = 0
    for end in range(1, len(layers)):
        if end - start >= rows and 1 in (len(layers[end - 1]), len(layers[end])):
            yield layers[start:end]
            start = end
    yield layers[start:]


def _shelve(parts: list[list[_Column]], width: float) -> list[_Column]:
    """Set the parts side by side, and start a new shelf when one is full."""
    placed: list[_Column] = []
    left = top = tallest = 0.0
    for part in parts:
        if left > max(width, NARROWEST):
            left, top, tallest = 0.0, top + tallest + GAP, 0.0
        for column in part:
            column.move_to(left, top, len(placed))
            placed.append(column)
            left += column.width + (GUTTER if len(part) > 1 else GAP * 1.5)
            tallest = max(tallest, column.height - GAP)
    return placed


def _route(edge: list[Box], columns: list[_Column]) -> list[Point]:
    points: list[Point] = []
    for upper, lower in pairwise(edge):
        points.append((upper.x, upper.top + upper.height))
        if upper.column != lower.column:
            under = columns[upper.column].bottom + ROW_GAP / 2
            gutter, over = columns[lower.column].left - GUTTER / 2, lower.top - ROW_GAP * 0.8
            points += [(upper.x, under), (gutter, under), (gutter, over), (lower.x, over)]
        elif upper.top + upper.height < lower.top - ROW_GAP:
            points.append((upper.x, lower.top - ROW_GAP))
        points.append((lower.x, lower.top))
    return points
