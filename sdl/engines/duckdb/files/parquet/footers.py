"""The schemas that Parquet files declare."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from sdl.engines.base import FileSet
from sdl.engines.duckdb.files.sources import file_list
from sdl.engines.duckdb.session import Session
from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

if TYPE_CHECKING:
    from duckdb.sqltypes import DuckDBPyType


class Foreign(DataType, frozen=True):
    """A type that Spark SQL lacks, by DuckDB's name for it."""

    name: str
    nearest: DataType | None
    """The type that holds its values, if there is one."""

    def __str__(self) -> str:
        return self.name


_NATIVE = {
    "null": types.VOID,
    "boolean": types.BOOLEAN,
    "tinyint": types.TINYINT,
    "smallint": types.SMALLINT,
    "integer": types.INT,
    "bigint": types.BIGINT,
    "float": types.FLOAT,
    "double": types.DOUBLE,
    "varchar": types.STRING,
    "blob": types.BINARY,
    "date": types.DATE,
    "timestamp": types.TIMESTAMP_NTZ,
    "timestamp with time zone": types.TIMESTAMP,
}
_NEAREST = {
    "utinyint": types.SMALLINT,
    "usmallint": types.INT,
    "uinteger": types.BIGINT,
    "ubigint": DecimalType(20, 0),
    "timestamp_s": types.TIMESTAMP_NTZ,
    "timestamp_ms": types.TIMESTAMP_NTZ,
    "timestamp_ns": types.TIMESTAMP_NTZ,
    "timestamptz_ns": types.TIMESTAMP,
    "int96": types.TIMESTAMP,
    **dict.fromkeys(("uuid", "enum", "json", "time", "time_ns", "time with time zone"), types.STRING),
}


class _Node(NamedTuple):
    """An entry of a file's schema, which lists a tree depth first."""

    name: str
    children: int
    physical: str | None
    precision: int | None
    duckdb_type: str | None


def _identity(path: str) -> object:
    """Stays the same when a local file is renamed, and changes with its content."""
    try:
        status = os.stat(path)
    except OSError:  # On another file system, or gone, which reading it will report.
        return object()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def note_written(session: Session, paths: Iterable[str], schema: Schema) -> None:
    """Saves the next reader of these files a query."""
    if all(field.type in _NATIVE.values() or isinstance(field.type, DecimalType) for field in schema):
        session.parquet_schemas.update((_identity(path), schema) for path in paths)


def file_schemas(session: Session, file_set: FileSet) -> list[Schema]:
    """One per file; equal ones are the same object."""
    known = session.parquet_schemas
    identities = {file.path: _identity(file.path) for file in file_set.files}
    if unread := [path for path, identity in identities.items() if identity not in known]:
        known.update(zip(map(identities.get, unread), _read_schemas(session, unread), strict=True))
    found = [known[identities[file.path]] for file in file_set.files]
    distinct = {id(schema): schema for schema in found}
    firsts: dict[Schema, Schema] = {}
    first_equal = {key: firsts.setdefault(schema, schema) for key, schema in distinct.items()}
    return [first_equal[id(schema)] for schema in found]


def _read_schemas(session: Session, paths: list[str]) -> list[Schema]:
    sql = (
        "SELECT file_name, column_id, name, coalesce(num_children, 0), type, precision, duckdb_type "
        f"FROM parquet_schema({file_list(paths)})"
    )
    listings: dict[str, list[_Node]] = {}
    schemas: dict[tuple[_Node, ...], Schema] = {}
    with session.cursor() as cursor:
        for path, _, *node in cursor.execute(sql).fetchall():
            listings.setdefault(path, []).append(_Node(*node))
        result = []
        for path in paths:
            nodes = tuple(listings[path])
            if nodes not in schemas:
                columns = [
                    _column(cursor.type(tree[0].duckdb_type or ""), tree) for tree in _trees(nodes[1:])
                ]
                schemas[nodes] = Schema(tuple(columns))
            result.append(schemas[nodes])
    return result


def _trees(nodes: tuple[_Node, ...]) -> Iterator[tuple[_Node, ...]]:
    start, awaited = 0, 1
    for end, node in enumerate(nodes, 1):
        awaited += node.children - 1
        if not awaited:
            yield nodes[start:end]
            start, awaited = end, 1


def _column(duckdb_type: DuckDBPyType, tree: tuple[_Node, ...]) -> Field:
    return Field(tree[0].name, _type(duckdb_type, (node for node in tree if not node.children)))


def _type(duckdb_type: DuckDBPyType, leaves: Iterator[_Node]) -> DataType:
    name: str = "json" if str(duckdb_type) == "JSON" else duckdb_type.id
    if name in ("list", "map", "struct"):
        parts = [Field(part, _type(child, leaves)) for part, child in duckdb_type.children]  # type: ignore[arg-type]
        if name == "struct":
            return StructType(tuple(parts))
        return ArrayType(parts[0].type) if name == "list" else MapType(parts[0].type, parts[1].type)
    leaf = next(leaves, None)
    if name == "decimal":
        sizes = dict(duckdb_type.children)
        return DecimalType(sizes["precision"], sizes["scale"])  # type: ignore[arg-type]
    if leaf and name == "double" and leaf.physical != "DOUBLE":  # DuckDB would round it.
        return Foreign(f"decimal of {leaf.precision} digits", None)
    if leaf and leaf.physical == "INT96":
        name = "int96"
    return _NATIVE.get(name) or Foreign(name, _NEAREST.get(name))
