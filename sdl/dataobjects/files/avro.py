"""Avro files."""

from functools import cached_property
from typing import ClassVar

from sdl.dataobjects.files.base import FileDataObject
from sdl.dataobjects.files.formats import Options, format_of
from sdl.engines.formats import Format
from sdl.engines.formats.avro import AvroFormat


class AvroFileDataObject(FileDataObject, frozen=True, kw_only=True):
    """Avro files, whose columns are united by name. Needs the extra `avro`."""

    default_pattern: ClassVar[str] = "*.avro*"

    avro_options: Options = {}
    """Spark's Avro options, such as `compression` and `avroSchema`."""

    @cached_property
    def file_format(self) -> Format:
        return format_of(AvroFormat, self.avro_options)
