"""Actions that read rows, transform them and write rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from sdl.actions.base import Action, Feeds, NoData
from sdl.actions.subfeed import Forecast, SubFeed
from sdl.config.model import Ref
from sdl.context import Context, log
from sdl.dataobjects.base import FrameSource, FrameTarget, FrameWrite, Metrics, Reading, Selection
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.sql.types import Schema
from sdl.storage.partitions import Partitions, restrict
from sdl.transformers.base import TransformerBase
from sdl.transformers.chain import Undetermined, unless_guessed


class FrameAction(Action, frozen=True, kw_only=True):
    break_data_frame_lineage: bool = False
    """Reads all stored rows of an input, even where it would take just those that this run appended."""

    @property
    def inputs(self) -> Sequence[Ref[FrameSource]]:
        raise NotImplementedError

    @property
    def outputs(self) -> Sequence[Ref[FrameTarget]]:
        raise NotImplementedError

    @property
    def steps(self) -> Sequence[TransformerBase]:
        raise NotImplementedError

    def transform(
        self, context: Context, frames: Mapping[str, Frame], partitions: Partitions
    ) -> dict[str, Frame]:
        """From a frame for each input to one for each output."""
        raise NotImplementedError

    def main_input(self, feeds: Feeds) -> FrameSource:
        return self.inputs[0].target

    def reads_whole(self, id: str) -> bool:
        """Whether the input ignores partition values and increments."""
        return False

    def is_optional(self, id: str) -> bool:
        return False

    def after_publishing(self, context: Context, readings: Mapping[str, Reading]) -> None:
        pass

    def linked_problems(self) -> Iterator[SdlError]:
        yield from super().linked_problems()
        for reference in (*self.inputs, *self.outputs):
            if reason := reference.target.frame_problem():
                message = f"{self.typed_label} needs rows, but {reference.target.label} has none: {reason}"
                yield SdlError(message, reference.id.span)

    def prepare(self, context: Context) -> None:
        for transformer in self.steps:
            transformer.prepare(context)

    def _selection(self, source: FrameSource, feeds: Feeds) -> Selection:
        if self.reads_whole(source.id):
            return Selection()
        feed = feeds[source.id]
        partitions = restrict(self.partitions(feeds) or feed.partitions, source.partition_columns)
        return Selection(partitions, feed.added if self._takes_increment(source, feed) else None)

    def partitions(self, feeds: Feeds) -> Partitions:
        main = self.main_input(feeds)
        return () if self.reads_whole(main.id) else feeds[main.id].partitions

    def _takes_increment(self, source: FrameSource, feed: SubFeed) -> bool:
        if not feed.appended or self.break_data_frame_lineage or self.reads_whole(source.id):
            return False
        appends = {self.save_mode(output.target) == "Append" for output in self.outputs}
        if len(appends) > 1:
            raise SdlError(
                f"this run appends to {source.label}, and it is unclear whether the action should take only "
                "the new rows, for its Append outputs, or all, for the others",
                self.origin.span,
                "split the action in two, or set breakDataFrameLineage = true to take all",
            )
        return appends.pop()

    def _read(self, context: Context, source: FrameSource, feeds: Feeds) -> Reading | None:
        selection = self._selection(source, feeds)
        with source.blamed():
            return source.read(context, selection)

    def _stand_in(self, context: Context, source: FrameSource) -> Frame:
        """An empty frame for an input that has no data."""
        reference = next(reference for reference in self.inputs if reference.target is source)
        problem = f"{source.label} has no data at {source.uri}"
        if len(self.inputs) > 1 and not self.is_optional(source.id):
            raise SdlError(
                problem, reference.id.span, f"if that is normal, add optionalInputIds = [{source.id}]"
            )
        schema = source.assumed_schema()
        if schema is None:
            hint = "correct its path, or give it a schema if it may be empty"
            raise SdlError(f"{problem}, and no schema", reference.id.span, hint)
        return context.engine.empty(schema)

    def _frame_in_init(self, context: Context, source: FrameSource, feeds: Feeds) -> Frame:
        forecast = feeds[source.id].forecast
        if forecast is None:
            reading = self._read(context, source, feeds)
            return reading.frame if reading else self._stand_in(context, source)
        self._selection(source, feeds)
        with source.blamed():
            schema = forecast.schema()
        if schema is None:
            raise Undetermined(f"the columns of {source.label} are not known yet")
        return context.engine.empty(schema, forecast.guessed)

    def accepted(
        self, context: Context, frames: Mapping[str, Frame], partitions: Partitions
    ) -> dict[str, Frame]:
        """Each output's rows as they would be stored."""
        results = self.transform(context, frames, partitions)
        accepted = {}
        for output in (reference.target for reference in self.outputs):
            try:
                with output.blamed():
                    accepted[output.id] = output.accept(context, results[output.id])
            except SdlError as error:
                raise unless_guessed(error, context, [results[output.id]]) from error.__cause__
        return accepted

    def plan(self, context: Context, feeds: Feeds) -> dict[str, Frame]:
        """In init: the frames that exec would write. Raises `Undetermined` if only exec can tell."""
        frames = {r.target.id: self._frame_in_init(context, r.target, feeds) for r in self.inputs}
        return self.accepted(context, frames, self.partitions(feeds))

    def init(self, context: Context, feeds: Feeds) -> Feeds:
        try:
            frames = self.plan(context, feeds)
        except Undetermined as reason:
            log.info("%s: its columns are checked in exec, as %s", self.typed_label, reason)
            frames = {}
        results = {}
        for output in (reference.target for reference in self.outputs):
            request = self.write_request(context, output, self.partitions(feeds))
            frame, schema = frames.get(output.id), None
            try:
                with output.blamed():
                    schema = output.schema_after(context, frame.schema, request) if frame else None
            except SdlError:
                if not (frame and frame.guessed):
                    raise
            forecast = _forecast(schema, bool(frame and frame.guessed))
            appended = request.save_mode == "Append"
            results[output.id] = SubFeed(partitions=request.partitions, appended=appended, forecast=forecast)
        return results

    def run(self, context: Context, feeds: Feeds) -> Feeds:
        readings = {}
        for source in (reference.target for reference in self.inputs):
            reading = self._read(context, source, feeds)
            if reading is None and len(self.inputs) == 1:
                raise NoData(f"{source.label} has no data at {source.uri}")
            readings[source.id] = reading or Reading(self._stand_in(context, source))
        partitions = self.partitions(feeds)
        frames = self.accepted(context, {id: reading.frame for id, reading in readings.items()}, partitions)
        # In one order for everyone, so that two actions never wait for each other's lock.
        outputs = sorted((reference.target for reference in self.outputs), key=lambda output: output.id)
        requests = {output.id: self.write_request(context, output, partitions) for output in outputs}
        results = {}
        with ExitStack() as open_writes:
            writes: dict[str, FrameWrite] = {}
            for output in outputs:
                with output.blamed():
                    writes[output.id] = open_writes.enter_context(
                        output.open_write(context, requests[output.id])
                    )
                writes[output.id].stage(frames[output.id])
            counts = self._input_counts(context, readings, feeds)
            metrics = {id: write.metrics | counts for id, write in writes.items()}
            self.check_metrics(context, metrics)
            context.stop_if_cancelled()
            for output in outputs:
                with output.blamed():
                    added = writes[output.id].publish()
                save_mode, written = requests[output.id]
                results[output.id] = SubFeed(
                    partitions=written,
                    appended=save_mode == "Append",
                    added=added,
                    metrics=metrics[output.id],
                )
        self.after_publishing(context, readings)
        return results

    def _input_counts(self, context: Context, readings: Mapping[str, Reading], feeds: Feeds) -> Metrics:
        """They cost another scan, so they are taken only for a condition that names one."""
        if not (self.metrics_fail_condition and "count#" in self.metrics_fail_condition.text):
            return {}
        from sdl.sql import build

        query = build.select([build.call("count", build.literal(1))], "rows")
        counts: dict[str, Any] = {
            f"count#{id}": context.engine.rows(context.engine.query(query, {"rows": reading.frame}))[0][0]
            for id, reading in readings.items()
        }
        return {**counts, "count#mainInput": counts[f"count#{self.main_input(feeds).id}"]}


def _forecast(schema: Schema | None, guessed: bool) -> Forecast:
    return Forecast(lambda: schema, guessed)
