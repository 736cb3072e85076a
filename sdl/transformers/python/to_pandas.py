"""Arrow tables as DataFrames that ordinary pandas code can work on, and that lose nothing."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

TRUE_NAN_BITS = 0x7FFA_0000_0000_0000
"""pandas spells a null float as NaN. A NaN in the data gets these bits, which copies and arithmetic keep."""

_NULLABLE = {
    pa.bool_(): pd.BooleanDtype(),
    pa.int8(): pd.Int8Dtype(),
    pa.int16(): pd.Int16Dtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.string(): pd.StringDtype(na_value=np.nan),
}
_ArrowArray: Any = pd.arrays.ArrowExtensionArray


def to_pandas(table: pa.Table, time_zone: str) -> pd.DataFrame:
    kind = pd.DataFrame if table.num_rows else EmptyFrame
    frame = kind({at: _values(column, time_zone) for at, column in enumerate(table.columns)}, copy=False)
    frame.columns = pd.Index(table.column_names)
    return frame


def _values(column: pa.ChunkedArray, time_zone: str) -> Any:
    kind = column.type
    if kind in _NULLABLE:
        return column.to_pandas(types_mapper=_NULLABLE.get).array.copy()
    if pa.types.is_floating(kind):
        numbers = column.to_numpy().copy()
        true_nan = np.isnan(numbers) & column.is_valid().to_numpy()
        numbers[true_nan] = np.uint64(TRUE_NAN_BITS).view(np.float64)
        return numbers
    if pa.types.is_timestamp(kind):
        instants = pd.array(column.to_numpy().copy())
        return pd.DatetimeIndex(instants, tz="UTC").tz_convert(time_zone).array if kind.tz else instants
    if pa.types.is_decimal(kind):
        # In 128 bits, Arrow refuses any product that might need more than 38 digits.
        return _ArrowArray(column.cast(pa.decimal256(kind.precision, kind.scale)))
    if pa.types.is_date(kind):
        return _Dates(column)
    return _Nested(column) if pa.types.is_nested(kind) else _ArrowArray(column)


def _comparison(name: str) -> Callable[[Any, Any], Any]:
    def compare(dates: Any, other: Any) -> Any:
        if isinstance(other, str | datetime):
            midnights = _ArrowArray(pa.array(dates).cast(pa.timestamp("us")))
            return getattr(midnights, name)(pd.Timestamp(other))
        return getattr(_ArrowArray, name)(dates, other)

    return compare


class _Dates(_ArrowArray):  # type: ignore[misc]
    """They compare with `"2024-01-31"` too, where pandas would silently find no date equal to it."""

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(
        _comparison, ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__")
    )


class _Nested(_ArrowArray):  # type: ignore[misc]
    """`apply` sees lists and dicts, where pandas would give it NumPy arrays with integers as floats."""

    def to_numpy(self, *_: object, **__: object) -> Any:
        values = pa.array(self).to_pylist(maps_as_pydicts="strict")
        return np.fromiter(values, dtype=object, count=len(values))

    def map(self, mapper: Any, na_action: Any = None) -> Any:
        return pd.Series(self.to_numpy(), dtype=object).map(mapper, na_action).array


class EmptyFrame(pd.DataFrame):
    """Without rows, pandas' `apply(f, axis=1)` may give a DataFrame, which fits into no column."""

    @property
    def _constructor(self) -> type["EmptyFrame"]:
        return EmptyFrame

    def apply(self, func: Any, axis: Any = 0, *arguments: Any, **keywords: Any) -> Any:
        if axis in (1, "columns") and not len(self) and not keywords.get("result_type"):
            return pd.Series(index=self.index, dtype=object)
        return pd.DataFrame.apply(self, func, axis, *arguments, **keywords)


EmptyFrame.__name__ = "DataFrame"  # pandas puts it into its messages.
