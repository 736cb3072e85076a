"""What a manifest says of a written file: its partition, and the statistics by which readers skip it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any, cast

from pyiceberg.conversions import to_bytes
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema as IcebergSchema
from pyiceberg.typedef import Record
from pyiceberg.types import NestedField, PrimitiveType

from sdl.dataobjects.tables.iceberg import partitioning
from sdl.dataobjects.tables.iceberg.schema import type_of
from sdl.dataobjects.tables.store import TableFile
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType

_LONGEST_TEXT = 64
_PARSERS: dict[DataType, Callable[[str], Any]] = {
    types.BOOLEAN: {"0": False, "false": False, "1": True, "true": True}.__getitem__,
    types.INT: int,
    types.BIGINT: int,
    types.DATE: date.fromisoformat,
    types.TIMESTAMP: datetime.fromisoformat,
    types.TIMESTAMP_NTZ: datetime.fromisoformat,
}


def data_files(
    files: Sequence[TableFile], names: Sequence[str], spec: PartitionSpec, schema: IcebergSchema
) -> list[DataFile]:
    columns = {
        field.name.lower(): (field, type_of(field))
        for field in schema.fields
        if field.field_type.is_primitive
    }
    partition_type = spec.partition_type(schema)
    described = []
    for file, name in zip(files, names, strict=True):
        described.append(_data_file(file, name, partitioning.record(file.hidden, partition_type), columns))
        described[-1].spec_id = spec.spec_id
    return described


def _data_file(
    file: TableFile, name: str, partition: Record, columns: Mapping[str, tuple[NestedField, DataType]]
) -> DataFile:
    statistics = {column.lower(): found for column, found in file.statistics.items()}
    nulls, nans = {}, {}
    bounds: dict[str, dict[int, bytes]] = {"min": {}, "max": {}}
    for column, (field, data_type) in columns.items():
        found = statistics.get(column, {})
        if "null_count" in found:
            nulls[field.field_id] = int(found["null_count"])
        if "min" in found and data_type in types.FLOATS:  # The engine gives no bounds beside a NaN.
            nans[field.field_id] = 0
        for end in bounds.keys() & found.keys():
            # A bound that Python cannot hold is left out, and then skips nothing.
            with suppress(ValueError, KeyError, ArithmeticError):
                value = _bound(found[end], data_type, end)
                bounds[end][field.field_id] = to_bytes(cast(PrimitiveType, field.field_type), value)
    return DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=name,
        file_format=FileFormat.PARQUET,
        partition=partition,
        record_count=file.rows,
        file_size_in_bytes=file.stored.size,
        value_counts=dict.fromkeys(nulls, file.rows),
        null_value_counts=nulls,
        nan_value_counts=nans,
        lower_bounds=bounds["min"],
        upper_bounds=bounds["max"],
    )


def _bound(text: str, data_type: DataType, end: str) -> Any:
    if isinstance(data_type, DecimalType):
        return Decimal(f"{Decimal(text):.{data_type.scale}f}")
    if data_type in types.FLOATS:  # Iceberg orders -0.0 before 0.0.
        return float(text) or (-0.0 if end == "min" else 0.0)
    if data_type == types.STRING and (end == "min" or len(text) <= _LONGEST_TEXT):
        return text[:_LONGEST_TEXT]
    return _PARSERS[data_type](text)
