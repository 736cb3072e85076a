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


def _cut_if_deep(context: Context, frame: Frame, steps: int) -> Frame:
    is_due = steps % _STEPS_PER_QUERY == 0 and context.phase == "Exec"
    return context.engine.materialize(frame)[0] if is_due else frame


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
    for number, (transformer, place) in enumerate(
        zip(transformers, places(transformers, first), strict=True), 1
    ):
        frame = _cut_if_deep(
            context, apply_step(transformer, frame, Step(context, place, partitions)), number
        )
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
    for number, transformer in enumerate(transformers, 1):
        pool = {**frames, **results}
        step = Step(context, Place(list(pool), output_ids, primary_key=primary_key), partitions)
        try:
            given = _applied(transformer, pool, step)
        except SdlError as error:
            raise _explained(error, transformer, step, list(pool.values())) from error.__cause__
        results |= {name: _cut_if_deep(context, rows, number) for name, rows in given.items()}
    return results


def missing_output(output_id: str, results: Sequence[str], span: Span) -> SdlError:
    found = f"the results are {', '.join(results)}" if results else "add a transformer that gives it"
    hint = did_you_mean(output_id, results) or found
    return SdlError(f'no transformer gives a result named "{output_id}"', span, hint)
