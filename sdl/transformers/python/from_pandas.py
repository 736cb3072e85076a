"""A returned DataFrame as an Arrow table."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sdl.transformers.python.casts import LossyCast, exactly
from sdl.transformers.python.failures import BadResult
from sdl.transformers.python.to_pandas import TRUE_NAN_BITS

_WITHOUT_SIGN = np.uint64(2**63 - 1)
_CONVERSION_ERRORS = (pa.ArrowException, TypeError, ValueError, OverflowError)


def from_pandas(frame: pd.DataFrame, expected: Mapping[str, pa.DataType]) -> pa.Table:
    """`expected` has types by lower-case name, for columns of Python objects, which carry none."""
    index = frame.index
    if len(index) and index.names == [None] and not pd.api.types.is_integer_dtype(index):
        hint = 'keep it with rename_axis("name"), or drop it with reset_index(drop=True)'
        raise BadResult("the labels in its index have no column name", hint=hint)
    columns = [(_name(label), values) for label, values in frame.items()]
    levels = []
    for at, label in enumerate(index.names):
        level = pd.Series(index.get_level_values(at))
        twins = (values.reset_index(drop=True) for name, values in columns if name == _name(label))
        if label is not None and not any(level.equals(twin) for twin in twins):
            levels.append((_name(label), level))
    arrays, names = [], []
    for name, values in levels + columns:
        try:
            arrays.append(_array(values, expected.get(name.lower())))
        except _CONVERSION_ERRORS as error:
            hint = "give all its values one type, for example with astype"
            raise BadResult(f'its column "{name}" cannot be stored: {error.args[0]}', hint=hint) from error
        names.append(name)
    return pa.Table.from_arrays(arrays, names)


def _name(label: object) -> str:
    """`agg` and `pivot_table` give labels of several parts."""
    return "_".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def _array(values: "pd.Series[Any]", expected: pa.DataType | None) -> pa.Array:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = values.cat.codes.to_numpy()
        return _array(pd.Series(dtype.categories), expected).take(pa.array(codes, mask=codes < 0))
    if isinstance(dtype, pd.IntervalDtype | pd.PeriodDtype):
        return pa.array(values.astype("str"))
    if isinstance(dtype, np.dtype) and dtype.kind == "f":
        numbers = values.to_numpy()
        bits = numbers.astype(np.float64, copy=False).view(np.uint64) & _WITHOUT_SIGN
        return pa.array(numbers, mask=np.isnan(numbers) & (bits != TRUE_NAN_BITS))
    return _objects(values, expected) if pd.api.types.is_object_dtype(dtype) else pa.array(values)


def _objects(values: "pd.Series[Any]", expected: pa.DataType | None) -> pa.Array:
    if expected is not None and pa.types.is_map(expected):
        with suppress(*_CONVERSION_ERRORS, LossyCast):
            return exactly(_maps(values), expected)
    array = pa.array(values, from_pandas=True)
    if expected is not None and _is_settled_by(array.type, expected):
        with suppress(LossyCast):
            return exactly(array, expected)
    if pa.types.is_decimal(array.type) and array.type.precision < 38:
        return array.cast(pa.decimal128(38, array.type.scale))  # So that larger values give the same type.
    return array


def _is_settled_by(found: pa.DataType, expected: pa.DataType) -> bool:
    families = (pa.types.is_integer, pa.types.is_decimal, pa.types.is_nested)
    return pa.types.is_null(found) or any(is_of(found) and is_of(expected) for is_of in families)


def _maps(values: "pd.Series[Any]") -> pa.Array:
    """Left to itself, Arrow reads dicts as structs."""
    entries = [
        None if missing else [{"key": key, "value": item} for key, item in dict(value).items()]
        for value, missing in zip(values, values.isna(), strict=True)
    ]
    return pa.array(entries, from_pandas=True)
