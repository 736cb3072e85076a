"""What resolving keeps for the next version of a config."""

from typing import NamedTuple

from sdl.hocon.combine import Concatenation, Merge, Substitution
from sdl.hocon.values import Array, JoinedText, Object, Scalar, Value


class Resolution(NamedTuple):
    """A block's value, which holds as long as its substitutions give the same."""

    value: Value
    given: list[tuple[Substitution, Value | None]]


class Resolutions:
    """Each run of the resolver leaves only what it has used."""

    def __init__(self) -> None:
        self.blocks: dict[Value, Resolution] = {}
        self.measures: dict[Value, tuple[int, int]] = {}


def substitutions_in(block: Value) -> list[Substitution] | None:
    """None if a key in it is set twice: then one may look back, or be hidden."""
    found = []
    waiting = [block]
    while waiting:
        value = waiting.pop()
        if isinstance(value, Merge):
            return None
        if isinstance(value, Substitution):
            found.append(value)
        elif isinstance(value, Concatenation):
            waiting += reversed(value.pieces)
        elif value.pending and isinstance(value, Object | Array):
            waiting += reversed(value.items if isinstance(value, Array) else value.fields.values())
    return found


def is_same(first: Value | None, second: Value | None) -> bool:
    """Whether two resolved values are equal and were typed in the same places."""
    if first is second:
        return True
    if first is None or second is None or first.place != second.place or type(first) is not type(second):
        return False
    if isinstance(first, Object) and isinstance(second, Object):
        keys = list(first.fields) == list(second.fields) and first.key_places == second.key_places
        return keys and all(map(is_same, first.fields.values(), second.fields.values()))
    if isinstance(first, Array) and isinstance(second, Array):
        return len(first.items) == len(second.items) and all(map(is_same, first.items, second.items))
    if isinstance(first, JoinedText) and isinstance(second, JoinedText):
        return first.value == second.value and _pieces(first) == _pieces(second)
    return bool(first.plain() == second.plain())


def _pieces(text: JoinedText) -> list[object]:
    """Without recursion, as a chain of substitutions has any length; empty parts may be shared many times."""
    pieces: list[object] = []
    waiting: list[Scalar] = [text]
    while waiting:
        part = waiting.pop()
        if isinstance(part, JoinedText) and part.value:
            waiting += part.parts
        else:
            pieces.append(part.place)
    return pieces
