"""Actions that read rows, transform them and write rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from sdl.actions.base import Action, Feeds
from sdl.actions.frame_inputs import Inputs
from sdl.actions.loaders import Load, Loader, PlainLoader
from sdl.actions.subfeed import Forecast, SubFeed
from sdl.config.model import Ref
from sdl.context import Context, log
from sdl.dataobjects.base import FrameSource, FrameTarget, FrameWrite, Reading
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.storage.partitions import Partitions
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

    def loader(self, output: FrameTarget) -> Loader:
        return PlainLoader(output, self.save_mode(output))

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
        inputs = Inputs(self, context, feeds)
        return self.accepted(context, inputs.preview(), inputs.partitions)

    def init(self, context: Context, feeds: Feeds) -> Feeds:
        try:
            frames = self.plan(context, feeds)
        except Undetermined as reason:
            log.info("%s: its columns are checked in exec, as %s", self.typed_label, reason)
            frames = {}
        inputs = Inputs(self, context, feeds)
        return {
            r.target.id: self._forecast(context, r.target, frames.get(r.id), inputs) for r in self.outputs
        }

    def _forecast(
        self, context: Context, output: FrameTarget, frame: Frame | None, inputs: Inputs
    ) -> SubFeed:
        request, loader = self.write_request(context, output, inputs.partitions), self.loader(output)
        schema, guessed = None, bool(frame and frame.guessed)
        try:
            with output.blamed():
                schema = loader.check(context, Load(frame, request, inputs.partial)) if frame else None
        except SdlError as error:
            if not frame or unless_guessed(error, context, [frame]) is error:
                raise
        forecast = Forecast(lambda: schema, guessed)
        return SubFeed(partitions=request.partitions, appended=loader.passes_increment, forecast=forecast)

    def run(self, context: Context, feeds: Feeds) -> Feeds:
        # In one order for everyone, so that two actions never wait for each other's lock.
        outputs = sorted((reference.target for reference in self.outputs), key=lambda output: output.id)
        with ExitStack() as open_writes:
            # The locks come first: what an action reads can depend on what its outputs hold.
            writes: dict[str, FrameWrite] = {}
            for output in outputs:
                with output.blamed():
                    writes[output.id] = open_writes.enter_context(output.open_write(context))
            inputs = Inputs(self, context, feeds)
            readings = inputs.read()
            frames = {id: reading.frame for id, reading in readings.items()}
            frames = self.accepted(context, frames, inputs.partitions)
            results = {o.id: self._stage(context, o, writes[o.id], frames[o.id], inputs) for o in outputs}
            if self.metrics_fail_condition and "count#" in self.metrics_fail_condition.text:
                counts = inputs.counts(readings)  # They cost another scan, so only on demand.
                for result in results.values():
                    result.metrics.update(counts)
            self.check_metrics(context, {id: result.metrics for id, result in results.items()})
            context.stop_if_cancelled()
            for output in outputs:
                with output.blamed():
                    results[output.id] = replace(results[output.id], added=writes[output.id].publish())
            self.after_publishing(context, readings)
        return results

    def _stage(
        self, context: Context, output: FrameTarget, write: FrameWrite, frame: Frame, inputs: Inputs
    ) -> SubFeed:
        request, loader = self.write_request(context, output, inputs.partitions), self.loader(output)
        rows = loader.stage(context, write, Load(frame, request, inputs.partial))
        return SubFeed(
            partitions=request.partitions,
            appended=loader.passes_increment,
            rows=[rows] if rows and loader.passes_increment else (),
            metrics=dict(write.metrics),
        )
