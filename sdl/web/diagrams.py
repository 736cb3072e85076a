"""Graphs, laid out for the browser to draw."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from sdl.lineage.graph import Edge, Graph, Node
from sdl.lineage.layout import layout_of
from sdl.run.watch.events import Planned


class Box(msgspec.Struct, rename="camel"):
    label: str
    id: str
    is_action: bool
    type: str
    x: float
    y: float
    width: float
    height: float


class Arrow(msgspec.Struct):
    source: str
    target: str
    kind: str
    points: Sequence[tuple[float, float]]


class Diagram(msgspec.Struct):
    boxes: list[Box]
    arrows: list[Arrow]
    width: float
    height: float


def diagram_of(graph: Graph) -> Diagram:
    layout = layout_of(graph)
    boxes = [
        Box(node.label, str(node.id), node.is_action, node.type, x, y, width, height)
        for node, x, y, width, height in layout.boxes
    ]
    arrows = [Arrow(edge.source, edge.target, edge.kind, points) for edge, points in layout.lines]
    return Diagram(boxes, arrows, layout.width, layout.height)


def planned_graph(plan: Planned) -> Graph:
    """As it was for that run."""
    objects = {id: Node(f"DataObject~{id}", id, False, type, None) for id, type in plan.types.items()}
    written = {id for step in plan.steps for id in (*step.outputs, *step.rejects)}
    nodes = {node.label: node for id, node in objects.items() if id not in written}
    edges = []
    for step in plan.steps:
        label = f"Action~{step.id}"
        nodes[label] = Node(label, step.id, True, step.type, None)
        for output in (objects[id] for id in (*step.outputs, *step.rejects)):
            nodes.pop(output.label, None)  # It comes after its last writer.
            nodes[output.label] = output
            edges.append(Edge(label, output.label, "write" if output.id in step.outputs else "rejects"))
        edges += [Edge(objects[id].label, label, "read") for id in step.inputs]
        edges += [Edge(objects[id].label, label, "recursive") for id in step.recursive_inputs]
    return Graph(list(nodes.values()), edges)


def around(graph: Graph, label: str, steps: int) -> Graph:
    """What is at most so many edges upstream or downstream."""
    before, after = defaultdict(list), defaultdict(list)
    for edge in graph.edges:
        before[edge.target].append(edge.source)
        after[edge.source].append(edge.target)
    near = _within(label, before, steps) | _within(label, after, steps)
    edges = [edge for edge in graph.edges if edge.source in near and edge.target in near]
    return Graph([node for node in graph.nodes if node.label in near], edges)


def _within(start: str, neighbours: Mapping[str, Iterable[str]], steps: int) -> set[str]:
    found, edge = {start}, {start}
    for _ in range(steps):
        if not (edge := {other for label in edge for other in neighbours[label]} - found):
            break
        found |= edge
    return found
