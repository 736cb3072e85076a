"""Merging and concatenation, and the nodes that put them off until substitutions are known."""

from collections.abc import Sequence
from typing import cast

from sdl.hocon.errors import HoconError
from sdl.hocon.values import Array, Invalid, JoinedArray, JoinedText, Object, Place, Scalar, Value
from sdl.source import Span

KeyPath = tuple[str, ...]


class Blank(Scalar):
    """Unquoted white space: part of a string, but nothing between lists or objects."""

    __slots__ = ()


class Deferred(Value):
    """A value of which not even the kind is known before resolving."""

    __slots__ = ()
    pending = True


class Substitution(Deferred):
    __slots__ = ("optional", "path", "prefix")

    def __init__(self, path: KeyPath, optional: bool, prefix: KeyPath, span: Place) -> None:
        self.path = path
        self.optional = optional
        self.prefix = prefix
        """Where its file was included; the path is tried below that first."""
        self.place = span


class Concatenation(Deferred):
    __slots__ = ("pieces",)

    def __init__(self, pieces: list[Value], span: Place) -> None:
        self.pieces = pieces
        self.place = span


class Merge(Deferred):
    """The values given to one key, earliest first."""

    __slots__ = ("layers",)

    def __init__(self, layers: list[Value]) -> None:
        self.layers = layers
        self.place = layers[-1].place


def nest(keys: Sequence[str], places: Sequence[Place], value: Value) -> Object:
    """`value` inside one object per key, of which there is at least one."""
    for key, place in zip(reversed(keys), reversed(places), strict=True):
        value = nested = Object({key: value}, {key: place}, place, value.pending)
    return nested


def hides_earlier(value: Value) -> bool:
    return value.sealed if isinstance(value, Object) else not isinstance(value, Deferred)


def merge(values: Sequence[Value]) -> Value:
    """What a key holds that was given all these values, earliest first."""
    layers: list[Value] = []
    for value in values:
        for layer in value.layers if isinstance(value, Merge) else (value,):
            if hides_earlier(layer):
                layers.clear()
            layers.append(layer)
    if len(layers) == 1:
        return layers[0]

    merged: list[Value] = []
    objects: list[Object] = []
    for layer in layers:
        if isinstance(layer, Object):
            objects.append(layer)
            continue
        if objects:
            merged.append(merge_objects(objects))
            objects = []
        merged.append(layer)
    if len(merged) == 1 and not isinstance(merged[0], Deferred):
        # Objects over a broken value would lack its keys, and so cause further errors.
        return merged[0] if isinstance(merged[0], Invalid) else merge_objects(objects, sealed=True)
    if objects:
        merged.append(merge_objects(objects))
    return Merge(merged) if len(merged) > 1 else merged[0]


def merge_objects(objects: Sequence[Object], sealed: bool = False) -> Object:
    """Merges all at once, as doing so in pairs would take quadratic time."""
    fields = objects[0].fields.copy()
    places = {**objects[0].key_places}
    repeated: dict[str, list[Value]] = {}
    pending = objects[0].pending
    for later in objects[1:]:
        for key, value in later.fields.items():
            if key not in fields:
                fields[key] = value
            elif key in repeated:
                repeated[key].append(value)
            elif value is not fields[key]:
                repeated[key] = [fields[key], value]
        places.update(later.key_places)
        pending = pending or later.pending
    for key, values in repeated.items():
        fields[key] = merge(values)
    return Object(fields, places, objects[-1].place, pending, sealed or objects[0].sealed)


def concatenate(pieces: list[Value], place: Place) -> Value:
    """The value of pieces that stand side by side, none of which is deferred."""
    if len(pieces) == 1:
        return pieces[0]
    if all(isinstance(piece, Scalar) for piece in pieces):
        return JoinedText(cast(list[Scalar], pieces), place)
    pieces = [piece for piece in pieces if not isinstance(piece, Blank)]
    if all(isinstance(piece, Object) for piece in pieces):
        return merge(pieces)
    if any(isinstance(piece, Invalid) for piece in pieces):
        return Invalid(place)
    if any(isinstance(piece, Array) for piece in pieces):
        pieces = [_numbered_as_list(piece) for piece in pieces]
    if all(isinstance(piece, Array) for piece in pieces):
        return JoinedArray(cast(list[Array], pieces), place)
    first, second, *_ = dict.fromkeys(map(_kind, pieces))
    hint = "values side by side, and those of +=, must be all lists, all objects or all text"
    raise HoconError(f"cannot join {first} and {second}", Span(*place), hint)


def _numbered_as_list(value: Value) -> Value:
    """Keys such as `a.0` and `a.1` are how a properties file spells a list."""
    if not isinstance(value, Object):
        return value
    items = {int(key): item for key, item in value.fields.items() if key.isdecimal() and len(key) < 10}
    return Array([items[index] for index in sorted(items)], value.place, value.pending) if items else value


def _kind(value: Value) -> str:
    return "an object" if isinstance(value, Object) else "a list" if isinstance(value, Array) else "text"
