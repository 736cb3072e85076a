"""Parquet and its options."""

from collections.abc import Mapping
from typing import ClassVar

from sdl.engines.formats.common import FILE_OPTIONS, Format
from sdl.engines.formats.options import IGNORED, Option, one_of, only

_CODECS = {codec: codec for codec in ("snappy", "gzip", "zstd", "brotli", "lz4_raw", "uncompressed")}
_COMPRESSION = Option("compression", one_of(_CODECS | {"none": "uncompressed", "lz4": "lz4_raw"}))
_NO_REBASE = only("CORRECTED", "EXCEPTION", hint="dates follow the proleptic Gregorian calendar")


class ParquetFormat(Format, frozen=True, kw_only=True):
    name: ClassVar[str] = "parquet"
    keeps_types: ClassVar[bool] = True
    endings: ClassVar[tuple[str, ...]] = ("parquet", "parq", "pq", "pqt")
    option_table: ClassVar[Mapping[str, Option]] = {
        **FILE_OPTIONS,
        "parquet.compression": _COMPRESSION,
        "compression": _COMPRESSION,
        "datetimeRebaseMode": _NO_REBASE,
        "int96RebaseMode": _NO_REBASE,
        "parquet.block.size": IGNORED,
        "parquet.bloom.filter.enabled": IGNORED,
        "parquet.dictionary.page.size": IGNORED,
        "parquet.enable.dictionary": IGNORED,
        "parquet.page.size": IGNORED,
    }

    compression: str = "snappy"
    file_bytes: int | None = None
    """A file is closed once it is about this large."""
    field_ids: tuple[tuple[tuple[str, ...], int], ...] = ()
    """For every field or none: its lower-case path and its ID. Arrays have an `element`, maps a `key` and
    a `value`."""
