"""A log entry that removes files whose paths the library would spell otherwise than the log does.

Spark leaves a letter such as `é` unescaped. A removal that escapes it matches no file, and the rows stay.
"""

import json
import time
from collections.abc import Mapping, Sequence

from deltalake.transaction import AddAction, RemoveAction

from sdl.dataobjects.tables.delta.library import conflict
from sdl.dataobjects.tables.delta.schema import Json
from sdl.dataobjects.tables.delta.snapshot import DeltaSnapshot


def write_entry(
    base: DeltaSnapshot,
    actions: Sequence[AddAction | RemoveAction],
    description: Json,
    notes: Mapping[str, object],
) -> None:
    """As the version after that of `base.table`, unless another writer has made it."""
    lines = [{"commitInfo": {"timestamp": int(time.time() * 1000), "operation": "WRITE", **notes}}]
    if description != json.loads(base.table.schema().to_json()):
        lines.append({"metaData": _metadata(base, description)})
    lines += (_line(base, action) for action in actions)
    content = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
    version = base.table.version() + 1
    if not (base.location / f"_delta_log/{version:020}.json").create_new(content):
        raise conflict(base.location, FileExistsError(f"version {version} exists already"))


def _metadata(base: DeltaSnapshot, description: Json) -> Json:
    stored = base.table.metadata()
    return {
        "id": stored.id,
        "name": stored.name,
        "description": stored.description,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps(description),
        "partitionColumns": stored.partition_columns,
        "configuration": stored.configuration,
        "createdTime": stored.created_time,
    }


def _line(base: DeltaSnapshot, action: AddAction | RemoveAction) -> Json:
    file = {
        "path": base.logged_path(action.path),
        "partitionValues": action.partition_values,
        "size": action.size,
        "dataChange": action.data_change,
    }
    if isinstance(action, AddAction):
        return {"add": {**file, "modificationTime": action.modification_time, "stats": action.stats}}
    return {"remove": {**file, "deletionTimestamp": action.deletion_timestamp, "extendedFileMetadata": True}}
