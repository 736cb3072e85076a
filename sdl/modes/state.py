"""What an incremental action remembers, in `increments/` of the state folder.

The next state is noted as pending, with the IDs of the writes that it belongs to, before those are
published. If the process dies then, the next run asks the outputs whether they were.

Those writes may also leave a stamp in their targets, of which the state keeps a copy. The two differ only
if one side was put back from a backup without the other.
"""

import hashlib
import os
import posixpath
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar, cast

import msgspec

from sdl.dataobjects.base import AtomicWrite, SaveMode, Writable, Write
from sdl.errors import SdlError
from sdl.logs import log
from sdl.storage.location import Location
from sdl.storage.stamps import Stamp
from sdl.stored import damaged, decode_stored

FORMAT_VERSION = 1
STATE_FOLDER = "increments"
_REPAIR = "restore it from a backup, or rebuild the target with --full-refresh"
Kept = TypeVar("Kept")


class _Pending(msgspec.Struct):
    writes: dict[str, str]
    """From the ID of an output to that of the write."""
    state: Any
    stamps: dict[str, int] = {}


class _Content(msgspec.Struct, kw_only=True, omit_defaults=True):
    version: int
    mode: str = ""
    state: Any = None
    key: str = ""
    stamps: dict[str, int] = {}
    """From the digest of an output's place to the moment of its last stamp."""
    pending: _Pending | None = None


class StateStore:
    """Only `exists` and `peek` may be used without the outputs' locks."""

    def __init__(
        self,
        state_folder: Location,
        action_id: str,
        mode: str,
        outputs: Sequence[Writable],
        writes: Mapping[str, Write],
    ) -> None:
        targets = sorted(map(_place, outputs))
        digest = hashlib.sha256(msgspec.json.encode([str(action_id), *targets])).hexdigest()[:12]
        self.folder = state_folder / STATE_FOLDER / f"{action_id[:100]}.{digest}"
        self._path = self.folder / "state.json"
        self._mode = mode
        self._writes = writes
        self._stampable = [
            (output, cast(AtomicWrite, writes[output.id]))
            for output in outputs
            if output.id in writes and output.commit_domain is not None
        ]
        self._current: Any = None
        self._key = ""
        self._stamps: dict[str, int] = {}
        self._next_stamps: dict[str, int] = {}
        self._is_guarded = False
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
        self._current, self._key, self._stamps = content.state, content.key, content.stamps
        if content.pending and self._were_published(content.pending):
            self._current, self._stamps = content.pending.state, content.pending.stamps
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
        ) or any(  # A stamp is remembered for longer than the ID of a write.
            moment == pending.stamps.get(place) != self._stamps.get(place)
            for place, moment in self._in_targets.items()
        )

    @cached_property
    def _in_targets(self) -> dict[str, int]:
        """As `_Content.stamps`, for the outputs that show one. Once the state is loaded."""
        found = {}
        for output, write in self._stampable if self._key else ():
            with output.blamed():
                if moment := write.stamped_at(self._key):
                    found[_place_digest(output)] = moment
        return found

    def guard(self, save_modes: Mapping[str, SaveMode]) -> None:
        """After `load`: raises where going on would lose or repeat rows, as one side was restored alone.

        The writes will be stamped. A rebuild loads nothing, and so is never refused.
        """
        self._is_guarded = True
        if not self._is_loaded:
            return
        for output, write in self._stampable:
            own, found = (
                self._stamps.get(_place_digest(output), 0),
                self._in_targets.get(_place_digest(output)),
            )
            if found and not write.is_first:
                if found < own or (found > own and save_modes[output.id] == "Append"):
                    raise self._apart(output, own, found)
        self._stamps |= self._in_targets

    def _apart(self, output: Writable, own: int, found: int) -> SdlError:
        if found < own:
            older, harm, other = "target", "stay missing", "state"
        else:
            older, harm, other = "state", "be appended again", "target"
        return SdlError(
            f"{output.label} and the state in {self.folder} are from different moments: "
            f"the {older} is older, so the rows that were loaded in between would {harm} "
            f"(last load in the target: {_spelled(found)}; in the state: {_spelled(own)})",
            hint=f"restore the {other} from the same backup, or rebuild the target with --full-refresh; "
            "or delete that state folder, and say with ifStateIsMissing what counts as loaded",
        )

    def stamp_writes(self) -> None:
        """Once they are staged, and before any write of their transaction is asked for its ID."""
        if not self._is_loaded:  # A rebuild that fails must leave the old state; it also cures a damaged one.
            with suppress(SdlError):
                self.load(object)
        if self._is_guarded:
            self._next_stamps = dict(self._in_targets)
            latest = max([0, *self._stamps.values(), *self._in_targets.values()])
            stamp = Stamp(self._lasting_key(), max(time.time_ns() // 1000, latest + 1))
            for output, write in self._stampable:
                with output.blamed():
                    if write.stamp(stamp):
                        self._next_stamps[_place_digest(output)] = stamp.moment

    def _lasting_key(self) -> str:
        """Not made from names, as another state folder may have a state of its own for the same target."""
        self._key = self._key or os.urandom(8).hex()
        return self._key

    def propose(self, state: Any) -> None:
        """After `stamp_writes`, and before the outputs are published; `save` follows after."""
        ids = {str(id): write.id for id, write in self._writes.items()}
        self._write(_Pending(ids, state, self._stamps | self._next_stamps))

    def save(self, state: Any) -> None:
        self._current, self._stamps = state, self._stamps | self._next_stamps
        self._write()

    def confirm(self, writes: Mapping[str, str]) -> None:
        """These writes were published by a process that died before it could `save`."""
        content = self._read()
        if content and content.pending and content.pending.writes.items() <= writes.items():
            self._key, self._stamps = content.key, content.pending.stamps
            self.save(content.pending.state)

    def _read(self) -> _Content | None:
        if (stored := self._path.read()) is None:
            return None
        content = decode_stored(stored, _Content, FORMAT_VERSION, self._path, _REPAIR)
        return content if content.mode == self._mode else None

    def _write(self, pending: _Pending | None = None) -> None:
        content = _Content(
            version=FORMAT_VERSION,
            mode=self._mode,
            state=self._current,
            key=self._lasting_key(),
            stamps=self._stamps,
            pending=pending,
        )
        self._path.replace(msgspec.json.encode(content))


def _place(output: Writable) -> str:
    return posixpath.normpath(output.place or output.id)


def _place_digest(output: Writable) -> str:
    """The place itself may hold a secret."""
    return hashlib.sha256(_place(output).encode()).hexdigest()[:12]


def _spelled(moment: int) -> str:
    return f"{datetime.fromtimestamp(moment / 1e6, UTC):%Y-%m-%d %H:%M:%S} UTC" if moment else "none"
