"""Puts a write into a Delta table's log.

The library cannot take every write as one commit. Where it takes several, only the last changes rows,
and only that has the ID of the write.
"""

import json
import math
import os
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import deltalake
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from sdl.dataobjects.tables.delta.entries import write_entry
from sdl.dataobjects.tables.delta.library import open_table, storage_options, table_uri
from sdl.dataobjects.tables.delta.schema import describe, parts
from sdl.dataobjects.tables.delta.snapshot import DeltaSnapshot
from sdl.dataobjects.tables.delta.statistics import statistics
from sdl.dataobjects.tables.store import TableCommit, TableFile
from sdl.sql.types import Schema
from sdl.storage.location import Location, flush_names
from sdl.storage.staging import Staging
from sdl.storage.stamps import note_name

_NEW_TABLE = {
    # Each run reads the commits since the last checkpoint, by default up to 100.
    "delta.checkpointInterval": "10",
    # By default only 32 columns have statistics, and a history's validity comes last.
    "delta.dataSkippingNumIndexedCols": "-1",
}
_COMPACTION = "sdlCompaction"
_WRITE = "sdlWrite"
_SEARCHED_COMMITS = 200
_KEEP_ROWS = (
    "ADD ",
    "CHANGE ",
    "DROP ",
    "OPTIMIZE",
    "RENAME ",
    "REORG",
    "SET ",
    "UNSET ",
    "UPGRADE ",
    "VACUUM ",
)
"""How the names of operations start that change no row."""


def last_change(table: deltalake.DeltaTable) -> datetime | None:
    for entry in table.history():
        if "timestamp" in entry and not (
            entry.get(_COMPACTION) or entry.get("operation", "").startswith(_KEEP_ROWS)
        ):
            return datetime.fromtimestamp(entry["timestamp"] / 1000, UTC)
    return None


def has_write(table: deltalake.DeltaTable, write_id: str) -> bool:
    return any(entry.get(_WRITE) == write_id for entry in table.history(_SEARCHED_COMMITS))


def notes_of(staging: Staging) -> dict[str, str]:
    """For the commit that publishes the write."""
    return {_WRITE: staging.id, **(staging.stamp.note if staging.stamp else {})}


def stamped_at(table: deltalake.DeltaTable, key: str) -> int | None:
    """A RESTORE is a commit of its own, and leaves those that it undoes in the log."""
    last_version = last_time = math.inf
    for entry in table.history(_SEARCHED_COMMITS):
        if entry["version"] > last_version or entry.get("timestamp", 0) > last_time:
            continue
        if moment := entry.get(note_name(key)):
            return int(moment)
        if entry.get("operation") == "RESTORE":
            goal = entry.get("operationParameters", {})
            if goal.get("version") is not None:
                last_version = int(goal["version"])
            elif goal.get("datetime"):
                last_time = int(goal["datetime"])
            else:  # Spark notes a time without its zone.
                return None
    return None


class LogWriter:
    def __init__(self, location: Location, user_metadata: str, changes_rows: bool) -> None:
        self._location = location
        self._info = {"userMetadata": user_metadata, **({} if changes_rows else {_COMPACTION: True})}

    @property
    def _notes(self) -> deltalake.CommitProperties:
        # Without retries, any commit since the base is a conflict: this write may rest on what it changed.
        return deltalake.CommitProperties(self._info, max_commit_retries=0)

    def create(
        self,
        schema: Schema,
        partition_by: list[str],
        files: Sequence[TableFile],
        properties: Mapping[str, str],
        notes: Mapping[str, str],
    ) -> None:
        self._info |= notes
        create_table_with_add_actions(
            table_uri(self._location),
            deltalake.Schema.from_json(json.dumps(describe(schema))),
            _adds(files, schema, True),
            partition_by=partition_by,
            configuration={**_NEW_TABLE, **properties},
            storage_options=storage_options(self._location),
            commit_properties=self._notes,
        )
        self._flush(0)

    def _flush(self, version: int) -> None:
        """The library leaves what it has written to the system, which a power cut would undo."""
        if self._location.is_local:
            log = f"{self._location.path}/_delta_log"
            entry, checkpoint = (f"{log}/{version:020}.{end}" for end in ("json", "checkpoint.parquet"))
            others = [checkpoint, f"{log}/_last_checkpoint"] if os.path.exists(checkpoint) else []
            self._location.flush([entry, *filter(os.path.exists, others)])
            flush_names(log)

    def extend(self, base: DeltaSnapshot, commit: TableCommit, notes: Mapping[str, str]) -> None:
        if base.login != storage_options(self._location):  # A temporary one has run out meanwhile.
            base.table = open_table(self._location, base.table.version())
        table, added, removed = base.table, commit.added, commit.removed
        description = describe(commit.schema, base.description)
        schema = deltalake.Schema.from_json(json.dumps(description))
        by_library = not any(map(base.library_misspells, removed))

        def transact(mode: str, actions: list[Any], **options: Any) -> None:
            version, columns = table.version(), table.metadata().partition_columns
            if by_library:
                table.create_write_transaction(
                    actions, mode, schema, columns, commit_properties=self._notes, **options
                )
                self._flush(version + 1)
            else:
                write_entry(base, actions, description, self._info)
            table.load_as_version(version + 1)

        if commit.schema != base.schema:
            if "timestamp_ntz" in parts(description) and "timestampNtz" not in (
                table.protocol().reader_features or ()
            ):
                feature = deltalake.TableFeatures.TimestampWithoutTimezone
                table.alter.add_feature(feature, True, commit_properties=self._notes)
                self._flush(table.version())
        if commit.schema != base.schema and by_library:
            if len(removed) == len(base.files) and not commit.dropped:
                self._info |= notes
                transact("overwrite", _adds(added, commit.schema, True))
                return
            # Only an overwrite takes a schema, so this one replaces nothing. The old files fit the schema.
            transact("overwrite", [], partition_filters=[(base.schema.names[0], "in", [])])
        if commit.dropped:
            # The change data feed is to show just the rows that go, so they first get files of their own.
            parted = _adds([*commit.moved, *commit.dropped], commit.schema, False)
            transact("append", [*parted, *_removes(removed, False)])
            moved = {file.stored.name for file in commit.moved}
            added, removed = [file for file in added if file.stored.name not in moved], commit.dropped
        if added or removed:
            self._info |= notes
            changes = commit.changes_rows
            transact("append", [*_adds(added, commit.schema, changes), *_removes(removed, changes)])


def _adds(files: Sequence[TableFile], schema: Schema, changes_rows: bool) -> list[AddAction]:
    return [
        AddAction(
            file.stored.name,
            file.stored.size,
            file.stored.partition,
            int((file.stored.modified or time.time()) * 1000),
            changes_rows,
            statistics(file, schema),
        )
        for file in files
    ]


def _removes(files: Sequence[TableFile], changes_rows: bool) -> list[RemoveAction]:
    now = int(time.time() * 1000)
    stored = (file.stored for file in files)
    return [RemoveAction(file.name, changes_rows, now, file.size, dict(file.partition)) for file in stored]
