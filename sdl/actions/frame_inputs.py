"""Which part of each input a frame action takes, and the frames of those parts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sdl.actions.base import Feeds, NoData
from sdl.config.model import Ref
from sdl.context import Context
from sdl.dataobjects.base import FrameSource, Reading, Selection
from sdl.engines.base import Frame
from sdl.engines.frames import union_by_name
from sdl.errors import SdlError
from sdl.storage.partitions import Partitions, restrict
from sdl.transformers.chain import Undetermined

if TYPE_CHECKING:
    from sdl.actions.frames import FrameAction


class Inputs:
    def __init__(self, action: FrameAction, context: Context, feeds: Feeds) -> None:
        self._action = action
        self._context = context
        self._feeds = feeds
        self._main = action.main_input(feeds)
        self.partitions: Partitions = (
            () if action.reads_whole(self._main.id) else feeds[self._main.id].partitions
        )
        """Those of the main input, which hold for the other inputs and the outputs too."""
        self._increments = {r.id for r in action.inputs if self._takes_increment(r.target)}

    @property
    def partial(self) -> bool:
        """Whether rows of an input are left out by anything but the partition values."""
        return bool(self._increments)

    def _takes_increment(self, source: FrameSource) -> bool:
        action = self._action
        if (
            not self._feeds[source.id].appended
            or action.break_data_frame_lineage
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

    def _read(self, source: FrameSource) -> Reading | None:
        feed, selection = self._feeds[source.id], Selection()
        if source.id in self._increments and feed.rows:
            return Reading(union_by_name(self._context.engine, feed.rows))
        if not self._action.reads_whole(source.id):
            partitions = restrict(self.partitions or feed.partitions, source.partition_columns)
            selection = Selection(partitions, feed.added if source.id in self._increments else None)
        with source.blamed():
            return source.read(self._context, selection)

    def _stand_in(self, reference: Ref[FrameSource]) -> Frame:
        """An empty frame for an input that has no data."""
        source = reference.target
        if len(self._action.inputs) > 1 and not self._action.is_optional(source.id):
            hint = f"if that is normal, add optionalInputIds = [{source.id}]"
            raise SdlError(_absence(source), reference.id.span, hint)
        schema = source.assumed_schema()
        if schema is None:
            hint = "correct its path, or give it a schema if it may be empty"
            raise SdlError(f"{_absence(source)}, and no schema", reference.id.span, hint)
        return self._context.engine.empty(schema)

    def preview(self) -> dict[str, Frame]:
        """For init: frames with the right columns, which are not run."""
        return {reference.target.id: self._preview(reference) for reference in self._action.inputs}

    def _preview(self, reference: Ref[FrameSource]) -> Frame:
        source, forecast = reference.target, self._feeds[reference.id].forecast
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


def _absence(source: FrameSource) -> str:
    return f"{source.label} has no data at {source.uri}"
