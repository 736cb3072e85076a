"""A pipeline as data objects and actions, with an arrow for each read and each write."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sdl.actions.base import Action
from sdl.config.masking import mask
from sdl.dataobjects.base import DataObject
from sdl.run.pipeline import Pipeline
from sdl.run.selector import select


class Node(NamedTuple):
    label: str
    """Such as `Action~load`: an action and a data object may share their ID."""
    id: str
    is_action: bool
    type: str
    description: str | None


class Edge(NamedTuple):
    source: str
    target: str
    """Both are labels."""
    kind: Literal["read", "write", "rejects", "recursive"]


class Graph(NamedTuple):
    nodes: Sequence[Node]
    """Every edge but a recursive one leads to a later node."""
    edges: Sequence[Edge]


def graph_of(pipeline: Pipeline, selector: str | None = None) -> Graph:
    """Without a selector, it also has the objects that no action uses."""
    dag = pipeline.dag if selector is None else select(pipeline.dag, selector)
    nodes: dict[str, Node] = {}
    edges = []
    for action in dag.in_order():
        nodes |= {r.target.label: _node(r.target) for r in action.inputs if r.target.label not in nodes}
        nodes[action.label] = _node(action)
        edges += [Edge(r.target.label, action.label, "read") for r in action.inputs]
        edges += [Edge(r.target.label, action.label, "recursive") for r in action.recursive_inputs]
        for output in reversed(action.all_outputs):
            nodes.pop(output.target.label, None)  # It comes after its last writer.
            nodes[output.target.label] = _node(output.target)
        edges += [Edge(action.label, r.target.label, "write") for r in action.outputs]
        rejects = (r for r in action.all_outputs if r not in action.outputs)
        edges += [Edge(action.label, r.target.label, "rejects") for r in rejects]
    others = [r.target for action in dag.actions.values() for r in action.recursive_inputs]
    for data in pipeline.data_objects.values() if selector is None else others:
        nodes.setdefault(data.label, _node(data))
    return Graph(list(nodes.values()), edges)


def _node(entity: Action | DataObject) -> Node:
    description = entity.metadata.description and mask(entity.metadata.description)
    return Node(entity.label, entity.id, isinstance(entity, Action), type(entity).__name__, description)
