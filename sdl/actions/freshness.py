"""Fails an action whose input is older than its `maxAge`."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sdl.context import Context
from sdl.dataobjects.base import DataObject
from sdl.dataobjects.increments import FolderSource
from sdl.errors import SdlError


def require_fresh(context: Context, source: DataObject, is_optional: bool, is_consumed: bool) -> None:
    if source.max_age is None:
        return
    limit = source.max_age.text
    with source.blamed():
        changed = source.last_change(context)
        if changed is None and is_consumed and isinstance(source, FolderSource):
            # Taking the last delivery away changed the folder, so the next is due from then on.
            location = source.folder_in(context).location
            with suppress(OSError, NotImplementedError):
                changed = location.filesystem.modified(location.path)
        if changed is None:
            if not is_optional:
                raise SdlError(f"there is no delivery at {source.uri}, and maxAge is {limit}", limit.span)
        elif (age := datetime.now(UTC) - changed) > source.max_age.length:
            when = f"{changed.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC, {_in_words(age)} ago"
            raise SdlError(f"the delivery is stale: it is from {when}, and maxAge is {limit}", limit.span)


def _in_words(age: timedelta) -> str:
    seconds = age.total_seconds()
    units = (("days", 86_400), ("hours", 3_600), ("minutes", 60))
    unit, length = next(((unit, length) for unit, length in units if seconds >= 2 * length), ("seconds", 1))
    return f"{seconds / length:,.1f} {unit}"
