from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from sdl.actions.base import Feeds
from sdl.actions.frames import FrameAction
from sdl.config.model import Ref, Text
from sdl.context import Context
from sdl.dataobjects.base import FrameSource, FrameTarget
from sdl.engines.base import Frame
from sdl.errors import SdlError, did_you_mean
from sdl.storage.partitions import Partitions
from sdl.transformers import chain
from sdl.transformers.base import MultiTransformer, Place, view_name
from sdl.transformers.single import CustomDfsTransformerConfig


class CustomDataFrameAction(FrameAction, frozen=True, kw_only=True):
    """Reads several objects, and writes the results of its transformers to several others."""

    input_ids: tuple[Ref[FrameSource], ...]
    """The objects to read."""
    output_ids: tuple[Ref[FrameTarget], ...]
    """The objects to write; a transformer must give a result of each name."""
    transformers: tuple[MultiTransformer, ...] = ()
    """Applied in order; each sees the inputs and all results so far."""
    transformer: CustomDfsTransformerConfig | None = None
    """The old way to write one transformer. It comes after the list."""
    main_input_id: Text | None = None
    """The input whose partition values count; by default, the last with the most partition columns."""
    main_output_id: Text | None = None
    """The output that the action's `expectations` count; by default, the last with the most partition
    columns."""
    input_ids_to_ignore_filter: tuple[Text, ...] = ()
    """Inputs that are read whole, whatever the partition values."""
    recursive_input_ids: tuple[Ref[FrameSource], ...] = ()
    """Tables among the outputs that the transformers read too, whole and as they are before the write."""
    optional_input_ids: tuple[Text, ...] = ()
    """Inputs that read as empty when they have no files. They need a schema."""

    @property
    def inputs(self) -> Sequence[Ref[FrameSource]]:
        return self.input_ids

    @property
    def outputs(self) -> Sequence[Ref[FrameTarget]]:
        return self.output_ids

    @property
    def recursive_inputs(self) -> Sequence[Ref[FrameSource]]:
        return self.recursive_input_ids

    @property
    def steps(self) -> Sequence[MultiTransformer]:
        return (*self.transformers, self.transformer.step) if self.transformer else self.transformers

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        for attribute, key in (("input_ids", "inputIds"), ("output_ids", "outputIds")):
            if not getattr(self, attribute):
                yield SdlError(f'"{key}" is empty', self.span_of(attribute))

    def linked_problems(self) -> Iterator[SdlError]:
        yield from super().linked_problems()
        inputs, outputs = ([reference.id for reference in side] for side in (self.inputs, self.outputs))
        named_inputs = (self.main_input_id, *self.input_ids_to_ignore_filter, *self.optional_input_ids)
        for names, listed, key in (
            (named_inputs, inputs, "inputIds"),
            ([self.main_output_id], outputs, "outputIds"),
        ):
            for name in names:
                if name is not None and name not in listed:
                    yield SdlError(f'"{name}" is not among the {key}', name.span, did_you_mean(name, listed))
        recursive = [reference.id for reference in self.recursive_input_ids]
        for name in recursive:
            if name in inputs:
                yield SdlError(f'"{name}" is among the inputIds too', name.span, "remove it there")
        yield from self._chain_problems([*inputs, *recursive], outputs)

    def _chain_problems(self, inputs: Sequence[Text], outputs: Sequence[Text]) -> Iterator[SdlError]:
        results: list[str] = []
        for transformer in self.steps:
            place = Place(list(dict.fromkeys([*inputs, *results])), outputs, primary_key=self._primary_key)
            problems = [*_view_clashes(place.input_names), *transformer.problems_at(place)]
            yield from problems
            names = transformer.result_names(place)
            if names is None or problems:
                return
            results += names
        yield from (chain.missing_output(id, results, id.span) for id in outputs if id not in results)

    @property
    def _primary_key(self) -> Sequence[Text]:
        listed = (output for output in self.outputs if self.main_output_id in (None, output.id))
        return next((output.target.primary_key for output in listed), ())

    def main_input(self, feeds: Feeds) -> FrameSource:
        sources = [reference.target for reference in reversed(self.inputs)]
        return max(
            sources,
            key=lambda source: (
                source.id == self.main_input_id,
                # A mode must select from the same input in every run.
                bool(self.execution_mode) or not (source.id in feeds and feeds[source.id].skipped),
                0 if self.reads_whole(source.id) else len(source.partition_columns),
            ),
        )

    @property
    def main_output(self) -> FrameTarget:
        targets = (reference.target for reference in reversed(self.outputs))
        return max(targets, key=lambda t: (t.id == self.main_output_id, len(t.partition_columns)))

    def reads_whole(self, id: str) -> bool:
        return id in self.input_ids_to_ignore_filter

    def is_optional(self, id: str) -> bool:
        return id in self.optional_input_ids

    def transform(
        self, context: Context, frames: Mapping[str, Frame], partitions: Partitions
    ) -> dict[str, Frame]:
        ids = [reference.target.id for reference in self.outputs]
        results = chain.apply_many_to_many(context, self.steps, frames, ids, partitions, self._primary_key)
        for reference in self.outputs:
            if reference.id not in results:
                raise chain.missing_output(reference.id, list(results), reference.id.span)
        return results


def _view_clashes(names: Sequence[str]) -> Iterator[SdlError]:
    views: dict[str, str] = {}
    for name in names:
        other = views.setdefault(view_name(name).lower(), name)
        if other != name:
            span = name.span if isinstance(name, Text) else None
            yield SdlError(f'"{other}" and "{name}" have the same name in SQL', span, "rename one of them")
