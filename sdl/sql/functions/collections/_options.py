"""The schemas and options that the functions for JSON and CSV take."""

import json

from msgspec.structs import replace

from sdl.sql import types as t
from sdl.sql.ddl import DdlError, parse_schema, parse_type, type_ddl
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.rules.call import Call
from sdl.sql.rules.value import Value, constant
from sdl.sql.spark_json import type_of

CORRUPT = "_corrupt_record"
FORMAT_OPTIONS: dict[t.DataType, str] = {
    t.DATE: "dateFormat",
    t.TIMESTAMP: "timestampFormat",
    t.TIMESTAMP_NTZ: "timestampNTZFormat",
}
WRITTEN_FORMATS: dict[t.DataType, str] = {
    t.DATE: "yyyy-MM-dd",
    t.TIMESTAMP: "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    t.TIMESTAMP_NTZ: "yyyy-MM-dd'T'HH:mm:ss.SSS",
}
_IDLE_OPTIONS = {
    ("mode", "permissive"),
    ("header", "false"),
    ("allowsinglequotes", "true"),
    ("allowcomments", "false"),
    ("primitivesasstring", "true"),
    ("primitivesasstring", "false"),
}
"""Defaults, and options that matter only where a schema is inferred."""


def options_of(call: Call, index: int, *known: str) -> dict[str, str]:
    """The options in the argument at `index`, if there is one, under their names as `known` spells them."""
    if index >= len(call.args):
        return {}
    texts = call.args[index].constant
    if not isinstance(texts, tuple) or not isinstance(call.args[index].type, t.MapType):
        raise SqlError(f"the options of {call.name} must be a map() of string literals")
    names = {name.lower(): name for name in known}
    options = {}
    for name, value in zip(texts[::2], texts[1::2], strict=True):
        if name.lower() in names:
            options[names[name.lower()]] = value
        elif (name.lower(), value.lower()) not in _IDLE_OPTIONS:
            raise Unsupported(f"{call.name} with the option {name} = {value}")
    return options


def written_moment(call: Call, value: Value, options: dict[str, str]) -> Value:
    """A date or timestamp as text. One without a zone is written as it is, even in the gap of spring."""
    if value.type == t.TIMESTAMP_NTZ:
        call = Call(call.name, call.args, replace(call.settings, time_zone="UTC"))
    pattern = options.get(FORMAT_OPTIONS[value.type], WRITTEN_FORMATS[value.type])
    return call.apply("date_format", value, constant(pattern, t.STRING))


def is_set(options: dict[str, str], name: str, default: bool) -> bool:
    value = options.get(name, str(default)).lower()
    if value not in ("true", "false"):
        raise SqlError(f"{name} must be true or false, not {value}")
    return value == "true"


def schema_of(call: Call) -> t.DataType:
    """The second argument, which is a list of columns or a type."""
    text = call.args[1].constant or ""
    is_type = text.partition("<")[0].strip().lower() in ("array", "map")
    try:
        if text.lstrip().startswith("{"):
            return parse_type(type_ddl(type_of(json.loads(text))))  # DDL's rules for names hold too.
        return parse_type(text) if is_type else parse_schema(text)
    except DdlError as error:
        raise SqlError(f"{call.name} has an {error.message}", hint=error.hint) from error
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise SqlError(f"the schema of {call.name} is not a type in Spark's JSON form") from error
