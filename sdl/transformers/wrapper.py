"""Lets a one-to-one transformer stand among many-to-many ones."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from msgspec.structs import replace

from sdl.config.model import Text
from sdl.context import Context
from sdl.engines.base import EngineName, Frame
from sdl.errors import MissingColumn, SdlError, did_you_mean
from sdl.storage.partitions import Partitions
from sdl.transformers import chain
from sdl.transformers.base import MultiTransformer, Place, Step, Transformer


class DfTransformerWrapperDfsTransformer(MultiTransformer, frozen=True, kw_only=True):
    """Applies a one-to-one transformer to inputs or earlier results. Each keeps its name."""

    default_name: ClassVar[str] = "wrapper"

    transformer: Transformer
    """The transformer to apply."""
    sub_feeds_to_apply: tuple[Text, ...] = ()
    """The names of those to apply it to; by default, all."""

    @property
    def required_engine(self) -> EngineName | None:
        return self.transformer.required_engine

    def result_names(self, place: Place) -> Sequence[str]:
        return self.sub_feeds_to_apply or place.input_names

    def problems_at(self, place: Place) -> Iterator[SdlError]:
        if unknown := list(self._unknown_names(place)):
            return iter(unknown)
        places = (replace(place, input_names=[name]) for name in self.result_names(place))
        return iter({str(p): p for own in places for p in self.transformer.problems_at(own)}.values())

    def _unknown_names(self, place: Place) -> Iterator[SdlError]:
        for name in self.sub_feeds_to_apply:
            if name not in place.input_names:
                hint = did_you_mean(name, place.input_names) or f"there are {', '.join(place.input_names)}"
                yield MissingColumn(f'"{name}" is no input and no earlier result', name.span, hint)

    def prepare(self, context: Context) -> None:
        self.transformer.prepare(context)

    def map_partitions(self, step: Step) -> Partitions:
        return self.transformer.map_partitions(step)

    def apply(self, frames: Mapping[str, Frame], step: Step) -> Mapping[str, Frame]:
        for error in self._unknown_names(step.place):  # Validation cannot see past a Python function.
            raise error
        results = {}
        for name in self.result_names(step.place):
            own = Step(step.context, replace(step.place, input_names=[name]), step.partitions)
            results[str(name)] = chain.apply_step(self.transformer, frames[name], own)
        return results
