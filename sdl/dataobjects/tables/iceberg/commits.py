"""Puts a new snapshot into an Iceberg table.

The library's own producers find the files to remove by a filter on partition values, which fails for
transforms, and retry over another writer's commit. So this writes the manifests with its writers.
"""

# mypy: disable-error-code="call-arg"
# The models take Python's spelling of their keys too, which mypy does not see.

from __future__ import annotations

import uuid
from collections.abc import Collection, Mapping, Sequence

from pyiceberg.manifest import (
    DataFile,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestFile,
    write_manifest,
    write_manifest_list,
)
from pyiceberg.schema import Schema as IcebergSchema
from pyiceberg.table import Transaction
from pyiceberg.table import update as changes
from pyiceberg.table.locations import load_location_provider
from pyiceberg.table.refs import MAIN_BRANCH, SnapshotRefType
from pyiceberg.table.snapshots import (
    Operation,
    Snapshot,
    SnapshotSummaryCollector,
    Summary,
    update_snapshot_summaries,
)

from sdl.dataobjects.tables.iceberg.file_io import Files
from sdl.dataobjects.tables.iceberg.manifests import Manifests

_MOST_MANIFESTS = 32
"""Each append adds one, and every reader opens them all."""


class NewSnapshot(changes.UpdateTableMetadata["NewSnapshot"]):
    def __init__(self, transaction: Transaction, schema: IcebergSchema, files: Files) -> None:
        super().__init__(transaction)
        self._files = files
        self._base = base = transaction.table_metadata
        self.id = base.new_snapshot_id()
        self.written: list[str] = []
        """The names of the metadata files, which are of no use if the commit fails."""
        self._updates: list[changes.TableUpdate] = []
        self._schema = base.schema()
        if schema != self._schema:
            number = max(known.schema_id for known in base.schemas) + 1
            self._schema = schema.model_copy(update={"schema_id": number})
            self._updates += [
                changes.AddSchemaUpdate(schema=self._schema),
                changes.SetCurrentSchemaUpdate(schema_id=-1),
            ]

    def replace_files(
        self,
        manifests: Manifests,
        removed: Collection[str],
        added: Sequence[DataFile],
        changes_rows: bool,
        notes: Mapping[str, str],
    ) -> None:
        base, parent = self._base, self._base.current_snapshot()
        listed: list[ManifestFile] = []
        entries: dict[int, list[ManifestEntry]] = {}
        totals = SnapshotSummaryCollector()
        for file in added:
            totals.metrics.add_file(file)
            entry = ManifestEntry.from_args(
                status=ManifestEntryStatus.ADDED, snapshot_id=self.id, data_file=file
            )
            entries.setdefault(base.default_spec_id, []).append(entry)
        for manifest, live in manifests:
            gone = [entry.data_file for entry in live if entry.data_file.file_path in removed]
            for file in gone:
                totals.metrics.remove_file(file)
            if manifest.content == ManifestContent.DATA and (gone or len(manifests) >= _MOST_MANIFESTS):
                carried = (self._carried(entry, entry.data_file.file_path in removed) for entry in live)
                entries.setdefault(manifest.partition_spec_id, []).extend(carried)
            elif live:
                listed.append(manifest)
        listed[:0] = [self._manifest(spec_id, found) for spec_id, found in entries.items() if found]
        name, number = self._new_name(f"snap-{self.id}"), base.next_sequence_number()
        parent_id = parent.snapshot_id if parent else None
        with write_manifest_list(
            base.format_version, self._files.new_output(name), self.id, parent_id, number, "deflate"
        ) as writer:
            writer.add_manifests(listed)
        counts = update_snapshot_summaries(
            Summary(Operation.OVERWRITE, **totals.build()), parent.summary if parent else None
        )
        operation = Operation.APPEND if not removed else Operation.OVERWRITE if added else Operation.DELETE
        snapshot = Snapshot(
            snapshot_id=self.id,
            parent_snapshot_id=parent_id,
            sequence_number=number,
            manifest_list=name,
            summary=Summary(
                operation if changes_rows else Operation.REPLACE, **counts.additional_properties, **notes
            ),
            schema_id=self._schema.schema_id,
        )
        main = base.refs.get(MAIN_BRANCH)
        retention = main.model_dump(exclude={"snapshot_id", "snapshot_ref_type"}) if main else {}
        self._updates += [
            changes.AddSnapshotUpdate(snapshot=snapshot),
            changes.SetSnapshotRefUpdate(
                ref_name=MAIN_BRANCH, type=SnapshotRefType.BRANCH, snapshot_id=self.id, **retention
            ),
        ]

    def _carried(self, entry: ManifestEntry, is_removed: bool) -> ManifestEntry:
        return ManifestEntry.from_args(
            status=ManifestEntryStatus.DELETED if is_removed else ManifestEntryStatus.EXISTING,
            snapshot_id=self.id if is_removed else entry.snapshot_id,
            sequence_number=entry.sequence_number,
            file_sequence_number=entry.file_sequence_number,
            data_file=entry.data_file,
        )

    def _new_name(self, prefix: str) -> str:
        provider = load_location_provider(self._base.location, self._base.properties)
        self.written.append(provider.new_metadata_location(f"{prefix}-{uuid.uuid4()}.avro"))
        return self.written[-1]

    def _manifest(self, spec_id: int, entries: Sequence[ManifestEntry]) -> ManifestFile:
        spec = self._base.specs()[spec_id]
        # An earlier spec can name a column that has been dropped since.
        schema = max(
            (self._schema, *reversed(self._base.schemas)),
            key=lambda schema: sum(field.source_id in schema.field_ids for field in spec.fields),
        )
        output = self._files.new_output(self._new_name("manifest"))
        with write_manifest(self._base.format_version, spec, schema, output, self.id, "deflate") as writer:
            for entry in entries:
                writer.add_entry(entry)
        return writer.to_manifest_file()

    def _commit(self) -> changes.UpdatesAndRequirements:
        base = self._base
        return tuple(self._updates), (
            changes.AssertRefSnapshotId(ref=MAIN_BRANCH, snapshot_id=base.current_snapshot_id),
            changes.AssertCurrentSchemaId(current_schema_id=base.current_schema_id),
            changes.AssertLastAssignedFieldId(last_assigned_field_id=base.last_column_id),
            changes.AssertDefaultSpecId(default_spec_id=base.default_spec_id),
        )
