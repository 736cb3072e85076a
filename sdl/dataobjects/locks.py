"""One writer at a time for a target that can hold no lock itself."""

import hashlib
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from sdl.context import Context
from sdl.storage.lock import exclusive


@contextmanager
def writer_lock(context: Context, key: str, subject: str) -> Iterator[str]:
    """Among the runs that share a state folder. Gives an ID that all holders of this lock have in common."""
    lock = context.state_folder / "locks" / _digest(key)
    with exclusive(lock, subject, context.cancelled):
        yield _digest(f"{socket.gethostname() if lock.is_local else ''} {lock}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
