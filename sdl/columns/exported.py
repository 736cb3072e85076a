"""The file with the schemas that `sdl schemas export` has found. It holds names and types alone."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from sdl.errors import SdlError
from sdl.source import Source
from sdl.sql.ddl import parse_schema, to_ddl
from sdl.sql.types import Schema

VERSION = 1
_REPAIR = "restore the file from version control, or delete it and run sdl schemas export"


class _Header(msgspec.Struct):
    version: int


class _Content(_Header, rename="camel"):
    data_objects: dict[str, list[str]]
    """Each column as DDL, so that it has a line to itself."""


def read_schemas(path: Path) -> dict[str, Schema]:
    """Empty if there is no file."""
    place = Source(str(path), "").locate(0, 0)
    try:
        content = path.read_text("utf-8-sig")
        place = Source(str(path), content).locate(0, 0)
        version = msgspec.json.decode(content, type=_Header).version
        entries = msgspec.json.decode(content, type=_Content).data_objects if version == VERSION else {}
        schemas = {id: parse_schema(", ".join(columns)) for id, columns in entries.items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, msgspec.DecodeError, SdlError) as error:
        reason = error.message if isinstance(error, SdlError) else error
        raise SdlError(f"the exported schemas cannot be read: {reason}", place, _REPAIR) from error
    if version != VERSION:
        message = f"the exported schemas have version {version}, but this sdl reads version {VERSION}"
        raise SdlError(message, place, "update sdl")
    return schemas


def as_file(schemas: Mapping[str, Schema]) -> bytes:
    entries = {id: [to_ddl(Schema((field,))) for field in schemas[id]] for id in sorted(schemas)}
    return msgspec.json.format(msgspec.json.encode(_Content(VERSION, entries))) + b"\n"
