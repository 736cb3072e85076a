"""Avro files, whose records fastavro decodes."""

from sdl.engines.codecs.avro.reading import infer_schema, read
from sdl.engines.codecs.avro.writing import write

__all__ = ["infer_schema", "read", "write"]
