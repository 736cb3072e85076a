"""What a running pipeline hands to its parts: the engine, the clock and the facts of the run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Any, Literal, Protocol

import msgspec

from sdl.cancellation import Cancellation
from sdl.engines.base import Engine
from sdl.engines.scratch import Scratch
from sdl.errors import SdlError
from sdl.resources import Resources
from sdl.storage.location import Location
from sdl.transaction import Transaction

DEFAULT_STATE_PATH = ".sdl"
Phase = Literal["Prepare", "Init", "Exec"]


class RunFacts(msgspec.Struct, frozen=True, kw_only=True):
    feed: str
    """The selector."""
    application: str
    run_id: int = 1
    attempt_id: int = 1
    started: datetime
    """Of this attempt."""
    first_started: datetime | None = None
    """Of the first attempt, in a later one."""
    parameters: Mapping[str, str] = {}
    rebuilt_actions: frozenset[str] = frozenset()
    """IDs of the actions whose outputs a full refresh replaces."""


class Secrecy(Protocol):
    """Keeps the values of sensitive columns out of messages."""

    def hides(self, object_id: str, column: str) -> bool: ...

    def guards(self, object_id: str) -> bool:
        """Whether sensitive values are in the object, or at hand while it is written."""

    def redacted(self, error: Exception, object_ids: Sequence[str]) -> Exception:
        """For an error of work on these objects."""


class ConfigFacts(msgspec.Struct, frozen=True, kw_only=True):
    """What one action has to know of the rest of the config."""

    pipeline: object = None
    """The `Pipeline` itself, for the objects that describe it."""
    has_master: bool = False
    """If so, frame actions run on Spark unless they name their engine."""
    checked_on_read: frozenset[str] = frozenset()
    """IDs of the objects that have checks, and no action that writes them."""
    input_counts_wanted: frozenset[str] = frozenset()
    """IDs of the objects whose readers ask how many rows the writer has read."""
    holding_increments: frozenset[str] = frozenset()
    """IDs of the objects that are overwritten with just an increment."""
    merged_into: frozenset[str] = frozenset()
    """IDs of the objects that some action merges into."""
    consumed_inputs: frozenset[str] = frozenset()
    """IDs of the objects whose files some action removes."""
    unsafe_to_reload: frozenset[str] = frozenset()
    """IDs of the actions that would lose or repeat rows by loading a partition again."""
    co_writers: Mapping[str, Sequence[Any]] = {}
    """From the ID of an action to the other actions that bring rows of their own to its main output."""


class Context(msgspec.Struct, frozen=True, kw_only=True):
    run: RunFacts
    phase: Phase
    config: ConfigFacts
    state_folder: Location = msgspec.field(default_factory=lambda: Location.of(DEFAULT_STATE_PATH))
    secrecy: Secrecy | None = None
    """None where no object has sensitive columns."""

    engine: Engine
    """The embedded one, except within an action that runs on Spark."""
    spark_engine: Callable[["Context"], Engine] | None = None
    apply_step: Callable[[Any, Any, Any], Any] | None = None
    """Gets each transformer with the arguments of its `apply`, in place of that, where no code may run."""

    overwrite_all_allowed: frozenset[str] = frozenset()
    """IDs of the objects that may lose every partition when no partition values are given."""
    mode_options: Mapping[str, str] = {}
    """What the action's execution mode passes to its transformers."""

    scratch: Scratch
    cancelled: Cancellation = msgspec.field(default_factory=Cancellation)
    resources: Resources = msgspec.field(default_factory=Resources)
    transaction: Transaction = msgspec.field(default_factory=Transaction)
    memo: dict[Any, Any] = {}
    """What one phase has found out and a later one can use, such as a sampled download."""

    def in_phase(self, phase: Phase) -> "Context":
        return msgspec.structs.replace(self, phase=phase)

    @contextmanager
    def apart(self) -> Iterator["Context"]:
        """For a write that commits by itself, whatever transaction is under way."""
        with closing(Transaction()) as transaction:
            yield msgspec.structs.replace(self, transaction=transaction)

    def hidden_in(self, object_id: str) -> Callable[[str], bool]:
        """Tells whether a column of that object must not be shown."""
        return lambda column: self.secrecy is not None and self.secrecy.hides(object_id, column)

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise SdlError("interrupted")
