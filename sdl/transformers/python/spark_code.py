"""SDLB's transformers that are PySpark scripts."""

from __future__ import annotations

import os
import re
import textwrap
import traceback
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from types import CodeType
from typing import TYPE_CHECKING, Any, ClassVar, cast

from sdl.config.model import Text
from sdl.engines.base import EngineName, Frame
from sdl.errors import MissingColumn, SdlError
from sdl.expressions import RunExpression
from sdl.source import Span
from sdl.transformers.base import MultiTransformer, Step, Transformer, TransformerBase, options_for, view_name

if TYPE_CHECKING:
    from sdl.engines.spark.engine import SparkEngine

_FILE_NAME = "<PySpark transformer>"
_DataFrames = dict[str, Any]
_Names = Callable[[_DataFrames, _DataFrames], dict[str, Any]]
"""Gives a script's own globals, from its inputs and a place for its results."""


class _Scripted(TransformerBase, frozen=True, kw_only=True):
    default_name: ClassVar[str] = "pythonSparkTransform"
    needs_one_of: ClassVar[tuple[str, ...]] = ("code", "file")

    code: Text | None = None
    """The script. It also gets `session` and `options`."""
    file: Text | None = None
    """A file with the script, which wins over `code`."""
    options: Mapping[str, Text] = {}
    """Strings for the script's `options`."""
    runtime_options: Mapping[str, RunExpression] = {}
    """As `options`, but expressions over the run, such as `runId`."""

    @property
    def required_engine(self) -> EngineName:
        return "spark"

    @cached_property
    def _script(self) -> _Script:
        return _Script(self.code, self.file)

    def problems(self) -> Iterable[SdlError]:
        _ = self._script
        return ()

    def _results(
        self, step: Step, frames: Mapping[str, Frame], setter: str, own_names: _Names
    ) -> dict[str, Frame]:
        engine, results = cast("SparkEngine", step.context.engine), _DataFrames()
        options = options_for(step, self.options, self.runtime_options)

        given = {str(name): engine.own(_input(step, frame)) for name, frame in frames.items()}

        def run() -> dict[str, Frame]:
            inputs = {name: engine.to_spark(frame) for name, frame in given.items()}
            self._script.run(engine, {"options": options, **own_names(inputs, results)})
            return self._script.frames(
                engine, results, setter, any(frame.guessed for frame in frames.values())
            )

        return engine.run(run)


class PythonCodeDfTransformer(_Scripted, Transformer, frozen=True, kw_only=True):
    """A PySpark script that reads `inputDf` and calls `setOutputDf(df)`. Its action runs on Spark."""

    def apply(self, frame: Frame, step: Step) -> Frame:
        def names(inputs: _DataFrames, results: _DataFrames) -> dict[str, Any]:
            return {
                "inputDf": inputs["rows"],
                "dataObjectId": view_name(step.place.input_names[0]),
                "setOutputDf": lambda df: results.update(rows=df),
            }

        return self._results(step, {"rows": frame}, "setOutputDf", names)["rows"]


class PythonCodeDfsTransformer(_Scripted, MultiTransformer, frozen=True, kw_only=True):
    """A PySpark script that reads `inputDfs` and calls `setOutputDfs(dfs)`. Its action runs on Spark."""

    def apply(self, frames: Mapping[str, Frame], step: Step) -> Mapping[str, Frame]:
        def names(inputs: _DataFrames, results: _DataFrames) -> dict[str, Any]:
            return {"inputDfs": inputs, "setOutputDfs": results.update}

        return self._results(step, frames, "setOutputDfs", names)


def _input(step: Step, frame: Frame) -> Frame:
    return step.context.engine.empty(frame.schema) if step.context.phase == "Init" else frame


class _Script:
    def __init__(self, code: Text | None, file: Text | None) -> None:
        text = file.file_text(file) if file else code
        assert text is not None
        self._text = text
        source = textwrap.dedent(re.sub(r"(?m)^[ \t]*\|", "", text))
        try:
            self._compiled: CodeType = compile(source, _FILE_NAME, "exec", dont_inherit=True)
        except SyntaxError as error:
            raise SdlError(f"the script is not valid Python: {error.msg}", self._line(error.lineno)) from None

    def _line(self, number: int | None) -> Span:
        lines = self._text.split("\n")[: number or 1]
        end = len("\n".join(lines))
        return self._text.locate(end - len(lines[-1].lstrip(" \t|")), end)

    def run(self, engine: SparkEngine, names: dict[str, Any]) -> None:
        from pyspark.errors import PySparkException
        from pyspark.sql import DataFrame, SQLContext

        from sdl.engines.spark.failures import explained

        session, launch = engine.cluster.session, engine.cluster.launch
        names |= {"__name__": "__main__", "session": session, "DataFrame": DataFrame}
        if launch.is_connect:
            os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"  # This is how `pyspark.sql.functions` can tell.
            cast(Any, session)._set_default_and_active_session(session)
        else:
            names |= {"sc": session.sparkContext, "sqlContext": SQLContext(session.sparkContext, session)}
        try:
            exec(self._compiled, names)
        except SdlError:
            raise
        except (Exception, SystemExit) as error:
            own = [
                frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _FILE_NAME
            ]
            failure = SdlError(f"{type(error).__name__}: {error}")
            if isinstance(error, PySparkException) or type(error).__module__.startswith("py4j"):
                failure = explained(error, launch.shown)
            elif isinstance(error, NameError) and error.name in ("sc", "sqlContext"):
                failure.hint = "Spark Connect has no Spark context; use `session`"
            if "[UNRESOLVED_COLUMN" in failure.message:
                failure = MissingColumn(failure.message)
            failure.message, failure.span = (
                f"the script failed: {failure.message}",
                self._line(own[-1].lineno),
            )
            raise failure from failure.__cause__ or error

    def frames(
        self, engine: SparkEngine, results: Mapping[str, Any], setter: str, guessed: bool
    ) -> dict[str, Frame]:
        from pyspark.sql import DataFrame

        if not results:
            raise SdlError("the script gives no result", self._text.span, f"end it with a call of {setter}")
        for value in results.values():
            if not isinstance(value, DataFrame):
                message = f"{setter} was given a {type(value).__module__}.{type(value).__name__}"
                raise SdlError(message, self._text.span, "give it what Spark calls a DataFrame")
        return {
            str(name): engine.from_spark(rows, ordered=True, guessed=guessed)
            for name, rows in results.items()
        }
