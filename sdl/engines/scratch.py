"""Temporary files that live as long as one run. Those of a killed run are removed by the next."""

from __future__ import annotations

import os
import re
import shutil
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir, mkdtemp

from sdl.engines.base import EngineError
from sdl.errors import SdlError

_PREFIX = "sdl-scratch-"
_LOCK, _LOCKED = "lock", "locked"
"""Without the second file, a free lock may be that of an owner that is just starting."""


class Scratch:
    def __init__(self) -> None:
        self._root: Path | None = None
        self._held = ExitStack()
        self._lock = threading.Lock()
        self.origins: dict[str, str] = {}
        """What the user knows a file as, such as the URL that it came from, by its path."""

    def new_folder(self) -> Path:
        with self._lock:
            self._root = self._root or self._new_root()
            return Path(mkdtemp(dir=self._root))

    def _new_root(self) -> Path:
        from filelock import FileLock

        root = Path(self._held.enter_context(TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)))
        self._held.enter_context(FileLock(root / _LOCK, thread_local=False))
        (root / _LOCKED).touch()
        return root

    def holds(self, path: str) -> bool:
        return self._root is not None and Path(path).is_relative_to(self._root)

    def unwritable(self, cause: object) -> EngineError:
        hint = "make room there, or set the variable TMPDIR to a folder on a larger disk"
        return EngineError(f"cannot write to the temporary folder {gettempdir()}: {cause}", hint=hint)

    def name_origins(self, error: SdlError) -> None:
        """A temporary file is gone by the time that its error is read."""
        if self._root and str(self._root) in error.message:
            paths = sorted((path for path in list(self.origins) if path in error.message), key=len)
            if paths:
                pattern = "|".join(map(re.escape, reversed(paths)))
                error.message = re.sub(pattern, lambda found: self.origins[found[0]], error.message)

    def clear(self) -> None:
        self._held.close()
        self._root = None


def remove_ownerless() -> None:
    from filelock import FileLock

    for root in Path(gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # Also for a lock that is held.
            if _is_own(root) and (root / _LOCKED).exists():
                FileLock(root / _LOCK, blocking=False).acquire().lock.release()
                shutil.rmtree(root)


def _is_own(folder: Path) -> bool:
    return not folder.is_symlink() and (os.name != "posix" or folder.stat().st_uid == os.getuid())
