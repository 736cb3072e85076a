"""Applies transformers to outlines. Those that would run code or need a run's values are stood in for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from msgspec.structs import replace

from sdl.columns.links import How, combined
from sdl.columns.outlines import Outline, decrypts, made_of_all
from sdl.errors import MissingColumn, SdlError
from sdl.sql import build
from sdl.sql.types import Schema
from sdl.transformers.base import MultiTransformer, Step, Transformer, TransformerBase
from sdl.transformers.columns import AdditionalColumnsTransformer, WhitelistTransformer
from sdl.transformers.debug import DebugTransformer
from sdl.transformers.encryption import DecryptColumnsTransformer, EncryptColumnsTransformer
from sdl.transformers.queries import with_columns
from sdl.transformers.rows import DeduplicateTransformer, FilterTransformer
from sdl.transformers.sql import SQLDfsTransformer, SQLDfTransformer, queries_of, with_stand_ins

Frames = Mapping[str, Outline]
Given = Sequence[Mapping[str, Schema]]
"""For each step of an action, the known columns of what it gets, by the names that its SQL has for them."""


def is_built_in(block: object) -> bool:
    """Whether all that it runs is sdl's own code."""
    module = type(block).__module__
    return module.startswith("sdl.") and not module.startswith("sdl.transformers.python.")


class Findings:
    """The mistakes of one action, without those that are only a lack of knowledge."""

    def __init__(self, owner: str, trusts_types: bool) -> None:
        self._owner = owner
        self._trusts_types = trusts_types
        self.problems: list[SdlError] = []

    def consider(self, error: SdlError, frames: Iterable[Outline], trusts_types: bool = True) -> None:
        """`frames` are those that the error is about."""
        frames = list(frames)
        trusts_types &= self._trusts_types and not any(frame.guessed for frame in frames)
        if not any(frame.is_open for frame in frames) and (trusts_types or isinstance(error, MissingColumn)):
            error.owner = error.owner or self._owner
            self.problems.append(error.with_traceback(None))


class Steps:
    """A `Context.apply_step`. A step that fails gives an unknown result, and the chain goes on."""

    def __init__(self, findings: Findings, traces: bool) -> None:
        self._findings = findings
        self._traces = traces
        self._is_within_step = False
        self.given: list[Mapping[str, Schema]] = []

    def __call__(
        self, transformer: Transformer | MultiTransformer, given: Any, step: Step
    ) -> Outline | Frames:
        if self._is_within_step:  # A wrapper applies another.
            return self._result(transformer, given, step)
        named = dict.fromkeys(step.place.input_names, given) if isinstance(given, Outline) else given
        self.given.append({name: frame.known for name, frame in named.items()})
        self._is_within_step = True
        result = self._result(transformer, given, step)
        self._is_within_step = False
        return result

    def _result(
        self, transformer: Transformer | MultiTransformer, given: Any, step: Step
    ) -> Outline | Frames:
        frames: Sequence[Outline] = [given] if isinstance(given, Outline) else list(given.values())
        if not is_built_in(transformer):
            return _unfollowed(transformer, frames, step, How.ASSUMED)
        usable: Any = transformer
        if isinstance(transformer, SQLDfTransformer | SQLDfsTransformer):
            is_idle = not self._traces and all(frame.is_blank for frame in frames)
            usable = None if is_idle else with_stand_ins(transformer, step.place)
            if usable is None:
                reveals = self._traces and any(decrypts(query.text) for query in queries_of(transformer))
                return _unfollowed(transformer, frames, step, How.DECRYPTED if reveals else How.ASSUMED)
        try:
            if isinstance(given, Outline):
                return _applied(usable, given, step)
            return cast(Frames, usable.apply(given, step))
        except SdlError as error:
            error.span = error.span or transformer.origin.span
            # A query fails only for inputs that are known, whatever else its step is given.
            is_query = isinstance(transformer, SQLDfsTransformer)
            concerned = [frame for frame in frames if not (is_query and frame.is_open)]
            self._findings.consider(error, concerned, trusts_types=usable is transformer)
            return _unfollowed(transformer, frames, step, How.UNKNOWN)


def _unfollowed(
    transformer: TransformerBase, frames: Sequence[Outline], step: Step, how: How
) -> Outline | Frames:
    declared: Any = getattr(transformer, "output_schema", None)
    if not isinstance(transformer, MultiTransformer):
        return made_of_all(frames, how, getattr(declared, "columns", None))
    if isinstance(declared, Mapping) and declared:
        return {name: made_of_all(frames, how, schema.columns) for name, schema in declared.items()}
    names = transformer.result_names(step.place) or [*step.place.input_names, *step.place.output_ids]
    return dict.fromkeys(names, made_of_all(frames, how))


def _applied(transformer: Transformer, frame: Outline, step: Step) -> Outline:
    match transformer:
        case DebugTransformer():
            return frame
        case FilterTransformer() | DeduplicateTransformer() if frame.is_open:
            return frame  # Whichever columns they name, they change none.
        case WhitelistTransformer(column_whitelist=names) if frame.lacks(names):
            doubt = made_of_all([frame], How.UNKNOWN)
            return cast(Outline, transformer.apply(frame.assuming(names, doubt), step)).beside(doubt)
        case (
            EncryptColumnsTransformer(encrypt_columns=names)
            | DecryptColumnsTransformer(decrypt_columns=names)
        ):
            frame = frame.assuming(names, frame)
        case AdditionalColumnsTransformer(additional_columns=constants) if constants:
            nulls = {name: build.literal(None, value.result_type()) for name, value in constants.items()}
            frame = cast(Outline, with_columns(step, frame, nulls))
            transformer = replace(transformer, additional_columns={})
    result = cast(Outline, transformer.apply(frame, step))
    match transformer:
        case EncryptColumnsTransformer(encrypt_columns=names):
            how = How.ENCRYPTED
        case DecryptColumnsTransformer(decrypt_columns=names):
            how = How.DECRYPTED
        case _:
            return result
    changed = frame.as_schema(
        result.schema, {n.lower(): combined([(frame.sources_of(n), how)]) for n in names}
    )
    changed.guessed = result.guessed
    return changed
