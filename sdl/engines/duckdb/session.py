"""The in-memory DuckDB database of one run, opened on first use."""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from sdl.engines.base import EngineError, FileSet
from sdl.engines.duckdb.frame import DuckFrame, Helper
from sdl.engines.duckdb.memory import Memory
from sdl.engines.scratch import Scratch
from sdl.errors import SdlError
from sdl.logs import log
from sdl.sql.failures import reworded, tag_of
from sdl.sql.settings import Settings
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from sdl.engines.downloads import DownloadedFiles

_ERROR_KIND = re.compile(r"^(?:[A-Z][\w ]* Error: )+")
_FAILED_WRITE = re.compile(r"cannot write (.*): (.*)")
_SECONDS_BETWEEN_LOOKS = 0.05


class _Database(NamedTuple):
    connection: DuckDBPyConnection
    memory: Memory


def connect(**config: str | int | None) -> DuckDBPyConnection:
    """A database in memory, set as translated SQL expects it, that fetches nothing."""
    import duckdb

    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # Files are read about once per run, so a cache of them only costs memory.
            "enable_external_file_cache": False,
            "python_enable_replacements": False,
            **{key: value for key, value in config.items() if value},
        }
    )
    return connection.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")


class Session:
    def __init__(
        self, settings: Settings, scratch: Scratch, threads: int | None = None, memory: int | None = None
    ) -> None:
        self.settings = settings
        self._threads, self._memory_limit = threads, memory
        self.scratch = scratch
        self.parquet_schemas: dict[object, Schema] = {}
        """Of the local files that this run has met, by their identity on disk."""
        self._lock = threading.RLock()
        self._database: _Database | None = None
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

    def _open(self) -> _Database:
        if self._origin:
            return self._origin._open()
        if self._database is None:
            connection = connect(
                temp_directory=str(self.scratch.new_folder()),
                threads=self._threads,
                memory_limit=self._memory_limit and f"{self._memory_limit}B",
            )
            self._database = _Database(connection, Memory(connection, self._memory_limit))
        return self._database

    @property
    def memory(self) -> Memory:
        with self._lock:
            return self._open().memory

    @contextmanager
    def turn_to_write(self) -> Iterator[None]:
        writes = self.memory.writes
        while not writes.acquire(timeout=_SECONDS_BETWEEN_LOOKS):
            self.stop_if_interrupted()
        try:
            yield
        finally:
            writes.release()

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
                self._open().connection.register_filesystem(SharedFiles(downloads, protocol))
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
            database = self._open().connection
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
        # What follows the first paragraph quotes the translated query, which the user never wrote.
        # A failure of ours ends at its tag instead, as the value in it may have empty lines.
        message = reworded(_ERROR_KIND.sub("", str(error).partition(tag_of(str(error)) or "\n\n")[0]))
        if "max_temp_directory_size" in str(error):
            return self.scratch.unwritable("its disk is nearly full")
        if "Out of Memory Error" in str(error):
            log.debug("DuckDB says: %s", message)
            return self.memory.exhausted()
        if (failed := _FAILED_WRITE.fullmatch(message)) and self.scratch.holds(failed[1]):
            return self.scratch.unwritable(failed[2])
        for step in lineage:
            if step.diagnose and (better := step.diagnose(error)):
                return better
        places = [span for step in lineage if step.place_of and (span := step.place_of(str(error)))]
        return EngineError(message, places[0] if len(places) == 1 else None)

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
            self._database.connection.close()
        for filesystem in self._downloads.values():
            filesystem.downloads.close()
