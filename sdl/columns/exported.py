"""The file with the schemas that `sdl schemas export` has found. It holds names and types alone."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from sdl.errors import SdlError
from sdl.source import Source
from sdl.sql.ddl import parse_schema, to_ddl
from sdl.sql.types import Schema
from sdl.stored import damaged, decode_stored

FORMAT_VERSION = 1
_REPAIR = "restore the file from version control, or delete it and run sdl schemas export"


class _Content(msgspec.Struct, rename="camel"):
    version: int
    data_objects: dict[str, list[str]]
    """Each column as DDL, so that it has a line to itself."""


def read_schemas(path: Path) -> dict[str, Schema]:
    """Empty if there is no file."""
    content = ""
    try:
        content = path.read_text("utf-8-sig")
        entries = decode_stored(
            content, _Content, FORMAT_VERSION, "the export of schemas", _REPAIR
        ).data_objects
        return {id: parse_schema(", ".join(columns)) for id, columns in entries.items()}
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeError) as error:
        problem = damaged("the export of schemas", error, _REPAIR)
    except SdlError as error:
        problem = SdlError(error.message, hint=error.hint or _REPAIR)
    problem.span = Source(str(path), content).locate(0, 0)
    raise problem


def as_file(schemas: Mapping[str, Schema]) -> bytes:
    entries = {id: [to_ddl(Schema((field,))) for field in schemas[id]] for id in sorted(schemas)}
    return msgspec.json.format(msgspec.json.encode(_Content(FORMAT_VERSION, entries))) + b"\n"
