"""A lock on a remote store: a small file that its holder keeps rewriting, on condition that no other has."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from sdl.errors import SdlError
from sdl.storage.location import StorageError
from sdl.storage.lock import Lock, LostLock

if TYPE_CHECKING:
    from sdl.storage.stores.base import Found, ObjectStore

SECONDS = 30.0
_RENEWALS = 6
"""Within that time."""
_held: set[str] = set()
"""The holders in this process."""


class _Record(msgspec.Struct, frozen=True):
    version: int
    holder: str
    machine: str | None
    process: int
    seconds: float
    renewal: int = 0
    """Makes each content, and so its tag, a new one."""


@cache
def _machine() -> str | None:
    """Equal where a process ID means the same process."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{os.uname().nodename} {boot} {os.stat('/proc/self/ns/pid').st_ino}"
    return None


class Lease(Lock):
    longest_pause = 1.0

    def __init__(self, store: ObjectStore, path: str, subject: str) -> None:
        self._store, self._path, self._subject = store, path, subject
        self._record = _Record(1, os.urandom(12).hex(), _machine(), os.getpid(), SECONDS)
        self._tag: str | None = None
        self._renewing = threading.Lock()
        self._released = threading.Event()

    def try_acquire(self) -> bool:
        store, content = self._store, msgspec.json.encode(self._record)
        _held.add(self._record.holder)
        self._tag = store.put_if(self._path, content, None)
        if self._tag is None:
            found = store.fetch(self._path)
            if found is None or found.content == content or self._is_abandoned(found):
                self._tag = store.swap(self._path, content, found.tag if found else None)
        if self._tag is None:
            return False
        if not store.is_proven and store.put_if(self._path, content, None):
            raise StorageError(
                f"the server of {self._subject} ignores conditional writes, so writers could destroy each "
                "other's data",
                hint="upgrade it to a version that honours If-None-Match and If-Match",
            )
        store.is_proven = True
        threading.Thread(target=self._keep_alive, name="lease", daemon=True).start()
        return True

    def _decoded(self, found: Found) -> _Record | None:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(found.content, type=_Record)
        return None

    def _is_abandoned(self, found: Found) -> bool:
        record = self._decoded(found)
        if record and record.machine and record.machine == _machine():
            if record.process == os.getpid():
                if record.holder not in _held:
                    return True
            elif not os.path.exists(f"/proc/{record.process}"):
                return True
        return self._store.clock() - found.modified > (record.seconds if record else SECONDS)

    def _keep_alive(self) -> None:
        while not self._released.wait(self._record.seconds / _RENEWALS) and self._tag:
            with suppress(SdlError):  # The holder finds out when it confirms.
                self.confirm()

    def confirm(self) -> None:
        with self._renewing:
            while self._tag:
                self._record = msgspec.structs.replace(self._record, renewal=self._record.renewal + 1)
                if tag := self._store.put_if(self._path, msgspec.json.encode(self._record), self._tag):
                    self._tag = tag
                    return
                # An earlier renewal may have arrived although its answer did not.
                found = self._store.fetch(self._path)
                record = found and self._decoded(found)
                is_own = found and record and record.holder == self._record.holder and found.tag != self._tag
                self._tag = found.tag if found and is_own else None
        raise self.lost()

    def lost(self) -> LostLock:
        return LostLock(f"another writer has taken over {self._subject}, as this one was silent for too long")

    def release(self) -> None:
        self._released.set()
        with self._renewing:
            tag, self._tag = self._tag, None
        _held.discard(self._record.holder)
        if tag:
            with suppress(SdlError):  # Then it runs out.
                self._store.delete_if(self._path, tag)
