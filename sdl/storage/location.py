"""A path on this machine or on a remote store."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sdl.errors import SdlError
from sdl.source import Span
from sdl.storage.access import STANDARD_ACCESS, STORES, Access

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

DRAFT = ".draft-"
"""Before the name of a file that is being written, or was when its writer died."""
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
    if path := local_path(uri):
        return os.path.realpath(path).replace(os.sep, "/").rstrip("/") + "/"
    scheme, _, rest = uri.partition(":")
    authority, slash, path = rest.removeprefix("//").partition("/")
    if scheme in STORES:  # An Azure account has several hosts.
        uri = f"{STORES[scheme]}://{re.sub(r'(@[^.]*).*', lambda host: host[1], authority)}{slash}{path}"
    return uri.rstrip("/") + "/"


def _flush(path: str) -> None:
    with open(path, "r+b") as file:
        os.fsync(file.fileno())


def flush_names(folder: str) -> None:
    """Makes what was created or renamed in a local folder survive a power cut."""
    with suppress(OSError):  # Windows and some network file systems have no such call.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Location(NamedTuple):
    filesystem: AbstractFileSystem
    path: str
    is_local: bool
    access: Access = STANDARD_ACCESS

    @classmethod
    def of(cls, uri: str, access: Access = STANDARD_ACCESS) -> Location:
        """Connects nothing."""
        if path := local_path(uri):
            import fsspec

            return cls(fsspec.filesystem("file"), path.replace(os.sep, "/"), True, access)
        if uri.startswith(("http:", "https:")):
            raise StorageError(f"{uri} is no file system", hint="use a WebserviceFileDataObject")
        from sdl.storage.stores import open_store

        return cls(*open_store(uri, access), False, access)

    def at(self, uri: str) -> Location:
        """Another place, with the same logins."""
        return Location.of(uri, self.access)

    def __truediv__(self, name: str) -> Location:
        return self._replace(path=f"{self.path}/{name}")

    @property
    def is_store(self) -> bool:
        """Whether the file system is an `ObjectStore`."""
        return hasattr(self.filesystem, "put_if")

    @property
    def remote_filesystem(self) -> AbstractFileSystem | None:
        return None if self.is_local else self.filesystem

    def full_name(self, path: str) -> str:
        """What an engine calls a path of this file system."""
        return path if self.is_local else str(self.filesystem.unstrip_protocol(path))

    def check(self, span: Span | None = None) -> None:
        """Raises if its store is down, refuses the login or lacks the bucket."""
        if not self.is_local:
            try:
                self.filesystem.check(self.path)
            except SdlError as error:
                error.span = error.span or span
                raise

    def names(self) -> list[str]:
        """Of what lies in the folder, if there is one."""
        with suppress(FileNotFoundError, NotADirectoryError):
            if self.is_local:
                return os.listdir(self.path)
            return [name.rpartition("/")[2] for name in self.filesystem.ls(self.path, detail=False)]
        return []

    def read(self) -> bytes | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return Path(self.path).read_bytes() if self.is_local else self.filesystem.cat_file(self.path)
        return None

    def replace(self, content: bytes, durable: bool = True) -> None:
        """Readers see the old content or the new. If `durable`, the new one survives a power cut."""
        if self.is_local:
            self._from_draft(content, durable, os.replace)
        else:
            self.filesystem.pipe_file(self.path, content)

    def create_new(self, content: bytes) -> bool:
        """False if the file exists. On a store, finding this very content counts as having made it."""
        if not self.is_local:
            return self.filesystem.swap(self.path, content, None) is not None
        try:
            self._from_draft(content, True, os.link)  # A link appears whole, and never replaces a file.
        except FileExistsError:
            return False
        return True

    def _from_draft(self, content: bytes, durable: bool, put_in_place: Callable[[Path, str], None]) -> None:
        draft = Path(self.path).with_name(f"{DRAFT}{Path(self.path).name}-{os.urandom(4).hex()}")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            if durable:
                _flush(str(draft))
            put_in_place(draft, self.path)
        except OSError as error:
            error.filename = error.filename or self.path
            raise
        finally:
            draft.unlink(missing_ok=True)
        if durable:
            flush_names(str(draft.parent))

    def remove(self) -> None:
        """The file, if there is one."""
        with suppress(FileNotFoundError):
            self.filesystem.rm_file(self.path)

    def remove_all(self, names: Iterable[str]) -> None:
        """These files below the folder, where they exist."""
        if self.is_store:
            self.filesystem.delete_all(f"{self.path}/{name}" for name in names)
        else:
            for name in names:
                (self / name).remove()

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
