"""JSON from the core's own structs, and their schemas for OpenAPI."""

from typing import Any

import msgspec
from fastapi import Response

COMPONENTS: dict[str, Any] = {}
"""The schemas that `gives` has referred to."""


def as_json(content: object) -> bytes:
    return msgspec.json.encode(content, enc_hook=str)


def json_reply(content: bytes, status: int = 200) -> Response:
    return Response(content, status, media_type="application/json")


def reply(content: object, status: int = 200) -> Response:
    return json_reply(as_json(content), status)


def gives(type: Any, status: int = 200) -> dict[int | str, dict[str, Any]]:
    (schema,), components = msgspec.json.schema_components([type], ref_template="#/components/schemas/{name}")
    COMPONENTS.update(components)
    return {status: {"content": {"application/json": {"schema": schema}}}}
