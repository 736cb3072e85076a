"""What an incremental action remembers, in `increments/` of the state folder.

The next state is noted as pending, with the IDs of the writes that it belongs to, before those are
published. If the process dies then, the next run asks the outputs whether they were.
"""

import hashlib
import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from sdl.context import log
from sdl.dataobjects.base import DataObject, Write
from sdl.errors import SdlError

FORMAT_VERSION = 1
STATE_FOLDER = "increments"
Kept = TypeVar("Kept")


class _Pending(msgspec.Struct):
    writes: dict[str, str]
    """From the ID of an output to that of the write."""
    state: Any


class _Content(msgspec.Struct, kw_only=True, omit_defaults=True):
    version: int
    mode: str = ""
    state: Any = None
    pending: _Pending | None = None


class StateStore:
    """Only `exists` and `peek` may be used without the outputs' locks."""

    def __init__(
        self,
        state_folder: Path,
        action_id: str,
        mode: str,
        outputs: Sequence[DataObject],
        writes: Mapping[str, Write],
    ) -> None:
        targets = sorted(posixpath.normpath(output.uri or output.id) for output in outputs)
        digest = hashlib.sha256(msgspec.json.encode([str(action_id), *targets])).hexdigest()[:12]
        self.folder = state_folder.absolute() / STATE_FOLDER / f"{action_id[:100]}.{digest}"
        self._path = self.folder / "state.json"
        self._mode = mode
        self._writes = writes
        self._current: Any = None
        self._is_loaded = False

    def exists(self) -> bool:
        return self._read() is not None

    def peek(self) -> Any:
        """The state as far as it is settled, which may be out of date."""
        content = self._read()
        return content and content.state

    def load(self, kind: type[Kept]) -> Kept | None:
        content, self._is_loaded = self._read(), True
        if content is None:
            return None
        self._current = content.state
        if content.pending and self._were_published(content.pending):
            self._current = content.pending.state
        if self._current and all(write.is_first for write in self._writes.values()):
            log.info("The target is gone, so the state in %s no longer counts", self.folder)
            self._current = None
        try:
            return None if self._current is None else msgspec.convert(self._current, kind)
        except msgspec.ValidationError as error:
            raise self._damaged(error) from error

    def _were_published(self, pending: _Pending) -> bool:
        return all(
            id in self._writes and self._writes[id].follows(write) for id, write in pending.writes.items()
        )

    def save(self, state: Any) -> None:
        self._write(_Content(version=FORMAT_VERSION, mode=self._mode, state=state))
        self._current = state

    @contextmanager
    def advancing(self, state: Any) -> Iterator[None]:
        """Around the publishing of the outputs."""
        if not self._is_loaded:  # A rebuild that fails must leave the old state; it also cures a damaged one.
            with suppress(SdlError):
                self.load(object)
        pending = _Pending({str(id): write.id for id, write in self._writes.items()}, state)
        self._write(_Content(version=FORMAT_VERSION, mode=self._mode, state=self._current, pending=pending))
        yield
        self.save(state)

    def _read(self) -> _Content | None:
        try:
            content = msgspec.json.decode(self._path.read_bytes(), type=_Content)
        except FileNotFoundError:
            return None
        except msgspec.DecodeError as error:
            raise self._damaged(error) from error
        if content.version > FORMAT_VERSION:
            message = f"{self._path} was written by a newer sdl (format {content.version})"
            raise SdlError(message, hint="upgrade sdl")
        return content if content.mode == self._mode else None

    def _damaged(self, error: Exception) -> SdlError:
        hint = "restore it from a backup, or rebuild the target with --full-refresh"
        return SdlError(f"{self._path} is damaged: {error}", hint=hint)

    def _write(self, content: _Content) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(".draft")
        with draft.open("wb") as file:
            file.write(msgspec.json.encode(content))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._path)
