"""What an action, or a whole run, tells about its outcome."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import msgspec


class Facts(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    component: str
    """The ID of the action, or the name of the application."""
    status: str
    phase: str
    """The last that it reached."""
    started_at: datetime | None = None
    completed_at: datetime | None = None
    duration: float | None = None
    """In seconds."""
    message: str | None = None
    row_count: int | None = None
    """Written; None where rows are not counted, as for a copied file."""
    tries: int | None = None
    metrics: Mapping[str, Any] = {}
    """The main output's by their name, and any other's as `<output>.<name>`."""

    def texts(self) -> dict[str, str]:
        """By the names that templates use."""
        values: dict[str, Any] = msgspec.to_builtins(self, enc_hook=str)
        values |= {f"metrics.{name}": value for name, value in values.pop("metrics").items()}
        return {name: _text(value) for name, value in values.items()}


FACT_NAMES = tuple(field.encode_name for field in msgspec.structs.fields(Facts) if field.name != "metrics")


def _text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


class RunIdentity(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    application: str
    feed: str
    environment: str | None = None
    run_id: int | None = None
    attempt_id: int | None = None
    """Both are None until the run has looked at its state."""
    log_file: str = ""

    def texts(self) -> dict[str, str]:
        return {name: _text(value) for name, value in msgspec.to_builtins(self, enc_hook=str).items()}


IDENTITY_NAMES = tuple(field.encode_name for field in msgspec.structs.fields(RunIdentity))
