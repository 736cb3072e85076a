"""to_json."""

import json
from collections.abc import Callable

from sdl.sql import types as t
from sdl.sql.duckdb_names import quote_text
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.collections._parts import each, entries_of, fields_of, unless_null
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill
from sdl.sql.rules.value import Value, constant
from sdl.sql.types import ArrayType, DecimalType, MapType, StructType

_FORMATS: dict[t.DataType, str] = {
    t.DATE: "yyyy-MM-dd",
    t.TIMESTAMP: "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    t.TIMESTAMP_NTZ: "yyyy-MM-dd'T'HH:mm:ss.SSS",
}


@rule("to_json", "any -> string")
def _to_json(call: Call) -> str:
    if not t.is_nested(call.args[0].type):
        raise SqlError(f"to_json takes a struct, an array or a map, not {call.args[0].type}")
    return _Writer(call).text(call.args[0])


class _Writer:
    def __init__(self, call: Call) -> None:
        self._call = call

    def text(self, value: Value) -> str:
        """Null for a null."""
        match kind := value.type:
            case StructType():
                return unless_null(value, lambda it: self._object(kind.names, fields_of(it)))
            case ArrayType():
                return _joined("[", value, self._or_null, "]")
            case MapType():
                return _joined("{", entries_of(value), self._entry, "}")
            case t.STRING:
                return f"CAST(to_json({value}) AS VARCHAR)"
            case t.BINARY:
                return f"""('"' || to_base64({value}) || '"')"""
            case t.FLOAT | t.DOUBLE:
                template = """CASE WHEN {0}[-1] IN ('N', 'y') THEN '"' || {0} || '"' ELSE {0} END"""
                return fill(template, self._call.cast(value, t.STRING))
            case DecimalType():
                return self._call.cast(value, t.STRING, "legacy").sql
        if kind in _FORMATS:
            text = self._call.apply("date_format", value, constant(_FORMATS[kind], t.STRING))
            return f"""('"' || {text} || '"')"""
        if t.is_interval(kind):
            raise Unsupported("an interval in to_json")
        return f"CAST({value} AS VARCHAR)"

    def _or_null(self, value: Value) -> str:
        return f"coalesce({self.text(value)}, 'null')"

    def _object(self, names: list[str], values: list[Value]) -> str:
        members = (
            f"{quote_text(json.dumps(name, ensure_ascii=False) + ':')} || {self.text(value)}"
            for name, value in zip(names, values, strict=True)
        )
        return f"concat('{{', concat_ws(',', {', '.join(members) or 'NULL'}), '}}')"

    def _entry(self, entry: Value) -> str:
        key, value = fields_of(entry)
        if t.is_nested(key.type) or t.is_temporal(key.type):
            raise Unsupported(f"a map with keys of type {key.type} in to_json")
        return f"{self.text(self._call.cast(key, t.STRING, 'legacy'))} || ':' || {self._or_null(value)}"


def _joined(opener: str, array: Value, text: Callable[[Value], str], closer: str) -> str:
    return f"('{opener}' || array_to_string({each(array, text)}, ',') || '{closer}')"
