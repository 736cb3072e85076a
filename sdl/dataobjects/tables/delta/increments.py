"""Finds the version of a Delta table that was read last."""

from sdl.context import Context
from sdl.dataobjects.base import Reading
from sdl.dataobjects.increments import Increment
from sdl.dataobjects.tables.delta.snapshot import DeltaSnapshot
from sdl.dataobjects.tables.delta.store import DeltaStore
from sdl.dataobjects.tables.increments import START_OVER, gained
from sdl.errors import SdlError, TransientError


def read_since(context: Context, store: DeltaStore, now: DeltaSnapshot, state: str | None) -> Increment:
    identity, version = now.table.metadata().id, now.table.version()
    reached = f"{identity}@{version}"
    if not state:
        return Increment(Reading(now.scan(context, now.files)), reached)
    last_identity, _, last = state.rpartition("@")
    if last_identity != str(identity) or not last.isdecimal() or int(last) > version:
        raise SdlError("the table was replaced since it was last read", hint=START_OVER)
    if int(last) == version:
        return Increment(None, reached)
    try:
        then = store.version(context, int(last))
    except TransientError:
        raise
    except SdlError as error:
        raise SdlError(
            f"version {last}, which was read last, is gone from the log", hint=START_OVER
        ) from error
    return Increment(gained(context, then, now, last), reached)
