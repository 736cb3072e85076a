"""from_json. A value of the wrong kind makes the nearest struct field null, even from within an array."""

import json

from sdl.sql import types as t
from sdl.sql.ddl import type_ddl
from sdl.sql.duckdb_names import duckdb_type, quote_text
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.collections._json_text import (
    in_python,
    may_be_lax,
    may_be_written_otherwise,
    repeats_a_key,
)
from sdl.sql.functions.collections._options import CORRUPT, FORMAT_OPTIONS, options_of, schema_of
from sdl.sql.functions.collections._parts import each, fields_of, packed
from sdl.sql.functions.collections._text_values import from_text
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import failure, fill, let, refusal
from sdl.sql.rules.value import Value
from sdl.sql.types import ArrayType, DataType, DecimalType, MapType, StructType

_LONG_NUMBER = r"'[\d.]{17}'"
_QUOTED_FLOATS = """'"NaN"', '"Infinity"', '"+Infinity"', '"-Infinity"', '"+INF"', '"-INF"'"""


def _shown(call: Call) -> str:
    return "entries" if isinstance(schema_of(call), MapType) else f"from_json({call.args[0].name})"


@rule(
    "from_json",
    "string, const exact string, map?",
    shown=_shown,
    note="The options are mode, columnNameOfCorruptRecord, dateFormat, timestampFormat and multiLine. "
    "A repeated key in a map, or a syntax error within a nested field, fails the query.",
)
def _from_json(call: Call) -> Value:
    formats = FORMAT_OPTIONS[t.DATE], FORMAT_OPTIONS[t.TIMESTAMP]
    options = options_of(call, 2, *formats, "multiLine", "mode", "columnNameOfCorruptRecord")
    kind, reader, mode = schema_of(call), _Reader(call, options), options.get("mode", "PERMISSIVE").upper()
    if mode not in ("PERMISSIVE", "FAILFAST"):
        raise SqlError(f"the mode of from_json is PERMISSIVE or FAILFAST, not {mode}")
    corrupt = options.get("columnNameOfCorruptRecord", CORRUPT)
    if mode == "PERMISSIVE" and not (isinstance(kind, StructType) and corrupt in kind.names):
        return _read(call.args[0].sql, kind, reader)
    return _checked(call.args[0], kind, reader, corrupt, fails=mode == "FAILFAST")


def _checked(document: Value, kind: DataType, reader: "_Reader", corrupt: str, fails: bool) -> Value:
    """A document that does not fit the schema in every part fails, or is kept in the field `corrupt`."""
    fields = kind.fields if isinstance(kind, StructType) else ()
    if any(field.name == corrupt and field.type != t.STRING for field in fields):
        raise SqlError(f'the field "{corrupt}" must be a string')
    wanted = StructType(tuple(field for field in fields if field.name != corrupt)) if fields else kind

    def result(text: str, read: str) -> str:
        schema = quote_text(type_ddl(wanted))
        fault = in_python("json_fault", text, schema, f"coalesce(CAST(to_json({read}) AS VARCHAR), 'null')")
        is_faulty = f"{fault} IS NOT NULL"
        if fields and wanted != kind:
            values = fields_of(Value(read, wanted))
            kept = Value(f"(CASE WHEN {is_faulty} THEN {text} END)", t.STRING)
            values.insert([field.name for field in fields].index(corrupt), kept)
            read = f"(CASE WHEN {read} IS NOT NULL THEN {packed([f.name for f in fields], values)} END)"
        unfit = failure("from_json: '{}' does not fit the schema, and the mode is FAILFAST", text)
        return f"(CASE WHEN {is_faulty} THEN {unfit} ELSE {read} END)" if fails else read

    return Value(let([document, _read(document.sql, wanted, reader)], result), kind)


def _read(given: str, kind: DataType, reader: "_Reader") -> Value:
    def standard(text: str) -> str:
        tests = [
            f"prefix({text}, '{'[' if isinstance(kind, ArrayType) else '{'}')",
            f"NOT {may_be_lax(text)}",
        ]
        tests.append(
            f"try({_has_unique_keys(text)})" if isinstance(kind, StructType) else f"json_valid({text})"
        )
        if "decimal(" in str(kind):
            tests.append(f"NOT regexp_matches({text}, {_LONG_NUMBER})")
        return _tidied(text, kind, " AND ".join(tests))

    document = let([given], standard)
    if isinstance(kind, StructType):
        return Value(reader.fields(document, kind), kind)
    return Value(let([document], lambda text: reader.value(text, kind)), kind)


def _has_unique_keys(text: str) -> str:
    return f"NOT {repeats_a_key(f'json_keys({text})')}"


def _tidied(text: str, kind: DataType, is_tidy: str) -> str:
    tidied = in_python("json_for_schema", text, quote_text(type_ddl(kind)))
    return f"(CASE WHEN {is_tidy} THEN {text} WHEN {text} IS NOT NULL THEN {tidied} END)"


class _Reader:
    """Each method takes cheap SQL for standard JSON text, in which a JSON null is null."""

    def __init__(self, call: Call, options: dict[str, str]) -> None:
        self._call = call
        self._options = options

    def value(self, text: str, kind: DataType) -> str:
        match kind:
            case StructType():
                tidy = _tidied(text, kind, _has_unique_keys(text))
                return self.fields(f"(CASE WHEN prefix({text}, '{{') THEN {tidy} END)", kind)
            case ArrayType(element):
                return self._all(f"""json_transform({text}, '["JSON"]')""", element)
            case MapType():
                return self._map(text, kind)
            case t.VOID:
                return "NULL"
        return self._atom(f"CAST({text} AS VARCHAR)", kind)

    def fields(self, text: str, kind: StructType) -> str:
        if not all(kind.names) or not kind.names:
            raise Unsupported("from_json into a struct without fields, or a field without a name,")
        shape = quote_text(json.dumps(dict.fromkeys(kind.names, "JSON")))

        def converted(members: str) -> str:
            values = [
                Value(self.value(f"struct_extract_at({members}, {place})", field.type), field.type)
                for place, field in enumerate(kind, 1)
            ]
            return f"(CASE WHEN {members} IS NOT NULL THEN {packed(kind.names, values)} END)"

        return let([f"json_transform({text}, {shape})"], converted)

    def _all(self, items: str, kind: DataType) -> str:
        values = each(Value(items, ArrayType(t.STRING)), lambda item: self.value(item.sql, kind))
        template = (
            "CASE WHEN list_count({0}) = len({0}) THEN {0}"
            " WHEN list_count({0}) = list_count({items}) THEN {0} END"
        )
        return fill(template, values, items=items)

    def _map(self, text: str, kind: MapType) -> str:
        if kind.key != t.STRING:
            raise SqlError(f"the keys of a map in from_json must be strings, not {kind.key}")
        items = f"list_transform(json_extract({text}, '$.*'), lambda x: nullif(CAST(x AS VARCHAR), 'null'))"

        def paired(keys: str, values: str) -> str:
            refused = refusal("from_json into a map with a repeated key")
            is_absent = f"{values} IS NULL OR NOT prefix({text}, '{{')"
            return (
                f"(CASE WHEN {is_absent} THEN NULL WHEN {repeats_a_key(keys)} THEN {refused}"
                f" ELSE map({keys}, {values}) END)"
            )

        return let([f"json_keys({text})", self._all(items, kind.value)], paired)

    def _atom(self, text: str, kind: DataType) -> str:
        is_string, string = f"""prefix({text}, '"')""", f"json_extract_string({text}, '$')"
        if kind == t.STRING:
            other = (
                f"WHEN {may_be_written_otherwise(text)} THEN {in_python('json_rewritten', text)} ELSE {text}"
            )
            return f"(CASE WHEN {is_string} THEN {string} {other} END)"
        if kind == t.BOOLEAN:
            return f"(CASE {text} WHEN 'true' THEN true WHEN 'false' THEN false END)"
        if kind in t.INTEGRALS:
            return _whole(text, kind)
        if kind in t.FLOATS:
            named = f"""replace(replace({text}, '"', ''), '+', '')"""
            number = f"CASE WHEN {text} IN ({_QUOTED_FLOATS}) THEN {named} ELSE {text} END"
            return f"TRY_CAST({number} AS {duckdb_type(kind)})"
        if isinstance(kind, DecimalType):
            return from_text(self._call, string, kind, self._options)
        from_string = from_text(self._call, f"(CASE WHEN {is_string} THEN {string} END)", kind, self._options)
        if kind == t.TIMESTAMP:
            seconds = Value(_whole(text, t.BIGINT), t.BIGINT)
            return f"coalesce({from_string}, {self._call.cast(seconds, kind, 'ansi')})"
        if kind == t.DATE and FORMAT_OPTIONS[kind] not in self._options:
            days = f"""TRY_CAST(regexp_extract({text}, '^"([+-]?\\d{{1,3}})"$', 1) AS INTEGER)"""
            return f"coalesce({from_string}, DATE '1970-01-01' + {days})"
        return from_string


def _whole(text: str, kind: DataType) -> str:
    number = f"TRY_CAST({text} AS {duckdb_type(kind)})"
    if kind == t.TINYINT:
        # Spark takes 128 to 255 as unsigned bytes.
        number = f"coalesce({number}, CAST(CAST(TRY_CAST({text} AS UTINYINT) AS INTEGER) - 256 AS TINYINT))"
    return f"(CASE WHEN NOT contains({text}, '.') AND NOT contains({text}, 'e') THEN {number} END)"
