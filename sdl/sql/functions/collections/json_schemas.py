"""schema_of_json, which is worked out before the query runs."""

from functools import reduce
from typing import Any

from sdl.sql import types as t
from sdl.sql.ddl import name_ddl
from sdl.sql.errors import SqlError
from sdl.sql.functions.collections._jackson import MALFORMED, Members, Number, java_order, read
from sdl.sql.rules.call import Call
from sdl.sql.rules.coercion import wider_type
from sdl.sql.rules.literals import fits
from sdl.sql.rules.registry import rule
from sdl.sql.rules.value import Value, constant
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, StructType


@rule("schema_of_json", "const exact string", note="It takes no options.")
def _schema_of_json(call: Call) -> Value:
    text = call.args[0].constant
    sample = MALFORMED if text is None else read(text, for_schema=True) if text.strip() else None
    if sample is MALFORMED:
        raise SqlError("schema_of_json takes a sample of valid JSON")
    kind = _infer(sample)
    if isinstance(kind, ArrayType) and isinstance(kind.element, StructType):
        return constant(_written(kind) or "ARRAY<STRUCT<>>", t.STRING)
    return constant(_written(kind) or ("STRUCT<>" if isinstance(kind, StructType) else "STRING"), t.STRING)


def _infer(value: Any) -> DataType:
    match value:
        case Members():
            return _struct([Field(key, _infer(item)) for key, item in value])
        case list():
            return ArrayType(reduce(_merge, map(_infer, value)) if value else t.VOID)
        case Number() if value.is_whole and len(value.lstrip("-")) <= t.MAX_PRECISION:
            return t.BIGINT if fits(int(value), t.BIGINT) else DecimalType(len(value.lstrip("-")), 0)
        case Number():
            return t.DOUBLE
        case bool():
            return t.BOOLEAN
    return t.STRING if value else t.VOID


def _struct(fields: list[Field]) -> StructType:
    return StructType(tuple(sorted(fields, key=lambda field: java_order(field.name))))


def _merge(left: DataType, right: DataType) -> DataType:
    if isinstance(left, StructType) and isinstance(right, StructType):
        merged = {field.name: field.type for field in left}
        merged |= {field.name: _merge(merged.get(field.name, t.VOID), field.type) for field in right}
        return _struct([Field(*pair) for pair in merged.items()])
    if isinstance(left, ArrayType) and isinstance(right, ArrayType):
        return ArrayType(_merge(left.element, right.element))
    return wider_type(left, right, ansi=False, strings=False) or t.STRING


def _written(kind: DataType) -> str:
    """Empty for a type that holds nothing, which Spark leaves out."""
    if isinstance(kind, StructType):
        fields = [f"{name_ddl(f.name)}: {text}" for f in kind if f.name and (text := _written(f.type))]
        return f"STRUCT<{', '.join(fields)}>" if fields else ""
    if isinstance(kind, ArrayType):
        return (text := _written(kind.element)) and f"ARRAY<{text}>"
    return "STRING" if kind == t.VOID else str(kind).upper()
