"""A Delta table's schema, which is Spark's JSON form with notes on the fields."""

from collections.abc import Iterator
from typing import Any

from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, MapType, StructType

Json = Any
_NAMES = {types.TINYINT: "byte", types.SMALLINT: "short", types.INT: "integer", types.BIGINT: "long"}


def describe(data_type: DataType, old: Json = None) -> Json:
    """What the old description says of a field, such as NOT NULL or a comment, is kept."""
    old = old if isinstance(old, dict) else {}
    match data_type:
        case StructType():
            known = {field["name"].lower(): field for field in old.get("fields", ())}
            fields = []
            for field in data_type:
                before = known.get(field.name.lower(), {"type": None, "nullable": True, "metadata": {}})
                fields.append({**before, "name": field.name, "type": describe(field.type, before["type"])})
            return {"type": "struct", "fields": fields}
        case ArrayType():
            element = describe(data_type.element, old.get("elementType"))
            return {"type": "array", "elementType": element, "containsNull": old.get("containsNull", True)}
        case MapType():
            return {
                "type": "map",
                "keyType": describe(data_type.key, old.get("keyType")),
                "valueType": describe(data_type.value, old.get("valueType")),
                "valueContainsNull": old.get("valueContainsNull", True),
            }
    return _NAMES.get(data_type, str(data_type))  # type: ignore[call-overload]


def parts(description: Json) -> Iterator[Json]:
    """It, and every field and type within."""
    yield description
    if isinstance(description, dict):
        inner = [description.get(key) for key in ("elementType", "keyType", "valueType")]
        inner += [description["type"]] if "name" in description else description.get("fields", [])
        for part in filter(None, inner):
            yield from parts(part)
