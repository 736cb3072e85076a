"""Avro's schemas as Spark's, and back."""

import json
from functools import lru_cache
from itertools import count
from typing import Any

from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

Path = tuple[str, ...]
"""The lower-case names from a column down to a nested field."""

MAX_DEPTH = 64
MAX_TYPES = 100_000
_PRIMITIVES = {
    "null": types.VOID,
    "boolean": types.BOOLEAN,
    "int": types.INT,
    "long": types.BIGINT,
    "float": types.FLOAT,
    "double": types.DOUBLE,
    "bytes": types.BINARY,
    "string": types.STRING,
}
_MOMENTS = {
    ("int", "date"): types.DATE,
    ("long", "timestamp-millis"): types.TIMESTAMP,
    ("long", "local-timestamp-millis"): types.TIMESTAMP_NTZ,
    ("long", "timestamp-micros"): types.TIMESTAMP,
    ("long", "local-timestamp-micros"): types.TIMESTAMP_NTZ,
}
_WRITTEN_AS: dict[DataType, Any] = {
    **{spark: avro for avro, spark in _PRIMITIVES.items()},
    **{spark: {"type": base, "logicalType": logical} for (base, logical), spark in _MOMENTS.items()},
    types.TINYINT: "int",
    types.SMALLINT: "int",
}


class AvroSchema:
    """What a schema means to Spark SQL. Raises ValueError for one that it cannot mean."""

    def __init__(self, schema: Any) -> None:
        self.millis: set[Path] = set()
        """The timestamps that count milliseconds."""
        self.defaults: dict[Path, Any] = {}
        self._named: dict[str, tuple[Any, str]] = {}
        self._numbers = count()
        try:
            found, wire = self._type(schema, "", (), ())
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"it is no valid Avro schema ({error})") from error
        self.wraps_value = not isinstance(found, StructType) or isinstance(wire, list)
        """Whether the schema is no record, so that the one column is `value`."""
        if self.wraps_value:
            self.millis = {("value", *path) for path in self.millis}
            found, wire = StructType((Field("value", found),)), self._record([("value", wire)])
        assert isinstance(found, StructType)
        self.columns: Schema = found
        self.wire: dict[str, Any] = wire
        """A schema with the same bytes, whose values are what Arrow takes for the `columns`: dates and
        times stay numbers, and each member of a union is a record that names it."""

    def _record(self, fields: list[tuple[str, Any]]) -> dict[str, Any]:
        members = [{"name": name, "type": wire} for name, wire in fields]
        return {"type": "record", "name": f"record{next(self._numbers)}", "fields": members}

    def _type(self, schema: Any, space: str, path: Path, around: tuple[str, ...]) -> tuple[DataType, Any]:
        """`around` has an entry for each enclosing type: a record's full name, or nothing."""
        if len(around) > MAX_DEPTH or next(self._numbers) > MAX_TYPES:
            raise ValueError(f"it has over {MAX_DEPTH} levels or over {MAX_TYPES:,} types")
        if isinstance(schema, list):
            return self._union(schema, space, path, around)
        schema = schema if isinstance(schema, dict) else {"type": schema}
        kind, logical = schema["type"], schema.get("logicalType")
        if not isinstance(kind, str):
            return self._type(kind, space, path, (*around, ""))
        if kind in ("record", "error", "enum", "fixed"):
            name = _full_name(schema["name"], schema.get("namespace", space))
            if name in around:
                raise ValueError(f'the record "{name}" contains itself, which no column can')
            self._named[name] = schema, space
            if "fields" in schema:
                return self._struct(schema["fields"], name.rpartition(".")[0], path, (*around, name))
            wire = {"type": kind, "name": f"named{next(self._numbers)}"}
            if kind == "enum":
                return types.STRING, wire | {"symbols": schema["symbols"]}
            return _bytes(schema, wire | {"size": schema["size"]}, path)
        if kind in ("array", "map"):
            key = "items" if kind == "array" else "values"
            inner, inner_wire = self._type(schema[key], space, path, (*around, ""))
            outer = ArrayType(inner) if kind == "array" else MapType(types.STRING, inner)
            return outer, {"type": kind, key: inner_wire}
        if kind == "bytes":
            return _bytes(schema, {"type": kind}, path)
        if (kind, logical) in _MOMENTS:
            if str(logical).endswith("millis"):
                self.millis.add(path)
            return _MOMENTS[kind, str(logical)], kind
        if kind in _PRIMITIVES:
            return _PRIMITIVES[kind], kind
        return self._type(*(self._named.get(_full_name(kind, space)) or self._named[kind]), path, around)

    def _struct(self, fields: Any, space: str, path: Path, around: tuple[str, ...]) -> tuple[DataType, Any]:
        members: dict[str, tuple[Field, Any]] = {}
        for field in fields:
            name = field["name"]
            if name.lower() in members:
                raise ValueError(f'two fields are named "{name}", apart from letter case')
            found, wire = self._type(field["type"], space, (*path, name.lower()), around)
            members[name.lower()] = Field(name, found), wire
            if field.get("default") is not None:
                self.defaults[(*path, name.lower())] = field["default"]
        struct = StructType(tuple(field for field, _ in members.values()))
        return struct, self._record([(field.name, wire) for field, wire in members.values()])

    def _union(
        self, union: list[Any], space: str, path: Path, around: tuple[str, ...]
    ) -> tuple[DataType, Any]:
        if any(isinstance(member, list) for member in union):
            raise ValueError("it has a union within a union")
        places = [at for at, member in enumerate(union) if member not in ("null", {"type": "null"})]
        wires: list[Any] = ["null"] * len(union)
        fields = []
        for number, at in enumerate(places):
            inner = (*path, f"member{number}") if len(places) > 1 else path
            found, wires[at] = self._type(union[at], space, inner, around)
            fields.append(Field(f"member{number}", found))
        kinds = {field.type for field in fields}
        if len(fields) <= 1:
            return (fields[0].type if fields else types.VOID), wires
        if len(fields) == 2 and kinds in ({types.INT, types.BIGINT}, {types.FLOAT, types.DOUBLE}):
            return (types.BIGINT if types.INT in kinds else types.DOUBLE), wires
        for field, at in zip(fields, places, strict=True):
            wires[at] = self._record([(field.name, wires[at])])
        return StructType(tuple(fields)), wires


def _full_name(name: str, space: str | None) -> str:
    return f"{space}.{name}" if space and "." not in name else name


def _bytes(schema: dict[str, Any], wire: dict[str, Any], path: Path) -> tuple[DataType, Any]:
    if schema.get("logicalType") != "decimal":
        return types.BINARY, wire
    precision, scale = schema["precision"], schema.get("scale", 0)
    if not 0 <= scale <= precision <= types.MAX_PRECISION:
        raise ValueError(f'"{".".join(path)}" is a decimal({precision},{scale}), but 38 digits are the most')
    return DecimalType(precision, scale), wire | {
        "logicalType": "decimal",
        "precision": precision,
        "scale": scale,
    }


@lru_cache(maxsize=64)
def parse_avro_schema(text: str | bytes) -> AvroSchema:
    try:
        return AvroSchema(json.loads(text))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is no valid JSON ({error})") from error


def to_avro(struct: StructType, name: str, space: str) -> dict[str, Any]:
    """A record whose fields may all be null, named as Spark names them."""
    inner = _full_name(name, space)
    fields = [{"name": f.name, "type": _nullable(f.type, f.name, inner), "default": None} for f in struct]
    return {"type": "record", "name": name, **({"namespace": space} if space else {}), "fields": fields}


def _nullable(data_type: DataType, name: str, space: str) -> Any:
    match data_type:
        case types.VOID:
            return "null"
        case StructType():
            # A record must not be named as a primitive type is.
            return ["null", to_avro(data_type, f"{name}_" if name in _PRIMITIVES else name, space)]
        case ArrayType(element):
            return ["null", {"type": "array", "items": _nullable(element, name, space)}]
        case MapType(_, value):
            return ["null", {"type": "map", "values": _nullable(value, name, space)}]
        case DecimalType(precision, scale):
            return [
                "null",
                {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale},
            ]
    return ["null", _WRITTEN_AS[data_type]]
