"""Rows held against a schema, in Python: for the place of an error, and for the lenient modes."""

import re
import string
from collections.abc import Iterator
from typing import Any

from sdl.engines.duckdb.files.json.documents import Members, Number, Row, rows, to_text
from sdl.engines.duckdb.files.misfits import Misfit
from sdl.engines.duckdb.files.streams import TextFile
from sdl.engines.formats import JsonFormat
from sdl.engines.streams import DataError, shown
from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_WORD_BREAKS = re.compile(r"(?<=[^\W_])[\s_-]+(?=[^\W_])|\s")


def folded(key: str) -> str:
    """Keys match in any case, as far as DuckDB knows cases."""
    return key.translate(_ASCII_LOWER)


def object_rows(file: TextFile, json: JsonFormat) -> Iterator[Row]:
    """A row that is no object is an error, unless `mode` drops it or makes it a row of nulls."""
    for row in rows(file, skip_bad_lines=json.mode != "FAILFAST"):
        if isinstance(row.value, Members):
            yield row
        elif json.mode == "FAILFAST" and row.value is not None:
            raise DataError(file.path, row.line, f"a row must be a JSON object, not {shown(row.text)}")
        elif json.mode == "PERMISSIVE" or row.value is None:
            yield Row(row.line, "{}", Members())


def check_first_row(file: TextFile, schema: Schema, first_keys: list[str]) -> None:
    """Refuses a file that has the declared columns under other names or further down: they would be null."""
    wanted, keys = {folded(name): name for name in schema.names}, set(map(folded, first_keys))
    absent = {_WORD_BREAKS.sub("", key): name for key, name in wanted.items() if key not in keys}
    near = {key: absent[bare] for key in keys - set(wanted) if (bare := _WORD_BREAKS.sub("", key)) in absent}
    if not near and (folded(first_keys[0]) in wanted or keys.isdisjoint(wanted)):
        return
    found = rows(file)
    row = next(found, None)
    if row is None or not isinstance(row.value, Members):
        return
    own = {folded(key): key for key, _ in row.value}
    for key in own.keys() & near:
        if folded(near[key]) not in own:
            problem = f'the row has no key "{near[key]}", but {shown(own[key])}'
            raise DataError(file.path, row.line, problem, "spell the column so in `schema`, in backticks")
    if own.keys().isdisjoint(wanted) and next(found, None) is None:
        for key, member in row.value:
            inner = member[0] if type(member) is list and member else member
            if isinstance(inner, Members) and any(folded(name) in wanted for name, _ in inner):
                problem = f"the file is one object, and the schema's columns are inside its {shown(key)}"
                hint = f"declare `{key}` as the column, and take its rows in a transformer, as with inline"
                raise DataError(file.path, row.line, problem, hint)


class Shaper:
    """Cuts rows down to a schema, with null for what has another structure and decimals as strings."""

    def __init__(
        self, file: TextFile, json: JsonFormat, schema: Schema, declared: bool, wanted: Misfit | None = None
    ) -> None:
        self._file = file
        self._json = json
        self._schema = schema
        self._declared = declared
        """If so, its spelling picks among keys that differ only in case."""
        self._wanted = wanted
        """A value that DuckDB found not to fit, which counts as a problem too."""
        self._problems: list[str] = []
        self._fields: dict[int, dict[str, Field]] = {}

    def lines(self) -> Iterator[str]:
        for row in object_rows(self._file, self._json):
            self._problems.clear()
            value = self._shaped(row.value, self._schema, ())
            if self._problems and self._json.mode == "FAILFAST":
                raise DataError(self._file.path, row.line, self._problems[0])
            if not self._problems or self._json.mode == "PERMISSIVE":
                yield to_text(value)

    def _shaped(self, value: Any, data_type: DataType, column: tuple[str, ...]) -> Any:
        if value is None or data_type == types.STRING:
            return value
        match data_type, value:
            case StructType(), Members():
                return self._members(value, data_type, column)
            case MapType(key_type, value_type), Members() if len(dict(value)) == len(value):
                return Members(
                    (self._shaped(key, key_type, column), self._shaped(member, value_type, column))
                    for key, member in value
                )
            case ArrayType(element), list() if not isinstance(value, Members):
                return [self._shaped(item, element, column) for item in value]
        text = value if isinstance(value, str) else to_text(value)
        if types.is_nested(data_type) or isinstance(value, list) or self._is_wanted(text, column):
            self._problems.append(Misfit(self._file.number, column, data_type, text).problem)
            return None
        return str(value) if isinstance(data_type, DecimalType) and isinstance(value, Number) else value

    def _members(self, members: Members, struct: StructType, column: tuple[str, ...]) -> Members:
        if id(struct) not in self._fields:
            self._fields[id(struct)] = {folded(field.name): field for field in struct}
        fields = self._fields[id(struct)]
        shaped: dict[str, tuple[str, Any]] = {}
        keys = {key for key, _ in members} if self._declared else ()
        for key, member in members:
            name = folded(key)
            if name not in fields or (key != fields[name].name and fields[name].name in keys):
                continue
            if name in shaped:
                self._problems.append(
                    f'the key "{".".join((*column, key))}" appears twice, in any letter case'
                )
            else:
                shaped[name] = key, self._shaped(member, fields[name].type, (*column, key))
        return Members(shaped.values())

    def _is_wanted(self, text: str, column: tuple[str, ...]) -> bool:
        wanted = self._wanted
        if not wanted or list(map(folded, column)) != list(map(folded, wanted.column)):
            return False
        try:  # DuckDB spells numbers in its own way.
            return text == wanted.value or (
                ("." in text or "e" in text.lower()) and float(text) == float(wanted.value)
            )
        except ValueError:
            return False
