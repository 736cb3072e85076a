"""Expires old snapshots, and deletes the files that only they needed."""

from __future__ import annotations

import posixpath
import re
import time
from collections.abc import Callable, Iterable
from functools import cache

from pyiceberg.table import Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.refs import SnapshotRefType
from pyiceberg.table.snapshots import Snapshot, ancestors_of

from sdl.context import Context
from sdl.dataobjects.tables.iceberg.file_io import Files
from sdl.dataobjects.tables.iceberg.manifests import live_entries
from sdl.storage.location import Location, canonical

_DEFAULT_AGE_MS = 5 * 24 * 3600 * 1000
_STRAY_SECONDS = 24 * 3600
"""A younger file may be that of a writer that was held up, and may yet commit."""
_OWN_NAME = re.compile(r"/data-[0-9a-f]{22}-\d+\.parquet$")


def _retained(metadata: TableMetadata, hours: int | None) -> set[int]:
    """The snapshots that were made or current within the hours, and those that a tag or branch keeps."""
    properties, now = metadata.properties, time.time() * 1000
    age = int(properties.get("history.expire.max-snapshot-age-ms", _DEFAULT_AGE_MS))
    age = age if hours is None else hours * 3600 * 1000
    retained = {snapshot.snapshot_id for snapshot in metadata.snapshots if snapshot.timestamp_ms > now - age}
    for earlier, later in zip(metadata.snapshot_log, metadata.snapshot_log[1:], strict=False):
        if later.timestamp_ms > now - age:  # A reader may still be at it.
            retained.add(earlier.snapshot_id)
    for ref in metadata.refs.values():
        retained.add(ref.snapshot_id)
        if ref.snapshot_ref_type == SnapshotRefType.BRANCH:
            fewest = ref.min_snapshots_to_keep or int(
                properties.get("history.expire.min-snapshots-to-keep", 1)
            )
            for depth, snapshot in enumerate(
                ancestors_of(metadata.snapshot_by_id(ref.snapshot_id), metadata)
            ):
                if depth < fewest or snapshot.timestamp_ms > now - (ref.max_snapshot_age_ms or age):
                    retained.add(snapshot.snapshot_id)
    return retained


def _files_of(context: Context, files: Files, snapshots: Iterable[Snapshot]) -> set[str]:
    """Each in the one spelling of its place."""
    names, manifests = set(), {}
    for snapshot in snapshots:
        names.add(snapshot.manifest_list)
        manifests.update({manifest.manifest_path: manifest for manifest in snapshot.manifests(files)})
    names.update(manifests)
    for manifest in manifests.values():
        names.update(entry.data_file.file_path for entry in live_entries(context, files, manifest))
    return _spelled(files.place, names)


def _spelled(place: Callable[[str], Location], names: Iterable[str]) -> set[str]:
    """Links are resolved once for a folder, and not for each of its files."""
    folder_of = cache(lambda folder: canonical(str(place(folder))))
    return {folder_of(folder) + name for folder, name in map(posixpath.split, names)}


def expire(context: Context, table: Table, hours: int | None, thorough: bool) -> int:
    """Gives the number of deleted data files. No file outside the table's folder is the table's to delete."""
    if table.properties.get("gc.enabled", "true").lower() != "true":
        return 0
    files = Files.of(table)
    root = files.place(table.location())
    retained = _retained(table.metadata, hours)
    expired = [snapshot for snapshot in table.snapshots() if snapshot.snapshot_id not in retained]
    candidates = _files_of(context, files, expired) | (_strays(root) if thorough else set())
    if expired:
        table.maintenance.expire_snapshots().by_ids([snapshot.snapshot_id for snapshot in expired]).commit()
    if not candidates:
        return 0
    inside = canonical(str(root))
    unneeded = candidates - _files_of(context, files, table.snapshots())
    unused = [name.removeprefix(inside) for name in unneeded if name.startswith(inside)]
    root.remove_all(unused)
    return sum(not name.endswith(".avro") for name in unused)


def _strays(location: Location) -> set[str]:
    """Our own old data files, among them those of a write that died before its commit."""
    folder, filesystem = location / "data", location.filesystem
    if location.is_local:
        entries = filesystem.find(folder.path, detail=True).values()
    else:
        entries = filesystem.files_below(folder.path)
    start = time.time() - _STRAY_SECONDS
    old = (entry["name"] for entry in entries if _OWN_NAME.search(entry["name"]) and entry["mtime"] < start)
    return _spelled(lambda path: location._replace(path=path), old)
