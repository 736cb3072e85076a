"""The `schema` and `schemaMin` that a config declares."""

from __future__ import annotations

from typing import Self

from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.errors import MissingColumn, SdlError, did_you_mean
from sdl.sql import types
from sdl.sql.ddl import parse_schema, to_ddl
from sdl.sql.schemas import by_name, without
from sdl.sql.types import ArrayType, DataType, MapType, Schema, StructType


class DeclaredSchema(Parsed):
    """Spark DDL, or `provider#value`."""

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
        from sdl.dataobjects.schema_files import PARTS, provided_schema

        span = text.locate(0, len(provider))
        if provider.lower() in ("caseclass", "javabean"):
            hint = "write the class's fields as DDL, or in a file for ddlFile#<path>"
            raise SdlError(
                f'the schema provider "{provider}" needs a JVM, which sdl does not use', span, hint
            )
        for name in PARTS:
            if provider.lower() == name.lower():
                return cls(provided_schema(name, text), text)
        known = ["ddl", "ddlFile", *PARTS]
        hint = did_you_mean(provider, known) or f"the providers are {', '.join(known)}"
        raise SdlError(f'unknown schema provider "{provider}"', span, hint)

    def require_in(self, schema: Schema, attribute: str, exactly: bool) -> None:
        """Order and letter case do not matter. A column of only nulls fits any type."""
        if details := differences(self.columns, schema, exactly):
            hint = f"expected ({to_ddl(self.columns)}), found ({to_ddl(schema)})"
            error = SdlError if details.startswith("wrongTypes") else MissingColumn
            raise error(f'the columns do not match "{attribute}": {details}', self.span, hint)


def differences(expected: Schema, schema: Schema, exactly: bool) -> str:
    """Empty if the schema has the expected columns."""
    found = by_name(schema)
    missing = [field.name for field in expected if field.name.lower() not in found]
    retyped = [
        f"{field.name} is {found[field.name.lower()].type}, not {field.type}"
        for field in expected
        if field.name.lower() in found and not _fits(found[field.name.lower()].type, field.type, exactly)
    ]
    extra = without(schema, expected.names).names if exactly else []
    faults = {"missingCols": missing, "superfluousCols": extra, "wrongTypes": retyped}
    return " ".join(f"{name}=[{'; '.join(items)}]" for name, items in faults.items() if items)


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
