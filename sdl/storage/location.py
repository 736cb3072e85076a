"""A path on one of fsspec's file systems."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sdl.errors import SdlError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_SCHEME_AND_HOST = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:(?://[^/]*|(?=/))")
_LOCAL_SCHEME = re.compile(r"^file:(?://(?:localhost)?(?=/))?")


class StorageError(SdlError):
    pass


def join_uri(prefix: str | None, path: str) -> str:
    """A relative path goes under the prefix, `/x` takes its scheme and host, a full URI ignores it."""
    if not prefix or _SCHEME_AND_HOST.match(path):
        return path
    if path.startswith("/"):
        root = _SCHEME_AND_HOST.match(prefix)
        return (root[0] if root else "") + path
    return f"{prefix.rstrip('/')}/{path}"


def local_path(uri: str) -> str | None:
    """The absolute path, if the URI is on this machine."""
    path = _LOCAL_SCHEME.sub("", uri)
    return None if _SCHEME_AND_HOST.match(path) else os.path.abspath(os.path.expanduser(path))


def canonical(uri: str) -> str:
    """Equal for two spellings of one place. Ends in a slash, so that a prefix is an ancestor."""
    path = local_path(uri)
    return (os.path.realpath(path).replace(os.sep, "/") if path else uri).rstrip("/") + "/"


def _flush(path: str) -> None:
    with open(path, "r+b") as file:
        os.fsync(file.fileno())


class Location(NamedTuple):
    filesystem: AbstractFileSystem
    path: str
    is_local: bool

    @classmethod
    def of(cls, uri: str) -> Location:
        import fsspec

        if path := local_path(uri):
            return cls(fsspec.filesystem("file"), path.replace(os.sep, "/"), is_local=True)
        if uri.startswith(("http:", "https:")):
            raise StorageError(f"{uri} is no file system", hint="use a WebserviceFileDataObject")
        try:
            filesystem, path = fsspec.url_to_fs(uri)
        except (ImportError, ValueError) as error:
            raise StorageError(f"cannot open {uri}: {error}") from error
        return cls(filesystem, path.rstrip("/"), is_local=False)

    @property
    def remote_filesystem(self) -> AbstractFileSystem | None:
        return None if self.is_local else self.filesystem

    def full_name(self, path: str) -> str:
        """What an engine calls a path of this file system."""
        return path if self.is_local else str(self.filesystem.unstrip_protocol(path))

    def write_problem(self) -> str | None:
        """Why no folder can be written here, as far as that shows without trying."""
        if not self.is_local:
            return None
        existing = next(path for path in (Path(self.path), *Path(self.path).parents) if path.exists())
        if existing.is_dir() and os.access(existing, os.W_OK | os.X_OK):
            return None
        return f"cannot write to {self}: {existing} {'is not writable' if existing.is_dir() else 'is a file'}"

    def flush(self, paths: Iterable[str]) -> None:
        """Makes the files' content survive a power cut. One by one, each would wait for the disk."""
        if self.is_local:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(32) as pool:
                list(pool.map(_flush, paths))

    def __str__(self) -> str:
        return self.full_name(self.path)
