"""Which part of its inputs one execution of an action takes, and which part of its outputs it writes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from sdl.actions.publication import Handover, Publication
from sdl.actions.subfeed import SubFeed
from sdl.context import Context
from sdl.dataobjects import save_modes
from sdl.dataobjects.base import FrameWrite, Writable, Write, WriteRequest
from sdl.dataobjects.housekeeping import check_housekeeping
from sdl.dataobjects.partition_values import canonical
from sdl.errors import SdlError
from sdl.modes.base import Choice, ExecutionMode, Task, Wiring
from sdl.modes.state import StateStore
from sdl.sql.types import Schema
from sdl.storage.folder import StoredFile, take_away
from sdl.storage.partitions import Partitions, restrict

if TYPE_CHECKING:
    from sdl.actions.base import Action, Feeds


def wiring_of(action: Action) -> Wiring:
    outputs = [reference.target for reference in action.outputs]
    return Wiring(
        action_id=action.id,
        input=action.main_input({}),
        inputs=[reference.target for reference in action.inputs if not action.reads_whole(reference.id)],
        output=action.main_output,
        outputs=outputs,
        save_modes={output.id: action.save_mode(output) for output in outputs},
        copies_files=action.copies_files,
        transforms=action.transforms,
        deletes_after_read=action.deletes_after_read,
    )


def state_store(action: Action, context: Context, writes: Mapping[str, Write]) -> StateStore:
    outputs = [reference.target for reference in action.outputs]
    own = {output.id: writes[output.id] for output in outputs if output.id in writes}
    return StateStore(context.state_folder, action.id, type(action.execution_mode).__name__, outputs, own)


def _start_co_writers_anew(action: Action, context: Context, writes: Mapping[str, Write]) -> None:
    """Once this action has created a shared target, the others can no longer see that it was empty."""
    created = {id for id, write in writes.items() if write.is_first}
    for other in context.config.co_writers.get(action.id, ()) if created else ():
        blank = other.execution_mode and other.execution_mode.blank_state
        if blank is not None and all(output.id in created for output in other.outputs):
            store = state_store(other, context, {})
            # A plain first load may bring an older copy of the other's input.
            if action.is_incremental or store.exists():
                store.save(blank)


def remove_consumed(action: Action, files: Sequence[StoredFile]) -> None:
    if files:
        with action.main_input({}).blamed():
            take_away(files)


def mode_problems(action: Action, mode: ExecutionMode) -> Iterator[SdlError]:
    wiring = wiring_of(action)
    yield from mode.wiring_problems(wiring)
    if mode.incremental and action.reads_whole(wiring.input.id):
        message = f"the mode selects from {wiring.input.label}, which is to be read whole"
        yield SdlError(message, mode.origin.span, "name another mainInputId")
    for reference in action.outputs:
        output, save_mode = reference.target, wiring.save_modes[reference.id]
        if save_mode == "Ignore" and mode.incremental:
            message = f"with saveMode Ignore, increments would count as loaded but never reach {output.label}"
            yield SdlError(message, reference.id.span, "write saveMode = Append")
        elif save_mode == "Overwrite" and not action.states_save_mode(output):
            if mode.replaces_by_increment(output):
                yield SdlError(
                    f"each increment of {type(mode).__name__} would replace the rows of {output.label}",
                    reference.id.span,
                    f"give {output.id} saveMode = Append to keep them, or else write saveMode = Overwrite",
                )


class Scope:
    def __init__(
        self, action: Action, context: Context, feeds: Feeds, writes: Mapping[str, Write] | None = None
    ) -> None:
        """The mode is asked only with the open `writes`, whose locks keep its answer true."""
        self._action = action
        self._writes = writes or {}
        self.main = action.main_input(feeds)
        feed, mode = feeds[self.main.id], action.execution_mode
        given = () if action.reads_whole(self.main.id) else feed.partitions
        self.rebuild = action.id in context.run.rebuilt_actions
        self._store: StateStore | None = None
        choice = None
        if mode and writes:
            self._store = state_store(action, context, writes)
            task = Task(
                context=context,
                wiring=wiring_of(action),
                given=() if self.rebuild else given,
                is_start=feed.is_start,
                rebuild=self.rebuild,
                store=self._store,
                map_partitions=partial(action.map_partitions, context),
                transformed=partial(action.transformed, context),
            )
            choice = mode.choose(task)
        elif self.rebuild or (mode and not mode.keeps_given_partitions):
            choice = Choice()
        self.has_chosen = choice is not None and not choice.as_given
        """If so, what the predecessors have passed on does not count."""
        self.choice = choice or Choice(partitions=given)
        self.partitions = self.choice.partitions
        """Those of the main input, which hold for the other inputs too."""
        self._undecided = context.phase == "Init" and (
            feed.undecided or bool(mode and mode.chooses_partitions)
        )
        self.context = replace(context, mode_options=self.choice.options)
        if self._undecided:
            allowed = context.overwrite_all_allowed | {reference.id for reference in action.all_outputs}
            self.context = replace(self.context, overwrite_all_allowed=allowed)

    @cached_property
    def output_partitions(self) -> Partitions:
        chosen = self.choice.output_partitions
        return self._action.map_partitions(self.context, self.partitions) if chosen is None else chosen

    def request(self, output: Writable, schema: Schema | None = None) -> WriteRequest:
        """With the schema of the rows, the given `01` becomes the `1` that a number is written as."""
        request = self._action.write_request(self.context, output, self.output_partitions)
        with output.blamed():
            save_modes.check_overwrite_all(self.context, output, request)
        if schema is None:
            return request
        spelled = (canonical(partition, schema) for partition in request.partitions)
        return request._replace(partitions=restrict(spelled, output.partition_columns))

    def hand_over(self, feeds: Feeds, consumed: Sequence[StoredFile] = ()) -> Feeds:
        """Leaves the staged outputs to the transaction. The `consumed` files go once they are published."""
        action, context, choice, store = self._action, self.context, self.choice, self._store
        for output in action.all_outputs:
            check_housekeeping(context, output.target, self._writes[output.id])
        state = choice.state
        if choice.state_after:
            state = choice.state_after(cast(FrameWrite, self._writes[action.main_output.id]).rows_after())
        if store and state is not None:
            store.stamp_writes()

        def before() -> None:
            _start_co_writers_anew(action, context, self._writes)
            if store and state is not None:
                store.propose(state)

        def after() -> None:
            if store and state is not None:
                store.save(state)
            if choice.finish:
                choice.finish()
            remove_consumed(action, consumed)

        Publication.of(context).handovers[action.id] = Handover(before, after, consumed)
        return {id: replace(feed, write=self._writes[id]) for id, feed in self.passed_on(feeds).items()}

    def passed_on(self, feeds: Feeds) -> dict[str, SubFeed]:
        """The rows of a rebuild are no increment, whatever the save mode says."""
        if self.rebuild:
            return {id: replace(feed, appended=False, rows=()) for id, feed in feeds.items()}
        return {id: replace(feed, undecided=self._undecided) for id, feed in feeds.items()}
