"""Hands frames to a user's function, and takes its results back."""

from collections.abc import Callable, Generator, ItemsView, Iterator, Mapping, Sequence, ValuesView
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from sdl.dataobjects.schemas import DeclaredSchema
from sdl.engines.base import Engine, Frame
from sdl.errors import SdlError, did_you_mean
from sdl.sql.arrow import to_arrow_schema
from sdl.transformers.base import Step
from sdl.transformers.chain import Undetermined
from sdl.transformers.python import failures
from sdl.transformers.python.function import UserFunction
from sdl.transformers.python.results import Results, described
from sdl.transformers.python.to_pandas import as_argument


class Setting(NamedTuple):
    """What a call needs to know of its run."""

    options: dict[str, str]
    input_id: str
    in_init: bool
    stop_if_cancelled: Callable[[], None] | None

    @classmethod
    def of(cls, step: Step, options: dict[str, str]) -> "Setting":
        context = step.context
        return cls(
            options, str(step.place.input_names[0]), context.phase == "Init", context.stop_if_cancelled
        )


class Call:
    """One application of a function, in one phase."""

    def __init__(self, function: UserFunction, engine: Engine, setting: Setting) -> None:
        self._function = function
        self._name = function.source.name
        self._engine = engine
        self._options, self._input_id, self._in_init, self._stop_if_cancelled = setting
        self._target = function.fresh()

    def one_to_one(self, frame: Frame, declared: DeclaredSchema | None, batch_size: int | None) -> Frame:
        results = Results(self._engine, [frame.schema], declared)
        with closing(self._inputs(frame, batch_size)) as inputs:
            returned = self._returned(inputs, frame.schema.names)
            tables = self._tables(returned, results)
            first, second = next(tables), next(tables, None)
            if second is None:
                return self._frame(results, first, "result")
            with self._judging("result"):
                return results.spooled(chain([first, second], tables))

    def many_to_many(
        self, frames: Mapping[str, Frame], declared: Mapping[str, DeclaredSchema]
    ) -> dict[str, Frame]:
        inputs = _Inputs(frames, lambda frame: self._argument(self._whole(frame)))
        schemas = [frame.schema for frame in frames.values()]
        with self._running([name for schema in schemas for name in schema.names]):
            returned = self._call(inputs)
        if not (isinstance(returned, Mapping) and all(isinstance(name, str) for name in returned)):
            message = f"{self._name} returned {described(returned)}, not a dict of tables by name"
            raise SdlError(message, self._name.span, 'end it with: return {"output-id": df}')
        for name, schema in declared.items():
            if name not in returned:
                hint = did_you_mean(name, returned)
                raise SdlError(f'{self._name} gave no result named "{name}"', schema.span, hint)
        outputs = {}
        for name in declared or returned:
            results = Results(self._engine, schemas, declared.get(name))
            with self._judging(f'result "{name}"'):
                table = results.table(returned[name])
            outputs[str(name)] = self._frame(results, table, f'result "{name}"')
        return outputs

    def _call(self, data: object) -> object:
        return self._target(*self._function.arguments(data, self._options, self._input_id))

    def _whole(self, frame: Frame) -> pa.Table:
        return to_arrow_schema(frame.schema).empty_table() if self._in_init else self._engine.to_arrow(frame)

    def _inputs(self, frame: Frame, batch_size: int | None) -> Generator[object, None, None]:
        """Yields at least once, so that the function can show its columns."""
        if batch_size is None or self._in_init:
            yield self._argument(self._whole(frame))
            return
        batch = None
        for batch in self._engine.batches(frame, batch_size):
            if self._stop_if_cancelled:
                self._stop_if_cancelled()
            yield self._argument(pa.table(batch))
        if batch is None:
            yield self._argument(to_arrow_schema(frame.schema).empty_table())

    def _argument(self, table: pa.Table) -> object:
        return as_argument(table, self._function.form, self._engine.settings.time_zone)

    def _returned(self, inputs: Iterator[object], columns: Sequence[str]) -> Iterator[object]:
        with self._running(columns):
            for argument in [inputs] if self._function.form.stream else inputs:
                result = self._call(argument)
                yield from result if isinstance(result, Iterator | pa.RecordBatchReader) else [result]

    def _tables(self, returned: Iterator[object], results: Results) -> Iterator[pa.Table]:
        with self._judging("result"):
            yield from results.tables(returned)

    def _frame(self, results: Results, table: pa.Table, what: str) -> Frame:
        if self._in_init and not table.num_columns:
            raise Undetermined(f"{self._name} gives no columns for empty data")
        with self._judging(what):
            return results.frame(table, guessed=self._in_init)

    @contextmanager
    def _running(self, columns: Sequence[str]) -> Iterator[None]:
        try:
            yield
        except SdlError:
            raise
        except (Exception, SystemExit) as error:
            raise failures.explained(self._function.source, error, columns, self._in_init) from error

    @contextmanager
    def _judging(self, what: str) -> Iterator[None]:
        try:
            yield
        except failures.BadResult as error:
            message = f"the {what} of {self._name} is unusable: {error.message}"
            raise SdlError(message, error.span or self._name.span, error.hint) from error


class _Inputs(dict[str, Any]):
    """Loads a table when it is first asked for: the pool may hold large ones that SQL has reduced already."""

    def __init__(self, frames: Mapping[str, Frame], load: Callable[[Frame], object]) -> None:
        super().__init__({str(name): frame for name, frame in frames.items()})
        self._frames = frames
        self._load = load

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise failures.NoSuchInput(name, list(self))
        value = super().__getitem__(name)
        if name in self._frames and value is self._frames[name]:
            value = self[name] = self._load(value)
        return value

    def __iter__(self) -> Iterator[str]:
        """With this overridden, copies and `**` go through `__getitem__` too."""
        return super().__iter__()

    def get(self, name: str, default: Any = None) -> Any:
        return Mapping.get(self, name, default)

    def pop(self, name: str, *default: Any) -> Any:
        self.get(name)
        return super().pop(name, *default)

    def items(self) -> Any:
        return ItemsView(self)

    def values(self) -> Any:
        return ValuesView(self)
