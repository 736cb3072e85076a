"""Parquet files as a frame."""

from collections import Counter
from functools import partial

from sdl.engines.base import FileSet
from sdl.engines.duckdb.files.parquet.conversion import Converter, spark_type
from sdl.engines.duckdb.files.parquet.footers import file_schemas
from sdl.engines.duckdb.files.sources import Branch, Source, aliases, files_frame, union
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import ParquetFormat
from sdl.engines.streams import DataError
from sdl.engines.type_trees import with_leaves
from sdl.errors import did_you_mean
from sdl.sql.schemas import united
from sdl.sql.types import Field, Schema


def _first_paths(file_set: FileSet, schemas: list[Schema]) -> dict[int, tuple[Schema, str]]:
    """Each distinct schema, by its identity, with a file that has it."""
    distinct: dict[int, tuple[Schema, str]] = {}
    for schema, file in zip(schemas, file_set.files, strict=True):
        distinct.setdefault(id(schema), (schema, file.path))
    return distinct


def infer_schema(session: Session, file_set: FileSet, parquet: ParquetFormat) -> Schema:
    columns: dict[str, tuple[Field, str]] = {}
    for stored, path in _first_paths(file_set, file_schemas(session, file_set)).values():
        for name, uses in Counter(name.lower() for name in stored.names).items():
            if uses > 1:
                raise DataError(path, None, f'two columns are named "{name}"', "declare a `schema` with one")
        for field in stored:
            if file_set.constant_columns.find(field.name):
                continue
            found = with_leaves(field.type, partial(spark_type, path=path, column=field.name))
            known, origin = columns.get(field.name.lower(), (Field(field.name, found), path))
            if not (both := united(known.type, found)):
                problem = f'column "{field.name}" has the type {found}, but {known.type} in {origin}'
                raise DataError(path, None, problem, "read the files as separate data objects")
            columns[field.name.lower()] = Field(known.name, both), origin
    return Schema(tuple(field for field, _ in columns.values()))


def scan(
    session: Session, file_set: FileSet, parquet: ParquetFormat, schema: Schema, declared: bool
) -> DuckFrame:
    schemas = file_schemas(session, file_set)
    distinct = _first_paths(file_set, schemas)
    if declared:
        present = {name.lower(): name for stored, _ in distinct.values() for name in stored.names}
        for name in schema.names:
            if name.lower() not in present:
                problem = f'the file has no column "{name}"' + ", nor has any other" * (len(schemas) > 1)
                raise DataError(file_set.files[0].path, None, problem, did_you_mean(name, present.values()))
    values = {
        kind: Converter(path).members([f"c{at}" for at in range(len(stored.fields))], stored, schema, ())
        for kind, (stored, path) in distinct.items()
    }
    if file_set.row_number:
        for members in values.values():
            members[schema.names.index(file_set.row_number)] = "file_row_number"
    sources = [Source(number, file.path, id(schemas[number])) for number, file in enumerate(file_set.files)]

    def read(kind: int, paths: str) -> Branch:
        # Without `can_have_nan`, a filter trusts minimums and maximums that leave NaN out.
        options = "hive_partitioning=false, int96_as='struct', can_have_nan=true"
        return Branch(
            values[kind], f"read_parquet({paths}, {options}) {aliases(len(distinct[kind][0].fields))}"
        )

    return files_frame(file_set, schema, lambda: union(session, file_set, sources, read))
