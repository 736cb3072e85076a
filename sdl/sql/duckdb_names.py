"""How DuckDB spells types, names and text."""

from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, DecimalType, MapType, StructType

_ATOMIC: dict[DataType, str] = {
    types.VOID: '"NULL"',
    types.BOOLEAN: "BOOLEAN",
    types.TINYINT: "TINYINT",
    types.SMALLINT: "SMALLINT",
    types.INT: "INTEGER",
    types.BIGINT: "BIGINT",
    types.FLOAT: "FLOAT",
    types.DOUBLE: "DOUBLE",
    types.STRING: "VARCHAR",
    types.VARIANT: "VARCHAR",
    types.BINARY: "BLOB",
    types.DATE: "DATE",
    types.TIMESTAMP: "TIMESTAMPTZ",
    types.TIMESTAMP_NTZ: "TIMESTAMP",
    types.CALENDAR_INTERVAL: "INTERVAL",
}


def duckdb_type(data_type: DataType) -> str:
    match data_type:
        case DecimalType(precision, scale):
            return f"DECIMAL({precision},{scale})"
        case types.IntervalType():
            return "INTERVAL"
        case ArrayType(element):
            return f"{duckdb_type(element)}[]"
        case MapType(key, value):
            return f"MAP({duckdb_type(key)}, {duckdb_type(value)})"
        case StructType(()):
            return "STRUCT"
        case StructType(fields):
            named = zip(column_names(data_type), fields, strict=True)
            return "STRUCT(" + ", ".join(f"{quote_name(n)} {duckdb_type(f.type)}" for n, f in named) + ")"
    return _ATOMIC[data_type]


def column_names(schema: StructType) -> list[str]:
    """The names as DuckDB can hold them: none empty, no two equal but for letter case."""
    taken: set[str] = set()
    names = []
    for position, field in enumerate(schema):
        name = field.name.replace("\0", "")
        while not name or name.lower() in taken:
            name = f"{name}_{position}"
        taken.add(name.lower())
        names.append(name)
    return names


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    quoted = "'" + text.replace("'", "''") + "'"
    # A NUL would end the statement's text.
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted
