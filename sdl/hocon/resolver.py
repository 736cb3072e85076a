"""Merges documents and replaces their substitutions.

Each node is evaluated by a generator that yields the nodes it needs and is sent their values,
so a chain of any length costs no Python stack.
"""

import json
import re
import sys
from collections.abc import Generator, Mapping, Sequence
from typing import NamedTuple

from sdl.errors import did_you_mean
from sdl.hocon.budget import STEP_WORK, VALUE_SIZE, Budget
from sdl.hocon.combine import (
    Concatenation,
    Deferred,
    KeyPath,
    Merge,
    Substitution,
    concatenate,
    hides_earlier,
    merge,
    merge_objects,
)
from sdl.hocon.document import Document
from sdl.hocon.errors import MAX_DEPTH, MAX_ERRORS, HoconError, LimitError
from sdl.hocon.resolutions import Resolution, Resolutions, is_same, substitutions_in
from sdl.hocon.values import Array, Invalid, Object, Scalar, Value
from sdl.source import Source

_Request = tuple[Value, KeyPath, int]
"""A node, the only path within it that is wanted (empty for all), and for a merge how many layers count."""
_Task = Generator[_Request, Value | None, Value | None]

_ALL_LAYERS = -1
_NOWHERE = (Source("config", ""), 0, 0)
_CYCLE = Invalid(_NOWHERE)
"""Handed back up to the nearest substitution by one that needs its own value."""


class Resolved(NamedTuple):
    root: Object
    errors: list[HoconError]


def resolve(
    documents: Sequence[Document], env: Mapping[str, str], kept: Resolutions | None = None
) -> Resolved:
    """Later documents win. Errors are returned, not raised."""
    errors = [error for document in documents for error in document.errors]
    empty = Object({}, {}, documents[0].root.place if documents else _NOWHERE)
    root = merge_objects([empty, *(document.root for document in documents)])
    resolver = _Resolver(root, env, any(document.lost_keys for document in documents), kept)
    try:
        return Resolved(resolver.run(), errors + resolver.errors)
    except LimitError as error:
        return Resolved(empty, [*errors, error])


class _Resolver:
    def __init__(
        self, root: Object, env: Mapping[str, str], keys_were_lost: bool, kept: Resolutions | None
    ) -> None:
        self.errors: list[HoconError] = []
        self._root = root
        self._env = env
        self._keys_were_lost = keys_were_lost
        self._kept = kept
        self._blocks: dict[Value, Resolution] = {}
        self._given: dict[tuple[KeyPath, KeyPath], Value] = {}
        """What the config itself gives for a path, by the prefix that it was asked with."""
        self._budget = Budget(kept.measures if kept else {})
        self._known: dict[_Request, Value | None] = {}
        self._stack: list[tuple[_Request, _Task]] = []
        self._substituting: set[tuple[Substitution, KeyPath]] = set()
        self._open_layers: dict[Value, list[tuple[int, int]]] = {}
        """For a merge: the index of each layer under evaluation, and the stack height at which that began."""
        self._provisional_above = sys.maxsize
        """Tasks above this stack height have seen a key's earlier value in place of its final one."""
        self._reported: set[object] = set()

    def run(self) -> Object:
        stack, known = self._stack, self._known
        task = self._object(self._root)
        stack.append(((self._root, (), _ALL_LAYERS), task))
        value: Value | None = None
        while True:
            try:
                request = task.send(value)
            except StopIteration as finished:
                value = finished.value
                request, _ = stack.pop()
                if not stack:
                    assert isinstance(value, Object)
                    if self._kept:
                        self._kept.blocks, self._kept.measures = self._blocks, self._budget.measures
                    return value
                task = stack[-1][1]
                if len(stack) < self._provisional_above:
                    self._provisional_above = sys.maxsize
                elif not isinstance(request[0], Substitution | Concatenation):
                    continue
                if value is not _CYCLE:
                    known[request] = value
                continue
            node, wanted, layers = request
            look_back = layers == _ALL_LAYERS and node in self._open_layers and self._look_back(node, wanted)
            if not look_back and (request in known or (wanted and (request := (node, (), layers)) in known)):
                value = known[request]
                continue
            self._budget.spend(STEP_WORK, node)
            task = (
                self._earlier_value(node, wanted, *look_back)
                if look_back
                else self._start(node, wanted, layers)
            )
            stack.append(((node, wanted, layers), task))
            value = None

    def _start(self, node: Value, wanted: KeyPath, layers: int) -> _Task:
        if isinstance(node, Substitution):
            return self._substitution(node, wanted)
        if isinstance(node, Object):
            return self._part_of_object(node, wanted) if wanted else self._object(node)
        if isinstance(node, Concatenation):
            return self._concatenation(node, wanted)
        if isinstance(node, Merge):
            return self._merge(node, wanted, len(node.layers) if layers == _ALL_LAYERS else layers)
        assert isinstance(node, Array)
        return self._array(node, wanted)

    def _object(self, node: Object) -> _Task:
        fields = node.fields.copy()
        self._budget.spend(len(fields) * VALUE_SIZE, node)
        is_section = self._kept is not None and len(self._stack) == 2
        for key, child in node.fields.items():
            if child.pending:
                value = (yield from self._block(child)) if is_section else (yield child, (), _ALL_LAYERS)
                if value is None:
                    del fields[key]
                elif value is _CYCLE:
                    return value
                else:
                    fields[key] = value
        return self._checked(Object(fields, node.key_places, node.place, False, node.sealed))

    def _block(self, node: Value) -> _Task:
        """As asking for the node, but with the value of the last version if that still holds."""
        assert self._kept
        if known := self._kept.blocks.get(node):
            for substitution, earlier in known.given:
                path = substitution.prefix, substitution.path
                now = self._given.get(path) or (yield substitution, (), _ALL_LAYERS)
                if isinstance(now, Invalid) or not is_same(now, earlier):
                    break
                if now and now.place != substitution.place:
                    self._given[path] = now
            else:
                self._blocks[node] = known
                return known.value
        value = yield node, (), _ALL_LAYERS
        if value and not (self.errors or self._keys_were_lost) and (inside := substitutions_in(node)):
            requests = [(substitution, (), _ALL_LAYERS) for substitution in inside]
            if all(request in self._known for request in requests):
                self._blocks[node] = Resolution(value, [(r[0], self._known[r]) for r in requests])
        return value

    def _part_of_object(self, node: Object, wanted: KeyPath) -> _Task:
        """Leaves out the other keys, which may depend on the one that is wanted."""
        key = wanted[0]
        value = node.fields.get(key)
        if value is not None and value.pending:
            value = yield value, wanted[1:], _ALL_LAYERS
        if value is _CYCLE:
            return value
        return Object({} if value is None else {key: value}, {}, node.place, False, node.sealed)

    def _array(self, node: Array, wanted: KeyPath) -> _Task:
        if wanted:  # No path leads into a list.
            return Array([], node.place)
        items = yield from self._each(node.items)
        return _CYCLE if items is None else self._checked(Array(items, node.place))

    def _concatenation(self, node: Concatenation, wanted: KeyPath) -> _Task:
        if wanted:
            return (yield node, (), _ALL_LAYERS)
        pieces = yield from self._each(node.pieces)
        if not pieces:
            return _CYCLE if pieces is None else None
        self._budget.spend_on_joining(pieces, node)
        try:
            return self._checked(concatenate(pieces, node.place))
        except HoconError as error:
            if isinstance(error, LimitError):
                raise
            self._report(node.place, error)
            return Invalid(node.place)

    def _each(self, nodes: list[Value]) -> Generator[_Request, Value | None, list[Value] | None]:
        """The values of those nodes that have one, or None in a cycle."""
        values = []
        for node in nodes:
            value = (yield node, (), _ALL_LAYERS) if node.pending else node
            if value is _CYCLE:
                return None
            if value is not None:
                values.append(value)
        return values

    def _merge(self, node: Merge, wanted: KeyPath, layers: int) -> _Task:
        """The value of the first `layers` layers. Those that are hidden are not evaluated."""
        if not layers:
            return None
        value: Value | None = node.layers[layers - 1]
        if value is not None and value.pending:
            open_layers = self._open_layers.setdefault(node, [])
            open_layers.append((layers - 1, len(self._stack)))
            value = yield value, wanted, _ALL_LAYERS
            open_layers.pop()
        if layers == 1 or (value is not None and hides_earlier(value)):
            return value
        earlier = yield node, wanted, layers - 1
        if value is None or earlier is _CYCLE:
            return earlier
        if earlier is None:
            return value
        self._budget.spend_on_joining([earlier, value], node)
        return self._checked(merge([earlier, value]))

    def _look_back(self, node: Value, wanted: KeyPath) -> tuple[int, int] | None:
        """A key that refers to itself sees what it held before.

        If that is the case here, gives the count of layers to see and the stack height of the key.
        """
        assert isinstance(node, Merge)
        stack = self._stack
        for index, height in reversed(self._open_layers[node]):
            field, _ = _walk(node.layers[index], wanted)
            while height < len(stack) and isinstance(stack[height][0][0], Object):
                height += 1
            if isinstance(field, Deferred) and height < len(stack) and field is stack[height][0][0]:
                # A field that is itself a merge has earlier values within this layer, too.
                return index + isinstance(field, Merge), height
        return None

    def _earlier_value(self, node: Value, wanted: KeyPath, layers: int, height: int) -> _Task:
        value = yield node, wanted, layers
        self._provisional_above = min(self._provisional_above, height)
        return value

    def _substitution(self, node: Substitution, wanted: KeyPath) -> _Task:
        if (node, wanted) in self._substituting or len(wanted) > MAX_DEPTH:
            return _CYCLE
        value = None
        for path in (node.prefix + node.path, node.path) if node.prefix else (node.path,):
            value, rest = _walk(self._root, path)
            if value is not None and value.pending:
                self._substituting.add((node, wanted))
                value = yield value, rest + wanted, _ALL_LAYERS
                self._substituting.remove((node, wanted))
                value, rest = _walk(value, rest)
            if value is not None and (not rest or isinstance(value, Invalid)):
                break
        else:
            variable = self._env.get(".".join(node.path))
            value = None if variable is None else Scalar(variable, node.place)
        if value is not None and value is not _CYCLE:
            return value
        if node.optional:
            return None
        if value is _CYCLE:
            self._report_cycle(node)
        elif not self._keys_were_lost and len(self.errors) < MAX_ERRORS:
            self._report_undefined(node)
        return Invalid(node.place)

    def _checked(self, value: Value) -> Value:
        if not isinstance(value, Scalar):
            self._budget.check(value)
        return value

    def _report_cycle(self, node: Substitution) -> None:
        hint = "a key can refer to itself only after it has been given a value, and never to what encloses it"
        message = f"${{{_render(node.path)}}} is part of a cycle of substitutions"
        self._report(node.place, HoconError(message, node.span, hint))

    def _report_undefined(self, node: Substitution) -> None:
        """All uses of one missing key are one mistake."""
        found, keys = 0, [*self._root.fields, *(self._env if len(node.path) == 1 else ())]
        parent: Value | None = self._root
        for length, key in enumerate(node.path[:-1], 1):
            parent = parent.fields.get(key) if isinstance(parent, Object) else None
            if parent is not None and parent.pending and not isinstance(parent, Object):
                parent = self._known.get((parent, (), _ALL_LAYERS), parent)
            if parent is None:
                break
            found, keys = length, list(parent.fields) if isinstance(parent, Object) else []
        missing = node.path[: found + 1]
        if missing in self._reported:
            return
        hint = did_you_mean(missing[-1], [key for key in keys if key != missing[-1]])
        hint = hint or "a path starts at the top of the config; write ${?...} if it may be missing"
        message = f"${{{_render(node.path)}}} is not defined in the config or the environment"
        self._report(missing, HoconError(message, node.span, hint))

    def _report(self, mistake: object, error: HoconError) -> None:
        if mistake not in self._reported and len(self.errors) < MAX_ERRORS:
            self._reported.add(mistake)
            self.errors.append(error)


def _walk(value: Value | None, path: KeyPath) -> tuple[Value | None, KeyPath]:
    """Follows a path as far as it leads through objects. Gives the value there and the rest of the path."""
    for index, key in enumerate(path):
        if not isinstance(value, Object):
            return value, path[index:]
        value = value.fields.get(key)
    return value, ()


def _render(path: KeyPath) -> str:
    return ".".join(key if re.fullmatch(r"[\w-]+", key) else json.dumps(key) for key in path)
