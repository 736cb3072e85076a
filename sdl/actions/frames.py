"""Actions that read rows, transform them and write rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import cast

from sdl.actions.base import Action, Feeds
from sdl.actions.frame_inputs import Inputs
from sdl.actions.gate import Gate, Staged
from sdl.actions.loaders import Loader, PlainLoader, merge_loader
from sdl.actions.publication import Publication
from sdl.actions.save_options import SaveModeMergeOptions
from sdl.actions.scope import Scope, wiring_of
from sdl.actions.subfeed import Forecast, SubFeed
from sdl.config.model import Ref
from sdl.context import Context
from sdl.dataobjects.base import FrameSource, FrameTarget, FrameWrite, Reading, SaveMode, Writable
from sdl.engines.base import NO_COLUMNS, EngineName, Frame
from sdl.errors import SdlError
from sdl.logs import log
from sdl.quality.rules import ActionExpectation
from sdl.storage.location import local_path
from sdl.storage.partitions import Partitions
from sdl.transformers.base import Place, Step, TransformerBase
from sdl.transformers.chain import Undetermined, unless_guessed


class FrameAction(Action, frozen=True, kw_only=True):
    break_data_frame_lineage: bool = False
    """Reads all stored rows of an input, even where it would take just those that this run appended."""
    expectations: tuple[ActionExpectation, ...] = ()
    """Compare the rows of the main output with those of the main input, before anything is published."""
    engine: EngineName | None = None
    """By default Spark if the run has a master, and else the embedded engine."""

    def runs_on_spark(self, has_master: bool) -> bool:
        required = self.engine or next((s.required_engine for s in self.steps if s.required_engine), None)
        return required == "spark" if required else has_master

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        own = "spark" if self.runs_on_spark(has_master=False) else "duckdb"
        for step in self.steps:
            if step.required_engine not in (None, own):
                message = (
                    f"this transformer needs the engine {step.required_engine}, but its action has {own}"
                )
                yield SdlError(message, step.origin.span, "give the transformer an action of its own")

    @property
    def inputs(self) -> Sequence[Ref[FrameSource]]:
        raise NotImplementedError

    @property
    def outputs(self) -> Sequence[Ref[FrameTarget]]:
        raise NotImplementedError

    @property
    def all_outputs(self) -> Sequence[Ref[FrameTarget]]:
        # Validation asks even where a reference is broken.
        outputs = self.outputs
        rejects = [r.target.rejects_id for r in outputs if hasattr(r, "target") and r.target.rejects_id]
        return [*rejects, *outputs]

    @property
    def main_output(self) -> FrameTarget:
        return self.outputs[0].target

    def _rejecting_to(self, rejects: Writable) -> FrameTarget | None:
        for origin in [r.target for r in self.outputs if hasattr(r, "target")]:
            if origin.rejects_id and origin.rejects_id.id == rejects.id:
                return origin
        return None

    def write_mode(self, output: Writable) -> SaveMode:
        origin = self._rejecting_to(output)
        if origin is None:
            return self.save_mode(output)
        if output.is_given("save_mode"):
            return output.default_save_mode
        # Rejected rows are kept for as long as the rows that came with them.
        is_alike = list(origin.partition_columns) == list(output.partition_columns)
        return "Overwrite" if is_alike and self.save_mode(origin).startswith("Overwrite") else "Append"

    def loader_of(self, output: FrameTarget) -> Loader:
        if self._rejecting_to(output):
            return PlainLoader(output, self.write_mode(output))
        return self.loader(output)

    @property
    def steps(self) -> Sequence[TransformerBase]:
        raise NotImplementedError

    def transform(
        self, context: Context, frames: Mapping[str, Frame], partitions: Partitions
    ) -> dict[str, Frame]:
        """From a frame for each input to one for each output."""
        raise NotImplementedError

    def loader(self, output: FrameTarget) -> Loader:
        mode = self.save_mode(output)
        return merge_loader(output, SaveModeMergeOptions()) if mode == "Merge" else PlainLoader(output, mode)

    def main_input(self, feeds: Feeds) -> FrameSource:
        return self.inputs[0].target

    @property
    def breaks_lineage(self) -> bool:
        return self.break_data_frame_lineage

    def depends_on_increment(self, id: str) -> bool:
        mode = self.execution_mode
        if self.breaks_lineage or self.reads_whole(id) or (mode and (mode.incremental or mode.reads_all)):
            return False
        return any(self.loader(output.target).takes_increment for output in self.outputs)

    @property
    def transforms(self) -> bool:
        return bool(self.steps)

    def map_partitions(self, context: Context, partitions: Partitions) -> Partitions:
        place = Place([input.id for input in self.inputs], [output.id for output in self.outputs])
        for transformer in self.steps if partitions else ():
            partitions = transformer.map_partitions(Step(context, place, partitions))
        return partitions

    def linked_problems(self) -> Iterator[SdlError]:
        yield from super().linked_problems()
        for output in self.all_outputs:
            if reason := hasattr(output, "target") and output.target.write_problem():
                yield SdlError(f"{output.target.label} cannot be written: {reason}", output.id.span)
        for reference in (*self.inputs, *self.recursive_inputs, *self.outputs):
            if reason := reference.target.frame_problem():
                data, role = reference.target, "output" if reference in self.outputs else "input"
                message = f"{self.typed_label} needs rows as {role} but {data.label} is of type "
                message += f"{type(data).__name__}, and {reason}"
                yield SdlError(message, reference.id.span)

    def prepare(self, context: Context) -> None:
        for transformer in self.steps:
            transformer.prepare(context)
        if context.phase == "Prepare":
            folders = (
                local_path(output.target.uri or "") for output in self.all_outputs if output.target.uri
            )
            context = self.on_its_engine(context)
            context.engine.prepare([folder for folder in folders if folder])
            for reference in (*self.inputs, *self.all_outputs):
                with reference.target.blamed():
                    reference.target.prepare_engine(context)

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

    def transformed(self, context: Context, rows: Frame) -> Frame | None:
        if len(self.inputs) > 1 or self.recursive_inputs:
            return None
        return self.accepted(context, {self.inputs[0].id: rows}, ())[self.main_output.id]

    def plan(self, context: Context, feeds: Feeds) -> dict[str, Frame]:
        """In init: the frames that exec would write. Raises `Undetermined` if only exec can tell."""
        context = self.on_its_engine(context)
        inputs = Inputs(self, Scope(self, context, feeds), feeds)
        return self.accepted(context, inputs.with_recursive(inputs.preview()), inputs.partitions)

    def init(self, context: Context, feeds: Feeds) -> Feeds:
        scope = Scope(self, self.on_its_engine(context), feeds)
        context, inputs = scope.context, Inputs(self, scope, feeds)
        gate = Gate(self, context, feeds, inputs.partitions, output_partitions=scope.output_partitions)
        try:
            read = gate.admit({id: Reading(frame) for id, frame in inputs.preview().items()})
            frames = self.accepted(context, inputs.with_recursive(read), inputs.partitions)
        except Undetermined as reason:
            log.info("%s: its columns are checked in exec, as %s", self.typed_label, reason)
            return scope.passed_on(
                {r.target.id: self._forecast(inputs, r.target).feed for r in self.all_outputs}
            )
        if (mode := self.execution_mode) and not read[scope.main.id].guessed:
            written = frames.get(mode.compared(wiring_of(self)).id)
            mode.check_columns(
                read[scope.main.id].schema, written.schema if written and not written.guessed else None
            )
        return scope.passed_on(gate.guard(frames, partial(self._forecast, inputs)))

    def _forecast(
        self,
        inputs: Inputs,
        output: FrameTarget,
        frame: Frame | None = None,
        withheld: Frame | None = None,
    ) -> Staged:
        context, request, loader = inputs.scope.context, inputs.scope.request(output), self.loader_of(output)
        schema, guessed = None, bool(frame and frame.guessed)
        try:
            with output.blamed():
                schema = loader.check(context, inputs.load(output, frame)) if frame else None
        except SdlError as error:
            if not frame or unless_guessed(error, context, [frame]) is error:
                raise
        forecast = Forecast(lambda: schema, guessed)
        feed = SubFeed(partitions=request.partitions, appended=loader.passes_increment, forecast=forecast)
        handed = frame.schema if frame else NO_COLUMNS
        empty = partial(context.engine.empty, guessed=guessed)
        return Staged(feed, partial(empty, handed), partial(empty, schema or handed))

    def open_output(self, context: Context, output: Writable) -> AbstractContextManager[FrameWrite]:
        return cast(FrameTarget, output).open_write(self.on_its_engine(context))

    def run(self, context: Context, feeds: Feeds) -> Feeds:
        # The locks come first: what an action reads can depend on what its outputs hold.
        writes = cast(Mapping[str, FrameWrite], self.open_writes(context))
        for source in (reference.target for reference in self.inputs):
            with source.blamed():
                source.begin_read(context, feeds[source.id].partitions)
        scope = Scope(self, self.on_its_engine(context), feeds, writes)
        context, inputs = scope.context, Inputs(self, scope, feeds)
        readings = inputs.read()
        gate = Gate(self, context, feeds, inputs.partitions, output_partitions=scope.output_partitions)
        frames = self.accepted(context, inputs.with_recursive(gate.admit(readings)), inputs.partitions)
        results = gate.guard(inputs.confined(frames), partial(self._stage, inputs, writes))
        for source in (reference.target for reference in self.inputs):
            with source.blamed():
                source.end_read(context, inputs.partitions)
        return scope.hand_over(results, readings[scope.main.id].files if self.deletes_after_read else ())

    def _stage(
        self,
        inputs: Inputs,
        writes: Mapping[str, FrameWrite],
        output: FrameTarget,
        frame: Frame,
        withheld: Frame | None,
    ) -> Staged:
        load, loader = inputs.load(output, frame, withheld), self.loader_of(output)
        context, write = inputs.scope.context, writes[output.id]
        rows = loader.stage(context, write, load)
        if loader.passes_increment and not rows and output.id in Publication.of(context).read_later:
            # Files stand for an increment, unless a merge passes on rows beside them, and may rewrite them.
            if write.added is None or output.id in context.config.merged_into:
                rows, _ = context.engine.materialize(write.staged_rows())
        feed = SubFeed(
            partitions=load.request.partitions,
            appended=loader.passes_increment,
            rows=[rows] if rows and loader.passes_increment else (),
            metrics=dict(write.metrics),
        )
        return Staged(feed, write.staged_rows, write.rows_after)
