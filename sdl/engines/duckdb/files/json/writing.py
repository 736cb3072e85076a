"""A frame as JSON Lines. The text is built in SQL, because DuckDB's writer keeps null fields."""

import json as python_json
from collections.abc import Iterable

from sdl.engines.base import Written
from sdl.engines.duckdb.files.nested import KEY, VALUE, check_depth, member
from sdl.engines.duckdb.files.output import VERBATIM, Output
from sdl.engines.duckdb.files.spelling import Speller
from sdl.engines.formats import JsonFormat
from sdl.sql import types
from sdl.sql.duckdb_names import quote_text
from sdl.sql.types import ArrayType, DataType, Field, MapType, StructType


def write(output: Output, json: JsonFormat) -> Written:
    check_depth(output.schema)
    speller = Speller(output.session, json)
    line = _Encoder(speller, json).object(output.columns)
    return output.copy_lines([f"{line} AS line"], f"HEADER false, {VERBATIM}", json, speller.clock.helpers)


class _Encoder:
    def __init__(self, speller: Speller, json: JsonFormat) -> None:
        self._speller = speller
        self._omit_nulls = json.omit_nulls

    def object(self, members: Iterable[tuple[str, Field]]) -> str:
        pairs = []
        for value, field in members:
            key = quote_text(python_json.dumps(field.name, ensure_ascii=False) + ":")
            text = self._value(value, field.type) if self._omit_nulls else self._or_null(value, field.type)
            pairs.append(f"{key} || {text}")
        return f"concat('{{', concat_ws(',', {', '.join(pairs)}), '}}')"

    def _or_null(self, value: str, data_type: DataType) -> str:
        return f"coalesce({self._value(value, data_type)}, 'null')"

    def _value(self, value: str, data_type: DataType) -> str:
        """Null for null."""
        match data_type:
            case ArrayType(element):
                return _joined("[", value, self._or_null("x", element), "]")
            case MapType(key, member_type):
                pair = f"{self._string(KEY, key)} || ':' || {self._or_null(VALUE, member_type)}"
                return _joined("{", f"map_entries({value})", pair, "}")
            case StructType(fields):
                members = ((member(value, position), field) for position, field in enumerate(fields))
                return f"CASE WHEN {value} IS NOT NULL THEN {self.object(members)} END"
        if data_type in types.FLOATS:
            return (
                f"CASE WHEN isfinite({value}) THEN {value}::VARCHAR ELSE {self._string(value, data_type)} END"
            )
        if types.is_numeric(data_type) or data_type in (types.BOOLEAN, types.VOID):
            return self._speller.text(value, data_type)
        return self._string(value, data_type)

    def _string(self, value: str, data_type: DataType) -> str:
        return f"to_json({self._speller.text(value, data_type)})::VARCHAR"


def _joined(opening: str, items: str, item: str, closing: str) -> str:
    joined = f"list_aggregate(list_transform({items}, lambda x: {item}), 'string_agg', ',')"
    return f"CASE WHEN {items} IS NOT NULL THEN concat('{opening}', {joined}, '{closing}') END"
