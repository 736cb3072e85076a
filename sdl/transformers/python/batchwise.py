"""Runs a function that takes batches where the rows are: on Spark, once for each partition."""

from __future__ import annotations

from functools import reduce
from typing import Any

from sdl.config.model import Text
from sdl.dataobjects.schemas import DeclaredSchema
from sdl.engines.base import Engine, Frame
from sdl.engines.frames import conform, union_by_name
from sdl.errors import SdlError
from sdl.sql.types import Schema
from sdl.transformers.base import Step
from sdl.transformers.python import shipping
from sdl.transformers.python.calls import Call, Setting
from sdl.transformers.python.failures import BadResult
from sdl.transformers.python.function import UserFunction
from sdl.transformers.python.results import widened


def apply_to_batches(
    function: UserFunction,
    step: Step,
    setting: Setting,
    frame: Frame,
    declared: DeclaredSchema | None,
    size: int,
) -> Frame:
    engine, name = step.context.engine, function.source.name
    try:
        parts = engine.spread(frame, _Task(function, setting, declared, size)).frames
        schema = reduce(widened, (part.schema for part in parts))
    except BadResult as error:
        raise SdlError(f"the result of {name} is unusable: {error.message}", name.span, error.hint) from error
    except SdlError as error:
        error.span = error.span or (name.span if name in error.message else None)
        raise
    return union_by_name(engine, [conform(engine, part, schema) for part in parts])


class _Task:
    def __init__(
        self,
        function: UserFunction | shipping.Parcel,
        setting: Setting,
        declared: DeclaredSchema | None,
        size: int,
    ) -> None:
        self._function = function
        self._setting = setting
        self._declared = declared
        self._size = size

    def __call__(self, engine: Engine, frame: Frame) -> tuple[Frame, None]:
        function = self._function
        if isinstance(function, shipping.Parcel):
            function = UserFunction(shipping.unpack(function), takes_many=False)
        return Call(function, engine, self._setting).one_to_one(frame, self._declared, self._size), None

    def __reduce__(self) -> tuple[Any, ...]:
        assert isinstance(self._function, UserFunction)
        columns = self._declared and self._declared.columns
        setting = self._setting._replace(stop_if_cancelled=None)
        return _arrived, (shipping.pack(self._function.source), setting, columns, self._size)


def _arrived(parcel: shipping.Parcel, setting: Setting, columns: Schema | None, size: int) -> _Task:
    return _Task(parcel, setting, DeclaredSchema(columns, Text("")) if columns else None, size)
