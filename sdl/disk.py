"""The files that a config is read from: as they are saved, or as an editor has them."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")
Stamps = dict[str, object]
"""For the real path of each file or folder that was consulted, something that changes when it does."""


class Disk:
    def read(self, path: Path, limit: int = -1) -> bytes:
        with path.open("rb") as file:
            return file.read(limit)

    def text(self, path: Path) -> str:
        """With plain line ends."""
        return TextIOWrapper(BytesIO(self.read(path)), "utf-8-sig").read()

    def exists(self, path: Path) -> bool:
        return os.path.exists(path)

    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path)

    def entries(self, folder: Path) -> Iterable[Path]:
        return folder.iterdir()

    def real(self, path: str | Path) -> str:
        return os.path.realpath(path)

    def consult(self, paths: Iterable[Path]) -> None:
        """Declares that a result depends on files which are read in some other way."""

    def kept(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """For work that depends on files alone, and need not be repeated while they stay the same."""
        return compute()


class EditedDisk(Disk):
    """Unsaved texts hide the saved ones. Other changes show only after `refresh`.

    The working directory must be the same at each use.
    """

    def __init__(self) -> None:
        self._unsaved: dict[str, str] = {}
        self._stamps: Stamps = {}
        self._real: dict[str | Path, str] = {}
        self._kept: dict[Hashable, tuple[Stamps, Any]] = {}
        self._consulted: list[Stamps] = []

    def edit(self, real_path: str, text: str | None) -> None:
        """None goes back to what is saved."""
        if text is None:
            self._unsaved.pop(real_path, None)
        else:
            self._unsaved[real_path] = text
        for path in (real_path, os.path.dirname(real_path)):
            if path in self._stamps:
                self._stamps[path] = self._stamp(path)

    def refresh(self) -> bool:
        """Whether anything that was ever consulted has changed."""
        earlier, self._stamps = self._stamps, {path: self._stamp(path) for path in self._stamps}
        return earlier != self._stamps

    def has_consulted(self, real_path: str) -> bool:
        return real_path in self._stamps

    @contextmanager
    def watching(self) -> Iterator[Stamps]:
        """Gathers what is consulted meanwhile."""
        self._consulted.append({})
        try:
            yield self._consulted[-1]
        finally:
            self._note(self._consulted.pop())

    def is_unchanged(self, stamps: Stamps) -> bool:
        return stamps.items() <= self._stamps.items()

    def read(self, path: Path, limit: int = -1) -> bytes:
        text = self._unsaved.get(self._consult(path))
        return super().read(path, limit) if text is None else text.encode(errors="replace")

    def exists(self, path: Path) -> bool:
        return self._is_unsaved(path) or super().exists(path)

    def is_file(self, path: Path) -> bool:
        return self._is_unsaved(path) or super().is_file(path)

    def entries(self, folder: Path) -> Iterable[Path]:
        return {*super().entries(folder), *(folder / name for name in self._new_in(self._consult(folder)))}

    def real(self, path: str | Path) -> str:
        if path not in self._real:
            self._real[path] = super().real(str(path).replace("\0", ""))
        return self._real[path]

    def consult(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._consult(path)

    def kept(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        known = self._kept.get(key)
        if known and self.is_unchanged(known[0]):
            self._note(known[0])
        else:
            with self.watching() as stamps:
                known = self._kept[key] = stamps, compute()
        result: Result = known[1]
        return result

    def _is_unsaved(self, path: Path) -> bool:
        return self._consult(path) in self._unsaved

    def _consult(self, path: Path) -> str:
        real = self.real(path)
        if real not in self._stamps:
            self._stamps[real] = self._stamp(real)
        self._note({real: self._stamps[real]})
        return real

    def _note(self, stamps: Stamps) -> None:
        if self._consulted:
            self._consulted[-1] |= stamps

    def _new_in(self, folder: str) -> list[str]:
        inside = (path for path in self._unsaved if os.path.dirname(path) == folder)
        return [os.path.basename(path) for path in inside if not os.path.exists(path)]

    def _stamp(self, path: str) -> object:
        if path in self._unsaved:
            return self._unsaved[path]
        try:
            if os.path.isdir(path):  # Not by its time, which an editor's swap file changes too.
                return {name for name in (*os.listdir(path), *self._new_in(path)) if not name.startswith(".")}
            status = os.stat(path)
        except OSError:
            return None
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


SAVED = Disk()
