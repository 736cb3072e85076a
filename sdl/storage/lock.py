"""One holder at a time, across threads, processes and, on a remote store, machines."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sdl.errors import TransientError
from sdl.logs import log
from sdl.storage.location import Location, StorageError


class Locked(StorageError):
    """Another holds the lock."""


class LostLock(TransientError):
    pass


class Lock:
    longest_pause = 0.05
    """Seconds between two tries."""

    def try_acquire(self) -> bool:
        raise NotImplementedError

    def confirm(self) -> None:
        """Raises `LostLock` unless it is still held."""

    def release(self) -> None:
        """Also after a try that failed."""
        raise NotImplementedError


class _FileLock(Lock):
    """The system frees it when its holder dies."""

    def __init__(self, path: str) -> None:
        from filelock import FileLock

        self._lock = FileLock(path, thread_local=False)

    def try_acquire(self) -> bool:
        from filelock import Timeout

        try:
            self._lock.acquire(blocking=False)
        except (Timeout, FileNotFoundError):  # The last holder may have just removed an unused folder.
            return False
        return True

    def release(self) -> None:
        self._lock.release()


@contextmanager
def exclusive(file: Location, subject: str, cancelled: threading.Event, wait: bool = True) -> Iterator[Lock]:
    lock: Lock
    if file.is_local:
        lock = _FileLock(file.path)
    else:
        from sdl.storage.lease import Lease

        lock = Lease(file.filesystem, file.path, subject)
    try:
        tries = 0
        while not lock.try_acquire():
            if not wait:
                raise Locked(f"another writer holds {subject}")
            if not tries:
                log.info("Waiting for another writer of %s", subject)
            tries += 1
            if cancelled.wait(min(0.02 * tries**2, lock.longest_pause)):
                raise StorageError(f"interrupted while waiting for another writer of {subject}")
        yield lock
    finally:
        lock.release()
