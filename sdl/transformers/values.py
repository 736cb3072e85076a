"""Transformers that change the values of many columns at once."""

from collections.abc import Iterator
from typing import ClassVar

from sqlglot import exp

from sdl.config.model import Text
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.rules.literals import fits
from sdl.sql.schemas import require_column
from sdl.sql.types import DataType, DecimalType, Field
from sdl.transformers.base import Step, Transformer
from sdl.transformers.queries import with_columns

_WHOLE_DIGITS = {types.TINYINT: 2, types.SMALLINT: 4, types.INT: 9, types.BIGINT: 18}
_FLOATING_DIGITS = {types.FLOAT: 6, types.DOUBLE: 15}


class ConvertNullValuesTransformer(Transformer, frozen=True, kw_only=True):
    """Fills the nulls in string and numeric columns, which keep their types."""

    default_name: ClassVar[str] = "ConvertNullValuesTransformer"

    include_columns: tuple[Text, ...] = ()
    """Fills only these."""
    exclude_columns: tuple[Text, ...] = ()
    """Fills all but these."""
    value_for_string: str = "na"
    """Takes the place of null in a string column."""
    value_for_number: int = -1
    """Takes the place of null in a numeric column."""

    def problems(self) -> Iterator[SdlError]:
        if self.include_columns and self.exclude_columns:
            message = '"includeColumns" and "excludeColumns" both choose the columns'
            yield SdlError(message, self.span_of("exclude_columns"), "keep one of them")

    def apply(self, frame: Frame, step: Step) -> Frame:
        included = [require_column(frame.schema, name, "included column") for name in self.include_columns]
        excluded = {require_column(frame.schema, name, "excluded column") for name in self.exclude_columns}
        filled = {
            field.name: build.call("coalesce", build.column(field.name), self._filler(field))
            for field in included or frame.schema
            if field not in excluded and (field.type == types.STRING or types.is_numeric(field.type))
        }
        return with_columns(step, frame, filled)

    def _filler(self, field: Field) -> exp.Expr:
        if field.type == types.STRING:
            return build.literal(self.value_for_string)
        if not _holds(field.type, self.value_for_number):
            message = f'{self.value_for_number} does not fit the column "{field.name}", a {field.type}'
            hint = "choose another valueForNumber, or leave that column out"
            raise SdlError(message, self.span_of("value_for_number"), hint)
        return build.literal(self.value_for_number, field.type)


def _holds(data_type: DataType, number: int) -> bool:
    if isinstance(data_type, DecimalType):
        return bool(abs(number) < 10 ** (data_type.precision - data_type.scale))
    return data_type not in types.INTEGRALS or fits(number, data_type)


class StandardizeSparkDatatypesTransformer(Transformer, frozen=True, kw_only=True):
    """Casts each decimal column to the smallest whole or floating type that keeps all its digits, if any."""

    default_name: ClassVar[str] = "standardizeSparkDatatypes"

    def apply(self, frame: Frame, step: Step) -> Frame:
        casts = {
            field.name: build.cast(build.column(field.name), _standard_type(field.type))
            for field in frame.schema
            if isinstance(field.type, DecimalType)
        }
        return with_columns(step, frame, casts)


def _standard_type(decimal: DecimalType) -> DataType:
    choices = _FLOATING_DIGITS if decimal.scale else _WHOLE_DIGITS
    return next((choice for choice, digits in choices.items() if decimal.precision <= digits), decimal)
