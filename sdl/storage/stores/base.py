"""One bucket as an fsspec file system that `sdl` can rely on.

Unlike the backends' own, it caches no listing, never takes a failure for an absent file, never creates a
bucket, and writes conditionally. Apart from `FileNotFoundError`, it raises only `SdlError`.
"""

from __future__ import annotations

import errno
import io
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import IO, Any, ClassVar, NamedTuple, cast

from fsspec import AbstractFileSystem
from fsspec.callbacks import DEFAULT_CALLBACK
from fsspec.spec import AbstractBufferedFile

from sdl.engines.transfers import in_parallel
from sdl.errors import SdlError, TransientError
from sdl.logs import log
from sdl.storage.location import StorageError

Entry = dict[str, Any]
"""fsspec's `name`, `type` and `size`; for a file also `mtime`, and a `tag` that changes with its content."""

FOLDER_MARKER = ".sdl-folder"
"""Keeps a folder that has no data in being."""
CHUNK_BYTES = 8 << 20


class Found(NamedTuple):
    content: bytes
    tag: str
    modified: float


def folder_entry(name: str) -> Entry:
    return {"name": name.rstrip("/"), "type": "directory", "size": 0}


def status_of(error: BaseException) -> object:
    return getattr(error, "status_code", None) or getattr(error, "code", None)


def is_busy(status: object) -> bool:
    return status in (408, 429, 500, 502, 503, 504)


class ObjectStore(AbstractFileSystem):  # type: ignore[misc]
    cachable = False
    variables: ClassVar[tuple[str, ...]] = ()
    """How the names of the environment variables start that the backend reads."""
    tag_key: ClassVar[str] = "etag"

    def __init__(self, scheme: str, authority: str, options: Mapping[str, str]) -> None:
        super().__init__()
        self.protocol, self.authority, self.options = scheme, authority, options
        self.bucket = authority.partition("@")[0]
        self.is_proven = False
        """Whether it was seen to refuse a conditional write."""
        self._backend: Any = None
        self._connecting = threading.Lock()

    @classmethod
    def environment(cls) -> object:
        return tuple((name, os.environ[name]) for name in os.environ if name.startswith(cls.variables))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.protocol, self.authority, self.options)

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    @property
    def fsid(self) -> str:
        return f"{type(self).__module__} {self.options.get('endpoint', '')}"

    def path_of(self, name: str) -> str:
        """`bucket/key`, from that or from a URI."""
        root = f"{self.protocol}://{self.authority}"
        return (self.bucket + name.removeprefix(root) if name.startswith(root) else name).rstrip("/")

    def _strip_protocol(self, path: str) -> str:
        return self.path_of(path)

    def unstrip_protocol(self, name: str) -> str:
        return f"{self.protocol}://{self.authority}{self.path_of(name).removeprefix(self.bucket)}"

    @property
    def backend(self) -> Any:
        with self._connecting:
            if self._backend is None:
                self._backend = self._connect()
            return self._backend

    def _connect(self) -> Any:
        raise NotImplementedError

    def delta_options(self) -> dict[str, str]:
        """The same server and login, for the Delta library."""
        return {}

    def delta_uri(self, path: str) -> str:
        return self.unstrip_protocol(path)

    def clock(self) -> float:
        """The time by the server, where it tells."""
        return time.time()

    @contextmanager
    def _asking(self, verb: str, path: str) -> Iterator[Any]:
        name = self.unstrip_protocol(path)
        log.debug("%s %s", verb, name)
        try:
            yield self.backend
        except (SdlError, FileNotFoundError):
            raise
        except Exception as error:  # The backends' errors have no common root.
            cause = str(error).partition("\n")[0] or type(error).__name__
            kind = TransientError if self._is_transient(error) else StorageError
            raise kind(f"cannot {verb} {name}: {cause}") from error

    def _is_transient(self, error: Exception) -> bool:
        return isinstance(error, ConnectionError | TimeoutError) or is_busy(status_of(error))

    def _entry(self, described: Mapping[str, Any]) -> Entry:
        if described["type"] == "directory" or described["name"].endswith("/"):
            return folder_entry(described["name"])
        times = (described.get(key) for key in ("mtime", "last_modified", "created"))
        modified = next((found for found in times if found), 0)
        return {
            "name": described["name"],
            "type": "file",
            "size": described["size"],
            "mtime": modified.timestamp() if isinstance(modified, datetime) else float(modified),
            "tag": str(described.get(self.tag_key) or "").strip('"'),
        }

    def entries(self, path: str, deep: bool = False, first: bool = False) -> list[Entry]:
        """What lies in a folder, or at any depth below it; with `first`, one is enough."""
        with suppress(FileNotFoundError), self._asking("list", path) as backend:
            found = (
                backend.find(path, withdirs=True, detail=True).values() if deep else backend.ls(path, True)
            )
            return [entry for entry in map(self._entry, found) if entry["name"] != path]
        return []

    def head(self, path: str) -> Entry | None:
        """Of a file."""
        with suppress(FileNotFoundError), self._asking("look up", path) as backend:
            entry = self._entry(backend.info(path))
            return entry if entry["type"] == "file" else None
        return None

    def check(self, path: str) -> None:
        """Raises unless the server answers, takes the login and has the bucket."""
        if not self.entries(path, first=True):
            try:
                with self._asking("open", self.bucket) as backend:
                    backend.ls(self.bucket)
            except FileNotFoundError as error:
                hint = "correct its name, or create it"
                raise StorageError(f'there is no bucket "{self.bucket}"', hint=hint) from error

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, tag: str = "", **_: object
    ) -> bytes:
        """With a `tag`, fails if the file has been replaced."""
        path = self.path_of(path)
        with self._asking("read", path) as backend:
            content: bytes = backend.cat_file(path, start, end)
        if tag and self.info(path).get("tag") != tag:
            raise self.replaced(path)
        return content

    def replaced(self, path: str) -> TransientError:
        return TransientError(f"{self.unstrip_protocol(path)} was replaced while it was being read")

    def fetch(self, path: str) -> Found | None:
        """A small file. The tag is never newer than the content."""
        with suppress(FileNotFoundError):
            if entry := self.head(path):
                return Found(self.cat_file(path), entry["tag"], entry["mtime"])
        return None

    def swap(self, path: str, content: bytes, tag: str | None) -> str | None:
        """Writes a small file if it has this tag or, given none, is absent. Gives its new tag if so.

        A request is repeated when its answer is lost, so finding the content there already is success.
        """
        if new_tag := self.put_if(path, content, tag):
            return new_tag
        found = self.fetch(path)
        return found.tag if found and found.content == content else None

    def put_if(self, path: str, content: bytes, tag: str | None) -> str | None:
        raise NotImplementedError

    def pipe_file(self, path: str, value: bytes, **_: object) -> None:
        with self._asking("write", path) as backend:
            backend.pipe_file(self.path_of(path), value)

    def put_file(self, lpath: str, rpath: str, callback: Any = DEFAULT_CALLBACK, **_: object) -> None:
        with self._asking("write", rpath) as backend:
            backend.put_file(lpath, self.path_of(rpath), callback=callback)

    def copy_file(self, source: str, target: str, size: int | None = None) -> None:
        with self._asking("copy", source) as backend:
            backend.cp_file(source, target)

    def delete_all(self, paths: Iterable[str]) -> None:
        """Those that are absent are fine."""
        in_parallel(self.rm_file, paths)

    def rm_file(self, path: str) -> None:
        with suppress(FileNotFoundError), self._asking("delete", path) as backend:
            backend.rm_file(self.path_of(path))

    def delete_if(self, path: str, tag: str) -> None:
        found = self.fetch(path)
        if found and found.tag == tag:
            self.rm_file(path)

    def keep_folder(self, path: str) -> None:
        self.pipe_file(f"{path}/{FOLDER_MARKER}", b"")

    def release_folders(self, paths: Iterable[str]) -> None:
        """From now on, they last only while they hold files."""
        self.delete_all(f"{path}/{FOLDER_MARKER}" for path in paths)

    def abort_uploads(self, prefix: str) -> None:
        """Drops the parts of unfinished uploads, on a store that would keep them for good."""

    def ls(self, path: str, detail: bool = True, **_: object) -> list[Any]:
        entries = self.entries(self.path_of(path))
        return entries if detail else [entry["name"] for entry in entries]

    def info(self, path: str, **_: object) -> Entry:
        path = self.path_of(path)
        if entry := self.head(path) or (self.isdir(path) and folder_entry(path)):
            return entry
        raise FileNotFoundError(f"{self.unstrip_protocol(path)} does not exist")

    def isfile(self, path: str) -> bool:
        return self.head(self.path_of(path)) is not None

    def isdir(self, path: str) -> bool:
        return bool(self.entries(self.path_of(path), first=True))

    def exists(self, path: str, **_: object) -> bool:
        return self.isdir(path) or self.isfile(path)

    def modified(self, path: str) -> datetime:
        entry = self.head(self.path_of(path)) or self.head(f"{self.path_of(path)}/{FOLDER_MARKER}")
        if entry is None:
            raise FileNotFoundError(errno.ENOENT, "no such file", self.unstrip_protocol(path))
        return datetime.fromtimestamp(entry["mtime"], UTC)

    def files_below(self, path: str) -> list[Entry]:
        return [entry for entry in self.entries(path, deep=True) if entry["type"] == "file"]

    def mv(self, path1: str, path2: str, **_: object) -> None:
        self.copy_file(self.path_of(path1), self.path_of(path2))
        self.rm_file(path1)

    def get_file(self, rpath: str, lpath: str, **_: object) -> None:
        with self.open(rpath) as source, open(lpath, "wb") as target:
            shutil.copyfileobj(source, target, CHUNK_BYTES)

    def _open(self, path: str, mode: str = "rb", **_: object) -> IO[bytes]:
        if mode != "rb":
            return _Upload(lambda local: self.put_file(local, path))
        if (entry := self.head(path)) is None:
            raise FileNotFoundError(errno.ENOENT, "no such file", self.unstrip_protocol(path))
        stream = _Download(self, path, block_size=CHUNK_BYTES, size=entry["size"], tag=entry["tag"])
        return cast(IO[bytes], stream)


class _Download(AbstractBufferedFile):  # type: ignore[misc]
    def _fetch_range(self, start: int, end: int) -> bytes:
        return bytes(self.fs.cat_file(self.path, start, end, tag=self.kwargs["tag"]))


class _Upload(io.BufferedWriter):
    """The file appears whole on closing, and not at all after an error."""

    def __init__(self, send: Callable[[str], None]) -> None:
        handle, self._path = tempfile.mkstemp(prefix="sdl-")
        super().__init__(io.FileIO(handle, "w"))
        self._send: Callable[[str], None] | None = send

    def __exit__(self, kind: object, *_: object) -> None:
        self._send = None if kind else self._send
        self.close()

    def __del__(self) -> None:
        self._send = None
        self.close()

    def close(self) -> None:
        if not self.closed:
            try:
                super().close()
                if self._send:
                    self._send(self._path)
            finally:
                os.remove(self._path)
