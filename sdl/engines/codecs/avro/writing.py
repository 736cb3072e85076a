"""Arrow batches as an Avro file."""

import json
from collections.abc import Iterable
from typing import IO

import pyarrow as pa
from fastavro.schema import SchemaParseException, parse_schema

from sdl.engines.base import EngineError
from sdl.engines.codecs.avro import encoding
from sdl.engines.codecs.avro.container import Writer
from sdl.engines.codecs.avro.fitting import fitted, path_of
from sdl.engines.codecs.columns import Place, lost, rebuilt, text_of, try_cast
from sdl.engines.formats.avro import AvroFormat
from sdl.engines.formats.avro_schemas import parse_avro_schema, to_avro
from sdl.sql import types
from sdl.sql.types import DataType, Schema

_BLOCK_BYTES = 256 << 10


def write(
    avro: AvroFormat, stream: IO[bytes], schema: Schema, batches: Iterable[pa.RecordBatch], zone: str
) -> None:
    text = avro.avro_schema or json.dumps(to_avro(schema, avro.record_name, avro.namespace))
    try:
        target = parse_avro_schema(text)
        parse_schema(target.wire)  # It also checks enums' symbols and decimals' sizes.
    except (ValueError, SchemaParseException) as error:
        raise EngineError(f"cannot write an Avro schema: {error}") from error

    def on_the_wire(values: pa.Array, data_type: DataType, place: Place) -> pa.Array:
        values = fitted(values, data_type, place, target.defaults)
        if path_of(place) in target.millis:
            millis = try_cast(values, pa.timestamp("ms", values.type.tz))
            place.refuse(lost(values, millis), values, "has digits beyond milliseconds", "use date_trunc")
            values = millis
        if data_type in types.DATETIMES:
            return values.view(pa.int32() if data_type == types.DATE else pa.int64())
        if not types.is_nested(data_type):
            return values
        # What is missing or a default comes whole.
        return rebuilt(values, data_type, place, on_the_wire)

    writer = Writer(stream, text, avro.codec)
    for batch in batches:
        place = Place.of_batch(len(batch))
        wire = rebuilt(batch.to_struct_array(), target.columns, place, on_the_wire)
        records = encoding.records(wire, target.wire, place)
        step = max(1, len(batch) * _BLOCK_BYTES // max(records.nbytes, 1))
        for start in range(0, len(batch), step):
            block = records[start : start + step]
            writer.add_block(len(block), text_of(block))
