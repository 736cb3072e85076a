"""Actions as a graph: a reader of a data object waits for all its writers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from sdl.actions.base import Action
from sdl.errors import SdlError


class Dag:
    def __init__(self, actions: Iterable[Action]) -> None:
        self.actions = {action.id: action for action in actions}
        self.writers: dict[str, list[str]] = defaultdict(list)
        """From the ID of a data object to those of actions."""
        self.readers: dict[str, list[str]] = defaultdict(list)
        for action in self.actions.values():
            for output in action.all_outputs:
                self.writers[output.id].append(action.id)
            for input in action.inputs:
                self.readers[input.id].append(action.id)
        self.predecessors = {
            id: list(dict.fromkeys(w for input in action.inputs for w in self.writers[input.id]))
            for id, action in self.actions.items()
        }
        self.successors = {
            id: list(dict.fromkeys(r for output in action.all_outputs for r in self.readers[output.id]))
            for id, action in self.actions.items()
        }

    def in_order(self) -> list[Action]:
        return [self.actions[id] for id in TopologicalSorter(self.predecessors).static_order()]

    def with_upstream(self, ids: Iterable[str]) -> set[str]:
        return _reachable(ids, self.predecessors)

    def with_downstream(self, ids: Iterable[str]) -> set[str]:
        return _reachable(ids, self.successors)

    def cycle_problems(self) -> Iterator[SdlError]:
        """One for each cycle that shares no action with another."""
        graph = dict(self.predecessors)
        while True:
            try:
                TopologicalSorter(graph).prepare()
                return
            except CycleError as error:
                cycle: list[str] = error.args[1]
            first = self.actions[cycle[0]]
            closing = next(input for input in first.inputs if cycle[-2] in self.writers[input.id])
            message = "the actions form a cycle: " + " -> ".join(cycle)
            hint = f"{cycle[-2]} writes {closing.id}, which {first.id} reads; write to another object"
            yield SdlError(message, closing.id.span, hint, first.label)
            graph |= {id: [] for id in cycle}


def _reachable(ids: Iterable[str], edges: Mapping[str, list[str]]) -> set[str]:
    found = set(ids)
    pending = list(found)
    while pending:
        fresh = set(edges[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found
