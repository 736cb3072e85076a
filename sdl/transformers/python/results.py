"""What a function returns, as a frame."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import pandas as pd
import pyarrow as pa

from sdl.dataobjects.schemas import DeclaredSchema
from sdl.engines.base import Engine, Frame
from sdl.errors import MissingColumn, SdlError, did_you_mean
from sdl.sql.arrow import from_arrow, from_arrow_schema, to_arrow, to_arrow_schema
from sdl.sql.schemas import by_name, require_distinct_names
from sdl.sql.types import Schema
from sdl.transformers.python.casts import LossyCast, exactly, narrowed
from sdl.transformers.python.failures import BadResult
from sdl.transformers.python.from_pandas import from_pandas

BATCH_ROWS = 100_000


class Results:
    def __init__(
        self,
        engine: Engine,
        inputs: Iterable[Schema],
        declared: DeclaredSchema | None,
        key: str = "outputSchema",
    ) -> None:
        """`key` is the attribute that declares the columns."""
        self._key = key
        self._engine = engine
        self._declared = declared
        known = [*inputs, declared.columns] if declared else inputs
        self._expected: Mapping[str, pa.DataType] = {
            field.name.lower(): to_arrow(field.type) for schema in known for field in schema
        }
        self._scale = max((getattr(kind, "scale", 0) for kind in self._expected.values()), default=0)

    def table(self, result: object) -> pa.Table:
        if isinstance(result, pd.DataFrame):
            table = from_pandas(result, self._expected)
        elif isinstance(result, pa.Table | pa.RecordBatch):
            table = pa.table(result)
        else:
            hint = "end the function with: return df" if result is None else None
            if isinstance(result, pd.Series):
                hint = f"use to_frame() or reset_index(); if only empty data gives one, declare {self._key}"
            raise BadResult(f"it is {described(result)}, not a DataFrame or an Arrow table", hint=hint)
        too_wide = [(at, f.name) for at, f in enumerate(table.schema) if pa.types.is_decimal256(f.type)]
        for at, name in too_wide:
            try:
                table = table.set_column(at, name, narrowed(table.column(at), self._scale))
            except pa.ArrowException as error:
                raise BadResult(f'its column "{name}" needs more than 38 digits') from error
        return self._as_declared(table, self._declared) if self._declared else table

    def tables(self, returned: Iterable[object]) -> Iterator[pa.Table]:
        """Those with rows, whose types can be trusted, or else one without."""
        last, has_rows = None, False
        for result in returned:
            if (last := self.table(result)).num_rows:
                has_rows = True
                yield last
        if not has_rows:
            yield self.table(pa.table({})) if last is None else last

    def frame(self, table: pa.Table, guessed: bool) -> Frame:
        schema = _schema_of(table)
        return self._engine.empty(schema, guessed=True) if guessed else self._engine.from_arrow(table)

    def spooled(self, tables: Iterator[pa.Table]) -> Frame:
        """A later batch may need wider types, as when a column had only nulls so far."""
        pending = [next(tables)]
        schema = _schema_of(pending[0])

        def while_they_fit(earlier: Iterable[pa.RecordBatch], schema: Schema) -> Iterator[pa.RecordBatch]:
            for table in chain(map(pa.table, earlier), [pending.pop()], tables):
                if widened(schema, _schema_of(table)) != schema:
                    pending.append(table)
                    return
                yield from self._cast(table, schema, "the type of the other batches").to_batches()

        frame = self._engine.from_batches(while_they_fit((), schema), schema)
        while pending:
            schema = widened(schema, _schema_of(pending[0]))
            earlier = self._engine.batches(frame, BATCH_ROWS)
            frame = self._engine.from_batches(while_they_fit(earlier, schema), schema)
        return frame

    def _as_declared(self, table: pa.Table, declared: DeclaredSchema) -> pa.Table:
        if not table.num_rows:  # A function may return early, with any columns.
            return to_arrow_schema(declared.columns).empty_table()
        found = Counter(name.lower() for name in table.column_names)
        for name in declared.columns.names:
            if name.lower() not in found:
                hint = did_you_mean(name, table.column_names) or f"it has {', '.join(table.column_names)}"
                raise BadResult(f'it lacks the column "{name}" of {self._key}', declared.span, hint)
        for name in table.column_names:
            if not declared.columns.find(name) or found[name.lower()] > 1:
                hint = "declare it, or drop it in the function"
                raise BadResult(f'it has a column "{name}" beyond those of {self._key}', declared.span, hint)
        return self._cast(table, declared.columns, f"the type in {self._key}")

    def _cast(self, table: pa.Table, schema: Schema, reason: str) -> pa.Table:
        columns = dict(zip(map(str.lower, table.column_names), table.columns, strict=True))
        arrays = []
        for field in schema:
            values = columns[field.name.lower()]
            try:
                arrays.append(exactly(values, to_arrow(field.type), self._engine.settings.time_zone))
            except LossyCast as error:
                raise BadResult(
                    f'its column "{field.name}" is {from_arrow(values.type, field.name)} and does not fit '
                    f"{field.type}, {reason}: {error}",
                    self._declared.span if self._declared else None,
                    "round or convert it in the function",
                ) from error
        return pa.Table.from_arrays(arrays, schema.names)


def described(value: object) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


def _schema_of(table: pa.Table) -> Schema:
    if not table.num_columns:
        raise BadResult("it has no columns", hint="return them even without rows, or declare them")
    try:
        schema = from_arrow_schema(table.schema)
        require_distinct_names(schema)
    except SdlError as error:
        hint = "rename one of them" if isinstance(error, MissingColumn) else error.hint
        raise BadResult(error.message, hint=hint) from error
    return schema


def widened(schema: Schema, later: Schema) -> Schema:
    found = by_name(later)
    hint = "every batch needs the same columns and types; a declared schema fixes them"
    if odd := found.keys() ^ by_name(schema).keys():
        raise BadResult(f'only some of its batches have the column "{min(odd)}"', hint=hint)
    other = pa.schema([(field.name, to_arrow(found[field.name.lower()].type)) for field in schema])
    try:
        return from_arrow_schema(
            pa.unify_schemas([to_arrow_schema(schema), other], promote_options="permissive")
        )
    except pa.ArrowException as error:
        raise BadResult(f"its batches differ in type: {error}", hint=hint) from error
