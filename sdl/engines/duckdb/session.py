"""The in-memory DuckDB database of one run, opened on first use."""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sdl.engines.base import EngineError, FileSet
from sdl.engines.duckdb.frame import DuckFrame, Helper
from sdl.engines.scratch import Scratch
from sdl.errors import SdlError
from sdl.logs import log
from sdl.sql.failures import reworded
from sdl.sql.settings import Settings
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from sdl.engines.downloads import DownloadedFiles

_ERROR_KIND = re.compile(r"^(?:[A-Z][\w ]* Error: )+")


class Session:
    def __init__(self, settings: Settings, scratch: Scratch, threads: int | None = None) -> None:
        self.settings = settings
        self._limits = {"threads": threads} if threads else {}
        self.scratch = scratch
        self.parquet_schemas: dict[object, Schema] = {}
        """Of the local files that this run has met, by their identity on disk."""
        self._lock = threading.RLock()
        self._database: DuckDBPyConnection | None = None
        self._installed: set[Helper] = set()
        self._downloads: dict[str, DownloadedFiles] = {}
        """By protocol."""
        self._busy: set[DuckDBPyConnection] = set()
        self._interrupted = False
        self._origin: Session | None = None
        self._opener: threading.Thread | None = None

    def fork(self) -> Session:
        fork = copy(self)
        fork._origin, fork._busy = self._origin or self, set()
        return fork

    def open_ahead(self) -> None:
        """DuckDB starts without Python's lock, so another core can do that while SQL is translated."""
        if self._origin:
            return self._origin.open_ahead()
        import duckdb

        def open_quietly() -> None:
            with self._lock, suppress(duckdb.Error, OSError):  # The first use tries again, and reports it.
                self._open()

        if self._opener is None:
            self._opener = threading.Thread(target=open_quietly, name="sdl-open-duckdb")
            self._opener.start()

    def _open(self) -> DuckDBPyConnection:
        if self._origin:
            return self._origin._open()
        if self._database is None:
            import duckdb

            self._database = duckdb.connect(
                config={
                    "autoinstall_known_extensions": False,
                    "autoload_known_extensions": False,
                    # Files are read about once per run, so a cache of them only costs memory.
                    "enable_external_file_cache": False,
                    "python_enable_replacements": False,
                    "temp_directory": str(self.scratch.new_folder()),
                    **self._limits,
                }
            )
            self._database.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
        return self._database

    def reachable(self, file_set: FileSet) -> FileSet:
        """The same files, on a file system that DuckDB knows too."""
        if file_set.filesystem is None or not file_set.files:
            return file_set
        from sdl.engines.downloads import DownloadedFiles, Downloads
        from sdl.engines.duckdb.remote import SharedFiles

        protocol = file_set.files[0].path.partition(":")[0]
        with self._lock:
            if protocol not in self._downloads:
                downloads = Downloads(self.scratch.new_folder())
                self._downloads[protocol] = DownloadedFiles(downloads, protocol)
                self._open().register_filesystem(SharedFiles(downloads, protocol))
        filesystem = self._downloads[protocol]
        if file_set.filesystem is not filesystem:
            filesystem.downloads.add(file_set.files, file_set.filesystem)
        return replace(file_set, filesystem=filesystem)

    @contextmanager
    def cursor(self, frame: DuckFrame | None = None) -> Iterator[DuckDBPyConnection]:
        """A connection that can run the frame, and whose failures become errors for users.

        Each use gets its own, because a second query on a connection ends an open stream silently.
        """
        import duckdb

        lineage = frame.lineage() if frame else []
        if frame and log.isEnabledFor(logging.DEBUG):
            log.debug("DuckDB runs: %s", frame.full_sql())
        with self._lock:
            self.stop_if_interrupted()
            database = self._open()
            for helper in (helper for step in lineage for helper in step.helpers):
                if helper not in self._installed:
                    helper.install(database)
                    self._installed.add(helper)
            cursor = database.cursor()
            self._busy.add(cursor)
        try:
            for step in lineage:
                if step.arrow is not None:
                    cursor.register(step.name, step.arrow)
            yield cursor
        except (duckdb.Error, OSError) as error:  # A stream reports DuckDB's failures as OSError.
            raise self._explained(error, lineage) from error
        finally:
            with self._lock:
                self._busy.remove(cursor)
            cursor.close()

    def _explained(self, error: Exception, lineage: list[DuckFrame]) -> SdlError:
        if self._interrupted:
            return EngineError("interrupted")
        for filesystem in list(self._downloads.values()):
            if failure := filesystem.downloads.failure_behind(error):
                return failure
        for step in lineage:
            if step.diagnose and (better := step.diagnose(error)):
                return better
        # What follows the first paragraph quotes the translated query, which the user never wrote.
        return EngineError(reworded(_ERROR_KIND.sub("", str(error).split("\n\n")[0])))

    def stop_if_interrupted(self) -> None:
        if self._interrupted:
            raise EngineError("interrupted")

    def interrupt(self) -> None:
        with self._lock:
            self._interrupted = True
            for cursor in self._busy:
                cursor.interrupt()

    def close(self) -> None:
        if self._opener and self._opener.is_alive():
            self._opener.join()
        if self._database is not None:
            self._database.close()
        for filesystem in self._downloads.values():
            filesystem.downloads.close()
