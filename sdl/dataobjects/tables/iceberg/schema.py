"""Between Spark's types and Iceberg's, whose fields are known by their IDs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from pyiceberg import types as iceberg
from pyiceberg.schema import Schema as IcebergSchema
from pyiceberg.schema import assign_fresh_schema_ids
from pyiceberg.types import IcebergType, ListType, NestedField

from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, Schema, StructType

COPY_INSTEAD = "copy the rows to a new table, and write to that"
_WRITTEN: dict[DataType, IcebergType] = {
    types.BOOLEAN: iceberg.BooleanType(),
    types.INT: iceberg.IntegerType(),
    types.BIGINT: iceberg.LongType(),
    types.FLOAT: iceberg.FloatType(),
    types.DOUBLE: iceberg.DoubleType(),
    types.STRING: iceberg.StringType(),
    types.BINARY: iceberg.BinaryType(),
    types.DATE: iceberg.DateType(),
    types.TIMESTAMP: iceberg.TimestamptzType(),
    types.TIMESTAMP_NTZ: iceberg.TimestampType(),
}
ONLY_READ: dict[type, DataType] = {
    iceberg.UUIDType: types.STRING,
    iceberg.TimeType: types.STRING,
    iceberg.FixedType: types.BINARY,
    iceberg.TimestamptzNanoType: types.TIMESTAMP,
    iceberg.TimestampNanoType: types.TIMESTAMP_NTZ,
}
_READ = {type(stored): data_type for data_type, stored in _WRITTEN.items()} | ONLY_READ
_PROMOTIONS = ((types.INT, types.BIGINT), (types.FLOAT, types.DOUBLE))


def members(stored: IcebergType) -> tuple[NestedField, ...]:
    match stored:
        case iceberg.StructType():
            return stored.fields
        case ListType():
            return (stored.element_field,)
        case iceberg.MapType():
            return stored.key_field, stored.value_field
    return ()


def all_fields(
    stored: IcebergType, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], NestedField]]:
    """Each with the names that lead to it."""
    for field in members(stored):
        yield (*path, field.name), field
        yield from all_fields(field.field_type, (*path, field.name))


def schema_of(stored: iceberg.StructType) -> Schema:
    return Schema(tuple(Field(field.name, type_of(field)) for field in stored.fields))


def type_of(field: NestedField) -> DataType:
    match stored := field.field_type:
        case iceberg.StructType():
            return schema_of(stored)
        case ListType():
            return ArrayType(type_of(stored.element_field))
        case iceberg.MapType():
            return MapType(type_of(stored.key_field), type_of(stored.value_field))
        case iceberg.DecimalType():
            return DecimalType(stored.precision, stored.scale)
    if type(stored) not in _READ:
        raise SdlError(f'sdl cannot read the column "{field.name}" of the Iceberg type {stored}')
    return _READ[type(stored)]


def first_schema(schema: Schema) -> IcebergSchema:
    """With the IDs that a catalog gives to the fields of a new table."""
    return assign_fresh_schema_ids(Evolution(IcebergSchema(), 0, schema).schema)


class Evolution:
    """The schema that follows a stored one. A field keeps its ID if its files can be read as its new type."""

    def __init__(self, stored: IcebergSchema, last_id: int, wanted: Schema) -> None:
        self._ids = count(last_id + 1)
        self.retyped = False
        """Whether a field has a new ID under its old name, so that its values must be written again."""
        fields = self._struct(wanted, stored.as_struct()).fields
        kept = {field.field_id for _, field in all_fields(iceberg.StructType(*fields))}
        self.lost_ids = stored.field_ids - kept
        identifiers = [id for id in stored.identifier_field_ids if id in kept]
        self.schema = IcebergSchema(*fields, identifier_field_ids=identifiers)

    def _struct(self, wanted: StructType, stored: IcebergType | None) -> iceberg.StructType:
        known = {field.name.lower(): field for field in (members(stored) if stored is not None else ())}
        return iceberg.StructType(*(self._field(field, known.get(field.name.lower())) for field in wanted))

    def _field(self, wanted: Field, stored: NestedField | None) -> NestedField:
        if stored is not None and _promotes(type_of(stored), wanted.type):
            return stored.model_copy(update={"field_type": self._type(wanted, stored.field_type)})
        self.retyped |= stored is not None
        doc = None if stored is None else stored.doc
        return NestedField(next(self._ids), wanted.name, self._type(wanted, None), doc=doc)

    def _type(self, wanted: Field, stored: IcebergType | None) -> IcebergType:
        def part(position: int, data_type: DataType) -> NestedField:
            return self._field(
                Field(wanted.name, data_type), None if stored is None else members(stored)[position]
            )

        match wanted.type:
            case StructType():
                return self._struct(wanted.type, stored)
            case ArrayType(element_type):
                element = part(0, element_type)
                return ListType(element.field_id, element.field_type, element.required)
            case MapType(key_type, value_type):
                key, value = part(0, key_type), part(1, value_type)
                return iceberg.MapType(
                    key.field_id, key.field_type, value.field_id, value.field_type, value.required
                )
            case DecimalType(precision, scale):
                return iceberg.DecimalType(precision, scale)
        if wanted.type not in _WRITTEN:
            message = f'an Iceberg table cannot hold the column "{wanted.name}" of type {wanted.type}'
            raise SdlError(message, hint="cast it to another type, such as string")
        return _WRITTEN[wanted.type]


def _promotes(old: DataType, new: DataType) -> bool:
    match old, new:
        case StructType(), StructType():
            return True
        case ArrayType(), ArrayType():
            return _promotes(old.element, new.element)
        case MapType(), MapType():
            return old.key == new.key and _promotes(old.value, new.value)
        case DecimalType(), DecimalType():
            return old.scale == new.scale and old.precision <= new.precision
    return old == new or (old, new) in _PROMOTIONS
