"""Avro and its options."""

import re
from collections.abc import Mapping
from typing import ClassVar

from sdl.engines.formats.avro_schemas import parse_avro_schema
from sdl.engines.formats.common import FILE_OPTIONS, Format
from sdl.engines.formats.options import IGNORED, Option, one_of, only
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.schemas import without
from sdl.sql.types import DataType, MapType, Schema, StructType

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_CODECS = {codec: codec for codec in ("snappy", "deflate", "bzip2", "xz", "zstandard")}
_STANDARD_UNIONS = only("false", hint="a union's fields are member0, member1 and so on")


def _name(text: str) -> str:
    if not all(map(_NAME.fullmatch, text.split("."))):
        raise ValueError("it must consist of letters, digits, _ and dots")
    return text


def _record_schema(text: str) -> str:
    if parse_avro_schema(text).wraps_value:
        raise ValueError("it must describe a record")
    if '"aliases"' in text:
        raise ValueError("aliases are not supported")
    return text


class AvroFormat(Format, frozen=True, kw_only=True):
    name: ClassVar[str] = "avro"
    keeps_types: ClassVar[bool] = True
    endings: ClassVar[tuple[str, ...]] = ("avro",)
    option_table: ClassVar[Mapping[str, Option]] = {
        **FILE_OPTIONS,
        "compression": Option(
            "codec", one_of(_CODECS | {"zstd": "zstandard", "none": "null", "uncompressed": "null"})
        ),
        "avroSchema": Option("avro_schema", _record_schema),
        "avroSchemaUrl": only(hint="give the text as `avroSchema`"),
        "recordName": Option("record_name", _name),
        "recordNamespace": Option("namespace", lambda text: text and _name(text)),
        "datetimeRebaseMode": only("CORRECTED", "EXCEPTION", hint="dates are proleptic Gregorian"),
        "enableStableIdentifiersForUnionType": _STANDARD_UNIONS,
        "ignoreExtension": IGNORED,
        "mode": only("FAILFAST"),
        "positionalFieldMatching": only("false", hint="fields are matched by name"),
        "recursiveFieldMaxDepth": only("-1"),
    }

    codec: str = "snappy"
    avro_schema: str | None = None
    """As JSON. Files are written with it, and read as if they had it."""
    record_name: str = "topLevelRecord"
    namespace: str = ""

    def _holds(self, data_type: DataType) -> bool:
        has_text_keys = not isinstance(data_type, MapType) or data_type.key == types.STRING
        return has_text_keys and super()._holds(data_type)

    def _check_names(self, struct: StructType) -> None:
        super()._check_names(struct)
        for name in struct.names:
            if not _NAME.fullmatch(name):
                hint = "rename it to ASCII letters, digits and _, as a StandardizeColNamesTransformer does"
                raise SdlError(f'Avro allows no field named "{name}"', hint=hint)

    def check_writable(self, schema: Schema) -> None:
        super().check_writable(schema)
        if self.avro_schema:
            if extra := without(schema, parse_avro_schema(self.avro_schema).columns.names).names:
                raise SdlError(
                    f'the option `avroSchema` lacks the column "{extra[0]}"', hint="add or drop it"
                )
