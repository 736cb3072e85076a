"""Columns from an Avro schema, an XSD or a JSON Schema: `provider#path;rowTag;...`. Only files are read."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from sdl.config.model import Text
from sdl.dataobjects.schema_files.documents import read_json
from sdl.dataobjects.schema_files.outlines import Outline, row_schema
from sdl.engines.formats.options import boolean, count
from sdl.errors import SdlError
from sdl.sql.types import Schema

Value = TypeVar("Value")

PARTS = {
    "avroSchemaFile": ("path", "rowTag"),
    "jsonSchemaFile": ("path", "rowTag", "strictTyping", "additionalPropertiesDefault"),
    "xsdFile": ("path", "rowTag", "maxRecursion", "jsonCompatibility"),
}


class _Parts:
    """What follows the `#`, each part with its place in the config."""

    def __init__(self, provider: str, text: Text) -> None:
        names = PARTS[provider]
        self._given: dict[str, Text] = {}
        for position, part in enumerate(re.finditer(r"[#;]([^;]*)", text)):
            value = Text(part[1].strip(), text.locate(*part.span(1)))
            if value and position >= len(names):
                raise SdlError(f"{provider} has too many parts", value.span, f"they are {';'.join(names)}")
            if value:
                self._given[names[position]] = value
        if "path" not in self._given:
            raise SdlError(f"{provider} needs a file", text.span, f"write {provider}#{';'.join(names)}")
        self.path = self._given["path"]
        self.row_tag = self._given.get("rowTag")

    def get(self, name: str, parse: Callable[[str], Any], default: Value) -> Value:
        if name not in self._given:
            return default
        try:
            value: Value = parse(self._given[name])
        except ValueError as error:
            part = self._given[name]
            raise SdlError(f'{name} cannot be "{part}"', part.span, str(error)) from None
        return value


def provided_schema(provider: str, text: Text) -> Schema:
    """`provider` is a key of `PARTS`."""
    parts = _Parts(provider, text)
    path = parts.path.existing_file(parts.path)
    try:
        return row_schema(_outline(provider, path, parts), parts.row_tag)
    except RecursionError:
        raise SdlError(f"{path} nests too deeply", parts.path.span) from None
    except SdlError as error:
        if error.span:
            raise
        message = error.message if error.message.startswith(str(path)) else f"{path}: {error.message}"
        raise SdlError(message, parts.path.span, error.hint) from error


def _outline(provider: str, path: Path, parts: _Parts) -> Outline:
    if provider == "xsdFile":
        from sdl.dataobjects.schema_files.xsd import Xsd

        plural = parts.get("jsonCompatibility", boolean, False)
        return Xsd(path, parts.get("maxRecursion", count, 10), plural).outline()
    if provider == "jsonSchemaFile":
        from sdl.dataobjects.schema_files.json_schema import JsonSchema

        strict = parts.get("strictTyping", boolean, False)
        return JsonSchema(path, strict, parts.get("additionalPropertiesDefault", boolean, False)).outline()
    from sdl.engines.formats.avro_schemas import AvroSchema

    try:
        return AvroSchema(read_json(path)).columns
    except ValueError as error:
        raise SdlError(str(error)) from None
