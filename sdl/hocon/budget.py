"""Bounds on what substitutions may expand to, since a few lines can describe terabytes."""

from collections.abc import Collection

from sdl.hocon.errors import MAX_DEPTH, LimitError, too_deep
from sdl.hocon.values import Array, JoinedArray, Object, Scalar, Value

MAX_SIZE = 100_000_000
"""In characters, with each use of a shared value counted."""
VALUE_SIZE = 25
"""What a value counts as, besides its text."""
_MAX_WORK = 3 * MAX_SIZE
STEP_WORK = 500
_HINT = "look for values that repeat each other"


class Budget:
    def __init__(self, earlier: dict[Value, tuple[int, int]]) -> None:
        """`earlier` are the measures of another version of the config."""
        self._work = 0
        self._earlier = earlier
        self.measures: dict[Value, tuple[int, int]] = {}

    def spend(self, work: int, at: Value) -> None:
        """Counts work in copied characters. It covers values that are built and then overridden."""
        self._work += work
        if self._work > _MAX_WORK:
            raise LimitError("substitutions take too many steps to resolve", at.span, _HINT)

    def spend_on_joining(self, values: list[Value], at: Value) -> None:
        """To be called before values are concatenated or merged."""
        characters = keys = 0
        object_sizes = []
        for value in values:
            if isinstance(value, Scalar):
                characters += len(value.text)
            elif isinstance(value, Object):
                keys += len(value.fields)
                object_sizes.append(self.check(value)[0])
        if characters > MAX_SIZE:
            raise _too_large(at)
        # Merging descends only where objects overlap, so never through all of the largest.
        self.spend(characters + 8 * keys + sum(object_sizes) - max(object_sizes, default=0), at)

    def check(self, value: Value) -> tuple[int, int]:
        """The expanded size and the depth of a value, if they are within bounds."""
        if value in self.measures:
            return self.measures[value]
        if value in self._earlier:
            return self.measures.setdefault(value, self._earlier[value])
        size, depth = VALUE_SIZE, 0
        children: Collection[Value] = ()
        if isinstance(value, Object):
            children = value.fields.values()
            size += sum(map(len, value.fields))
        elif isinstance(value, Array):
            children = value.parts if isinstance(value, JoinedArray) else value.items
        for child in children:
            if isinstance(child, Scalar):
                size += VALUE_SIZE + len(child.value) if isinstance(child.value, str) else VALUE_SIZE
            else:
                child_size, child_depth = self.check(child)
                size += child_size
                if child_depth > depth:
                    depth = child_depth
        depth += not isinstance(value, JoinedArray)
        if size > MAX_SIZE:
            raise _too_large(value)
        if depth > MAX_DEPTH:
            raise too_deep(value.span)
        measure = self.measures[value] = size, depth
        return measure


def _too_large(at: Value) -> LimitError:
    limit = f"{MAX_SIZE // VALUE_SIZE:,} values or {MAX_SIZE:,} characters"
    return LimitError(f"substitutions expand to more than {limit}", at.span, _HINT)
