"""pandas' typed arrays, mended where ordinary code would get a wrong answer from them."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

_IntegerArray: Any = pd.arrays.IntegerArray
_ArrowArray: Any = pd.arrays.ArrowExtensionArray
Operator = Callable[[Any, Any], Any]


def _in_64_bits(name: str) -> Operator:
    return lambda numbers, other: getattr(_IntegerArray, name)(numbers.astype("Int64"), other)


class Integers(_IntegerArray):  # type: ignore[misc]
    """They keep their width, but compute in 64 bits: in 32, `seconds * 1000` would silently wrap around."""

    __add__, __sub__, __mul__, __pow__ = map(_in_64_bits, ("__add__", "__sub__", "__mul__", "__pow__"))
    __radd__, __rsub__, __rmul__, __rpow__ = map(
        _in_64_bits, ("__radd__", "__rsub__", "__rmul__", "__rpow__")
    )


def _comparison(name: str) -> Operator:
    def compare(values: Any, other: Any) -> Any:
        if pa.types.is_date(values.dtype.pyarrow_dtype) and isinstance(other, str | datetime):
            values, other = _ArrowArray(pa.array(values).cast(pa.timestamp("us"))), pd.Timestamp(other)
        outcome = getattr(_ArrowArray, name)(values, other)
        return outcome if outcome is NotImplemented else outcome.astype("boolean")

    return compare


class Comparable(_ArrowArray):  # type: ignore[misc]
    """Its masks combine with those of integers, and its dates equal their text, such as `"2024-01-31"`."""

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(
        _comparison, ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__")
    )


class Nested(Comparable):
    """`apply` sees lists and dicts, where pandas would give it NumPy arrays with integers as floats."""

    def to_numpy(self, *arguments: Any, **keywords: Any) -> Any:
        if not pa.types.is_nested(self.dtype.pyarrow_dtype):
            return super().to_numpy(*arguments, **keywords)
        return np.fromiter(pa.array(self).to_pylist(maps_as_pydicts="lossy"), dtype=object, count=len(self))

    def map(self, mapper: Any, na_action: Any = None) -> Any:
        if not (callable(mapper) and pa.types.is_nested(self.dtype.pyarrow_dtype)):
            return super().map(mapper, na_action)
        results = (None if value is None and na_action else mapper(value) for value in self.to_numpy())
        return pd.array(np.fromiter(results, dtype=object, count=len(self)))
