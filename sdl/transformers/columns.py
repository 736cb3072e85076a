"""Transformers that add, rename and drop columns."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from sqlglot import exp

from sdl.config.model import Text
from sdl.engines.base import Frame
from sdl.errors import MissingColumn, SdlError
from sdl.expressions import Expression, RunExpression
from sdl.sql import build, types
from sdl.sql.schemas import require_column, without
from sdl.transformers.base import Step, Transformer
from sdl.transformers.queries import with_columns, without_columns


class WhitelistTransformer(Transformer, frozen=True, kw_only=True):
    """Keeps some columns, in the order of the input."""

    default_name: ClassVar[str] = "whitelist"

    column_whitelist: tuple[Text, ...]
    """The columns to keep, in any letter case. Each must exist."""

    def problems(self) -> Iterator[SdlError]:
        if not self.column_whitelist:
            yield SdlError('"columnWhitelist" is empty', self.span_of("column_whitelist"))

    def apply(self, frame: Frame, step: Step) -> Frame:
        kept = [require_column(frame.schema, name, "column to keep").name for name in self.column_whitelist]
        return without_columns(step, frame, without(frame.schema, kept).names)


class BlacklistTransformer(Transformer, frozen=True, kw_only=True):
    """Drops some columns."""

    default_name: ClassVar[str] = "blacklist"

    column_blacklist: tuple[Text, ...]
    """The columns to drop, in any letter case. Each must exist."""

    def apply(self, frame: Frame, step: Step) -> Frame:
        return _dropped(step, frame, self.column_blacklist)


class AdditionalColumnsTransformer(Transformer, frozen=True, kw_only=True):
    """Adds columns. One that exists already is replaced in its place."""

    default_name: ClassVar[str] = "additionalColumns"

    additional_columns: Mapping[str, RunExpression] = {}
    """From a name to an expression over the run, such as `runId` or `'some text'`."""
    additional_derived_columns: Mapping[str, Expression] = {}
    """From a name to an expression over the row. Each sees the columns that are added before it."""

    def apply(self, frame: Frame, step: Step) -> Frame:
        constants = {name: _evaluated(step, value) for name, value in self.additional_columns.items()}
        frame = with_columns(step, frame, constants)
        for values in _independent_runs(self.additional_derived_columns):
            frame = with_columns(step, frame, values)
        return frame


class ColumnsTransformer(AdditionalColumnsTransformer, frozen=True, kw_only=True):
    """Adds columns, then renames some, then drops some."""

    default_name: ClassVar[str] = "columns"

    renamed_columns: Mapping[str, Text] = {}
    """From the old name to the new one. All change at once, so two can swap."""
    dropped_columns: tuple[Text, ...] = ()
    """The columns to drop, by their new names."""

    def apply(self, frame: Frame, step: Step) -> Frame:
        frame = super().apply(frame, step)
        renames = {}
        for old, new in self.renamed_columns.items():
            assert isinstance(old, Text)
            renames[require_column(frame.schema, old, "column to rename").name] = new
        names = [str(renames.get(name, name)) for name in frame.schema.names]
        uses = Counter(map(str.lower, names))
        for new in renames.values():
            if uses[new.lower()] > 1:
                raise MissingColumn(f'two columns would be named "{new}"', new.span, "rename the other too")
        return _dropped(step, step.context.engine.renamed(frame, names), self.dropped_columns)


def _independent_runs(derived: Mapping[str, Expression]) -> Iterator[dict[str, exp.Expr]]:
    """The columns of a run do not see each other, so that one query can add them all."""
    run: dict[str, exp.Expr] = {}
    added: set[str] = set()
    run_is_closed = False
    for name, expression in derived.items():
        read = expression.names_read()
        if run_is_closed or read is None or name.lower() in added or not added.isdisjoint(read):
            yield run
            run, added = {}, set()
        run[name], run_is_closed = expression.tree(), read is None
        added.add(name.lower())
    yield run


def _dropped(step: Step, frame: Frame, names: tuple[Text, ...]) -> Frame:
    return without_columns(
        step, frame, [require_column(frame.schema, n, "column to drop").name for n in names]
    )


def _evaluated(step: Step, expression: RunExpression) -> exp.Expr:
    result = expression.frame(step.context, [expression.record(step.context, step.partitions)])
    (value,) = step.context.engine.to_arrow(result).column(0).to_pylist()
    return _constant(value, result.schema.fields[0].type)


def _constant(value: Any, data_type: types.DataType) -> exp.Expr:
    if value is None:
        return build.literal(None, None if data_type == types.VOID else data_type)
    match data_type:
        case types.ArrayType(element):
            tree = build.call("array", *(_constant(item, element) for item in value))
        case types.MapType(key_type, value_type):
            pairs = ((_constant(key, key_type), _constant(item, value_type)) for key, item in value)
            tree = build.call("map", *(part for pair in pairs for part in pair))
        case types.StructType():
            tree = build.call("struct", *(_constant(value[field.name], field.type) for field in data_type))
        case _:
            return build.literal(value, data_type)
    return build.cast(tree, data_type)
