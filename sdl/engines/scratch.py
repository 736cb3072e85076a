"""Temporary files that live as long as one run."""

import threading
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp


class Scratch:
    def __init__(self) -> None:
        self._root: TemporaryDirectory[str] | None = None
        self._lock = threading.Lock()

    def new_folder(self) -> Path:
        with self._lock:
            self._root = self._root or TemporaryDirectory(prefix="sdl-", ignore_cleanup_errors=True)
            return Path(mkdtemp(dir=self._root.name))

    def holds(self, path: str) -> bool:
        return self._root is not None and Path(path).is_relative_to(self._root.name)

    def clear(self) -> None:
        if self._root:
            self._root.cleanup()
            self._root = None
