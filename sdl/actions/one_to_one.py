from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from sdl.actions.frames import FrameAction
from sdl.config.model import Ref
from sdl.context import Context
from sdl.dataobjects.base import FrameSource, FrameTarget
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.storage.partitions import Partitions
from sdl.transformers import chain
from sdl.transformers.base import Place, Transformer
from sdl.transformers.single import CustomDfTransformerConfig


class OneToOneAction(FrameAction, frozen=True, kw_only=True):
    """A chain of transformers between one input and one output."""

    input_id: Ref[FrameSource]
    """The object to read."""
    output_id: Ref[FrameTarget]
    """The object to write."""
    transformers: tuple[Transformer, ...] = ()
    """Applied in order."""
    transformer: CustomDfTransformerConfig | None = None
    """The old way to write one transformer. It comes before the list."""

    @property
    def inputs(self) -> Sequence[Ref[FrameSource]]:
        return [self.input_id]

    @property
    def outputs(self) -> Sequence[Ref[FrameTarget]]:
        return [self.output_id]

    @property
    def steps(self) -> Sequence[Transformer]:
        return (self.transformer.step, *self.transformers) if self.transformer else self.transformers

    @property
    def _first_place(self) -> Place:
        output = self.output_id.target
        return Place([self.input_id.target.id], [output.id], primary_key=output.primary_key)

    def linked_problems(self) -> Iterator[SdlError]:
        yield from super().linked_problems()
        for transformer, place in zip(self.steps, chain.places(self.steps, self._first_place), strict=True):
            yield from transformer.problems_at(place)

    def transform(
        self, context: Context, frames: Mapping[str, Frame], partitions: Partitions
    ) -> dict[str, Frame]:
        frame = frames[self.input_id.target.id]
        frame = chain.apply_one_to_one(context, self.steps, frame, self._first_place, partitions)
        return {self.output_id.target.id: frame}
