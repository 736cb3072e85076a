"""The rows that a Delta table has gained since a version.

They are those of the files added since, less those of the files removed since. That needs no change data
feed, so a reader never has to alter the table.
"""

from sdl.context import Context
from sdl.dataobjects.base import Reading
from sdl.dataobjects.increments import Increment
from sdl.dataobjects.tables import rows
from sdl.dataobjects.tables.delta.snapshot import DeltaSnapshot
from sdl.dataobjects.tables.delta.store import DeltaStore
from sdl.engines.frames import conform
from sdl.errors import SdlError

_START_OVER = "read the table anew with --full-refresh"


def read_since(context: Context, store: DeltaStore, now: DeltaSnapshot, state: str | None) -> Increment:
    identity, version = now.table.metadata().id, now.table.version()
    reached = f"{identity}@{version}"
    if not state:
        return Increment(Reading(now.scan(context, now.files)), reached)
    last_identity, _, last = state.rpartition("@")
    if last_identity != str(identity) or not last.isdecimal() or int(last) > version:
        raise SdlError("the table was replaced since it was last read", hint=_START_OVER)
    if int(last) == version:
        return Increment(None, reached)
    try:
        then = store.version(context, int(last))
    except SdlError as error:
        raise SdlError(
            f"version {last}, which was read last, is gone from the log", hint=_START_OVER
        ) from error
    added = [file for file in now.files if file.stored.path not in then.file_numbers]
    if not added:
        return Increment(None, reached)
    removed = [file for file in then.files if file.stored.path not in now.file_numbers]
    frame = now.scan(context, added)
    if removed:
        if not all(file.stored.location.filesystem.exists(file.stored.path) for file in removed):
            hint = f"{_START_OVER}, and keep old versions for longer than the time between two reads"
            raise SdlError(f"version {last}, which was read last, has been vacuumed", hint=hint)
        before = conform(context.engine, then.scan(context, removed), now.schema)
        frame, count = context.engine.materialize(rows.without(context.engine, frame, before))
        if not count:
            return Increment(None, reached)
    return Increment(Reading(frame), reached)
