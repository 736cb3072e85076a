"""to_json."""

import json
from collections.abc import Callable

from msgspec.structs import replace

from sdl.sql import types as t
from sdl.sql.duckdb_names import column_names, quote_text
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.collections._json_text import in_python
from sdl.sql.functions.collections._options import (
    FORMAT_OPTIONS,
    WRITTEN_FORMATS,
    is_set,
    options_of,
    written_moment,
)
from sdl.sql.functions.collections._parts import each, entries_of, fields_of, shared
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill
from sdl.sql.rules.value import Value
from sdl.sql.types import ArrayType, DecimalType, MapType, StructType


@rule(
    "to_json",
    "any, map? -> string",
    shown="to_json({0})",
    note="The options are ignoreNullFields, pretty, timeZone and the formats of dates and timestamps.",
)
def _to_json(call: Call) -> str:
    if call.args[0].type == t.VARIANT:
        return call.args[0].sql
    if not t.is_nested(call.args[0].type) and call.args[0].type != t.VOID:
        raise SqlError(f"to_json takes a struct, an array or a map, not {call.args[0].type}")
    options = options_of(call, 1, "ignoreNullFields", "pretty", "timeZone", *FORMAT_OPTIONS.values())
    text = _Writer(call, options).text(call.args[0])
    return in_python("json_indented", text) if is_set(options, "pretty", False) else text


class _Writer:
    def __init__(self, call: Call, options: dict[str, str]) -> None:
        self._call = call
        self._options = options
        if zone := self._options.get("timeZone"):
            self._call = Call(call.name, call.args, replace(call.settings, time_zone=zone))
        self._field = self.text if is_set(options, "ignoreNullFields", True) else self._or_null

    def text(self, value: Value) -> str:
        """Null for a null."""
        match kind := value.type:
            case _ if _is_plain(kind):
                return _natively(value)
            case StructType():
                return shared(value, lambda it: self._object(kind, it))
            case ArrayType():
                return _joined("[", value, self._or_null, "]")
            case MapType():
                return _joined("{", entries_of(value), self._entry, "}")
            case t.BINARY:
                return f"""('"' || to_base64({value}) || '"')"""
            case t.FLOAT | t.DOUBLE:
                template = """CASE WHEN {0}[-1] IN ('N', 'y') THEN '"' || {0} || '"' ELSE {0} END"""
                return fill(template, self._call.cast(value, t.STRING))
            case DecimalType():
                return self._call.cast(value, t.STRING, "legacy").sql
        if kind in WRITTEN_FORMATS:
            return f"""('"' || {shared(value, self._moment)} || '"')"""
        if kind != t.VOID:
            raise Unsupported(f"{kind} in to_json")
        return "CAST(NULL AS VARCHAR)"

    def _moment(self, value: Value) -> str:
        pattern = self._options.get(FORMAT_OPTIONS[value.type])
        text = written_moment(self._call, value, self._options).sql
        if pattern or value.type != t.TIMESTAMP or self._call.settings.time_zone == "UTC":
            return text
        # Before standard time, offsets had seconds.
        offset = f"epoch_us({self._call.cast(value, t.TIMESTAMP_NTZ)}) - epoch_us({value})"
        return f"({text} || replace(printf(':%02d', abs({offset}) // 1000000 % 60), ':00', ''))"

    def _or_null(self, value: Value) -> str:
        return f"coalesce({self.text(value)}, 'null')"

    def _object(self, kind: StructType, struct: Value) -> str:
        values = fields_of(struct)
        members = (
            f"{quote_text(json.dumps(name, ensure_ascii=False) + ':')} || {self._field(value)}"
            for name, value in zip(kind.names, values, strict=True)
        )
        written = f"concat('{{', concat_ws(',', {', '.join(members) or 'NULL'}), '}}')"
        branches = f"WHEN {struct} IS NOT NULL THEN {written}"
        if values and all(_is_plain(field.type) for field in kind) and column_names(kind) == kind.names:
            is_complete = " AND ".join(f"{value} IS NOT NULL" for value in values)
            branches = f"WHEN {is_complete} THEN {_natively(struct)} {branches}"
        return f"(CASE {branches} END)"

    def _entry(self, entry: Value) -> str:
        key, value = fields_of(entry)
        if t.is_nested(key.type) or t.is_temporal(key.type):
            raise Unsupported(f"a map with keys of type {key.type} in to_json")
        return f"{self.text(self._call.cast(key, t.STRING, 'legacy'))} || ':' || {self._or_null(value)}"


def _is_plain(kind: t.DataType) -> bool:
    """Whether DuckDB writes it as Spark does."""
    if isinstance(kind, ArrayType):
        return _is_plain(kind.element)
    if isinstance(kind, MapType):
        return kind.key == t.STRING and _is_plain(kind.value)
    return kind in (t.STRING, t.BOOLEAN, *t.INTEGRALS)


def _natively(value: Value) -> str:
    return f"CAST(to_json({value}) AS VARCHAR)"


def _joined(opener: str, array: Value, text: Callable[[Value], str], closer: str) -> str:
    return f"('{opener}' || array_to_string({each(array, text)}, ',') || '{closer}')"
