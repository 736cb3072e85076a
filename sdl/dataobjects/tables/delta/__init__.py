"""Delta Lake tables. The library keeps the log; the engine reads and writes the files."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, cast

from sdl.config.model import Count, Ref, Text
from sdl.connections.tables import DeltaLakeTableConnection
from sdl.context import Context
from sdl.dataobjects.increments import Increment
from sdl.dataobjects.tables.store import Snapshot
from sdl.dataobjects.tables.versioned import VersionedTable

if TYPE_CHECKING:
    from sdl.dataobjects.tables.delta.snapshot import DeltaSnapshot
    from sdl.dataobjects.tables.delta.store import DeltaStore

_WEEK = 7 * 24


class DeltaLakeTableDataObject(VersionedTable, frozen=True, kw_only=True):
    """A Delta Lake table, found by its folder."""

    connection_id: Ref[DeltaLakeTableConnection] | None = None
    """Gives the database and the prefix of `path`."""
    options: Mapping[str, Text] = {}
    """`userMetadata` is the note on each commit. With `partitionOverwriteMode = static`, Overwrite needs
    partition values. Keys that start with `delta.` are the properties of a new table."""
    retention_period: Count | None = None
    """Hours. After each write, the files that only older versions need are deleted."""

    @cached_property
    def store(self) -> DeltaStore:
        from sdl.dataobjects.tables.delta.store import DeltaStore

        properties = {key: str(value) for key, value in self.options.items() if key.startswith("delta.")}
        if self.retention_period and self.retention_period > _WEEK:  # The log would forget removed files.
            properties.setdefault(
                "delta.deletedFileRetentionDuration", f"interval {self.retention_period} hours"
            )
        return DeltaStore(self.location, self.partitions, properties, self.option("usermetadata"))

    @property
    def retention_hours(self) -> int | None:
        return self.retention_period

    def unknown_option(self, key: str) -> str | None:
        if key.lower() == "usermetadata" or key.startswith("delta."):
            return None
        return "the options are partitionOverwriteMode, userMetadata and delta.* table properties"

    def increment(self, context: Context, now: Snapshot, state: str | None) -> Increment:
        from sdl.dataobjects.tables.delta.increments import read_since

        return read_since(context, self.store, cast("DeltaSnapshot", now), state)
