"""What the service asks an explorer process, and what comes back."""

from typing import Literal, NamedTuple

import msgspec

from sdl.jobs.site import Site
from sdl.web.diagrams import Diagram

Topic = Literal["column_names", "columns", "lineage", "stored_profile", "preview", "profile"]


class Briefing(NamedTuple):
    """The first message."""

    site: Site
    packed_config: bytes


class Question(NamedTuple):
    """The answer is JSON, or a `Failure`."""

    topic: Topic
    arguments: tuple[str | int, ...]


class Failure(NamedTuple):
    message: str
    traceback: str | None
    """Of an error that nobody has foreseen."""


class Column(msgspec.Struct):
    name: str
    type: str | None
    masked: bool


class Columns(msgspec.Struct, rename="camel"):
    columns: list[Column]
    is_open: bool
    """There may be more."""
    is_guessed: bool
    """The types may be others."""


class Rows(msgspec.Struct, rename="camel"):
    columns: list[Column]
    rows: list[list[str | None]]
    has_more: bool


class ColumnLink(msgspec.Struct):
    source: str
    target: str
    action: str | None
    how: str


class ColumnLineage(msgspec.Struct):
    column: str
    upstream: list[ColumnLink]
    downstream: list[ColumnLink]
    diagram: Diagram
