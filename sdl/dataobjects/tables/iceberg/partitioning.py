"""The partition values of Iceberg's files, those that its transforms hide included."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import reduce
from typing import Any, cast

from pyiceberg import transforms
from pyiceberg import types as iceberg
from pyiceberg.conversions import partition_to_py
from pyiceberg.partitioning import PARTITION_FIELD_ID_START, PartitionField, PartitionSpec
from pyiceberg.schema import Schema as IcebergSchema
from pyiceberg.typedef import Record
from pyiceberg.utils import datetime as epoch
from sqlglot import exp

from sdl.dataobjects.tables.iceberg.schema import COPY_INSTEAD, all_fields, type_of
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.types import DataType, DecimalType

_HOUR = 3600 * 10**6


def first_spec(schema: IcebergSchema, columns: Sequence[str]) -> PartitionSpec:
    by_name = {field.name.lower(): field for field in schema.fields}
    sources = (by_name[column.lower()] for column in columns)
    return PartitionSpec(
        *(
            PartitionField(source.field_id, id, transforms.IdentityTransform(), source.name)
            for id, source in enumerate(sources, PARTITION_FIELD_ID_START)
        )
    )


def identity_positions(spec: PartitionSpec) -> dict[int, int]:
    """By the ID of each field that has one value for a file: its place in the file's partition."""
    return {
        field.source_id: position
        for position, field in enumerate(spec.fields)
        if isinstance(field.transform, transforms.IdentityTransform)
    }


def is_exact(stored: iceberg.IcebergType) -> bool:
    """The library reads a double in a manifest with only the precision of a float."""
    return not isinstance(stored, iceberg.DoubleType)


def check_exact(spec: PartitionSpec, schema: IcebergSchema) -> None:
    for id in identity_positions(spec).keys() & schema.field_ids:
        if not is_exact((field := schema.find_field(id)).field_type):
            message = f'sdl cannot write an Iceberg table that is partitioned by "{field.name}", a double'
            raise SdlError(message, hint="partition by a decimal or a string")


def as_text(value: Any, stored: iceberg.IcebergType, in_utc: bool) -> str | None:
    """A partition's or default value, as text that casts back to it."""
    if isinstance(value, int):
        match stored:
            case iceberg.DateType():
                value = epoch.days_to_date(value)
            case iceberg.TimestampType():
                value = epoch.micros_to_timestamp(value)
            case iceberg.TimestamptzType():
                value = epoch.micros_to_timestamptz(value)
            case iceberg.TimeType():
                value = epoch.micros_to_time(value)
    if isinstance(value, datetime) and in_utc:
        value = value.replace(tzinfo=None)
    if isinstance(value, float) and isinstance(stored, iceberg.FloatType):
        import numpy

        value = numpy.float32(value)
    if isinstance(value, bytes | list | dict):
        raise SdlError(f"sdl cannot read a partition or default value of the Iceberg type {stored}")
    return None if value is None else str(value)


def keys(spec: PartitionSpec, schema: IcebergSchema) -> list[exp.Expr]:
    """Each row's partition, in the values that Iceberg stores. Raises for a transform that sdl lacks."""
    sources = {field.field_id: (path, field) for path, field in all_fields(schema.as_struct())}
    found = []
    for field in spec.fields:
        if isinstance(field.transform, transforms.VoidTransform):
            found.append(build.literal(None, types.STRING))
            continue
        (column, *inner), source = sources[field.source_id]
        value: exp.Expr = build.column(column)
        value = reduce(
            lambda struct, name: exp.Dot(this=struct, expression=build.identifier(name)), inner, value
        )
        key = _key(field.transform, value, type_of(source))
        if key is None:
            message = f'sdl cannot write a table that is partitioned by {field.transform} of "{source.name}"'
            raise SdlError(f"{message}, a {source.field_type}", hint=COPY_INSTEAD)
        found.append(key)
    return found


def _key(transform: transforms.Transform[Any, Any], value: exp.Expr, data_type: DataType) -> exp.Expr | None:
    if data_type == types.BINARY:
        return None
    match transform:
        case transforms.IdentityTransform():
            return _identity(value, data_type)
        case transforms.TruncateTransform():
            return _truncated(value, data_type, transform.width)
        case transforms.HourTransform():
            return _whole(_micros(value, data_type), _HOUR)
        case transforms.DayTransform():
            return _days(value, data_type)
        case transforms.MonthTransform():
            return _months(value, data_type)
        case transforms.YearTransform():
            return _whole(_months(value, data_type), 12)
    return None


def _identity(value: exp.Expr, data_type: DataType) -> exp.Expr:
    if data_type == types.DATE:
        return _days(value, data_type)
    return _micros(value, data_type) if data_type in types.DATETIMES else value


def _truncated(value: exp.Expr, data_type: DataType, width: int) -> exp.Expr:
    if data_type == types.STRING:
        return build.call("substring", value, build.literal(1), build.literal(width))
    step = Decimal(width).scaleb(-data_type.scale) if isinstance(data_type, DecimalType) else width
    return build.cast(_rounded_down(value, step), data_type)


def _rounded_down(value: exp.Expr, step: int | Decimal) -> exp.Expr:
    return exp.paren(value - build.call("pmod", value.copy(), build.literal(step)))


def _whole(value: exp.Expr, unit: int) -> exp.Expr:
    return exp.IntDiv(this=_rounded_down(value, unit), expression=build.literal(unit))


def _micros(value: exp.Expr, data_type: DataType) -> exp.Expr:
    if data_type == types.TIMESTAMP:
        return build.call("unix_micros", value)
    # From its fields, as a cast would go through the session's zone.
    hours = build.cast(_days(value, data_type), types.BIGINT) * 24 + build.call("hour", value.copy())
    minutes = exp.paren(hours) * 60 + build.call("minute", value.copy())
    seconds = build.call("date_part", build.literal("SECONDS"), value.copy())
    return exp.paren(exp.paren(minutes) * (60 * 10**6) + build.cast(seconds * 10**6, types.BIGINT))


def _days(value: exp.Expr, data_type: DataType) -> exp.Expr:
    if data_type == types.TIMESTAMP:  # In UTC, whatever the session's zone.
        return build.cast(_whole(_micros(value, data_type), 24 * _HOUR), types.INT)
    return build.call("unix_date", build.cast(value, types.DATE))


def _months(value: exp.Expr, data_type: DataType) -> exp.Expr:
    day = build.call("date_from_unix_date", _days(value, data_type))
    return build.call("year", day) * 12 + build.call("month", day.copy()) - (1970 * 12 + 1)


def record(texts: Sequence[str | None], partition_type: iceberg.StructType) -> Record:
    """From the `keys` of a written file."""
    kinds = [cast(iceberg.PrimitiveType, field.field_type) for field in partition_type.fields]
    return Record(
        *(
            text if text is None or kind == iceberg.StringType() else partition_to_py(kind, text)
            for text, kind in zip(texts, kinds, strict=True)
        )
    )
