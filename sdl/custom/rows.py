"""The bases of users' own types, which `sdl` exports. They deal in Arrow or pandas data."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Literal, cast

import msgspec

from sdl.config import secrets
from sdl.config.user_code import PythonObject
from sdl.context import Context
from sdl.dataobjects.base import (
    DataObject,
    FrameSource,
    FrameTarget,
    FrameWrite,
    Metrics,
    Reading,
    SaveMode,
    Selection,
    WriteRequest,
)
from sdl.dataobjects.locks import writer_lock
from sdl.dataobjects.metrics import of_rows
from sdl.dataobjects.schemas import DeclaredSchema
from sdl.engines.base import Frame
from sdl.engines.frames import conform, union_by_name
from sdl.errors import SdlError
from sdl.sql.schemas import require_distinct_names
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from sdl.storage.partitions import Partition


class RowObject(DataObject, frozen=True, kw_only=True):
    schema: DeclaredSchema | None = None
    """The columns, as Spark DDL. Rows that are read or written must have exactly these, and init does not
    call the code."""
    schema_min: DeclaredSchema | None = None
    """Columns that must be present, with these types."""

    def validate(self) -> None:
        """Raise an error for bad attributes. `sdl lint` calls this, so it must open nothing."""

    def prepare(self) -> None:
        """Raise an error if the system cannot be reached. A dry run calls this, so it must change nothing."""

    @property
    def _code(self) -> PythonObject:
        return PythonObject.of_class(type(self), self.origin.span)

    def problems(self) -> Sequence[SdlError]:
        if not _waits_for_secret(msgspec.structs.astuple(self)):
            with self._code.running():
                self.validate()
        return ()

    def prepare_read(self, context: Context) -> None:
        with self._code.running():
            self.prepare()

    prepare_write = prepare_read

    def _require_minimum(self, schema: Schema) -> None:
        if self.schema_min:
            self.schema_min.require_in(schema, "schemaMin", exactly=False)


def _waits_for_secret(value: object) -> bool:
    if type(value) in (tuple, dict):
        return any(map(_waits_for_secret, value.values() if isinstance(value, dict) else cast(Any, value)))
    return isinstance(value, str) and secrets.is_pending(value)


class RowSource(RowObject, FrameSource, frozen=True, kw_only=True):
    """Derive from this, and define `read_rows`."""

    def read_rows(self) -> Any:
        """A DataFrame, an Arrow table or an iterator of either; None if there is no data at all."""
        raise NotImplementedError

    def problems(self) -> Sequence[SdlError]:
        if type(self).read_rows is RowSource.read_rows:
            raise SdlError(f"{self._code.name} has no method read_rows(self)")
        return super().problems()

    def _declared(self) -> DeclaredSchema | None:
        return self.schema

    def assumed_schema(self) -> Schema | None:
        declared = self._declared() or self.schema_min
        return declared.columns if declared else None

    def stated_schema(self) -> Schema | None:
        declared = self.schema or self.schema_min
        return declared.columns if declared else None

    def read(self, context: Context, selection: Selection) -> Reading | None:
        declared = self._declared()
        if declared and context.phase == "Init":
            frame: Frame | None = context.engine.empty(declared.columns)
        else:
            from sdl.custom.exchange import frame_from

            frame = frame_from(context, self._code, self.read_rows, declared)
        if frame and not frame.guessed:
            self._require_minimum(frame.schema)
        return Reading(frame) if frame else None


class RowTarget(RowObject, FrameTarget, frozen=True, kw_only=True):
    """Derive from this, and define `overwrite(self, rows)`, `append(self, rows)` or both."""

    _METHODS: ClassVar[dict[str, str]] = {
        "Overwrite": "overwrite",
        "OverwriteOptimized": "overwrite",
        "Append": "append",
    }

    save_mode: Literal["Overwrite", "Append"] = "Overwrite"
    """Which of the two methods a write calls."""

    @property
    def default_save_mode(self) -> SaveMode:
        return self.save_mode

    def problems(self) -> Sequence[SdlError]:
        if self.is_given("save_mode") or not hasattr(self, "append"):
            self._method(self.save_mode)
        for name in ("overwrite", "append"):
            if hasattr(self, name) and not _takes_rows(getattr(self, name)):
                hint = f"write def {name}(self, rows), without async and yield"
                raise SdlError(f"the method {name} of {self._code.name} cannot be used", hint=hint)
        return super().problems()

    def _method(self, save_mode: SaveMode) -> Any:
        name = self._METHODS.get(save_mode)
        if name and hasattr(self, name):
            return getattr(self, name)
        possible = [mode for mode in ("Overwrite", "Append") if hasattr(self, self._METHODS[mode])]
        hints = [f"write saveMode = {' or '.join(possible)}"] if possible else []
        hints += [f"give it a method {name}(self, rows)"] if name else []
        message = f"{self._code.name} cannot write with saveMode {save_mode}"
        raise SdlError(message, self.span_of("save_mode"), ", or ".join(hints))

    def accept(self, context: Context, frame: Frame) -> Frame:
        require_distinct_names(frame.schema)
        self._require_minimum(frame.schema)
        if self.schema is None:
            return frame
        self.schema.require_in(frame.schema, "schema", exactly=True)
        return conform(context.engine, frame, self.schema.columns)

    def schema_after(self, context: Context, schema: Schema, request: WriteRequest) -> Schema:
        self._method(request.save_mode)
        return schema

    @contextmanager
    def open_write(self, context: Context) -> Iterator[FrameWrite]:
        with writer_lock(context, self.label, self.label):
            yield _RowWrite(self, context)


def _takes_rows(method: Any) -> bool:
    """A call of a generator or a coroutine would write nothing, and raise nothing."""
    try:
        inspect.signature(method).bind("rows")
    except TypeError:
        return False
    return not (inspect.isgeneratorfunction(method) or inspect.iscoroutinefunction(method))


class _RowWrite:
    """The rows are computed and checked in full before the user's code sees the first."""

    request: WriteRequest
    staged_partitions: Sequence[Partition] = ()
    is_first = False
    added = None

    def __init__(self, target: RowTarget, context: Context) -> None:
        self._target = target
        self._context = context
        self.id = os.urandom(8).hex()
        self.metrics: Metrics = {}

    def follows(self, write_id: str) -> bool:
        return False

    def stage(self, frame: Frame, request: WriteRequest) -> None:
        self.request, self._method = request, self._target._method(request.save_mode)
        self._rows, count = self._context.engine.materialize(frame)
        self.metrics = of_rows(count)

    def staged_rows(self) -> Frame:
        return self._rows

    def rows_after(self) -> Frame:
        if self.request.save_mode != "Append":
            return self._rows
        if not isinstance(self._target, FrameSource):
            raise SdlError("its stored rows cannot be read", hint="check only the rows that are written")
        stored = self._target.read(self._context, Selection())
        return union_by_name(self._context.engine, [stored.frame, self._rows]) if stored else self._rows

    def publish(self) -> None:
        from sdl.custom.exchange import hand_to

        hand_to(self._context, self._target._code, self._method, self._rows)
