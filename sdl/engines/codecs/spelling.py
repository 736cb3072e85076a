"""Typed values to text that `parsing` reads back."""

import base64

import pyarrow as pa
import pyarrow.compute as pc

from sdl.engines.codecs import clock
from sdl.engines.codecs.columns import Place, joined, matches
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType


def spelt(values: pa.Array, data_type: DataType, place: Place) -> pa.Array:
    """Instants are given in UTC."""
    if data_type == types.BINARY:
        return pa.array([None if v is None else base64.b64encode(v) for v in values.to_pylist()], pa.string())
    if data_type in types.DATETIMES:
        return _moments(values, data_type, place)
    texts = values.cast(pa.string())
    if data_type in types.FLOATS:
        texts = pc.replace_substring(pc.replace_substring(texts, "inf", "Infinity"), "nan", "NaN")
        return pc.if_else(matches(texts, r"-?\d+"), joined(texts, ".0"), texts)
    if isinstance(data_type, DecimalType) and pc.any(pc.match_substring(texts, "E")).as_py():
        return pa.array([None if v is None else f"{v:f}" for v in values.to_pylist()], pa.string())
    return texts


def _moments(values: pa.Array, data_type: DataType, place: Place) -> pa.Array:
    if data_type == types.TIMESTAMP:
        return joined(
            _moments(clock.in_zone(values, types.TIMESTAMP_NTZ, "UTC"), types.TIMESTAMP_NTZ, place), "Z"
        )
    texts = values.cast(pa.string())
    is_far = pc.invert(matches(texts, r"\d{4}-.*"))
    place.refuse(is_far, texts, "is outside the years 0 to 9999", "cast the column to string")
    if data_type == types.DATE:
        return texts
    texts = pc.replace_substring(texts, " ", "T")
    return pc.if_else(pc.ends_with(texts, "000"), pc.utf8_slice_codeunits(texts, 0, -3), texts)
