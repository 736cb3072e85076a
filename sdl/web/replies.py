"""JSON from the core's own structs, and their schemas for OpenAPI."""

from typing import Any

import msgspec
from fastapi import Response

COMPONENTS: dict[str, Any] = {}
"""The schemas that `gives` has referred to."""


def reply(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content, enc_hook=str), status, media_type="application/json")


def gives(type: Any, status: int = 200) -> dict[int | str, dict[str, Any]]:
    (schema,), components = msgspec.json.schema_components([type], ref_template="#/components/schemas/{name}")
    COMPONENTS.update(components)
    return {status: {"content": {"application/json": {"schema": schema}}}}
