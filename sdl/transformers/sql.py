"""Transformers that are SQL queries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from msgspec.structs import replace

from sdl.config import secrets
from sdl.config.model import Text
from sdl.engines.base import EngineName, Frame
from sdl.errors import SdlError
from sdl.expressions import RunExpression
from sdl.sql.types import is_numeric
from sdl.transformers.base import MultiTransformer, Place, Step, Transformer, options_for, view_name
from sdl.transformers.sql_code import VIEW_SUFFIX, Dialect, SqlCode

VIEW_TOKEN = "inputViewName"
_PLACE_TOKENS = ("outputDataObjectId", "previousTransformerName")


class SQLDfTransformer(Transformer, frozen=True, kw_only=True):
    """One query over the input, which it names by its ID with `_` for `-`, or as `%{inputViewName}`."""

    default_name: ClassVar[str] = "sqlTransform"
    needs_one_of: ClassVar[tuple[str, ...]] = ("code", "file")

    code: Text | None = None
    """The query."""
    file: Text | None = None
    """A file with the query, in the working directory or beside the config file."""
    options: Mapping[str, Text] = {}
    """Values for `%{key}` in the query."""
    runtime_options: Mapping[str, RunExpression] = {}
    """As `options`, but expressions over the run, such as `runId`."""
    dialect: Dialect = "spark"
    """The SQL that the query is written in."""

    @property
    def required_engine(self) -> EngineName | None:
        return "duckdb" if self.dialect == "duckdb" else None

    @cached_property
    def _query(self) -> SqlCode:
        if self.file and self.code is not None:
            raise SdlError('"code" and "file" both give the query', self.file.span, "keep one of them")
        text = self.code if self.file is None else self.file.file_text(self.file)
        assert text is not None
        return SqlCode(text, self.dialect)

    def problems(self) -> Iterable[SdlError]:
        return _syntax_problems(self, [self._query])

    def problems_at(self, place: Place) -> Iterable[SdlError]:
        return _view_problems(self, [self._query], place)

    def apply(self, frame: Frame, step: Step) -> Frame:
        frames = dict.fromkeys(step.place.input_names, frame)
        return self._query.run(step.context.engine, _values(self, step), frames)


class SQLDfsTransformer(MultiTransformer, frozen=True, kw_only=True):
    """Queries over all inputs and earlier results. They do not see each other."""

    default_name: ClassVar[str] = "sqlTransform"
    needs_one_of: ClassVar[tuple[str, ...]] = ("code", "files", "file")

    code: Mapping[str, Text] = {}
    """From the name of a result to its query. A result that is named as an output is written."""
    files: Mapping[str, Text] = {}
    """From the name of a result to a file with its query."""
    file: Text | None = None
    """A file with the query for the action's only output."""
    options: Mapping[str, Text] = {}
    """Values for `%{key}` in the queries."""
    runtime_options: Mapping[str, RunExpression] = {}
    """As `options`, but expressions over the run, such as `runId`."""
    dialect: Dialect = "spark"
    """The SQL that the queries are written in."""

    @property
    def required_engine(self) -> EngineName | None:
        return "duckdb" if self.dialect == "duckdb" else None

    @cached_property
    def _queries(self) -> dict[str | None, SqlCode]:
        """The key None stands for the only output."""
        texts: dict[str | None, Text] = dict(self.code.items())
        for name, file in [*self.files.items(), *([(None, self.file)] if self.file else [])]:
            if name in texts:
                raise SdlError(f'"code" and "files" both give "{name}"', file.span, "keep one of them")
            texts[name] = file.file_text(file)
        return {name: SqlCode(text, self.dialect) for name, text in texts.items()}

    def problems(self) -> Iterable[SdlError]:
        return _syntax_problems(self, self._queries.values())

    def problems_at(self, place: Place) -> Iterator[SdlError]:
        if self.file and (len(place.output_ids) > 1 or place.output_ids[0] in self._queries):
            hint = 'name each result: files { some-id = "query.sql" }'
            yield SdlError('it is unclear which result "file" gives', self.file.span, hint)
        yield from _view_problems(self, self._queries.values(), place)

    def result_names(self, place: Place) -> Sequence[str]:
        return [name or place.output_ids[0] for name in self._queries]

    def apply(self, frames: Mapping[str, Frame], step: Step) -> Mapping[str, Frame]:
        values = _values(self, step)
        results = (query.run(step.context.engine, values, frames) for query in self._queries.values())
        return dict(zip(self.result_names(step.place), results, strict=True))


_Sql = SQLDfTransformer | SQLDfsTransformer


def _view_tokens(transformer: _Sql, place: Place) -> dict[str, str]:
    tokens = {f"{VIEW_TOKEN}_{name}": view_name(name) + VIEW_SUFFIX for name in place.input_names}
    if isinstance(transformer, SQLDfTransformer):
        tokens[VIEW_TOKEN] = view_name(place.input_names[0]) + VIEW_SUFFIX
    return tokens


def _values(transformer: _Sql, step: Step) -> dict[str, str]:
    options = options_for(step, transformer.options, transformer.runtime_options)
    return _view_tokens(transformer, step.place) | options


def queries_of(transformer: _Sql) -> Iterable[SqlCode]:
    return (
        [transformer._query] if isinstance(transformer, SQLDfTransformer) else transformer._queries.values()
    )


def _open_keys(transformer: _Sql) -> list[str]:
    pending = [key for key, value in transformer.options.items() if secrets.is_pending(value)]
    return [*transformer.runtime_options, *pending]


def with_stand_ins(transformer: _Sql, place: Place) -> _Sql | None:
    """With values for the options that only a run knows. None if they may be any SQL."""
    keys = _open_keys(transformer)
    if not keys:
        return transformer
    numbers = [key for key, value in transformer.runtime_options.items() if is_numeric(value.result_type())]
    texts = [key for key in keys if key not in numbers]
    # A year can be read as a number, a date and a timestamp.
    options = {
        **transformer.options,
        **dict.fromkeys(numbers, Text("1")),
        **dict.fromkeys(texts, Text("2001")),
    }
    known = {**_view_tokens(transformer, place), **place.options(is_exec=False), **options}
    for query in queries_of(transformer):
        if query.is_shaped_by(known, texts):
            return None
    return replace(transformer, options=options, runtime_options={})


def _syntax_problems(transformer: _Sql, queries: Iterable[SqlCode]) -> Iterator[SdlError]:
    for query in queries:
        views = [key for key in query.keys if key.startswith(VIEW_TOKEN)]
        known = {"isExec": "false", **dict.fromkeys([*views, *_PLACE_TOKENS], "x"), **transformer.options}
        try:
            query.check(known, _open_keys(transformer))
        except SdlError as error:
            yield error


def _view_problems(transformer: _Sql, queries: Iterable[SqlCode], place: Place) -> Iterator[SdlError]:
    known = {**_view_tokens(transformer, place), **place.options(is_exec=False), **transformer.options}
    for query in queries:
        try:
            yield from query.view_problems(known, _open_keys(transformer), place.input_names)
        except SdlError as error:
            yield error
