"""SDLB's old `transformer { ... }` block, whose keys say what type it is."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Self

from sdl.config import sdlb
from sdl.config.model import ConfigObject, Origin, Parsed, Text
from sdl.config.user_code import PythonObject, UserCode
from sdl.errors import SdlError
from sdl.expressions import RunExpression
from sdl.transformers.base import MultiTransformer, Transformer
from sdl.transformers.sql import SQLDfsTransformer, SQLDfTransformer


class _Scala(Parsed):
    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        hint = sdlb.LACKING_TYPES["ScalaCodeSparkDfTransformer"]
        raise SdlError("sdl does not support Scala code", text.span, hint)


class _SingleBlock(ConfigObject, frozen=True, kw_only=True):
    class_name: PythonObject | None = None
    """A Python function or class, as in a Python transformer."""
    scala_file: _Scala | None = None
    """Refused: there is no JVM."""
    scala_code: _Scala | None = None
    """Refused: there is no JVM."""
    options: Mapping[str, Text] = {}
    """Values for the function's `options`, or for `%{key}` in SQL."""
    runtime_options: Mapping[str, RunExpression] = {}
    """As `options`, but expressions over the run, such as `runId`."""

    @property
    def step(self) -> Transformer | MultiTransformer:
        raise NotImplementedError

    def problems(self) -> Iterator[SdlError]:
        is_pyspark = self.is_given("python_file") or self.is_given("python_code")
        if self.is_given("class_name") + self.is_given("sql_code") + is_pyspark != 1:
            yield SdlError(
                '"transformer" needs one of "className", "sqlCode" and "pythonCode"', self.origin.span
            )
        else:
            yield from self.step.problems()

    def _shared(self) -> dict[str, Any]:
        return {
            "origin": Origin(self.origin.span),
            "options": self.options,
            "runtime_options": self.runtime_options,
        }


class CustomDfTransformerConfig(_SingleBlock, frozen=True, kw_only=True):
    """The old way to write one transformer of a CopyAction."""

    sql_code: Text | None = None
    """A query, as in a SQLDfTransformer."""
    python_file: Text | None = None
    """A file with a PySpark script, as in a PythonCodeDfTransformer."""
    python_code: Text | None = None
    """A PySpark script, as in a PythonCodeDfTransformer."""

    @cached_property
    def step(self) -> Transformer:
        if self.python_file or self.python_code:
            from sdl.transformers.python.spark_code import PythonCodeDfTransformer

            return PythonCodeDfTransformer(code=self.python_code, file=self.python_file, **self._shared())
        if self.class_name is None:
            return SQLDfTransformer(code=self.sql_code, **self._shared())
        from sdl.transformers.python.steps import PythonDfTransformer

        return PythonDfTransformer(class_name=self.class_name, **self._shared())


class CustomDfsTransformerConfig(_SingleBlock, frozen=True, kw_only=True):
    """The old way to write one transformer of a CustomDataFrameAction."""

    sql_code: Mapping[str, Text] = {}
    """From the name of a result to its query, as in a SQLDfsTransformer."""

    @cached_property
    def step(self) -> MultiTransformer:
        if self.class_name is None:
            return SQLDfsTransformer(code=self.sql_code, **self._shared())
        from sdl.transformers.python.steps import PythonDfsTransformer

        return PythonDfsTransformer(class_name=self.class_name, **self._shared())
