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
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logging.getLogger("sdl").info("Waiting for another writer of %s", subject)
        try:
            lock.acquire(cancel_check=cancelled.is_set)
        except Timeout:
            raise StorageError(f"interrupted while waiting for another writer of {subject}") from None
    try:
        yield
    finally:
        lock.release()
