"""The frames of those parts of its inputs that a frame action takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from sdl.actions import unpublished
from sdl.actions.base import Feeds
from sdl.actions.loaders import Load
from sdl.actions.scope import Scope
from sdl.config.model import Ref
from sdl.dataobjects.base import FrameSource, FrameTarget, Reading, Selection
from sdl.engines.base import Frame
from sdl.engines.frames import union_by_name, within_partitions
from sdl.errors import SdlError
from sdl.logs import log
from sdl.modes.base import NoData
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import restrict
from sdl.transformers.base import MultiTransformer
from sdl.transformers.chain import Undetermined

if TYPE_CHECKING:
    from sdl.actions.frames import FrameAction


class Inputs:
    def __init__(self, action: FrameAction, scope: Scope, feeds: Feeds) -> None:
        self.scope = scope
        self.partitions = scope.partitions
        self._action = action
        self._context = scope.context
        self._feeds = feeds
        self._increments = {r.id for r in action.inputs if self._takes_increment(r.target)}

    def load(self, output: FrameTarget, frame: Frame, withheld: Frame | None = None) -> Load:
        request = self.scope.request(output, frame.schema)
        return Load(frame, request, self._partial, withheld, self.partitions, self.scope.rebuild)

    @property
    def _partial(self) -> bool:
        """Whether rows of an input are left out by anything but the main input's partition values."""
        action, scope = self._action, self.scope
        if action.execution_mode and action.execution_mode.reads_all:
            return False
        filtered = [r.id for r in action.inputs if not (scope.has_chosen or action.reads_whole(r.id))]
        return bool(
            scope.choice.partial
            or self._increments
            or any(reference.id in self._context.config.holding_increments for reference in action.inputs)
            or (not self.partitions and any(self._feeds[id].partitions for id in filtered))
        )

    def _takes_increment(self, source: FrameSource) -> bool:
        action = self._action
        if (
            not self._feeds[source.id].appended
            or self.scope.has_chosen
            or (self._context.phase == "Init" and action.execution_mode)
            or action.breaks_lineage
            or action.reads_whole(source.id)
        ):
            return False
        verdicts = {action.loader(output.target).takes_increment for output in action.outputs}
        if len(verdicts) > 1:
            raise SdlError(
                f"this run adds rows to {source.label}, and it is unclear whether the action should take "
                "only those, for its Append or Merge outputs, or all, for the others",
                action.origin.span,
                "split the action in two, or set breakDataFrameLineage = true to take all",
            )
        return verdicts.pop()

    def _selection(self, source: FrameSource) -> Selection:
        scope, feed = self.scope, self._feeds[source.id]
        joins = [step for step in self._action.steps if isinstance(step, MultiTransformer)]
        several = len(self._action.outputs) > 1 or len(joins) > 1
        if self._action.reads_whole(source.id):
            return Selection(for_several_queries=several)
        partitions = self.partitions if scope.has_chosen else self.partitions or feed.partitions
        files = feed.added if source.id in self._increments else None
        if scope.has_chosen and source is scope.main:
            files = cast(Sequence[StoredFile] | None, scope.choice.files)
        return Selection(restrict(partitions, source.partition_columns), files, several)

    def _read(self, source: FrameSource) -> Reading | None:
        feed, chosen, engine = self._feeds[source.id], self.scope.choice.readings, self._context.engine
        if source.id in self._increments and feed.rows:
            return Reading(union_by_name(engine, feed.rows))
        if reading := chosen.get(source.id):
            return reading
        with source.blamed():
            if feed.write:
                partitions, only_new = self._selection(source).partitions, source.id in self._increments
                return unpublished.read(self._context, source, feed.write, partitions, only_new)
            if source.id not in chosen:
                return source.read(self._context, self._selection(source))
            whole = source.read(self._context.in_phase("Init"), Selection())  # Only for its columns.
            return Reading(engine.empty(whole.frame.schema)) if whole else None

    def _stand_in(self, reference: Ref[FrameSource]) -> Frame:
        """An empty frame for an input that has no data."""
        action, source = self._action, reference.target
        is_incremental = source.id in self.scope.choice.readings or (
            self._context.phase == "Init" and (action.execution_mode or action.deletes_after_read)
        )
        if len(action.inputs) > 1 and not (action.is_optional(source.id) or is_incremental):
            hint = f"if that is normal, add optionalInputIds = [{source.id}]"
            raise SdlError(_absence(source), reference.id.span, hint)
        if schema := source.assumed_schema():
            return self._context.engine.empty(schema)
        if is_incremental and self._context.phase == "Init":
            raise Undetermined(_absence(source))
        hint = "correct its path, or give it a schema if it may be empty"
        raise SdlError(f"{_absence(source)}, and no schema", reference.id.span, hint)

    def preview(self) -> dict[str, Frame]:
        """For init: frames with the right columns, which are not run."""
        return {reference.target.id: self._preview(reference) for reference in self._action.inputs}

    def _preview(self, reference: Ref[FrameSource]) -> Frame:
        source, forecast = reference.target, self._feeds[reference.id].forecast
        if self._feeds[reference.id].skipped:  # In an earlier attempt.
            raise Undetermined(f"the writer of {source.label} was skipped")
        if forecast is None:
            reading = self._read(source)
            return reading.frame if reading else self._stand_in(reference)
        with source.blamed():
            schema = forecast.schema()
        if schema is None:
            raise Undetermined(f"the columns of {source.label} are not known yet")
        return self._context.engine.empty(schema, forecast.guessed)

    def read(self) -> dict[str, Reading]:
        readings = {}
        for reference in self._action.inputs:
            reading = self._read(reference.target)
            if reading is None and len(self._action.inputs) == 1:
                raise NoData(_absence(reference.target))
            readings[reference.target.id] = reading or Reading(self._stand_in(reference))
        return readings

    def with_recursive(self, frames: dict[str, Frame]) -> dict[str, Frame]:
        """Adds the recursive inputs, whole and as they are before the write."""
        for source in (reference.target for reference in self._action.recursive_inputs):
            with source.blamed():
                reading = source.read(self._context, Selection())
            if reading is None and source.assumed_schema() is None:
                message = "%s does not exist yet and has no schemaMin, so it gets the columns of %s"
                log.info(message, source.label, self.scope.main.label)
            schema = source.assumed_schema() or frames[self.scope.main.id].schema
            frames = {**frames, source.id: reading.frame if reading else self._context.engine.empty(schema)}
        return frames

    def confined(self, frames: dict[str, Frame]) -> dict[str, Frame]:
        """Each output's rows without those of partitions that were only looked at."""
        if not self.scope.choice.confined:
            return frames
        outputs = (reference.target for reference in self._action.outputs)
        wanted = {o.id: restrict(self.scope.output_partitions, o.partition_columns) for o in outputs}
        return {id: within_partitions(self._context.engine, rows, wanted[id]) for id, rows in frames.items()}


def _absence(source: FrameSource) -> str:
    return f"{source.label} has no data" + (f" at {source.place}" if source.place else "")
