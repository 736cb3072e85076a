"""A frame as Parquet files."""

from collections.abc import Iterator, Mapping

from sdl.engines.base import Written, WrittenFile
from sdl.engines.duckdb.files.output import Output
from sdl.engines.duckdb.files.parquet.footers import note_written
from sdl.engines.formats import ParquetFormat
from sdl.engines.type_trees import children, leaves
from sdl.sql.duckdb_names import quote_name
from sdl.sql.types import DataType, Schema

# In each row group, DuckDB fills a dictionary for every column until it is too large. Twice its usual rows
# with its usual dictionaries waste less on unique values, and give smaller files. But it then sets up whole
# dictionaries for short groups too, which is slow for small files and wide rows.
_LONG_GROUPS = ", ROW_GROUP_SIZE 245760, DICTIONARY_SIZE_LIMIT 24576"
_FEW_COLUMNS = 32


def write(output: Output, parquet: ParquetFormat) -> Written:
    selection = [f"{column} AS {quote_name(field.name)}" for column, field in output.columns]
    options = f"FORMAT parquet, COMPRESSION '{parquet.compression}', RETURN_STATS"
    options += ", WRITE_BLOOM_FILTER false"  # As in Spark's files.
    group_bytes = output.session.memory.row_group_bytes
    if output.is_large and not output.is_partitioned and len(list(leaves(output.schema))) <= _FEW_COLUMNS:
        options += _LONG_GROUPS
        if parquet.file_bytes:  # A file ends only with a group, and Parquet about halves one.
            group_bytes = min(group_bytes, 2 * parquet.file_bytes)
    options += f", ROW_GROUP_SIZE_BYTES {group_bytes}"
    if parquet.field_ids:
        options += f", FIELD_IDS {{{', '.join(_field_ids(output.schema, (), dict(parquet.field_ids)))}}}"
    copied = output.copy(selection, options, parquet.suffix, file_bytes=parquet.file_bytes)
    files = tuple(
        WrittenFile(path, size, output.partition_of(path), rows, _statistics(output.schema, columns))
        for path, rows, size, _, columns, *_ in copied
    )
    note_written(output.session, (file.path for file in files), output.schema)
    return Written(sum(file.rows or 0 for file in files), files)


def _field_ids(
    data_type: DataType, path: tuple[str, ...], ids: Mapping[tuple[str, ...], int]
) -> Iterator[str]:
    for field in children(data_type):
        inner = (*path, field.name.lower())
        parts = [f"__duckdb_field_id: {ids[inner]}", *_field_ids(field.type, inner, ids)]
        yield f"{quote_name(field.name)}: {{{', '.join(parts)}}}"


def _statistics(schema: Schema, columns: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    statistics = {}
    for name in schema.names:
        found = columns.get(quote_name(name), {})
        # Bounds that leave out NaN would let a reader skip a file that it needs.
        keys = ("null_count",) if found.get("has_nan") == "true" else ("min", "max", "null_count")
        statistics[name] = {key: found[key] for key in keys if key in found}
    return statistics
