"""The schema of JSON files as Spark infers it, judged by every row."""

import json as python_json
from collections.abc import Iterator
from typing import Any

from sdl.engines.base import EngineError, FileSet
from sdl.engines.duckdb.files.json.layout import copied_source, direct_source
from sdl.engines.duckdb.files.json.reading import branch, diagnose_file, first_error
from sdl.engines.duckdb.files.json.shapes import Shaper, folded, object_rows
from sdl.engines.duckdb.files.nested import check_depth, leaf_lists
from sdl.engines.duckdb.files.sources import Branch, Source, union
from sdl.engines.duckdb.files.streams import TextFile, text_files
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import JsonFormat
from sdl.engines.streams import DataError
from sdl.engines.type_trees import with_leaves
from sdl.sql import types
from sdl.sql.ddl import MAX_NESTING
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, Schema, StructType

MAX_FIELDS = 10_000

_LEAVES = {
    "BOOLEAN": types.BOOLEAN,
    "BIGINT": types.BIGINT,
    "UBIGINT": types.BIGINT,
    "HUGEINT": types.BIGINT,
    "DOUBLE": types.DOUBLE,
}
_NUMBERS = (types.BIGINT, types.DOUBLE)
_LONG_NUMBER = r"[:,\[]\s*-?\d{16}"
_EMPTY_OBJECT = r"\{\s*\}"


class _Shape:
    """All that was seen at one place in the rows."""

    def __init__(self) -> None:
        self.leaves: set[DataType] = set()
        self.element: _Shape | None = None
        self.members: dict[str, tuple[str, _Shape]] | None = None

    def add(self, structure: Any, mixed_is_object: bool, depth: int = 0) -> int:
        """Takes in a result of DuckDB's `json_structure`, and counts the fields that are new."""
        if depth > MAX_NESTING:
            raise EngineError(f"the JSON nests more than {MAX_NESTING} deep", hint="declare a `schema`")
        added = 0
        if isinstance(structure, list):
            self.element = self.element or _Shape()
            return sum(self.element.add(element, mixed_is_object, depth + 1) for element in structure)
        if structure == "JSON" and mixed_is_object:
            structure = {}
        if isinstance(structure, dict):
            self.members = self.members or {}
            for key, member in structure.items():
                added += folded(key) not in self.members
                name, shape = self.members.setdefault(folded(key), (key, _Shape()))
                self.members[folded(key)] = min(name, key), shape
                added += shape.add(member, mixed_is_object, depth + 1)
        elif structure != "NULL":
            self.leaves.add(_LEAVES.get(structure, types.STRING))
        return added

    def type(self, json: JsonFormat) -> DataType | None:
        """None for what never holds a value, if it is to be left out."""
        if sum((bool(self.leaves), self.element is not None, self.members is not None)) > 1:
            return types.STRING
        if self.element:
            element = self.element.type(json)
            return element and ArrayType(element)
        if self.members is not None:
            if "" in self.members or len({key.lower() for key in self.members}) < len(self.members):
                # No struct can have such fields.
                return types.STRING
            typed = sorted((name, shape.type(json)) for name, shape in self.members.values())
            fields = tuple(Field(name, data_type) for name, data_type in typed if data_type)
            return StructType(fields) if fields else None
        if not self.leaves and json.drop_null_columns:
            return None
        if self.leaves == set(_NUMBERS) and not json.primitives_as_string:
            return types.DOUBLE
        return (
            next(iter(self.leaves))
            if len(self.leaves) == 1 and not json.primitives_as_string
            else types.STRING
        )


def infer_schema(session: Session, file_set: FileSet, json: JsonFormat) -> Schema:
    file_set = FileSet(json, file_set.files, filesystem=file_set.filesystem)
    files = text_files(file_set, json)
    sources = [
        (direct_source(session, file) if json.mode == "FAILFAST" else None)
        or copied_source(session, file, (row.text for row in object_rows(file, json)))
        for file in files
    ]
    shape, fields, has_long_numbers = _Shape(), 0, False
    for (structure, with_empty), number, is_long in _structures(session, file_set, files, sources, json):
        if structure == "NULL":
            continue
        if not isinstance(structure, dict):
            raise first_error(object_rows(files[number], json)) or DataError(
                files[number].path, None, "it mixes objects and arrays of them"
            )
        fields += shape.add(structure, False) + shape.add(with_empty, True)
        has_long_numbers |= is_long
        if fields > MAX_FIELDS:
            hint = "declare a `schema`, with a map for an object whose keys are data"
            raise DataError(files[number].path, None, f"the rows have over {MAX_FIELDS} different keys", hint)
    schema = shape.type(json)
    if shape.members and schema == types.STRING:
        problem = "the rows have an empty key, or keys that differ only in case"
        raise DataError(files[0].path, None, problem, "declare a `schema`")
    if not isinstance(schema, StructType):
        return Schema(())
    check_depth(schema)
    return _widened(session, file_set, files, sources, json, schema) if has_long_numbers else schema


def _structures(
    session: Session, file_set: FileSet, files: list[TextFile], sources: list[Source[str]], json: JsonFormat
) -> Iterator[tuple[list[Any], int, bool]]:
    """Each structure that rows have, a file with it, and whether such a row has a long number."""
    rows = union(
        session, file_set, sources, lambda how, paths: Branch(["json"], f"read_json_objects({paths}, {how})")
    )
    # `json_structure` calls an empty object a mixed value, so such a row is described twice: with
    # null in its place, which does no harm inside a string, and as it is.
    has_empty = f"regexp_matches(v0, '{_EMPTY_OBJECT}')"
    structures = (
        f"json_structure(regexp_replace(v0, '{_EMPTY_OBJECT}', 'null', 'g'))::VARCHAR, "
        f"CASE WHEN {has_empty} THEN json_structure(v0)::VARCHAR ELSE '\"NULL\"' END"
    )
    sql = (
        f"SELECT {structures}, min(file_number), "
        f"bool_or(regexp_matches(v0, '{_LONG_NUMBER}')) FROM ({rows}) GROUP BY 1, 2"
    )

    def diagnose(error: Exception) -> DataError | None:
        damage = first_error(map(TextFile.check_whole, files))
        return damage or diagnose_file(error, files, lambda file: object_rows(file, json))

    frame = DuckFrame(sql, Schema(()), diagnose=diagnose)
    with session.cursor(frame) as cursor:
        cursor.execute(sql)
        while batch := cursor.fetchmany(1000):
            for *texts, number, is_long in batch:
                try:
                    yield [python_json.loads(text) for text in texts], number, is_long
                except RecursionError:
                    raise DataError(files[number].path, None, "the JSON nests too deeply") from None


def _widened(
    session: Session,
    file_set: FileSet,
    files: list[TextFile],
    sources: list[Source[str]],
    json: JsonFormat,
    schema: Schema,
) -> Schema:
    """The schema with types that round no whole number, however long."""
    measures = [
        measure
        for position, field in enumerate(schema)
        for _, leaf, texts in leaf_lists(f"[v{position}]", field.type, ())
        if leaf in _NUMBERS
        for measure in _measures(texts)
    ]
    if not measures:
        return schema
    rows = union(session, file_set, sources, lambda options, paths: branch(paths, options, schema))
    sql = f"SELECT {', '.join(measures)} FROM ({rows})"
    frame = DuckFrame(
        sql,
        schema,
        diagnose=lambda e: diagnose_file(e, files, lambda f: Shaper(f, json, schema, False).lines()),
    )
    with session.cursor(frame) as cursor:
        found = iter(cursor.execute(sql).fetchall()[0])

    def widened(leaf: DataType) -> DataType:
        if leaf not in _NUMBERS:
            return leaf
        digits, has_fractions, beyond_bigint = next(found) or 0, next(found), next(found)
        if has_fractions:
            return types.STRING if digits > 15 else types.DOUBLE
        if digits > types.MAX_PRECISION:
            return types.STRING
        return DecimalType(max(digits, 20), 0) if beyond_bigint else types.BIGINT

    return with_leaves(schema, widened)


def _measures(texts: str) -> list[str]:
    whole = "regexp_full_match(n, '-?\\d+')"
    tests = [
        f"CASE WHEN {whole} THEN length(ltrim(n, '-')) END",
        f"NOT {whole}",
        "n IS NOT NULL AND TRY_CAST(n AS BIGINT) IS NULL",
    ]
    return [f"max(list_max(list_transform({texts}, lambda n: {test})))" for test in tests]
