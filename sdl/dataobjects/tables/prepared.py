"""A table's commit that waits for the decision of a transaction, stored so that anyone can make it.

Its files stay in their staging folder, and the table's log knows nothing of them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import msgspec

from sdl.config.files import DATA_MARKER
from sdl.context import Context
from sdl.dataobjects.tables.store import Snapshot, Store, TableCommit, TableFile
from sdl.dataobjects.tables.tombstones import Tombstones
from sdl.errors import TransientError
from sdl.logs import log
from sdl.sql.ddl import parse_schema, to_ddl
from sdl.storage import decisions
from sdl.storage.folder import StoredFile
from sdl.storage.location import Location, StorageError
from sdl.storage.staging import PREPARED, Staging
from sdl.storage.stamps import Stamp
from sdl.stored import decode_stored

FORMAT_VERSION = 1


class _File(msgspec.Struct):
    path: str
    """Below the table's folder."""
    name: str
    size: int
    partition: dict[str, str | None]
    rows: int | None
    statistics: Mapping[str, Mapping[str, str]]
    hidden: tuple[str | None, ...]


class _Commit(msgspec.Struct):
    schema: str
    added: list[_File]
    removed: list[str]
    moved: list[str]
    dropped: list[_File]


class _Prepared(msgspec.Struct):
    version: int
    decision: str
    write_id: str
    commit: _Commit | None
    tombstones: str | None
    stamp: Stamp | None = None


def _file_of(store: Store) -> Location:
    return store.folder.location / DATA_MARKER / PREPARED


def _read(store: Store) -> _Prepared | None:
    file = _file_of(store)
    if (content := file.read()) is None:
        return None
    return decode_stored(content, _Prepared, FORMAT_VERSION, file, "delete it to undo that write")


def _paths(snapshot: Snapshot | None) -> set[str]:
    return set(snapshot.file_numbers) if snapshot else set()


def save(
    context: Context,
    store: Store,
    staging: Staging,
    base: Snapshot | None,
    commit: TableCommit | None,
    tombstones: Tombstones,
) -> None:
    """The staging has its `decision`."""
    assert staging.decision
    location = store.folder.location
    if commit and _paths(store.snapshot(context)) != _paths(base):
        raise TransientError(
            f"nothing was committed to {location}: another writer changed the table meanwhile"
        )

    def noted(files: Sequence[TableFile]) -> list[_File]:
        return [
            _File(
                file.stored.path.removeprefix(f"{location.path}/"),
                *(file.stored.name, file.stored.size, dict(file.stored.partition)),
                *(file.rows, file.statistics, file.hidden),
            )
            for file in files
        ]

    planned = commit and _Commit(
        to_ddl(commit.schema),
        noted(commit.added),
        [file.stored.path for file in commit.removed],
        [file.stored.name for file in commit.moved],
        noted(commit.dropped),
    )
    location.flush(file.path for file in staging.files)
    staging.lock.confirm()
    prepared = _Prepared(
        FORMAT_VERSION, staging.decision, staging.id, planned, tombstones.staged, staging.stamp
    )
    _file_of(store).replace(msgspec.json.encode(prepared, enc_hook=str))


def forget(store: Store) -> None:
    _file_of(store).remove()


def is_due(store: Store) -> bool:
    """Whether the table lacks a write that counts as published."""
    prepared = _read(store)
    return prepared is not None and decisions.is_committed(prepared.decision, store.folder.location)


def settle(context: Context, store: Store, staging: Staging) -> bool:
    """Completes or drops what a dead writer has prepared. If there was any, the staging is used up."""
    if (prepared := _read(store)) is None:
        return False
    location = store.folder.location
    if decisions.settle(prepared.decision, location):
        log.info("Completing a transaction's write to %s", location)
        tombstones = Tombstones(context.engine, store.folder)
        tombstones.staged = prepared.tombstones
        tombstones.publish(staging)
        if prepared.commit and not store.has_commit(prepared.write_id):
            base = store.snapshot(context)
            commit = _restored(store, prepared.commit, base)
            files = [file.stored for file in commit.added]
            staging.adopt(prepared.write_id, prepared.decision, prepared.stamp, files)
            store.commit(context, staging, base, commit)
            staging.published = True
    forget(store)
    return True


def _restored(store: Store, noted: _Commit, base: Snapshot | None) -> TableCommit:
    location = store.folder.location

    def staged(files: Sequence[_File]) -> list[TableFile]:
        return [
            TableFile(
                StoredFile(location, f"{location.path}/{f.path}", f.name, f.size, 0.0, f.partition),
                f.rows,
                statistics=f.statistics,
                hidden=f.hidden,
            )
            for f in files
        ]

    schema, added, dropped = parse_schema(noted.schema), staged(noted.added), staged(noted.dropped)
    live = {file.stored.path: file for file in base.files} if base else {}
    moved_names = set(noted.moved)
    removed, moved = noted.removed, [file for file in added if file.stored.name in moved_names]
    parted = [store.placed(file.stored).path for file in dropped]
    if parted and parted[0] in live:  # The rows that go have got their own files already.
        added = [file for file in added if file.stored.name not in moved_names]
        removed, moved, dropped = parted, [], []
    if not live.keys() >= set(removed):
        raise StorageError(
            f"a transaction's write to {location} cannot be completed, as another program has changed rows",
            hint=f"restore the table's earlier version, or delete {_file_of(store)} to leave that write out",
        )
    return TableCommit(schema, added, [live[path] for path in removed], True, moved, dropped)
