"""What all actions share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, NamedTuple

from msgspec.structs import replace

from sdl.actions.conditions import ExecutionCondition, MetricsCondition
from sdl.actions.freshness import require_fresh
from sdl.actions.publication import Publication
from sdl.actions.retry import Retry
from sdl.actions.scope import Scope, mode_problems, remove_consumed, state_store, wiring_of
from sdl.actions.subfeed import SubFeed
from sdl.config.catalog import Catalog
from sdl.config.diagnostics import Problems
from sdl.config.duration import Duration
from sdl.config.model import ConfigObject, Entity, Ref, Text
from sdl.context import Context
from sdl.dataobjects.base import (
    DataObject,
    FileSource,
    FrameSource,
    Metrics,
    SaveMode,
    Selection,
    Writable,
    Write,
    WriteRequest,
)
from sdl.dataobjects.changes import TransactionalTable
from sdl.dataobjects.increments import FolderSource
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.handlers.base import HandlerCall
from sdl.modes.base import ExecutionMode, NoData
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import Partitions, restrict

RUN_ID_COLUMN = "run_id"
Feeds = Mapping[str, SubFeed]
"""By the ID of the data object."""


class ActionMetadata(ConfigObject, frozen=True, kw_only=True):
    """Describes an action."""

    name: str | None = None
    """A readable name; the selector `names:` matches it."""
    description: str | None = None
    """What it does."""
    feed: str | None = None
    """The name by which `--feed-sel` selects it."""
    tags: tuple[str, ...] = ()
    """Free labels."""


class Outcome(NamedTuple):
    feeds: Feeds
    skipped_because: str | None = None


class Refused(Problems):
    """Checks have failed, so nothing was published."""

    def __init__(self, problems: Sequence[SdlError], feeds: Feeds) -> None:
        super().__init__(problems)
        self.feeds = feeds
        """For their metrics."""


class Action(Entity, frozen=True, kw_only=True):
    kind: ClassVar[str] = "Action"
    capability: ClassVar[str] = "an action"
    catalog: ClassVar[Catalog | None] = Catalog(
        "Action",
        "sdl.actions",
        {
            "CopyAction": "sdl.actions.copy",
            "CustomDataFrameAction": "sdl.actions.custom",
            "CustomFileAction": "sdl.actions.custom_file",
            "CustomScriptAction": "sdl.actions.scripts",
            "DeduplicateAction": "sdl.actions.keyed.actions",
            "FileTransferAction": "sdl.actions.transfer",
            "HistorizeAction": "sdl.actions.keyed.actions",
        },
    )

    keeps_history: ClassVar[bool] = False
    copies_files: ClassVar[bool] = False
    writes_outputs: ClassVar[bool] = True
    """If not, something outside `sdl` does, so their readers check them."""

    metadata: ActionMetadata = ActionMetadata()
    """Describes the action, and names its feed."""
    execution_condition: ExecutionCondition | None = None
    """When the action runs."""
    execution_mode: ExecutionMode | None = None
    """Which part of the input it takes, such as what is new."""
    metrics_fail_condition: MetricsCondition | None = None
    """Over `dataObjectId`, `key` and `value` of each metric. If it is true for one, the action fails
    and publishes nothing."""
    retry: Retry | None = None
    """How often it is tried after a transient failure. What this leaves out is as in `global.retry`."""
    timeout: Duration | None = None
    """The longest that one try may take, such as `30m`."""
    transaction: Text | None = None
    """Actions with the same name here publish together or not at all."""
    on_failure: tuple[HandlerCall, ...] = ()
    """Called when it fails for good, in whichever phase."""
    on_success: tuple[HandlerCall, ...] = ()
    """Called when it has published."""

    @property
    def inputs(self) -> Sequence[Ref[DataObject]]:
        raise NotImplementedError

    @property
    def outputs(self) -> Sequence[Ref[Writable]]:
        raise NotImplementedError

    @property
    def all_outputs(self) -> Sequence[Ref[Writable]]:
        """With the objects that receive the outputs' rejected rows."""
        return self.outputs

    @property
    def recursive_inputs(self) -> Sequence[Ref[FrameSource]]:
        """Read without waiting for their writers."""
        return ()

    def main_input(self, feeds: Feeds) -> DataObject:
        return self.inputs[0].target

    @property
    def main_output(self) -> Writable:
        return self.outputs[0].target

    def reads_whole(self, id: str) -> bool:
        """Whether the input ignores partition values and increments."""
        return False

    @property
    def breaks_lineage(self) -> bool:
        """Whether it reads all that is stored, even where a predecessor has just appended."""
        return False

    def depends_on_increment(self, id: str) -> bool:
        """Whether rows that a predecessor appends to the input reach the action in that run or never."""
        return False

    @property
    def transforms(self) -> bool:
        return False

    def map_partitions(self, context: Context, partitions: Partitions) -> Partitions:
        """From each of the main input's to one of the outputs'."""
        return partitions

    def transformed(self, context: Context, rows: Frame) -> Frame | None:
        """What the main output would get for these rows of the only input."""
        return None

    @property
    def is_incremental(self) -> bool:
        return self.execution_mode is not None and self.execution_mode.incremental

    @property
    def deletes_after_read(self) -> bool:
        return False

    @property
    def consumed_input(self) -> DataObject | None:
        """The one whose files it removes once they are loaded."""
        consumes = self.deletes_after_read or (self.execution_mode and self.execution_mode.consumes)
        return self.main_input({}) if consumes else None

    @property
    def depends_on_earlier_runs(self) -> bool:
        """Whether a second run may find nothing left to take."""
        return bool(self.consumed_input or (self.execution_mode and self.execution_mode.selects))

    def states_save_mode(self, output: Writable) -> bool:
        return output.is_given("save_mode")

    def save_mode(self, output: Writable) -> SaveMode:
        return output.default_save_mode

    def write_mode(self, output: Writable) -> SaveMode:
        """As `save_mode`, for any of `all_outputs`."""
        return self.save_mode(output)

    def runs_on_spark(self, has_master: bool) -> bool:
        return False

    def on_its_engine(self, context: Context) -> Context:
        """The engine heeds the `cancelled` of this context."""
        if not self.runs_on_spark(context.config.has_master) or context.engine.name == "spark":
            return context
        assert context.spark_engine
        return replace(context, engine=context.spark_engine(context))

    def is_optional(self, id: str) -> bool:
        return False

    def require_fresh(self, context: Context, source: DataObject) -> None:
        require_fresh(context, source, self.is_optional(source.id), source is self.consumed_input)

    def problems(self) -> Iterator[SdlError]:
        if self.timeout and not self.timeout.length:
            yield SdlError("a timeout of 0 leaves no time", self.timeout.text.span, "remove it to have none")
        if self.transaction is not None and not self.transaction.strip():
            yield SdlError("the transaction has no name", self.transaction.span)
        for role, references in (("input", self.inputs), ("output", self.outputs)):
            seen = set()
            for reference in references:
                if reference.id in seen:
                    yield SdlError(f'the {role} "{reference.id}" is listed twice', reference.id.span)
                seen.add(reference.id)

    def linked_problems(self) -> Iterator[SdlError]:
        for output in self.outputs if self.writes_outputs else ():
            if self.save_mode(output.target) == "Merge":
                yield from merge_problems(output)
        if self.deletes_after_read:
            yield from self._deletion_problems()
        if self.execution_mode:
            yield from mode_problems(self, self.execution_mode)
        if self.execution_condition:
            yield from self.execution_condition.input_problems([reference.id for reference in self.inputs])

    def _deletion_problems(self) -> Iterator[SdlError]:
        source, span = self.main_input({}), self.span_of("delete_data_after_read")
        if not isinstance(source, FolderSource):
            message = f"deleteDataAfterRead deletes files, but {source.label} is no folder of files"
            yield SdlError(message, span, "use a housekeepingMode")
        if self.save_mode(self.main_output) == "Ignore":
            message = "with saveMode Ignore, deleteDataAfterRead would delete rows that were never written"
            yield SdlError(message, span)

    def prepare(self, context: Context) -> None:
        """Beyond the tests of its data objects."""

    def prepare_mode(self, context: Context) -> None:
        if self.execution_mode and self.id not in context.run.rebuilt_actions:
            self.execution_mode.prepare(context, wiring_of(self), state_store(self, context, {}))

    def init(self, context: Context, feeds: Feeds) -> Feeds:
        """Checks the action on schemas alone, and forecasts its outputs."""
        raise NotImplementedError

    def run(self, context: Context, feeds: Feeds) -> Feeds:
        """Stages the outputs, and ends with `Scope.hand_over`. Raises `NoData` to be skipped."""
        raise NotImplementedError

    def open_output(self, context: Context, output: Writable) -> AbstractContextManager[Write]:
        raise NotImplementedError

    def open_writes(self, context: Context) -> Mapping[str, Write]:
        """By output. They stay open until the transaction ends."""
        return Publication.of(context).writes_of(self)

    def recover(
        self, context: Context, write_ids: Mapping[str, str], feeds: Feeds, consumed: Sequence[StoredFile]
    ) -> None:
        """Its writes were published, but what follows on that may be undone. Can be repeated."""
        writes = self.open_writes(context)
        for output in (reference.target for reference in self.all_outputs if reference.id in write_ids):
            with output.blamed():
                output.finish_write(writes[output.id], WriteRequest("Append", feeds[output.id].partitions))
        if self.execution_mode:
            store = state_store(self, context, writes)
            store.confirm(write_ids)
            self.execution_mode.clean_up(context, wiring_of(self), store)
        remove_consumed(self, consumed)

    def object_states(self, context: Context) -> Mapping[str, str]:
        mode = self.execution_mode
        return mode.object_states(state_store(self, context, {})) if mode else {}

    @property
    def takes_only_news(self) -> bool:
        """Whether `finds_work` can tell, with no side effect, that there is nothing to do."""
        references = (*self.inputs, *self.all_outputs)
        return self.depends_on_earlier_runs and not any(r.target.runs_sql_first for r in references)

    def finds_work(self, context: Context, feeds: Feeds) -> bool:
        """May raise `NoData` for no. Opens its writes, and stages nothing."""
        scope = Scope(self, context, feeds, self.open_writes(context))
        if self.deletes_after_read and isinstance(scope.main, FileSource) and scope.choice.files is None:
            with scope.main.blamed():
                return bool(scope.main.list_files(context, Selection(scope.partitions)))
        return True

    def execute(self, context: Context, feeds: Feeds) -> Outcome:
        if reason := self.reason_to_skip(context, feeds):
            return self._skipped(reason)
        for input in self.inputs:
            if feeds[input.id].is_start or feeds[input.id].skipped:
                self.require_fresh(context, input.target)
        try:
            return Outcome(self.run(context, feeds))
        except NoData as absent:
            self.check_metrics(context, {reference.id: {} for reference in self.outputs}, skipped=True)
            return self._skipped(str(absent))

    def reason_to_skip(self, context: Context, feeds: Feeds) -> str | None:
        if condition := self.execution_condition:
            reason = condition.description or condition.expression.text
            return None if condition.holds(context, feeds) else f"its executionCondition is not met: {reason}"
        skipped = next((id for id, feed in feeds.items() if feed.skipped), None)
        if skipped is None:
            return None
        for id, feed in feeds.items():
            if feed.appended and not feed.metrics.get("no_data") and self.depends_on_increment(id):
                raise SdlError(
                    f"its input {skipped} was skipped, but skipping the action too would drop the rows "
                    f"that this run has added to {id}, as no later run passes them on",
                    self.origin.span,
                    "give it executionMode.type = DataObjectStateIncrementalMode and an executionCondition; "
                    f"with the condition alone, {skipped} is read whole",
                )
        return f"its input {skipped} was skipped"

    def _skipped(self, reason: str) -> Outcome:
        return Outcome({reference.id: SubFeed(skipped=True) for reference in self.all_outputs}, reason)

    def check_metrics(self, context: Context, metrics: Mapping[str, Metrics], skipped: bool = False) -> None:
        if self.metrics_fail_condition:
            self.metrics_fail_condition.enforce(context, metrics, skipped)

    def write_request(self, context: Context, output: Writable, partitions: Partitions) -> WriteRequest:
        if self.id in context.run.rebuilt_actions:
            return WriteRequest("OverwriteOptimized", (), self.id)
        return WriteRequest(self.write_mode(output), partitions_in(context, output, partitions), self.id)


def partitions_in(context: Context, output: Writable, partitions: Partitions) -> Partitions:
    if RUN_ID_COLUMN in (column.lower() for column in output.partition_columns):
        run_id = {RUN_ID_COLUMN: str(context.run.run_id)}
        partitions = tuple({**partition, **run_id} for partition in partitions or ({},))
    return restrict(partitions, output.partition_columns)


def merge_problems(output: Ref[Writable]) -> Iterator[SdlError]:
    target = output.target
    if not isinstance(target, TransactionalTable):
        message = f"saveMode Merge needs a table, but {target.label} is a {type(target).__name__}"
        yield SdlError(message, output.id.span, "make it a DeltaLakeTableDataObject, or use Append")
    elif not target.primary_key:
        message = f"rows are matched by key, but {target.label} has no primary key"
        yield SdlError(message, output.id.span, "give it table.primaryKey = [<columns>]")
