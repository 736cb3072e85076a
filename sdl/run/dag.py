"""Actions as a graph: a reader of a data object waits for all its writers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from graphlib import TopologicalSorter

from sdl.actions.base import Action
from sdl.errors import SdlError
from sdl.graphs import reachable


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
        return reachable(ids, self.predecessors)

    def with_downstream(self, ids: Iterable[str]) -> set[str]:
        return reachable(ids, self.successors)

    def cycle_problems(self) -> Iterator[SdlError]:
        """One for each cycle that shares no action with another."""
        for cycle in cycles(self.successors):
            first = self.actions[cycle[0]]
            closing = next(input for input in first.inputs if cycle[-2] in self.writers[input.id])
            message = "the actions form a cycle: " + " -> ".join(cycle)
            hint = f"{cycle[-2]} writes {closing.id}, which {first.id} reads; write to another object"
            yield SdlError(message, closing.id.span, hint, first.label)


def cycles(edges: Mapping[str, list[str]]) -> Iterator[list[str]]:
    """Each ends where it starts. One search finds all; graphlib would start anew for each."""
    seen: set[str] = set()
    for start in edges:
        path = {} if start in seen else {start: iter(edges[start])}
        seen.add(start)
        while path:
            following = next(next(reversed(path.values())), None)
            if following is None:
                path.popitem()
            elif following in path:
                cycle = [following]
                while following in path:
                    cycle.append(path.popitem()[0])
                yield cycle[::-1]
            elif following not in seen:
                seen.add(following)
                path[following] = iter(edges[following])
