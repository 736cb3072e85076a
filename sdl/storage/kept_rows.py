"""Rows that a run keeps in its state folder, each set in a folder of Parquet files."""

import os
from contextlib import suppress

from sdl.engines.base import DataFile, Engine, FileSet, Frame
from sdl.engines.formats import ParquetFormat
from sdl.sql.types import Schema
from sdl.storage.location import Location

_PREFIX = "rows-"


def keep(engine: Engine, rows: Frame, parent: Location) -> str:
    """Gives the name of the new folder."""
    name = _PREFIX + os.urandom(8).hex()
    folder = parent / name
    if folder.is_local:
        os.makedirs(folder.path)
    written = _engine_for(engine, folder).write(
        rows, ParquetFormat(), str(folder), (), folder.remote_filesystem
    )
    # Only these count: what a failed or repeated task of Spark leaves stays in a folder further down.
    paths = [file.path for file in written.files]
    for number, path in enumerate(paths):
        if os.path.dirname(path) != str(folder):
            paths[number] = str(folder / f"{number:08}.parquet")
            folder.filesystem.mv(path, paths[number])
    folder.flush(paths)
    return name


def _engine_for(engine: Engine, folder: Location) -> Engine:
    return engine.engine_for(folder.path) if folder.is_local else engine


def scan(engine: Engine, folder: Location, schema: Schema) -> Frame | None:
    """None if they are gone."""
    found = folder.filesystem.find(folder.path, maxdepth=1, detail=True)
    files = tuple(DataFile(folder.full_name(path), entry["size"]) for path, entry in sorted(found.items()))
    file_set = FileSet(ParquetFormat(), files, Schema(()), folder.remote_filesystem)
    return _engine_for(engine, folder).scan(file_set, schema) if files else None


def remove_all(parent: Location, but: str = "") -> None:
    for name in parent.names():
        if name.startswith(_PREFIX) and name != but:
            with suppress(FileNotFoundError):
                parent.filesystem.rm((parent / name).path, recursive=True)
