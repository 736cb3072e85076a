"""An SFTP server as one of fsspec's file systems. fsspec's own checks no host key."""

from __future__ import annotations

import posixpath
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, BinaryIO, cast

import paramiko
from fsspec import AbstractFileSystem

from sdl.cancellation import Cancellation
from sdl.connections.sftp import streams
from sdl.connections.sftp.session import Session
from sdl.logs import log

Entry = dict[str, Any]


def _entry(path: str, attributes: paramiko.SFTPAttributes) -> Entry:
    kind = "directory" if stat.S_ISDIR(attributes.st_mode or 0) else "file"
    return {
        "name": path,
        "type": kind,
        "size": attributes.st_size or 0,
        "mtime": float(attributes.st_mtime or 0),
    }


class SftpFileSystem(AbstractFileSystem):  # type: ignore[misc]
    cachable = False

    def __init__(self, session: Session, cancelled: Cancellation) -> None:
        super().__init__()
        self._session = session
        self._cancelled = cancelled

    def past_cancelling(self) -> SftpFileSystem:
        """For work that must not stop halfway."""
        return SftpFileSystem(self._session, Cancellation())

    def _request(self, what: str, path: str) -> AbstractContextManager[paramiko.SFTPClient]:
        log.debug("%s: %s %s", self._session.server.label, what, path)
        return self._session.turn(self._cancelled, what, path)

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path.rstrip("/") or path[:1] or "."

    def unstrip_protocol(self, name: str) -> str:
        return self._session.server.uri_of(name)

    def full_uri(self, path: str) -> str:
        """With the user, as each may see other files."""
        return self._session.server.uri_of(path, self._session.server.login.user)

    def info(self, path: str, **_: object) -> Entry:
        path = self._strip_protocol(path)
        with self._request("look at", path) as client:
            return _entry(path, client.stat(path))

    def _kind(self, path: str) -> str | None:
        """fsspec's own tests take any error, also a lost connection, for absence."""
        try:
            return str(self.info(path)["type"])
        except FileNotFoundError:
            return None

    def exists(self, path: str, **_: object) -> bool:
        return self._kind(path) is not None

    def isfile(self, path: str) -> bool:
        return self._kind(path) == "file"

    def isdir(self, path: str) -> bool:
        return self._kind(path) == "directory"

    def from_home(self, path: str) -> str:
        """An absolute path as a relative one, if it lies in the login's folder."""
        with self._request("look at", ".") as client:
            relative = posixpath.relpath(path, client.normalize("."))
        return path if relative.split("/")[0] == ".." else relative

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self.info(path)["mtime"], UTC)

    def ls(self, path: str, detail: bool = True, **_: object) -> list[Any]:
        path, entries = self._strip_protocol(path), []
        with self._request("list", path) as client:
            listed = client.listdir_attr(path)
        for attributes in listed:
            child = posixpath.join(path, attributes.filename).removeprefix("./")
            if "/" in attributes.filename:
                continue
            if attributes.st_mode is None or stat.S_ISLNK(attributes.st_mode):
                with suppress(FileNotFoundError):
                    entries.append(self.info(child))
            else:
                entries.append(_entry(child, attributes))
        return entries if detail else [entry["name"] for entry in entries]

    def missing_folders(self, path: str) -> list[str]:
        """The folder and those above it, as far as they do not exist; the outermost first."""
        path = self._strip_protocol(path)
        if path in (".", "/") or self.exists(path):
            return []
        return [*self.missing_folders(posixpath.dirname(path)), path]

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        for folder in self.missing_folders(path):
            try:
                with self._request("create", folder) as client:
                    client.mkdir(folder)
            except OSError:
                if not self.isdir(folder):  # Else another writer was quicker.
                    raise

    def rmdir(self, path: str) -> None:
        with self._request("remove", path) as client:
            client.rmdir(path)

    def rm_file(self, path: str) -> None:
        with self._request("remove", path) as client:
            client.remove(path)

    def mv(self, path1: str, path2: str, **_: object) -> None:
        """To a name that is free."""
        with self._request("rename a file to", path2) as client:
            client.rename(path1, path2)

    def replace(self, source: str, target: str, spare_name: str) -> None:
        """In one step where the server can; otherwise the old file steps aside until the new is in place."""
        with suppress(OSError), self._request("rename a file over", target) as client:
            client.posix_rename(source, target)
            return
        if not self.isfile(target):
            return self.mv(source, target)
        self.mv(target, spare_name)
        try:
            self.mv(source, target)
        except BaseException:
            if not self.exists(target):
                self.mv(spare_name, target)
            raise
        self.rm_file(spare_name)

    def pieces(self, path: str, size: int) -> Iterator[bytes]:
        log.debug("%s: download %s", self._session.server.label, path)
        return streams.pieces(self._session, self._cancelled, path, size)

    @contextmanager
    def upload(self, path: str) -> Iterator[BinaryIO]:
        log.debug("%s: upload %s", self._session.server.label, path)
        upload = streams.Upload(self._session, self._cancelled, path)
        try:
            yield cast(BinaryIO, upload)
            upload.finish()
        except BaseException:
            upload.abandon()
            raise
        if (size := self.info(path)["size"]) != upload.size:
            raise OSError(f"{self.unstrip_protocol(path)} has {size:,} of the {upload.size:,} bytes sent")
