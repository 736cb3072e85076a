"""The writes of one action, or of a group, which are published together or not at all.

Writes of one commit domain need just their own commit. Otherwise each is prepared, one file decides for
all of them, and then each is published, by this process or by the next one that meets it.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from msgspec.structs import replace

from sdl.context import Context
from sdl.dataobjects.base import AtomicWrite, FrameTarget, Writable, Write, WriteRequest
from sdl.engines.base import Frame
from sdl.errors import SdlError, TransientError
from sdl.logs import log
from sdl.storage import decisions
from sdl.storage.folder import StoredFile
from sdl.storage.location import Location
from sdl.transaction import Transaction

if TYPE_CHECKING:
    from sdl.actions.base import Action


class Handover(NamedTuple):
    """What an action that has staged its outputs leaves to be done around the commit."""

    before: Callable[[], None]
    after: Callable[[], None]
    consumed: Sequence[StoredFile]
    """The input's files that `after` removes."""


class Intent(NamedTuple):
    """All that is needed to find out later whether a commit took place."""

    writes: Mapping[str, str]
    """From the ID of an output to that of its write."""
    decision: str | None
    has_follow_ups: bool = False


class Publication(Transaction):
    def __init__(self, context: Context, actions: Sequence[Action], read_later: Container[str] = ()) -> None:
        self._outputs = {
            r.target.id: (action, r.target)
            for action in actions
            if action.writes_outputs
            for r in action.all_outputs
        }
        domains = {output.commit_domain for _, output in self._outputs.values()}
        super().__init__(is_distributed=len(domains - {None}) > 1)
        self.context = replace(context, transaction=self)
        self.read_later = read_later
        """IDs of the outputs that an action of this run reads."""
        self.handovers: dict[str, Handover] = {}
        """By the action's ID."""
        self._writes: dict[str, Write] | None = None

    @classmethod
    def of(cls, context: Context) -> Publication:
        return cast(Publication, context.transaction)

    def writes_of(self, action: Action) -> dict[str, Write]:
        return {id: write for id, write in self._all_writes().items() if self._outputs[id][0] is action}

    def _all_writes(self) -> dict[str, Write]:
        """All at once, and in one order for everyone, so that no two wait for each other's lock."""
        if self._writes is None:
            if self.is_distributed:
                decisions.register(self._decisions_folder())
            self._writes = {}
            for id, (action, output) in sorted(self._outputs.items()):
                self._writes[id] = self.shared((Write, id), partial(self._opened, action, output))
        return self._writes

    def _opened(self, action: Action, output: Writable) -> AbstractContextManager[Write]:
        return _tidily(output, partial(action.open_output, self.context, output))

    def _decisions_folder(self) -> Location:
        """Where most can reach it, who meet one of the writes. The state may not outlast this machine."""
        outputs = (output for _, (_, output) in sorted(self._outputs.items()))
        folders = [folder for output in outputs if (folder := output.bookkeeping_folder) is not None]
        if folders:
            return min(folders, key=lambda folder: folder.is_local) / decisions.FOLDER
        digest = hashlib.sha256(" ".join(sorted(self._outputs)).encode()).hexdigest()[:12]
        return self.context.state_folder / decisions.FOLDER / digest

    def decision_named(self, name: str) -> str:
        return str(self._decisions_folder() / name)

    def _staged(self, atomic: bool) -> Iterator[tuple[Writable, Write]]:
        for id, (action, output) in self._outputs.items():
            if action.id in self.handovers and (output.commit_domain is not None) == atomic:
                yield output, self._all_writes()[id]

    def commit(self, last_check: Callable[[], None], note: Callable[[Intent], None]) -> None:
        """`note` is called once all that may be repeated is sent, and before anything else is published."""
        for handover in self.handovers.values():
            handover.before()
        decision = self._prepare() if self.is_distributed else None
        self._publish(last_check, atomic=False)
        writes = {str(o.id): w.id for atomic in (False, True) for o, w in self._staged(atomic)}
        note(Intent(writes, decision, bool(self.follow_ups)))
        self._publish(partial(self._decide, last_check, decision), atomic=True)
        for handover in self.handovers.values():
            handover.after()
        if decision:
            decisions.forget(decision)

    def _prepare(self) -> str | None:
        decision = None
        for output, write in self._staged(atomic=True):
            decision = decision or decisions.begin(self._decisions_folder(), os.urandom(12).hex())
            with output.blamed():
                cast(AtomicWrite, write).prepare(decision)
        return decision

    def _decide(self, last_check: Callable[[], None], decision: str | None) -> None:
        last_check()
        if decision is None:
            return
        try:
            is_committed = decisions.commit(decision)
        except (SdlError, OSError):
            with suppress(SdlError, OSError):  # A request that is still under way must not commit later.
                decisions.settle(decision)
            raise
        if not is_committed:
            raise TransientError("the transaction lost a target's lock, and another writer has undone it")

    def _publish(self, first: Callable[[], None], atomic: bool) -> None:
        for number, (output, write) in enumerate(self._staged(atomic)):
            if number == 0:
                first()
            with output.blamed():
                write.publish()

    def was_committed(self, intent: Intent) -> bool:
        """Opening the outputs completes, or drops, what that commit has left in them."""
        writes = self._all_writes()
        if intent.decision and decisions.is_committed(intent.decision):
            return True
        atomic = [
            output for id in intent.writes if (output := self._outputs[id][1]).commit_domain is not None
        ]
        for output in atomic:
            with output.blamed():
                if writes[output.id].follows(intent.writes[output.id]):
                    return True
        return not atomic


@contextmanager
def _tidily(output: Writable, opener: Callable[[], AbstractContextManager[Write]]) -> Iterator[Write]:
    """A failure to close changes no outcome, and must not hide the one that came before."""
    with output.blamed():
        manager = opener()
        write = manager.__enter__()
    try:
        yield write
    finally:
        try:
            manager.__exit__(None, None, None)
        except (SdlError, OSError) as error:
            log.warning("%s: tidying up is left to its next write: %s", output.label, error)


def write_apart(context: Context, target: FrameTarget, frame: Frame, request: WriteRequest) -> None:
    """Writes rows outside any action."""
    with context.apart() as own, target.blamed(), target.open_write(own) as write:
        write.stage(target.accept(own, frame), request)
        write.publish()
