"""The types that a JSON Schema describes. What has no one type is a string, which takes any JSON."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from sdl.dataobjects.schema_files.documents import linked_file, read_json
from sdl.dataobjects.schema_files.outlines import MAX_FIELDS, Keyed, Many, Member, Members, Outline, merged
from sdl.errors import SdlError
from sdl.sql import types

_TYPES = {"string": types.STRING, "integer": types.BIGINT, "number": types.DOUBLE, "boolean": types.BOOLEAN}
_FORMATS = {"date": types.DATE, "date-time": types.TIMESTAMP}
_VALUE_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_KEYWORDS = {"properties": dict, "$ref": str, "enum": list, "allOf": list, "anyOf": list, "oneOf": list}


class _Place(NamedTuple):
    path: Path
    pointer: str = "#"
    within: frozenset[int] = frozenset()
    """The identities of the schemas around it."""

    def at(self, *steps: object) -> _Place:
        return self._replace(pointer="/".join([self.pointer, *map(str, steps)]))

    def error(self, problem: str, hint: str | None = None) -> SdlError:
        return SdlError(f"{self.path}, at {self.pointer}: {problem}", hint=hint)


class JsonSchema:
    def __init__(self, path: Path, strict: bool, open_objects: bool) -> None:
        self._path = path
        self._strict = strict
        self._open_objects = open_objects
        self._documents: dict[Path, Any] = {}
        self._visits = 0

    def outline(self) -> Outline:
        return self._outline(self._document(self._path), _Place(self._path))

    def _document(self, path: Path) -> Any:
        key = path.resolve()
        if key not in self._documents:
            self._documents[key] = read_json(path)
        return self._documents[key]

    def _outline(self, schema: Any, place: _Place) -> Outline:
        found = list(self._alternatives(schema, place))
        return (merged(found) if found else None) or self._untyped(place)

    def _untyped(self, place: _Place) -> Outline:
        if self._strict:
            raise place.error("it has no one type", "give it one, or set strictTyping to false for a string")
        return types.STRING

    def _alternatives(self, schema: Any, place: _Place) -> Iterator[Outline]:
        self._visits += 1
        if self._visits > 3 * MAX_FIELDS:
            raise SdlError(f"it has over {MAX_FIELDS:,} fields", hint="pick a part of it with rowTag")
        if isinstance(schema, bool):
            return
        if not isinstance(schema, dict):
            raise place.error("a schema must be an object")
        for keyword, kind in _KEYWORDS.items():
            if not isinstance(schema.get(keyword, kind()), kind):
                raise place.error(f'"{keyword}" has the wrong kind of value')
        if id(schema) in place.within:  # It contains itself.
            yield self._untyped(place)
            return
        place = place._replace(within=place.within | {id(schema)})
        parts = [(self._referred(schema["$ref"], place))] if "$ref" in schema else []
        for keyword in ("allOf", "anyOf", "oneOf"):
            parts += [(part, place.at(keyword, at)) for at, part in enumerate(schema.get(keyword, ()))]
        for keyword in ("then", "else"):
            parts += [(schema[keyword], place.at(keyword))] if keyword in schema else []
        inherited = [outline for part in parts for outline in self._alternatives(*part)]
        for name in _type_names(schema, place):
            # Beside its parts, a bare "type" only repeats what they say in more detail.
            if not inherited or schema.keys() & {"properties", "items"}:
                yield self._typed(name, schema, place)
        yield from inherited

    def _typed(self, name: str, schema: dict[str, Any], place: _Place) -> Outline:
        if name == "object":
            return self._object(schema, place)
        if name == "array":
            items = schema.get("prefixItems") or schema.get("items", True)
            return Many(
                self._outline({"anyOf": items} if isinstance(items, list) else items, place.at("items"))
            )
        if name == "string":
            return _FORMATS.get(str(schema.get("format")), types.STRING)
        return _TYPES[name]

    def _object(self, schema: dict[str, Any], place: _Place) -> Outline:
        def members() -> Iterator[Member]:
            for name, member in schema["properties"].items():
                yield name, self._outline(member, place.at("properties", name))

        if schema.get("properties"):
            return Members(members)
        others = schema.get("additionalProperties", self._open_objects)
        if others is False:
            return self._untyped(place)
        return Keyed(
            types.STRING if others is True else self._outline(others, place.at("additionalProperties"))
        )

    def _referred(self, reference: str, place: _Place) -> tuple[Any, _Place]:
        file, _, pointer = reference.partition("#")
        current = self._document(place.path)
        is_own = not file or (isinstance(current, dict) and file == str(current.get("$id")).rstrip("#"))
        path = place.path if is_own else linked_file(file, place.path)
        target = self._document(path)
        try:
            if pointer and not pointer.startswith("/"):
                target = next(_anchored(target, pointer))
            for step in unquote(pointer).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
        except (LookupError, TypeError, ValueError, StopIteration):
            raise place.error(f'"{reference}" refers to nothing') from None
        return target, place._replace(path=path, pointer=f"#{pointer}")


def _anchored(value: Any, name: str) -> Iterator[Any]:
    if isinstance(value, dict):
        if value.get("$anchor") == name or value.get("$id") == f"#{name}":
            yield value
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from _anchored(inner, name)


def _type_names(schema: dict[str, Any], place: _Place) -> list[str]:
    """Without null, which every column may be."""
    if "type" in schema:
        names = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    elif schema.keys() & {"properties", "items", "prefixItems"}:
        names = ["object" if "properties" in schema else "array"]
    else:
        values = [schema["const"]] if "const" in schema else schema.get("enum", [])
        names = sorted({_VALUE_TYPES.get(type(value), "string") for value in values})
    for name in names:
        if name not in (*_TYPES, "object", "array", "null"):
            hint = "an Avro schema needs avroSchemaFile" if name == "record" else None
            raise place.error(f'unknown type "{name}"', hint)
    return [name for name in names if name != "null"]
