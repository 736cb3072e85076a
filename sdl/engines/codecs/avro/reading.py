"""Avro files as Arrow batches."""

import lzma
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
from fastavro.schema import SchemaParseException

from sdl.engines.codecs.avro.container import Reader
from sdl.engines.codecs.avro.fitting import fitted, path_of
from sdl.engines.codecs.columns import Misfit, Place, lost, rebuilt, rebuilt_fields, try_cast
from sdl.engines.codecs.inputs import Input
from sdl.engines.formats.avro import AvroFormat
from sdl.engines.formats.avro_schemas import AvroSchema, parse_avro_schema
from sdl.sql.arrow import to_arrow
from sdl.sql.schemas import united
from sdl.sql.types import DataType, Field, Schema

_BATCH_BYTES = 2 << 20
_BATCH_ROWS = 32_768
_DAMAGE = (
    EOFError,
    LookupError,
    ArithmeticError,
    MemoryError,
    UnicodeError,
    struct.error,
    zlib.error,
    lzma.LZMAError,
)


@contextmanager
def _opened(file: Input) -> Iterator[tuple[Reader, AvroSchema]]:
    with file.open() as stream:
        try:
            reader = Reader(stream)
            try:
                stored = parse_avro_schema(reader.schema)
            except ValueError as error:
                raise file.error(f"its schema cannot be read: {error}") from error
            yield reader, stored
        except _DAMAGE as error:
            raise file.error("cannot be read: it is cut off or damaged", "get a whole copy of it") from error
        except (ValueError, SchemaParseException) as error:
            raise file.error(f"cannot be read: {error}") from error


def infer_schema(avro: AvroFormat, files: Sequence[Input]) -> Schema:
    if avro.avro_schema:
        return parse_avro_schema(avro.avro_schema).columns
    columns: dict[str, tuple[Field, Input]] = {}
    for file in files:
        with _opened(file) as (_, stored):
            for field in stored.columns:
                known, origin = columns.get(field.name.lower(), (field, file))
                if not (both := united(known.type, field.type)):
                    problem = (
                        f'column "{field.name}" has the type {field.type}, but {known.type} in {origin.path}'
                    )
                    raise file.error(problem, "read the files as separate data objects")
                columns[field.name.lower()] = Field(known.name, both), origin
    return Schema(tuple(field for field, _ in columns.values()))


def read(
    avro: AvroFormat, file: Input, schema: Schema, zone: str, declared: bool
) -> Iterator[pa.RecordBatch]:
    fit = partial(fitted, defaults=parse_avro_schema(avro.avro_schema).defaults if avro.avro_schema else {})
    with _opened(file) as (reader, stored):
        if declared and not any(map(stored.columns.find, schema.names)):
            hint = f"its columns are {', '.join(stored.columns.names)}"
            raise file.error("the file has none of the columns of `schema`", hint)

        def in_micros(values: pa.Array, _: DataType, place: Place) -> pa.Array:
            if path_of(place) not in stored.millis:
                return values
            micros = try_cast(values.view(pa.timestamp("ms", values.type.tz)), values.type)
            place.refuse(lost(values, micros), values.view(pa.int64()), "is beyond the range of timestamps")
            return micros

        before = 0
        for records in _batches(reader, stored):
            file.check()
            place, rows = Place.of_batch(len(records)), pa.array(records, to_arrow(stored.columns))
            try:
                if stored.millis:
                    rows = rebuilt(rows, stored.columns, place, in_micros)
                yield place.batch(rebuilt_fields(rows, schema, place, fit), schema)
            except Misfit as misfit:
                raise file.error(misfit.problem, misfit.hint, f"record {before + misfit.row + 1}") from None
            before += len(records)


def _batches(reader: Reader, stored: AvroSchema) -> Iterator[list[Any]]:
    records: list[Any] = []
    total = 0
    for block, size in reader.blocks(stored.wire):
        records += block
        total += size
        if total >= _BATCH_BYTES or len(records) >= _BATCH_ROWS:
            yield records
            records, total = [], 0
    if records:
        yield records
