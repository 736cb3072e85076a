"""Lines that are only ever added: to one local file, or each as an object of its own in a store."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from sdl.storage.location import Location, StorageError


class EventLog:
    def __init__(self, location: Location) -> None:
        self.location = location
        self._lock = threading.Lock()
        self._end = 0
        """The bytes of whole lines in the file, or the highest number of an object."""

    def read(self) -> bytes:
        """Comes before the first `append`. Leaves out a last line that a crash has cut short."""
        location = self.location
        if location.is_local:
            content = location.read() or b""
            self._end = content.rfind(b"\n") + 1
            return content[: self._end]
        if not (names := sorted(location.names())):
            return b""
        self._end = int(names[-1])
        found = location.filesystem.cat([(location / name).path for name in names])
        return b"".join(found[path] for path in sorted(found))

    def append(self, line: bytes, durable: bool) -> None:
        if not self.location.is_local:
            with self._lock:
                self._end = number = self._end + 1
            (self.location / f"{number:09}").replace(line + b"\n")
            return
        with self._lock:
            try:
                self._append_to_file(Path(self.location.path), line, durable)
            except OSError as error:
                raise StorageError(f"cannot write {self.location}: {error.strerror}") from error
            self._end += len(line) + 1

    def _append_to_file(self, path: Path, line: bytes, durable: bool) -> None:
        if not self._end:
            path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            if file.tell() != self._end:  # A crash or a full disk has left part of a line.
                file.truncate(self._end)
            file.write(line + b"\n")
            file.flush()
            if durable:
                os.fsync(file.fileno())

    def remove(self) -> None:
        """A store's first object goes first, so that what a crash leaves is no beginning of the log."""
        location = self.location
        self._end = 0
        (location if location.is_local else location / f"{1:09}").remove()
        if not location.is_local:
            with suppress(FileNotFoundError):
                location.filesystem.rm(location.path, recursive=True)
