"""How the Delta library gets to a table, and what its failures mean."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError, DeltaError

from sdl.errors import TransientError
from sdl.storage.location import Location, StorageError

_PASSING = re.compile(
    r"error sending request|HTTP error|timed out|request or response body error"
    r"|status code:? (?:408|429|50[0234])"
)
"""The library tells a lost connection or throttling only in its text."""
_COLOURS = re.compile(r"\x1b\[[\d;]*m|↳")


def table_uri(location: Location) -> str:
    if location.is_local:
        return f"file://{quote(location.path)}"
    return str(location.filesystem.delta_uri(quote(location.path)))


def storage_options(location: Location) -> dict[str, str] | None:
    return None if location.is_local else location.filesystem.delta_options()


def open_table(location: Location, version: int | None = None) -> DeltaTable:
    return DeltaTable(table_uri(location), version, storage_options(location))


def conflict(location: Location, error: Exception) -> StorageError:
    hint = "if another writer changed the table meanwhile, run again"
    return StorageError(f"nothing was committed to {location}: {error}", hint=hint)


@contextmanager
def library_errors(location: Location) -> Iterator[None]:
    try:
        yield
    except (DeltaError, ValueError, OSError) as error:
        text = str(error).partition("\n")[0]
        if not location.is_local:  # A request's failure comes as a chain of causes, one a line.
            text = " ".join(_COLOURS.sub("", str(error)).split())
            if _PASSING.search(text):
                raise TransientError(f"the Delta table at {location}: {text}") from error
        elif isinstance(error, OSError):
            raise
        if isinstance(error, CommitFailedError):
            raise conflict(location, error) from error
        raise StorageError(f"the Delta table at {location}: {text}") from error
