"""Declared schemas, and the rules for comparing and uniting schemas."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Self

from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.engines.base import Engine, Frame
from sdl.errors import MissingColumn, SdlError, did_you_mean
from sdl.sql import types
from sdl.sql.ddl import parse_schema, to_ddl
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

_WHOLE_NUMBERS = [types.TINYINT, types.SMALLINT, types.INT, types.BIGINT]
_OTHER_PROVIDERS = ("avroschemafile", "caseclass", "javabean", "jsonschemafile", "xsdfile")


class DeclaredSchema(Parsed):
    """Spark DDL, `ddl#<DDL>` or `ddlFile#<path>`."""

    def __init__(self, columns: Schema, text: Text) -> None:
        self.columns = columns
        self.span = text.span

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        provider, separator, value = text.partition("#")
        if not (separator and provider.isalpha()):
            return cls(parse_schema(text, text.locate), text)
        if provider.lower() == "ddl":
            skip = len(provider) + 1
            return cls(parse_schema(value, lambda start, end: text.locate(start + skip, end + skip)), text)
        if provider.lower() == "ddlfile":
            content = text.file_text(value)
            return cls(parse_schema(content, content.locate), text)
        kind = "sdl does not support SDLB's" if provider.lower() in _OTHER_PROVIDERS else "unknown"
        raise SdlError(f'{kind} schema provider "{provider}"', text.span, "write DDL, or use ddlFile#<path>")

    def require_in(self, schema: Schema, attribute: str, exactly: bool) -> None:
        """Order and letter case do not matter. A column of only nulls fits any type."""
        found = by_name(schema)
        missing = [field.name for field in self.columns if field.name.lower() not in found]
        retyped = [
            f"{field.name} is {found[field.name.lower()].type}, not {field.type}"
            for field in self.columns
            if field.name.lower() in found and not _fits(found[field.name.lower()].type, field.type, exactly)
        ]
        extra = without(schema, self.columns.names).names if exactly else []
        faults = {"missingCols": missing, "superfluousCols": extra, "wrongTypes": retyped}
        if details := " ".join(f"{name}=[{'; '.join(items)}]" for name, items in faults.items() if items):
            hint = f"expected ({to_ddl(self.columns)}), found ({to_ddl(schema)})"
            error = MissingColumn if missing or extra else SdlError
            raise error(f'the columns do not match "{attribute}": {details}', self.span, hint)


def by_name(schema: Schema) -> dict[str, Field]:
    return {field.name.lower(): field for field in schema}


def without(schema: Schema, names: Iterable[str]) -> Schema:
    dropped = {name.lower() for name in names}
    return Schema(tuple(field for field in schema if field.name.lower() not in dropped))


def require_column(schema: Schema, name: Text, role: str) -> Field:
    field = schema.find(name)
    if field is None:
        hint = did_you_mean(name, schema.names) or f"the columns are {', '.join(schema.names)}"
        raise MissingColumn(f'the {role} "{name}" is not among the columns', name.span, hint)
    return field


def require_distinct_names(schema: Schema) -> None:
    seen = set()
    for name in schema.names:
        if name.lower() in seen:
            raise MissingColumn(
                f'two columns are named "{name}"', hint="give one of them another name with AS"
            )
        seen.add(name.lower())


def _fits(found: DataType, declared: DataType, exactly: bool) -> bool:
    match found, declared:
        case ArrayType(element), ArrayType(declared_element):
            return _fits(element, declared_element, exactly)
        case MapType(key, value), MapType(declared_key, declared_value):
            return _fits(key, declared_key, exactly) and _fits(value, declared_value, exactly)
        case StructType(fields), StructType(declared_fields):
            named = by_name(found)
            return (len(fields) == len(declared_fields) or not exactly) and all(
                field.name.lower() in named and _fits(named[field.name.lower()].type, field.type, exactly)
                for field in declared_fields
            )
    return found in (declared, types.VOID)


def unite(old: Schema, new: Schema, keep_old_types: bool = False, prefix: str = "") -> Schema:
    """The old columns, then the new ones, in types that hold the values of both."""
    fields = by_name(old)
    for field in new:
        known = fields.setdefault(field.name.lower(), field)
        if known.type != field.type:
            united = _unite_types(known.type, field.type, keep_old_types, prefix + field.name)
            fields[field.name.lower()] = Field(known.name, united)
    return Schema(tuple(fields.values()))


def _unite_types(old: DataType, new: DataType, keep_old_types: bool, column: str) -> DataType:
    if old == new or types.VOID in (old, new):
        return new if old == types.VOID else old
    if old in _WHOLE_NUMBERS and new in _WHOLE_NUMBERS:
        return max(old, new, key=_WHOLE_NUMBERS.index)
    match old, new:
        case StructType(), StructType():
            return unite(old, new, keep_old_types, f"{column}.")
        case ArrayType(), ArrayType():
            return ArrayType(_unite_types(old.element, new.element, keep_old_types, column))
        case MapType(), MapType() if old.key == new.key:
            return MapType(old.key, _unite_types(old.value, new.value, keep_old_types, column))
        case DecimalType(), DecimalType():
            scale = max(old.scale, new.scale)
            precision = max(old.precision - old.scale, new.precision - new.scale) + scale
            if precision <= 38:
                return DecimalType(precision, scale)
    if keep_old_types:
        return old
    raise SdlError(
        f'the column "{column}" is stored as {old}, but the new rows have it as {new}',
        hint=f"cast it to {old}, or rewrite the stored data with Overwrite",
    )


def conform(engine: Engine, frame: Frame, schema: Schema) -> Frame:
    """The frame's columns by name, in the schema's order and types; null where it lacks one."""
    if frame.schema == schema:
        return frame
    from sdl.sql import build
    from sdl.sql.convert import convert

    found = by_name(frame.schema)
    columns = []
    for field in schema:
        source = found.get(field.name.lower(), Field("", types.VOID))
        value = build.literal(None) if source.type == types.VOID else build.column(source.name)
        columns.append(build.alias(convert(value, source.type, field.type), field.name))
    return engine.query(build.select(columns, "rows"), {"rows": frame})


def union_by_name(engine: Engine, frames: Sequence[Frame]) -> Frame:
    if len(frames) == 1:
        return frames[0]
    from sqlglot import exp

    from sdl.sql import build

    schema = reduce(unite, (frame.schema for frame in frames))
    views = {f"part{number}": conform(engine, frame, schema) for number, frame in enumerate(frames)}
    selects: list[exp.Query] = [build.select([build.star()], view) for view in views]
    return engine.query(reduce(lambda a, b: exp.Union(this=a, expression=b, distinct=False), selects), views)
