from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from sdl.actions.frames import FrameAction
from sdl.config.catalog import Catalog
from sdl.config.model import ConfigObject, Ref
from sdl.context import Context
from sdl.dataobjects.base import FrameSource, FrameTarget, Reading, SaveMode, Writable
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.storage.folder import remove_if_unchanged
from sdl.storage.partitions import Partitions
from sdl.transformers import chain
from sdl.transformers.base import Transformer
from sdl.transformers.single import CustomDfTransformerConfig


class SaveModeOptions(ConfigObject, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog(
        "SaveModeOptions", "sdl.save_mode_options", {"SaveModeGenericOptions": "sdl.actions.copy"}
    )

    save_mode: SaveMode
    """Takes the place of the output's `saveMode`."""


class SaveModeGenericOptions(SaveModeOptions, frozen=True, kw_only=True):
    """Another save mode for this action's write."""


class CopyAction(FrameAction, frozen=True, kw_only=True):
    """Reads the rows of one object, transforms them and writes them to another."""

    input_id: Ref[FrameSource]
    """The object to read."""
    output_id: Ref[FrameTarget]
    """The object to write."""
    transformers: tuple[Transformer, ...] = ()
    """Applied in order."""
    transformer: CustomDfTransformerConfig | None = None
    """The old way to write one transformer. It comes before the list."""
    delete_data_after_read: bool = False
    """Deletes the files that were read, once the output is published."""
    save_mode_options: SaveModeOptions | None = None
    """Overrides the output's `saveMode`."""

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
    def consumes_inputs(self) -> bool:
        return self.delete_data_after_read

    def save_mode(self, output: Writable) -> SaveMode:
        return self.save_mode_options.save_mode if self.save_mode_options else output.default_save_mode

    def linked_problems(self) -> Iterator[SdlError]:
        yield from super().linked_problems()
        places = chain.places(self.steps, self.input_id.id, self.output_id.id)
        for transformer, place in zip(self.steps, places, strict=True):
            yield from transformer.problems_at(place)
        if self.delete_data_after_read and self.save_mode(self.output_id.target) == "Ignore":
            message = "with saveMode Ignore, deleteDataAfterRead would delete rows that were never written"
            yield SdlError(message, self.span_of("delete_data_after_read"))

    def transform(
        self, context: Context, frames: Mapping[str, Frame], partitions: Partitions
    ) -> dict[str, Frame]:
        ids = (self.input_id.target.id, self.output_id.target.id)
        return {ids[1]: chain.apply_one_to_one(context, self.steps, frames[ids[0]], ids, partitions)}

    def after_publishing(self, context: Context, readings: Mapping[str, Reading]) -> None:
        if self.delete_data_after_read:
            with self.input_id.target.blamed():
                for file in readings[self.input_id.id].files:
                    remove_if_unchanged(file)
