"""HistorizeAction and DeduplicateAction. Their loaders are imported only by a run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar

from msgspec import field

from sdl.actions.loaders import Loader
from sdl.actions.one_to_one import OneToOneAction
from sdl.config.model import Ref, Text
from sdl.context import Context
from sdl.dataobjects.base import FrameTarget, SaveMode, Writable
from sdl.dataobjects.changes import TransactionalTable
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.expressions import Expression
from sdl.storage.partitions import Partitions


class KeyedAction(OneToOneAction, frozen=True, kw_only=True):
    output_id: Ref[TransactionalTable]
    """The table to write. It needs a `table.primaryKey`, and its `saveMode` does not count."""
    ignore_old_deleted_columns: bool = False
    """Drops the columns that the input no longer has from all stored rows."""
    ignore_old_deleted_nested_columns: bool = False
    """The same for the fields of structs."""

    def save_mode(self, output: Writable) -> SaveMode:
        return "Merge"

    def stamped(self, context: Context, frame: Frame) -> Frame:
        """With the technical columns, so that the output's checks see rows as they are stored."""
        raise NotImplementedError

    def transform(
        self, context: Context, frames: Mapping[str, Frame], partitions: Partitions
    ) -> dict[str, Frame]:
        results = super().transform(context, frames, partitions)
        return {id: self.stamped(context, frame) for id, frame in results.items()}


class DeduplicateAction(KeyedAction, frozen=True, kw_only=True):
    """Keeps the latest row of each key, also of keys that have left the source."""

    update_captured_column_only_when_changed: bool = False
    """Leaves a stored row and its `dl_ts_captured` alone unless a value differs."""

    def stamped(self, context: Context, frame: Frame) -> Frame:
        from sdl.actions.keyed.latest import stamped

        return stamped(context, frame)

    def loader(self, output: FrameTarget) -> Loader:
        from sdl.actions.keyed.latest import LatestLoader

        return LatestLoader(self)


class HistorizeAction(KeyedAction, frozen=True, kw_only=True):
    """Keeps every version of each key, valid from `dl_ts_captured` to `dl_ts_delimited`."""

    keeps_history: ClassVar[bool] = True

    historize_blacklist: tuple[Text, ...] = ()
    """Columns whose change alone makes no new version."""
    historize_whitelist: tuple[Text, ...] | None = None
    """The only columns whose change makes a new version."""
    filter_clause: Expression | None = None
    """A key that the input lacks is closed only if its stored row meets this condition."""
    merge_mode_additional_join_predicate: Expression | None = None
    """As `filterClause`; it calls the stored row `existing`."""
    cdc_column: Text | None = field(default=None, name="mergeModeCDCColumn")
    """Makes the input a list of changes, in which this column tells deletes. It is not stored."""
    cdc_deleted_value: str | None = field(default=None, name="mergeModeCDCDeletedValue")
    """The value of `mergeModeCDCColumn` that marks a delete."""
    valid_from_column: Text | None = None
    """Makes the input a list of changes, each valid from this column's timestamp. A key can have
    several, in any order."""
    allow_empty_snapshot: bool = False
    """Lets an input without rows close every key. Otherwise it fails."""
    complete_snapshot: bool = False
    """Closes all keys that the input lacks even if only a part of it is read, as when each partition
    holds one day's full delivery."""

    @property
    def reads_changes(self) -> bool:
        """As opposed to snapshots, in which a missing key is gone."""
        return self.cdc_column is not None or self.valid_from_column is not None

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        if self.historize_whitelist is not None:
            span = self.span_of("historize_whitelist")
            if self.historize_blacklist:
                yield SdlError("give historizeWhitelist or historizeBlacklist, not both", span)
            elif not self.historize_whitelist:
                yield SdlError("historizeWhitelist is empty", span, "leave it out to compare all columns")
        if (self.cdc_column is None) != (self.cdc_deleted_value is None):
            given = "cdc_column" if self.cdc_column else "cdc_deleted_value"
            yield SdlError(
                "mergeModeCDCColumn and mergeModeCDCDeletedValue need each other", self.span_of(given)
            )
        if self.complete_snapshot and self.reads_changes:
            message = "with mergeModeCDCColumn or validFromColumn, the input holds changes and is no snapshot"
            yield SdlError(message, self.span_of("complete_snapshot"), "remove completeSnapshot")

    def stamped(self, context: Context, frame: Frame) -> Frame:
        from sdl.actions.keyed.history import stamped

        return stamped(context, frame, self.valid_from_column)

    def loader(self, output: FrameTarget) -> Loader:
        if self.valid_from_column is not None:
            from sdl.actions.keyed.events import EventLoader

            return EventLoader(self)
        from sdl.actions.keyed.snapshots import SnapshotLoader

        return SnapshotLoader(self)
