"""What an incremental action remembers, in `increments/` of the state folder.

The next state is noted as pending, with the IDs of the writes that it belongs to, before those are
published. If the process dies then, the next run asks the outputs whether they were.
"""

import hashlib
import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from sdl.dataobjects.base import DataObject, Write
from sdl.errors import SdlError
from sdl.logs import log
from sdl.storage.location import Location
from sdl.stored import damaged, decode_stored

FORMAT_VERSION = 1
STATE_FOLDER = "increments"
_REPAIR = "restore it from a backup, or rebuild the target with --full-refresh"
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
        state_folder: Location,
        action_id: str,
        mode: str,
        outputs: Sequence[DataObject],
        writes: Mapping[str, Write],
    ) -> None:
        targets = sorted(posixpath.normpath(output.place or output.id) for output in outputs)
        digest = hashlib.sha256(msgspec.json.encode([str(action_id), *targets])).hexdigest()[:12]
        self.folder = state_folder / STATE_FOLDER / f"{action_id[:100]}.{digest}"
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
            raise damaged(self._path, error, _REPAIR) from error

    def _were_published(self, pending: _Pending) -> bool:
        # They are published together, and one that changes nothing leaves no trace.
        return any(
            id in self._writes and self._writes[id].follows(write) for id, write in pending.writes.items()
        )

    def save(self, state: Any) -> None:
        self._write(_Content(version=FORMAT_VERSION, mode=self._mode, state=state))
        self._current = state

    def propose(self, state: Any) -> None:
        """Before the outputs are published; `save` follows after."""
        if not self._is_loaded:  # A rebuild that fails must leave the old state; it also cures a damaged one.
            with suppress(SdlError):
                self.load(object)
        pending = _Pending({str(id): write.id for id, write in self._writes.items()}, state)
        self._write(_Content(version=FORMAT_VERSION, mode=self._mode, state=self._current, pending=pending))

    def confirm(self, writes: Mapping[str, str]) -> None:
        """These writes were published by a process that died before it could `save`."""
        content = self._read()
        if content and content.pending and content.pending.writes.items() <= writes.items():
            self.save(content.pending.state)

    def _read(self) -> _Content | None:
        if (stored := self._path.read()) is None:
            return None
        content = decode_stored(stored, _Content, FORMAT_VERSION, self._path, _REPAIR)
        return content if content.mode == self._mode else None

    def _write(self, content: _Content) -> None:
        self._path.replace(msgspec.json.encode(content))
