"""Values of one type as another, where that keeps them."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sdl.engines.codecs.columns import Misfit, Place, lost, nulls, try_cast, where
from sdl.engines.formats.avro_schemas import Path
from sdl.sql import types
from sdl.sql.arrow import from_arrow, to_arrow
from sdl.sql.types import DataType, DecimalType

_SAME_BYTES = ({types.TIMESTAMP, types.TIMESTAMP_NTZ}, {types.STRING, types.BINARY})


def path_of(place: Place) -> Path:
    return tuple(name.lower() for name in place.column)


def fitted(values: pa.Array, data_type: DataType, place: Place, defaults: Mapping[Path, Any]) -> pa.Array:
    """A leaf for `rebuilt`. A missing field gets its default."""
    target = to_arrow(data_type)
    if values.type == target:
        return values
    if pa.types.is_null(values.type):
        if (default := defaults.get(path_of(place))) is None:
            return nulls(len(values), data_type)
        try:
            # JSON spells bytes as Latin-1 text.
            return pa.repeat(
                pa.scalar(default.encode("latin-1") if data_type == types.BINARY else default, target),
                len(values),
            )
        except (pa.ArrowException, TypeError, AttributeError) as error:
            raise Misfit(0, place.column, f"the default in `avroSchema` is no {data_type}", None) from error
    found = from_arrow(values.type)
    if types.is_numeric(found) and types.is_numeric(data_type):
        cast = _number(values, found, data_type)
    elif {found, data_type} in _SAME_BYTES:
        cast = try_cast(values, target)
    else:
        raise Misfit(0, place.column, f"its type is {found}, not {data_type}", "correct the schema")
    place.refuse(lost(values, cast), values, f"does not fit the type {data_type}", "choose a wider type")
    return cast


def _number(values: pa.Array, found: DataType, data_type: DataType) -> pa.Array:
    target = to_arrow(data_type)
    if found in types.INTEGRALS and isinstance(data_type, DecimalType):
        values = values.cast(pa.decimal128(19, 0))
    if (found in types.FLOATS) == (data_type in types.FLOATS) and data_type != types.FLOAT:
        return try_cast(values, target)
    # Arrow rounds to and from floats without a word, so the way back must give the same value.
    # A decimal goes by its digits, so that 0.1 is the double that is spelt so.
    if isinstance(found, DecimalType):
        cast = values.cast(pa.string()).cast(target)
    else:
        cast = values.cast(target, safe=False) if data_type in types.FLOATS else try_cast(values, target)
    has_decimal = isinstance(found, DecimalType) or isinstance(data_type, DecimalType)
    back = try_cast(cast.cast(pa.string()) if has_decimal else cast, values.type)
    is_nan = pc.not_equal(values, values)
    return where(pc.or_(pc.equal(back, values).fill_null(False), is_nan), cast)
