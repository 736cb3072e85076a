"""The file beside a history's rows that holds the deletes which have ended no version yet."""

from sdl.engines.base import DataFile, Engine, FileSet, Frame
from sdl.engines.formats import ParquetFormat
from sdl.engines.frames import conform
from sdl.sql.schemas import by_name
from sdl.sql.types import Schema
from sdl.storage.folder import Folder
from sdl.storage.staging import Staging


class Tombstones:
    def __init__(self, engine: Engine, folder: Folder) -> None:
        self._engine = engine
        self._location = folder.location
        self._path = f"{folder.log.folder}/tombstones-v1"
        self.staged: str | None = None

    def read(self, schema: Schema) -> Frame:
        engine, location = self._engine, self._location
        if not location.filesystem.isfile(self._path):
            return engine.empty(schema)
        file = DataFile(location.full_name(self._path), location.filesystem.size(self._path), ())
        files = FileSet(ParquetFormat(), (file,), Schema(()), location.remote_filesystem)
        stored = engine.infer_schema(files)
        if by_name(stored).keys() != by_name(schema).keys():
            return engine.empty(schema)
        return conform(engine, engine.scan(files, stored), schema)

    def stage(self, staging: Staging, frame: Frame) -> None:
        location, folder = self._location, f"{staging.path}/tombstones"
        location.filesystem.makedirs(folder)
        target, filesystem = location.full_name(folder), location.remote_filesystem
        [file] = self._engine.write(frame, ParquetFormat(), target, (), filesystem, most_files=1).files
        self.staged = location.filesystem._strip_protocol(file.path)

    def publish(self, staging: Staging) -> None:
        """Before the rows: a delete is a fact even if they fail, and after them nothing would replay it."""
        if self.staged:
            staging.place({self.staged: self._path})
