"""The column types that a folder remembers, since CSV and JSON files do not keep them."""

import json
import re
from functools import lru_cache

from sdl.errors import SdlError
from sdl.sql.ddl import parse_schema
from sdl.sql.spark_json import schema_of
from sdl.sql.types import Schema
from sdl.storage.commits import Commit
from sdl.storage.folder import StoredFile
from sdl.storage.location import Location

_OWN_NAME = re.compile(r"part-[0-9a-f]{22}-")
_CLOCK_SLACK = 2.0
"""Seconds; some file systems round modification times up."""
_parsed = lru_cache(maxsize=256)(parse_schema)


def own_file_name(write_id: str, number: int, suffix: str) -> str:
    return f"part-{write_id}-{number:05}{suffix}"


def is_described(file: StoredFile, commit: Commit | None) -> bool:
    """Whether `sdl` wrote the file, so that the commit's schema has all of its columns."""
    if commit is None or commit.schema is None or file.modified > commit.time + _CLOCK_SLACK:
        return False
    return _OWN_NAME.match(file.base_name) is not None or file.base_name in commit.own_names


def own_schema(commit: Commit | None) -> Schema | None:
    return _parsed(commit.schema) if commit and commit.schema else None


def sdlb_schema(location: Location) -> Schema | None:
    """What SDLB remembered when it last wrote the folder, in Spark's JSON form."""
    file = location / ".schema/currentSchema.json"
    if (content := file.read()) is None:
        return None
    try:
        return schema_of(json.loads(content))
    except (ValueError, LookupError, TypeError, SdlError) as error:
        raise SdlError(f"{file} holds no schema that sdl can read", hint="delete it") from error
