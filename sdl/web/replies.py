"""Replies from the core's own structs and logs, and their schemas for OpenAPI."""

from pathlib import Path
from typing import Any

import msgspec
from fastapi import Response

from sdl.run.watch.log_files import read_log

COMPONENTS: dict[str, Any] = {}
"""The schemas that `gives` has referred to."""


def as_json(content: object) -> bytes:
    return msgspec.json.encode(content, enc_hook=str)


def json_reply(content: bytes, status: int = 200) -> Response:
    return Response(content, status, media_type="application/json")


def reply(content: object, status: int = 200) -> Response:
    return json_reply(as_json(content), status)


def log_reply(file: Path, offset: int) -> Response:
    start = offset if offset >= 0 else max(0, (file.stat().st_size if file.exists() else 0) + offset)
    content = read_log(file, start)
    return Response(content, media_type="text/plain", headers={"X-Next-Offset": str(start + len(content))})


def gives(type: Any, status: int = 200) -> dict[int | str, dict[str, Any]]:
    (schema,), components = msgspec.json.schema_components([type], ref_template="#/components/schemas/{name}")
    COMPONENTS.update(components)
    return {status: {"content": {"application/json": {"schema": schema}}}}
