"""From the types in a file to those of the frame, with every value kept."""

from sdl.engines.duckdb.files.clock import utc_instant, utc_local
from sdl.engines.duckdb.files.nested import KEY, VALUE, Path, build_map, build_struct, check_depth, member
from sdl.engines.duckdb.files.parquet.footers import Foreign
from sdl.engines.streams import DataError
from sdl.sql import types
from sdl.sql.duckdb_names import duckdb_type, quote_text
from sdl.sql.schemas import united
from sdl.sql.types import ArrayType, DataType, Field, MapType, StructType


def spark_type(stored: DataType, path: str, column: str) -> DataType:
    if not isinstance(stored, Foreign):
        return stored
    if not stored.nearest:
        problem = f'column "{column}" has the type {stored}, which Spark SQL lacks'
        raise DataError(path, None, problem, "declare a `schema` without it")
    return stored.nearest


class Converter:
    """For files with one schema, of which `path` is one."""

    def __init__(self, path: str) -> None:
        self._path = path

    def convert(self, value: str, stored: DataType, wanted: DataType, column: Path) -> str:
        if stored == wanted:
            return value
        check_depth(StructType((Field(column[0], wanted),)))
        match stored, wanted:
            case ArrayType(one), ArrayType(other):
                return f"list_transform({value}, lambda x: {self.convert('x', one, other, column)})"
            case MapType(), MapType():
                key = self.convert(KEY, stored.key, wanted.key, column)
                return build_map(value, key, self.convert(VALUE, stored.value, wanted.value, column))
            case StructType(), StructType():
                sources = [member(value, position) for position in range(len(stored.fields))]
                return build_struct(value, wanted, self.members(sources, stored, wanted, column))
            case Foreign(), _:
                nearest = spark_type(stored, self._path, ".".join(column))
                return self.convert(self._native(value, stored, nearest, column), nearest, wanted, column)
        return self._leaf(value, stored, wanted, column)

    def members(self, values: list[str], stored: StructType, wanted: StructType, column: Path) -> list[str]:
        """Matched by name; what the file lacks is null."""
        by_name = {
            field.name.lower(): (value, field.type) for value, field in zip(values, stored, strict=True)
        }
        by_name |= {field.name: (value, field.type) for value, field in zip(values, stored, strict=True)}
        return [
            self.convert(
                *by_name.get(field.name, by_name.get(field.name.lower(), ('NULL::"NULL"', types.VOID))),
                field.type,
                (*column, field.name),
            )
            for field in wanted
        ]

    def _native(self, value: str, stored: Foreign, nearest: DataType, column: Path) -> str:
        if stored.name == "int96":
            day, nanos = member(value, 0), f"epoch_ns({member(value, 1)})"
            micros = f"make_timestamptz(epoch_us({day}) + {nanos} // 1000)"
            return self._checked(value, f"{nanos} % 1000 <> 0", micros, nearest, column)
        cast = f"CAST({value} AS {duckdb_type(nearest)})"
        if stored.name in ("timestamp_ns", "timestamptz_ns"):
            return self._checked(value, f"epoch_ns({value}) % 1000 <> 0", cast, nearest, column)
        return cast

    def _leaf(self, value: str, stored: DataType, wanted: DataType, column: Path) -> str:
        sql_type = duckdb_type(wanted)
        if stored == types.VOID:
            return f"CAST(NULL AS {sql_type})"
        if types.is_numeric(stored) and types.is_numeric(wanted):
            if united(stored, wanted) == wanted and (wanted not in types.FLOATS or stored in types.FLOATS):
                return f"CAST({value} AS {sql_type})"
            cast = f"TRY_CAST({value} AS {sql_type})"
            changes = f"TRY_CAST({cast} AS {duckdb_type(stored)}) IS DISTINCT FROM {value}"
            return self._checked(value, changes, cast, wanted, column)
        # Spark, too, takes the stored number for a time in UTC.
        match stored, wanted:
            case types.TIMESTAMP_NTZ, types.TIMESTAMP:
                return utc_instant(value)
            case types.TIMESTAMP, types.TIMESTAMP_NTZ:
                return utc_local(value)
            case types.DATE, types.TIMESTAMP_NTZ:
                return f"CAST({value} AS TIMESTAMP)"
            case types.STRING, types.BINARY:
                return f"encode({value})"
            case types.BINARY, types.STRING:
                text = f"try(decode({value}))"
                return self._checked(value, f"{value} IS NOT NULL AND {text} IS NULL", text, wanted, column)
        problem = f'column "{".".join(column)}" is stored as {stored}, but the schema says {wanted}'
        raise DataError(self._path, None, problem, "declare the stored type, and cast it in a transformer")

    def _checked(self, value: str, changes: str, converted: str, wanted: DataType, column: Path) -> str:
        before = quote_text(f': column "{".".join(column)}": "')
        after = f'" does not fit the type {wanted}'
        after += ", which ends at microseconds" if wanted in types.DATETIMES else ""
        message = f"filename || {before} || left({value}::VARCHAR, 80) || {quote_text(after)}"
        return f"CASE WHEN {changes} THEN error({message}) ELSE {converted} END"
