"""Reads a schema in Spark's JSON form, in which Delta tables and SDLB's folders keep theirs."""

from typing import Any

from sdl.sql.ddl import parse_type
from sdl.sql.types import ArrayType, DataType, Field, MapType, Schema


def schema_of(description: Any, name_key: str | None = None) -> Schema:
    """With a `name_key`, that entry of each field's metadata names it."""
    return Schema(
        tuple(
            Field(
                field["metadata"][name_key] if name_key else field["name"], type_of(field["type"], name_key)
            )
            for field in description["fields"]
        )
    )


def type_of(description: Any, name_key: str | None = None) -> DataType:
    if isinstance(description, str):
        return parse_type(description)
    if description["type"] == "array":
        return ArrayType(type_of(description["elementType"], name_key))
    if description["type"] == "map":
        return MapType(type_of(description["keyType"], name_key), type_of(description["valueType"], name_key))
    return schema_of(description, name_key)
