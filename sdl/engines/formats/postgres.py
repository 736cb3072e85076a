"""The text that PostgreSQL's COPY sends and takes."""

from typing import ClassVar

from sdl.engines.formats.common import Format


class CopyTextFormat(Format, frozen=True, kw_only=True):
    """Its first line is not a row."""

    name: ClassVar[str] = "postgres"

    longest_line: int = 0
    """In bytes; an upper bound will do."""
    unbounded: frozenset[str] = frozenset()
    """The columns whose numbers may have more digits than their type, and are then refused."""
    subject: str = "the database"
    hint: str = ""
    """These two complete the message for a value that does not fit."""
