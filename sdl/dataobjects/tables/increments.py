"""The rows that a table has gained since an earlier version.

They are those of the files added since, less those of the files removed since. That needs no change data
feed, so a reader never has to alter the table.
"""

from sdl.context import Context
from sdl.dataobjects.base import Reading
from sdl.dataobjects.tables import rows
from sdl.dataobjects.tables.evolution import evolve
from sdl.dataobjects.tables.store import Snapshot
from sdl.engines.frames import conform
from sdl.errors import SdlError
from sdl.sql.types import Schema

START_OVER = "read the table anew with --full-refresh"
KEEP_LONGER = f"{START_OVER}, and keep old versions for longer than the time between two reads"


def gained(context: Context, then: Snapshot, now: Snapshot, version: str) -> Reading | None:
    """`version` names the earlier one."""
    added = [file for file in now.files if file.stored.path not in then.file_numbers]
    if not added:
        return None
    removed = [file for file in then.files if file.stored.path not in now.file_numbers]
    frame = now.scan(context, added)
    if removed and _converts(then.schema, now.schema):
        if not all(map(then.still_has, removed)):
            raise SdlError(f"version {version}, which was read last, has been vacuumed", hint=KEEP_LONGER)
        before = conform(context.engine, then.scan(context, removed), now.schema)
        frame, count = context.engine.materialize(rows.without(context.engine, frame, before))
        if not count:
            return None
    return Reading(frame)


def _converts(old: Schema, new: Schema) -> bool:
    """If not, an overwrite has replaced the schema, and so every row."""
    try:
        evolve(old, new)
    except SdlError:
        return False
    return True
