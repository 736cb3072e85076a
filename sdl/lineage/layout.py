"""Places a graph in columns from left to right, with each unconnected part below the last."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

from sdl.lineage.graph import Edge, Graph, Node

CHARACTER_WIDTH = 7.3
"""Of a monospaced font of 12 pixels."""
_HEIGHT, _PADDING, _MARGIN = 40, 12, 16
_COLUMN_GAP, _ROW_GAP, _LANE_GAP = 48, 14, 8
_SWEEPS = 3
_MOST_LANES = 20
"""For each node. Longer edges than that allows are drawn straight across, which keeps the work linear."""


class Box(NamedTuple):
    node: Node
    x: float
    y: float
    width: float
    height: float


class Line(NamedTuple):
    edge: Edge
    points: Sequence[tuple[float, float]]
    """From the source's border to the target's. It is level at each."""


class Layout(NamedTuple):
    boxes: Sequence[Box]
    lines: Sequence[Line]
    width: float
    height: float


def layout_of(graph: Graph) -> Layout:
    numbers = {node.label: number for number, node in enumerate(graph.nodes)}
    forward = [(numbers[e.source], numbers[e.target]) for e in graph.edges if e.kind != "recursive"]
    grid = _Grid(len(graph.nodes), forward)
    ties = [(numbers[edge.source], numbers[edge.target]) for edge in graph.edges]
    boxes: dict[int, Box] = {}
    spans: dict[int, tuple[float, float]] = {}
    top, width = float(_MARGIN), 0.0
    for part in _parts(
        len(grid.ranks), [*ties, *(pair for path in grid.paths.values() for pair in pairwise(path))]
    ):
        columns = grid.arrange(part, top)
        widths = [
            max((_width(graph.nodes[n]) for n in column if grid.is_node(n)), default=0) for column in columns
        ]
        lefts = list(accumulate((own + _COLUMN_GAP for own in widths), initial=float(_MARGIN)))
        for column, left, own in zip(columns, lefts, widths, strict=False):
            spans |= dict.fromkeys(column, (left, left + own))
            for number in filter(grid.is_node, column):
                boxes[number] = Box(graph.nodes[number], left, grid.y[number] - _HEIGHT / 2, own, _HEIGHT)
        top = max(grid.y[number] + grid.height(number) / 2 for number in part) + 2 * _ROW_GAP
        width = max(width, lefts[-1] - _COLUMN_GAP)
    lines = []
    for edge, (source, target) in zip(graph.edges, ties, strict=True):
        if edge.kind == "recursive":  # Below the write, which runs the other way.
            drop = _HEIGHT / 3
            points = [(spans[source][0], grid.y[source] + drop), (spans[target][1], grid.y[target] + drop)]
        else:
            points = [(x, grid.y[number]) for number in grid.paths[source, target] for x in spans[number]][
                1:-1
            ]
        lines.append(Line(edge, points))
    return Layout([boxes[number] for number in sorted(boxes)], lines, width + _MARGIN, top)


def _width(node: Node) -> float:
    return round(max(len(node.id), 0.85 * len(node.type)) * CHARACTER_WIDTH) + 2 * _PADDING


def _parts(count: int, ties: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Each in the order of a depth-first walk, which keeps neighbours together."""
    neighbours: list[list[int]] = [[] for _ in range(count)]
    for one, other in ties:
        neighbours[one].append(other)
        neighbours[other].append(one)
    parts: list[list[int]] = []
    seen: set[int] = set()
    for start in (number for number in range(count) if number not in seen):
        parts.append([])
        pending = [start]
        while pending:
            if (number := pending.pop()) not in seen:
                seen.add(number)
                parts[-1].append(number)
                pending += reversed(neighbours[number])
    return parts


class _Grid:
    """Nodes by their numbers, and after them the lanes in which edges pass through a column."""

    def __init__(self, count: int, edges: Sequence[tuple[int, int]]) -> None:
        self._count = count
        self.ranks = _ranks(count, edges)
        self.y: dict[int, float] = {}
        self.paths: dict[tuple[int, int], list[int]] = {}
        self._before: dict[int, list[int]] = defaultdict(list)
        self._after: dict[int, list[int]] = defaultdict(list)
        lanes: dict[tuple[int, int], int] = {}  # The edges of one source share them.
        for source, target in sorted(edges, key=lambda edge: self.ranks[edge[1]] - self.ranks[edge[0]]):
            crossed = range(self.ranks[source] + 1, self.ranks[target])
            path = [source]
            for rank in crossed if len(lanes) + len(crossed) <= _MOST_LANES * count else ():
                if (source, rank) not in lanes:
                    lanes[source, rank] = len(self.ranks)
                    self.ranks.append(rank)
                    self._tie(path[-1], lanes[source, rank])
                path.append(lanes[source, rank])
            self._tie(path[-1], target)
            self.paths[source, target] = [*path, target]

    def _tie(self, source: int, target: int) -> None:
        self._after[source].append(target)
        self._before[target].append(source)

    def is_node(self, number: int) -> bool:
        return number < self._count

    def height(self, number: int) -> float:
        return _HEIGHT + _ROW_GAP if self.is_node(number) else _LANE_GAP

    def arrange(self, part: Sequence[int], top: float) -> list[list[int]]:
        """Gives the columns, and sets `y` so that each stands level with its neighbours, as far as it can."""
        columns: list[list[int]] = [[] for _ in range(max(self.ranks[number] for number in part) + 1)]
        for number in part:
            columns[self.ranks[number]].append(number)
        for column in columns:
            self._stack(column, dict.fromkeys(column, 0.0))
        for _ in range(_SWEEPS):
            for order, neighbours in ((columns[::-1], self._after), (columns, self._before)):
                for column in order:
                    self._stack(column, {n: fmean([self.y[o] for o in neighbours[n] or [n]]) for n in column})
        shift = top - min(self.y[number] - self.height(number) / 2 for number in part)
        self.y |= {number: round(self.y[number] + shift) for number in part}
        return columns

    def _stack(self, column: list[int], wanted: Mapping[int, float]) -> None:
        """Those that would overlap form a block, which is centred on what its members want."""
        column.sort(key=wanted.__getitem__)
        offsets = list(
            accumulate(((self.height(a) + self.height(b)) / 2 for a, b in pairwise(column)), initial=0.0)
        )
        blocks: list[tuple[float, int]] = []
        for number, offset in zip(column, offsets, strict=False):
            total, size = wanted[number] - offset, 1
            while blocks and blocks[-1][0] / blocks[-1][1] > total / size:
                earlier, members = blocks.pop()
                total, size = total + earlier, size + members
            blocks.append((total, size))
        starts = (total / size for total, size in blocks for _ in range(size))
        self.y |= {n: start + offset for n, start, offset in zip(column, starts, offsets, strict=False)}


def _ranks(count: int, edges: Sequence[tuple[int, int]]) -> list[int]:
    """Each node's column: behind all before it, and a source right before its first reader."""
    ranks = [0] * count
    for source, target in sorted(edges):
        ranks[target] = max(ranks[target], ranks[source] + 1)
    nearest: dict[int, int] = {}
    for source, target in edges:
        if ranks[source] == 0:
            nearest[source] = min(nearest.get(source, ranks[target]), ranks[target])
    return [nearest[number] - 1 if number in nearest else rank for number, rank in enumerate(ranks)]
