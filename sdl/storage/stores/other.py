"""Any other file system of fsspec's. Its conditional writes are atomic only within this process."""

from __future__ import annotations

import hashlib
import posixpath
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import fsspec
from fsspec.callbacks import DEFAULT_CALLBACK

from sdl.storage.location import StorageError
from sdl.storage.stores.base import Found, ObjectStore


def open_other(uri: str) -> tuple[ObjectStore, str]:
    if re.search(r"(?i)(?:^|::)(?:sftp|ssh):", uri):  # fsspec would log in without checking the host key.
        hint = "copy the files with an SFtpFileRefDataObject and a FileTransferAction"
        raise StorageError(f"{uri} is on an SFTP server, which needs a connection", hint=hint)
    try:
        backend, path = fsspec.url_to_fs(uri, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise StorageError(f"cannot open {uri}: {error}") from error
    return _around(backend), path.rstrip("/")


class _Store(ObjectStore):
    def __init__(self, backend: Any) -> None:
        super().__init__(backend.unstrip_protocol("").partition(":")[0], "", {})
        self._backend = backend
        self._swapping = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _around, (self._backend,)

    @property
    def fsid(self) -> str:
        return str(id(self))

    def path_of(self, name: str) -> str:
        return str(self._backend._strip_protocol(name))

    def unstrip_protocol(self, name: str) -> str:
        return str(self._backend.unstrip_protocol(name))

    def check(self, path: str) -> None:
        self.entries(path, first=True)

    def fetch(self, path: str) -> Found | None:
        found = super().fetch(path)
        return found and found._replace(tag=_digest(found.content))

    def put_if(self, path: str, content: bytes, tag: str | None) -> str | None:
        with self._swapping:
            found = self.fetch(path)
            if (found and found.tag) != tag:
                return None
            self.pipe_file(path, content)
        return _digest(content)

    def _make_parent(self, path: str) -> None:
        with self._asking("make the folder of", path) as backend:
            backend.makedirs(posixpath.dirname(self.path_of(path)), exist_ok=True)

    def pipe_file(self, path: str, value: bytes, **_: object) -> None:
        self._make_parent(path)
        super().pipe_file(path, value)

    def put_file(self, lpath: str, rpath: str, callback: Any = DEFAULT_CALLBACK, **_: object) -> None:
        self._make_parent(rpath)
        super().put_file(lpath, rpath, callback)

    def copy_file(self, source: str, target: str, size: int | None = None) -> None:
        self._make_parent(target)
        super().copy_file(source, target)

    def release_folders(self, paths: Iterable[str]) -> None:
        folders = sorted(paths, reverse=True)
        super().release_folders(folders)
        for folder in folders:
            with suppress(OSError):
                self._backend.rmdir(folder)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@cache
def _around(backend: Any) -> _Store:
    return _Store(backend)
