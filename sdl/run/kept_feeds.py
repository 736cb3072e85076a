"""What an action has passed on, in the form that the journal stores."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec

from sdl.actions.subfeed import SubFeed
from sdl.config import masking
from sdl.context import Context
from sdl.dataobjects.base import DataObject
from sdl.dataobjects.increments import FolderSource
from sdl.engines.base import Engine, Frame
from sdl.engines.unbound import UnboundFrame
from sdl.errors import SdlError
from sdl.sql.ddl import parse_schema, to_ddl
from sdl.storage import kept_rows
from sdl.storage.folder import StoredFile
from sdl.storage.location import Location

KeptPartition = dict[str, str | None]


class KeptFile(msgspec.Struct):
    folder: str | None
    """None for that of the data object, whose path may hold a secret."""
    path: str
    is_inside: bool
    """Whether the path follows on that of the folder, which it does not for a pattern."""
    name: str
    size: int
    modified: float
    partition: KeptPartition
    tag: str


class KeptFeed(msgspec.Struct):
    partitions: list[KeptPartition]
    skipped: bool
    appended: bool
    added: list[KeptFile] | None
    rows: list[tuple[str, str]]
    """The name of each folder of kept rows, and their DDL."""
    metrics: dict[str, Any]
    parameters: dict[str, str]


def kept_feed(
    context: Context, folder: Location, output: DataObject, feed: SubFeed, is_read: bool
) -> KeptFeed:
    # Keeping rows costs a write, and without them the files of a merge would pass for its increment.
    is_whole = is_read or not feed.rows
    rows = feed.rows if is_whole else ()
    return KeptFeed(
        [dict(partition) for partition in feed.partitions],
        feed.skipped,
        feed.appended,
        kept_files(context, output, feed.added) if is_whole and feed.added is not None else None,
        [(kept_rows.keep(context.engine, frame, folder), to_ddl(frame.schema)) for frame in rows],
        feed.metrics,
        {name: masking.mask(value) for name, value in feed.parameters.items()},
    )


def restored_feed(context: Context, folder: Location, output: DataObject, feed: KeptFeed) -> SubFeed:
    def scanned(name: str, ddl: str, engine: Engine) -> Frame:
        if (rows := kept_rows.scan(engine, folder / name, parse_schema(ddl))) is None:
            message = f"{folder / name} with new rows of {output.label} is gone"
            raise SdlError(message, hint="--fresh starts over")
        return rows

    return SubFeed(
        partitions=tuple(feed.partitions),
        skipped=feed.skipped,
        appended=feed.appended,
        added=None if feed.added is None else restored_files(context, output, feed.added),
        rows=[UnboundFrame(partial(scanned, *rows), context.engine.embedded) for rows in feed.rows],
        metrics=feed.metrics,
        parameters=feed.parameters,
    )


def _home(context: Context, owner: DataObject) -> Location:
    return owner.folder_in(context).location if isinstance(owner, FolderSource) else owner.location


def kept_files(context: Context, owner: DataObject, files: Sequence[StoredFile]) -> list[KeptFile]:
    home = str(_home(context, owner)) if files and owner.uri else None
    return [
        KeptFile(
            None if str(file.location) == home else str(file.location),
            file.path.removeprefix(file.location.path),
            file.path.startswith(file.location.path),
            *(file.name, file.size, file.modified, dict(file.partition), file.tag),
        )
        for file in files
    ]


def restored_files(context: Context, owner: DataObject, files: Sequence[KeptFile]) -> list[StoredFile]:
    locations = {
        folder: _home(context, owner).at(folder) if folder else _home(context, owner)
        for folder in {file.folder for file in files}
    }
    return [
        StoredFile(
            locations[file.folder],
            locations[file.folder].path + file.path if file.is_inside else file.path,
            *(file.name, file.size, file.modified, file.partition, file.tag),
        )
        for file in files
    ]
