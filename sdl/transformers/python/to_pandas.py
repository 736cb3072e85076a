"""Arrow tables as DataFrames that ordinary pandas code can work on, and that lose nothing."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sdl.errors import did_you_mean
from sdl.transformers.python.arrays import Comparable, Integers, Nested
from sdl.transformers.python.failures import missing_column
from sdl.transformers.python.function import DataForm

TRUE_NAN_BITS = 0x7FFA_0000_0000_0000
"""pandas spells a null float as NaN. A NaN in the data gets these bits, which copies and arithmetic keep."""

_NULLABLE = {
    pa.bool_(): pd.BooleanDtype(),
    pa.string(): pd.StringDtype(na_value=np.nan),
}


def as_argument(table: pa.Table, form: DataForm, time_zone: str) -> object:
    if form.record_batches:
        return pa.RecordBatch.from_arrays([c.combine_chunks() for c in table.columns], schema=table.schema)
    return table if form.arrow else to_pandas(table, time_zone)


def to_pandas(table: pa.Table, time_zone: str) -> pd.DataFrame:
    kind = pd.DataFrame if table.num_rows else EmptyFrame
    frame = kind({at: _values(column, time_zone) for at, column in enumerate(table.columns)}, copy=False)
    frame.columns = pd.Index(table.column_names)
    return frame


def _values(column: pa.ChunkedArray, time_zone: str) -> Any:
    kind = column.type
    if kind in _NULLABLE:
        return column.to_pandas(types_mapper=_NULLABLE.get).array.copy()
    if pa.types.is_integer(kind):
        return Integers(column.fill_null(0).to_numpy(), column.is_null().to_numpy(), copy=True)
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
        return Comparable(column.cast(pa.decimal256(kind.precision, kind.scale)))
    return Nested(column) if pa.types.is_nested(kind) else Comparable(column)


class EmptyFrame(pd.DataFrame):
    """Without rows, pandas' `apply(f, axis=1)` may give a DataFrame, which fits into no column."""

    @property
    def _constructor(self) -> type["EmptyFrame"]:
        return EmptyFrame

    def apply(self, func: Any, axis: Any = 0, *arguments: Any, **keywords: Any) -> Any:
        if axis not in (1, "columns") or len(self) or arguments or keywords.keys() - {"args"}:
            return pd.DataFrame.apply(self, func, axis, *arguments, **keywords)
        row = pd.Series(index=self.columns, dtype=float)  # pandas tries the function on the same row.
        try:
            result = func(row, *keywords.get("args", ()))
        except Exception as error:
            if did_you_mean(missing_column(error) or "", map(str, self.columns)):
                raise
            result = None
        if isinstance(result, pd.Series):
            return EmptyFrame(index=self.index, columns=result.index)
        return pd.Series(index=self.index, dtype=object)


EmptyFrame.__name__ = "DataFrame"  # pandas puts it into its messages.
