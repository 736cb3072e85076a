"""Remote files for an engine that reads them piecemeal and more than once.

Each block is fetched once, ahead of its use and beside others, and is kept on the scratch disk.
"""

from __future__ import annotations

import io
import threading
from bisect import bisect_right
from collections import OrderedDict, deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from fsspec import AbstractFileSystem

from sdl.cancellation import Cancellation
from sdl.engines.base import DataFile, EngineError
from sdl.engines.transfers import REQUESTS_AT_ONCE
from sdl.errors import SdlError, TransientError

BLOCK_BYTES = 4 << 20
_EDGE_BYTES = 256 << 10
"""The first and last block of a large file are small: a dry run wants only a header or a footer."""
_BLOCKS_AHEAD = 8
_FILES_AHEAD = 32


class _Remote:
    def __init__(self, file: DataFile, filesystem: AbstractFileSystem) -> None:
        self.file = file
        self.filesystem = filesystem
        inner = range(_EDGE_BYTES, file.size - _EDGE_BYTES, BLOCK_BYTES)
        self.bounds = [0, *([*inner, inner.stop] if file.size > BLOCK_BYTES else []), file.size]
        self.last_block = len(self.bounds) - 2
        self.next: _Remote | None = None
        """In the latest set that it was part of."""

    def is_same(self, file: DataFile) -> bool:
        version = (file.size, file.modified, file.tag)
        return any(version[1:]) and version == (self.file.size, self.file.modified, self.file.tag)


class Downloads:
    def __init__(self, folder: Path, disk_bytes: int = 2 << 30) -> None:
        self._disk_bytes = disk_bytes
        self._paths = (folder / str(number) for number in count())
        self._pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        self._closed = Cancellation()
        self._lock = threading.Lock()
        self._blocks: OrderedDict[tuple[_Remote, int], tuple[Path, Future[None]]] = OrderedDict()
        self._kept_bytes = 0
        self._failures: deque[SdlError] = deque(maxlen=64)
        self.files: dict[str, _Remote] = {}

    def add(self, files: Sequence[DataFile], filesystem: AbstractFileSystem) -> None:
        following = None
        with self._lock:
            for file in reversed(files):
                remote = self.files.get(file.path)
                if remote and remote.filesystem is not filesystem:
                    if remote.filesystem.fsid != filesystem.fsid:
                        raise EngineError(
                            f"{file.path} names files on two servers", hint="read them in separate runs"
                        )
                if not (remote and self.has(file)):
                    remote = self.files[file.path] = _Remote(file, filesystem)
                remote.next, following = following, remote

    def has(self, file: DataFile) -> bool:
        return file.path in self.files and self.files[file.path].is_same(file)

    def open(self, path: str) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self, self.files[path]), 1 << 16)

    def read(self, remote: _Remote, start: int, length: int) -> bytes:
        """Up to the end of a block."""
        number = bisect_right(remote.bounds, start) - 1
        while True:
            with self._lock:
                path, fetching = self._request(remote, number)
                self._request_ahead(remote, number)
            try:
                fetching.result()
            except BaseException as error:
                with self._lock:
                    self._forget_failed()
                    self._failures.extend([error] if isinstance(error, SdlError) else [])
                raise
            with self._lock:
                if self._blocks.get((remote, number)) != (path, fetching):
                    continue  # It had to make room meanwhile.
                block = path.open("rb")
            with block:
                block.seek(start - remote.bounds[number])
                return block.read(length)

    def failure_behind(self, error: Exception) -> SdlError | None:
        """The engine passes on only the text of what a read has raised."""
        with self._lock:
            return next((own for own in reversed(self._failures) if own.message in str(error)), None)

    def _request_ahead(self, remote: _Remote, number: int) -> None:
        if number in (0, remote.last_block):
            other = remote.next
            for _ in range(_FILES_AHEAD):
                if other:
                    self._request(other, other.last_block if number else 0)
                    other = other.next
        elif number > 1 and (remote, number - 1) in self._blocks:
            for later in range(number + 1, min(number + _BLOCKS_AHEAD, remote.last_block) + 1):
                self._request(remote, later)

    def _request(self, remote: _Remote, number: int) -> tuple[Path, Future[None]]:
        key = (remote, number)
        if key not in self._blocks:
            while self._kept_bytes > self._disk_bytes:
                self._drop(next(iter(self._blocks)))
            path = next(self._paths)
            self._blocks[key] = path, self._pool.submit(self._closed.watch, _fetch, remote, number, path)
            self._kept_bytes += remote.bounds[number + 1] - remote.bounds[number]
        self._blocks.move_to_end(key)
        return self._blocks[key]

    def _drop(self, key: tuple[_Remote, int]) -> None:
        (remote, number), (path, fetching) = key, self._blocks.pop(key)
        self._kept_bytes -= remote.bounds[number + 1] - remote.bounds[number]
        fetching.add_done_callback(lambda _: path.unlink(missing_ok=True))

    def _forget_failed(self) -> None:
        """Also those under way, which may yet fail for the same cause, so that a retry starts afresh."""
        for key, (_, fetching) in list(self._blocks.items()):
            if not fetching.done() or fetching.cancelled() or fetching.exception():
                self._drop(key)

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)


def _fetch(remote: _Remote, number: int, path: Path) -> None:
    file, (start, end) = remote.file, remote.bounds[number : number + 2]
    try:
        content = remote.filesystem.cat_file(file.path, start, end, tag=file.tag) if end else b""
    except FileNotFoundError as error:
        raise TransientError(f"{file.path} was removed while it was being read") from error
    if len(content) != end - start:
        raise EngineError(f"{file.path} is shorter than the {file.size} bytes that were listed")
    path.write_bytes(content)


class _Reader(io.RawIOBase):
    def __init__(self, downloads: Downloads, remote: _Remote) -> None:
        self._downloads, self._remote, self._position = downloads, remote, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._remote.file.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._remote.file.size:
            return 0
        content = self._downloads.read(self._remote, self._position, len(buffer))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)


class DownloadedFiles(AbstractFileSystem):  # type: ignore[misc]
    """Those that were added, under their own URIs."""

    cachable = False

    def __init__(self, downloads: Downloads, protocol: str) -> None:
        super().__init__()
        self.downloads, self.protocol = downloads, protocol

    def _remote(self, path: str) -> _Remote:
        if path not in self.downloads.files:
            raise FileNotFoundError(path)
        return self.downloads.files[path]

    def info(self, path: str, **_: object) -> dict[str, Any]:
        return {"name": path, "size": self._remote(path).file.size, "type": "file"}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self._remote(path).file.modified, UTC)

    def open(self, path: str, mode: str = "rb", **_: object) -> io.BufferedReader:
        return self.downloads.open(self._remote(path).file.path)
