"""What a Delta table's features demand of a reader and a writer of plain Parquet files."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

from deltalake.table import ProtocolVersions
from sqlglot import exp

from sdl.dataobjects.tables.delta.schema import Json, parts
from sdl.dataobjects.tables.store import RowRule
from sdl.errors import SdlError
from sdl.sql import build
from sdl.sql.parse import parse_expression

_READABLE = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
}
_WRITABLE = _READABLE | {
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "generatedColumns",
    "identityColumns",
    "invariants",
}
"""Some of them only while no column or file makes use of them."""
_FIELD_NOTES = {"delta.generationExpression": "generated", "delta.identity.start": "an identity column"}
_CONSTRAINT = "delta.constraints."
COPY_INSTEAD = "write it with the tool that made it, or copy its rows to a new table"


def is_on(properties: Mapping[str, str], name: str) -> bool:
    return properties.get(name, "").lower() == "true"


def maps_columns(properties: Mapping[str, str]) -> bool:
    return properties.get("delta.columnMapping.mode", "none").lower() != "none"


def check_read(protocol: ProtocolVersions, description: Json) -> None:
    if unknown := set(protocol.reader_features or ()) - _READABLE:
        raise SdlError(f"sdl cannot read a Delta table with the feature {', '.join(sorted(unknown))}")
    for field in description["fields"]:
        if "variant" in parts(field):
            raise SdlError(f'sdl cannot read the column "{field["name"]}", which holds a variant')


def check_write(protocol: ProtocolVersions, properties: Mapping[str, str], description: Json) -> None:
    unknown = set(protocol.writer_features or ()) - _WRITABLE
    unknown |= {"columnMapping"} if maps_columns(properties) else set()
    if unknown:
        message = f"sdl cannot write a Delta table with the feature {', '.join(sorted(unknown))}"
        raise SdlError(message, hint=COPY_INSTEAD)
    for field in description["fields"]:
        for note, kind in _FIELD_NOTES.items():
            if note in field["metadata"]:
                message = f'sdl cannot write a Delta table whose column "{field["name"]}" is {kind}'
                raise SdlError(message, hint=COPY_INSTEAD)


def row_rules(properties: Mapping[str, str], description: Json) -> Iterator[RowRule]:
    for key, text in properties.items():
        if key.startswith(_CONSTRAINT):
            yield RowRule(f"constraint {key.removeprefix(_CONSTRAINT)}: {text}", parse_expression(text))
    for part in parts(description):
        if isinstance(part, dict) and (invariant := part.get("metadata", {}).get("delta.invariants")):
            text = json.loads(invariant)["expression"]["expression"]
            yield RowRule(f"invariant {text}", parse_expression(text))
    for field in description["fields"]:
        for holds in _not_null(build.column(field["name"]), field["type"], field["nullable"], 0):
            yield RowRule(f'NOT NULL in "{field["name"]}"', holds)


def _not_null(value: exp.Expr, description: Json, nullable: bool, depth: int) -> Iterator[exp.Expr]:
    if not nullable:
        yield build.call("isnotnull", value.copy())
    if isinstance(description, str):
        return
    inner: list[exp.Expr] = []
    if description["type"] == "struct":
        for field in description["fields"]:
            member = exp.Dot(this=value.copy(), expression=build.identifier(field["name"]))
            inner += _not_null(member, field["type"], field["nullable"], depth)
    else:
        if description["type"] == "array":
            items, kind, may_be_null = value, description["elementType"], description["containsNull"]
        else:
            items = build.call("map_values", value.copy())
            kind, may_be_null = description["valueType"], description["valueContainsNull"]
        item = f"_item{depth}"
        for holds in _not_null(build.column(item), kind, may_be_null, depth + 1):
            test = exp.Lambda(this=holds, expressions=[build.identifier(item)])
            inner.append(build.call("forall", items.copy(), test))
    for holds in inner:
        yield exp.or_(build.call("isnull", value.copy()), holds)
