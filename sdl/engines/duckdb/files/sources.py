"""Many files as one relation, with their constant columns."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

from sdl.engines.base import FileSet
from sdl.engines.duckdb.frame import DuckFrame, Helper
from sdl.engines.duckdb.session import Session
from sdl.engines.formats.file_names import utf8_name
from sdl.engines.streams import DataError, shown
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.duckdb_names import column_names, duckdb_type, quote_name, quote_text
from sdl.sql.types import Field, Schema

Kind = TypeVar("Kind", bound=Hashable)

# Up to this many, files are read in their order, and a filter on a constant column skips them.
_FEW_BRANCHES = 48
# DuckDB builds a list literal anew for each chunk of rows, so long ones would cost quadratic time.
_FILES_PER_BRANCH = 128


class Source(NamedTuple, Generic[Kind]):
    """A file for DuckDB to read: one of the set, or a cleaned copy of it."""

    number: int
    path: str
    kind: Kind
    """Files of one kind are read by one call."""


class Branch(NamedTuple):
    values: Sequence[str]
    """An expression per column of the schema."""
    relation: str
    condition: str = "true"


def file_list(paths: Iterable[str]) -> str:
    # DuckDB takes a plain string for a pattern, but not a struct.
    return "[" + ", ".join(f"{{filename: {quote_text(utf8_name(path))}}}" for path in paths) + "]"


def aliases(width: int) -> str:
    """Names a relation's columns c0, c1 and so on, so that none hides `file_index`."""
    return "t(" + ", ".join(f"c{position}" for position in range(width)) + ")"


def union(
    session: Session,
    file_set: FileSet,
    sources: Sequence[Source[Kind]],
    read: Callable[[Kind, str], Branch],
) -> str:
    """A query with the columns v0, v1, ..., then the constants k0, k1, ..., and `file_number`.

    `read` gets a kind and a list of its files.
    """
    constant_fields = file_set.constant_columns.fields
    constants = [
        [
            "NULL" if text is None else quote_text(text)
            for text in constant_texts(session, file_set, at, field)
        ]
        for at, field in enumerate(constant_fields)
    ]
    selects = []
    for batch in _batches(file_set, sources):
        branch = read(batch[0].kind, file_list(source.path for source in batch))
        columns = [f"{value} AS v{position}" for position, value in enumerate(branch.values)]
        for position, (field, values) in enumerate(zip(constant_fields, constants, strict=True)):
            value = _per_file([values[source.number] for source in batch], duckdb_type(field.type))
            columns.append(f"{value} AS k{position}")
        columns.append(_per_file([str(source.number) for source in batch], "INTEGER") + " AS file_number")
        selects.append(f"SELECT {', '.join(columns)} FROM {branch.relation} WHERE {branch.condition}")
    return "\nUNION ALL ".join(selects)


def _batches(file_set: FileSet, sources: Sequence[Source[Kind]]) -> Iterator[list[Source[Kind]]]:
    runs = [list(run) for _, run in groupby(sources, lambda s: (s.kind, file_set.files[s.number].constants))]
    if len(runs) > _FEW_BRANCHES:
        runs = by_kind(sources)
    for run in runs:
        for start in range(0, len(run), _FILES_PER_BRANCH):
            yield run[start : start + _FILES_PER_BRANCH]


def by_kind(sources: Iterable[Source[Kind]]) -> list[list[Source[Kind]]]:
    groups: dict[Kind, list[Source[Kind]]] = {}
    for source in sources:
        groups.setdefault(source.kind, []).append(source)
    return list(groups.values())


def _per_file(literals: list[str], sql_type: str) -> str:
    if len(set(literals)) == 1:
        return f"CAST({literals[0]} AS {sql_type})"
    return f"CAST([{', '.join(literals)}] AS {sql_type}[])[file_index::BIGINT + 1]"


def constant_texts(session: Session, file_set: FileSet, position: int, field: Field) -> list[str | None]:
    """Each file's value, as a text that either engine casts exactly."""
    texts = [file.constants[position] for file in file_set.files]
    if field.type != types.STRING:
        from sdl.engines.duckdb.files.parsing import respell

        spellings = respell(session, {text for text in texts if text}, field.type)
        for file, text in zip(file_set.files, texts, strict=True):
            if text and spellings[text] is None:
                problem = f'the partition value {shown(text)} of "{field.name}" is not a valid {field.type}'
                raise DataError(file.path, None, problem)
        texts = [spellings[text] if text else None for text in texts]
    return texts


def files_frame(
    file_set: FileSet,
    schema: Schema,
    rows: Callable[[], str],
    *,
    values: Sequence[str] | None = None,
    condition: str = "true",
    helpers: Sequence[Helper] = (),
    diagnose: Callable[[Exception], SdlError | None] | None = None,
) -> DuckFrame:
    """The frame over a `union`, which is only made if the frame runs; `values` convert its columns."""
    whole = Schema(schema.fields + file_set.constant_columns.fields)
    expressions = [
        *(values or (f"v{position}" for position in range(len(schema.fields)))),
        *(f"k{position}" for position in range(len(file_set.constant_columns.fields))),
    ]
    named = zip(expressions, column_names(whole), strict=True)
    columns = ", ".join(f"{expression} AS {quote_name(name)}" for expression, name in named)
    return DuckFrame(
        lambda: f"SELECT {columns} FROM (SELECT * FROM ({rows()}) WHERE {condition})",
        whole,
        helpers=helpers,
        size=sum(file.size for file in file_set.files),
        diagnose=diagnose,
    )
