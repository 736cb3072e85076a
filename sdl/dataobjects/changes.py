"""Tables that can remove some rows and add others in one commit.

History, deduplication and merge are written once, against this, for every kind of table.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import ClassVar, NamedTuple, Protocol

from sdl.context import Context
from sdl.dataobjects.base import FrameSource, FrameTarget, FrameWrite
from sdl.engines.base import Frame
from sdl.sql.types import Schema


class Bound(NamedTuple):
    """The rows whose timestamp `column` is at or after an instant, such as a history's open rows."""

    column: str
    start: datetime


OPEN_ROWS = Bound("dl_ts_delimited", datetime(9999, 12, 30, tzinfo=UTC))
"""Those of a history. Doomsday is later than this in every time zone."""


class Change(NamedTuple):
    schema: Schema
    """The table's columns afterwards. Kept rows are converted by name."""
    removed: Frame | None
    """Materialized; the `locator` columns of the stored rows that go."""
    added: Sequence[Frame]
    """In `schema`. Each is stored apart from the others, so that a `Bound` can skip it later."""
    delivered: Schema
    """The columns of the load."""
    bound: Bound | None = None
    """Kept rows that have to be rewritten are stored apart by this too."""
    tombstones: Frame | None = None
    """They replace the stored ones."""


class TableWrite(FrameWrite, Protocol):
    @property
    def stored_schema(self) -> Schema | None:
        """None if the table does not exist yet."""

    @property
    def locator(self) -> Schema:
        """Extra columns of `existing`, which together tell one stored row from all others."""

    def as_stored(self, frame: Frame, are_valid: bool = True) -> Frame:
        """New rows in the spelling that the table gives their values, such as a UUID's."""

    def existing(self, bound: Bound | None = None, keys: Frame | None = None) -> Frame:
        """The stored rows, then the locator. What lies outside the bound is not even scanned.

        Rows whose primary key is not among those of `keys` may be left out.
        """

    def tombstones(self, schema: Schema) -> Frame:
        """Deletes that a history keeps out of its readers' sight. Empty if they have other columns."""

    def stage_change(self, change: Change) -> None:
        """In place of `stage`. Publishing a change that changes nothing commits nothing."""


class TransactionalTable(FrameSource, FrameTarget, frozen=True, kw_only=True):
    capability: ClassVar[str] = "a transactional table"

    def stored_schema(self, context: Context) -> Schema | None:
        raise NotImplementedError

    def evolved(self, stored: Schema | None, wanted: Schema) -> Schema:
        """The columns of the table once it holds rows of `wanted` beside the stored ones.

        Raises where the table does not allow the change, or values would be lost.
        """
        raise NotImplementedError

    def check_change(self, context: Context, schema: Schema) -> Schema:
        """In init: raises if a `Change` to this schema cannot work, and gives the columns of a later read."""
        raise NotImplementedError

    def open_write(self, context: Context) -> AbstractContextManager[TableWrite]:
        raise NotImplementedError
