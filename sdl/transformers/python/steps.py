"""The config types of Python transformers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from sdl.config.model import Positive, Text
from sdl.config.user_code import PythonObject
from sdl.context import Context
from sdl.dataobjects.schemas import DeclaredSchema
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.expressions import RunExpression
from sdl.storage.partitions import Partitions
from sdl.transformers.base import MultiTransformer, Place, Step, Transformer, options_for
from sdl.transformers.python.function import UserFunction


class PythonDfTransformer(Transformer, frozen=True, kw_only=True):
    """A Python function from one table to another: pandas, or Arrow if it is annotated so."""

    default_name: ClassVar[str] = "pythonTransform"

    class_name: PythonObject
    """As `package.module.name`: a function `(df)` or `(df, options)`, or a class with such a `transform`."""
    options: Mapping[str, Text] = {}
    """Strings for the function's `options`."""
    runtime_options: Mapping[str, RunExpression] = {}
    """As `options`, but expressions over the run, such as `runId`."""
    output_schema: DeclaredSchema | None = None
    """The result's columns, as Spark DDL. Init then does not call the function, and exec enforces them."""
    batch_size: Positive | None = None
    """Calls the function once for each batch of at most this many rows, so that memory stays bounded."""

    @cached_property
    def _function(self) -> UserFunction:
        return UserFunction(self.class_name, takes_many=False)

    def prepare(self, context: Context) -> None:
        _ = self._function

    def map_partitions(self, step: Step) -> Partitions:
        return self._function.map_partitions(
            step.partitions, lambda: options_for(step, self.options, self.runtime_options)
        )

    def apply(self, frame: Frame, step: Step) -> Frame:
        if self.output_schema and step.context.phase == "Init":
            return step.context.engine.empty(self.output_schema.columns)
        return step.context.cancelled.call(self._called, frame, step)

    def _called(self, frame: Frame, step: Step) -> Frame:
        from sdl.transformers.python.batchwise import apply_to_batches
        from sdl.transformers.python.calls import Call, Setting
        from sdl.transformers.python.results import BATCH_ROWS

        function, setting = (
            self._function,
            Setting.of(step, options_for(step, self.options, self.runtime_options)),
        )
        size = self.batch_size or (BATCH_ROWS if function.wants_batches else None)
        if size and not setting.in_init:
            return apply_to_batches(function, step, setting, frame, self.output_schema, size)
        return Call(function, step.context.engine, setting).one_to_one(frame, self.output_schema, size)


class PythonDfsTransformer(MultiTransformer, frozen=True, kw_only=True):
    """A Python function from a dict of all inputs and earlier results, by ID, to a dict of results."""

    default_name: ClassVar[str] = "pythonTransform"

    class_name: PythonObject
    """As `package.module.name`: a function `(dfs)` or `(dfs, options)`, or a class with such a
    `transform`."""
    options: Mapping[str, Text] = {}
    """Strings for the function's `options`."""
    runtime_options: Mapping[str, RunExpression] = {}
    """As `options`, but expressions over the run, such as `runId`."""
    output_schema: Mapping[str, DeclaredSchema] = {}
    """From the name of every result to its columns, as Spark DDL. Init then does not call the function,
    and exec enforces them."""

    @cached_property
    def _function(self) -> UserFunction:
        function = UserFunction(self.class_name, takes_many=True)
        if function.wants_batches:
            hint = "join in SQL, then use a PythonDfTransformer in a DfTransformerWrapperDfsTransformer"
            raise SdlError(
                "a function of several tables cannot take batches", self.class_name.name.span, hint
            )
        return function

    def prepare(self, context: Context) -> None:
        _ = self._function

    def map_partitions(self, step: Step) -> Partitions:
        return self._function.map_partitions(
            step.partitions, lambda: options_for(step, self.options, self.runtime_options)
        )

    def result_names(self, place: Place) -> Sequence[str] | None:
        return list(self.output_schema) or None

    def apply(self, frames: Mapping[str, Frame], step: Step) -> Mapping[str, Frame]:
        if self.output_schema and step.context.phase == "Init":
            return {name: step.context.engine.empty(s.columns) for name, s in self.output_schema.items()}
        from sdl.transformers.python.calls import Call, Setting

        setting = Setting.of(step, options_for(step, self.options, self.runtime_options))
        call = Call(self._function, step.context.engine, setting)
        return step.context.cancelled.call(call.many_to_many, frames, self.output_schema)
