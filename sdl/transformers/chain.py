"""Runs a list of transformers in order."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from msgspec.structs import replace

from sdl.config.model import Text
from sdl.context import Context
from sdl.engines.base import Frame
from sdl.errors import MissingColumn, SdlError, did_you_mean
from sdl.source import Span
from sdl.storage.partitions import Partitions
from sdl.transformers.base import MultiTransformer, Place, Step, Transformer, TransformerBase

_NAMES_FROM_DATA = "if a Python transformer's columns depend on its rows, declare its outputSchema"
_STEPS_PER_QUERY = 50
"""Engines plan a deeper query slowly, or not at all."""
_MOST_STEPS_PER_QUERY = 200


class Undetermined(Exception):
    """Init cannot tell the columns from here on; exec checks them before it publishes."""


def _explained(
    error: SdlError, transformer: TransformerBase, step: Step, inputs: Sequence[Frame]
) -> Exception:
    error.span = error.span or transformer.origin.span
    return unless_guessed(error, step.context, inputs)


def unless_guessed(error: SdlError, context: Context, inputs: Sequence[Frame]) -> Exception:
    """In init, a type error is no proof of a mistake where the types were guessed from empty data."""
    if context.phase == "Init" and any(frame.guessed for frame in inputs):
        if not isinstance(error, MissingColumn):
            return Undetermined(error.message)
        if _NAMES_FROM_DATA not in (error.hint or ""):
            error.hint = "; ".join(filter(None, [error.hint, _NAMES_FROM_DATA]))
    return error


def _applied(transformer: Transformer | MultiTransformer, given: Any, step: Step) -> Any:
    instead = step.context.apply_step
    return instead(transformer, given, step) if instead else transformer.apply(given, step)


class _Cutter:
    """Cuts a long chain into several queries, by computing the results of some steps."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._depth = 0

    def after_step(self, results: Mapping[str, Frame]) -> Mapping[str, Frame]:
        self._depth += 1
        if self._depth % _STEPS_PER_QUERY or self._context.phase != "Exec":
            return results
        try:
            results = {name: self._context.engine.materialize(rows)[0] for name, rows in results.items()}
        except SdlError:
            # Later steps may drop what has failed, or what no file can hold. If not, it fails again.
            if self._depth >= _MOST_STEPS_PER_QUERY:
                raise
        else:
            self._depth = 0
        return results


def places(transformers: Sequence[Transformer], first: Place) -> Iterator[Place]:
    place = first
    for transformer in transformers:
        yield place
        previous = transformer.step_name
        place = replace(first, input_names=[*first.input_names, previous], previous=previous)


def apply_one_to_one(
    context: Context,
    transformers: Sequence[Transformer],
    frame: Frame,
    first: Place,
    partitions: Partitions,
) -> Frame:
    cutter = _Cutter(context)
    for transformer, place in zip(transformers, places(transformers, first), strict=True):
        frame = apply_step(transformer, frame, Step(context, place, partitions))
        [frame] = cutter.after_step({transformer.step_name: frame}).values()
    return frame


def apply_step(transformer: Transformer, frame: Frame, step: Step) -> Frame:
    try:
        return cast(Frame, _applied(transformer, frame, step))
    except SdlError as error:
        raise _explained(error, transformer, step, [frame]) from error.__cause__


def apply_many_to_many(
    context: Context,
    transformers: Sequence[MultiTransformer],
    frames: Mapping[str, Frame],
    output_ids: Sequence[str],
    partitions: Partitions,
    primary_key: Sequence[Text],
) -> dict[str, Frame]:
    """Gives the results of all transformers by name, the latest of each."""
    results: dict[str, Frame] = {}
    cutter = _Cutter(context)
    for transformer in transformers:
        pool = {**frames, **results}
        step = Step(context, Place(list(pool), output_ids, primary_key=primary_key), partitions)
        try:
            given = _applied(transformer, pool, step)
        except SdlError as error:
            raise _explained(error, transformer, step, list(pool.values())) from error.__cause__
        results |= cutter.after_step(given)
    return results


def missing_output(output_id: str, results: Sequence[str], span: Span) -> SdlError:
    found = f"the results are {', '.join(results)}" if results else "add a transformer that gives it"
    hint = did_you_mean(output_id, results) or found
    return SdlError(f'no transformer gives a result named "{output_id}"', span, hint)
