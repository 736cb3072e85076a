"""One writer at a time for a local folder, across threads and processes."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sdl.storage.location import StorageError


@contextmanager
def exclusive(lock_file: str, subject: str, cancelled: threading.Event) -> Iterator[None]:
    """Waits for the lock. The system frees it when its holder dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file)
    waiting = False
    while not lock.is_locked:
        try:
            lock.acquire(blocking=waiting, cancel_check=cancelled.is_set)
        except FileNotFoundError:  # The last holder wrote nothing, and has just removed the folder.
            if cancelled.wait(0.01):
                raise
        except Timeout:
            if waiting:
                raise StorageError(f"interrupted while waiting for another writer of {subject}") from None
            logging.getLogger("sdl").info("Waiting for another writer of %s", subject)
            waiting = True
    try:
        yield
    finally:
        lock.release()
