"""Whole columns in Avro's binary encoding, for the schemas of `to_avro`, where each type may be null."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sdl.engines.codecs.columns import Place, unnested

_NOTHING, _ZERO, _SECOND_MEMBER = (pa.scalar(text, pa.large_binary()) for text in (b"", b"\0", b"\2"))


def records(values: pa.StructArray) -> pa.Array:
    """Each one's bytes. Dates and times must be numbers already."""
    return _glued(*map(_nullable, values.flatten()))


def _nullable(values: pa.Array) -> pa.Array:
    if pa.types.is_null(values.type):  # It is no union.
        return pa.repeat(_NOTHING, len(values))
    return pc.if_else(values.is_valid(), _glued(_SECOND_MEMBER, _plain(values)), _ZERO)


def _plain(values: pa.Array) -> pa.Array:
    """Anything for a null."""
    kind = values.type
    if pa.types.is_struct(kind):
        return records(values)
    if pa.types.is_nested(kind):
        return _collections(values)
    if pa.types.is_boolean(kind):
        return _fixed(values.cast(pa.uint8()))
    if pa.types.is_integer(kind):
        return _longs(values)
    if pa.types.is_floating(kind):
        return _fixed(values)
    if pa.types.is_decimal(kind):
        width = (10**kind.precision).bit_length() // 8 + 1
        values = pc.binary_reverse(pc.binary_slice(_fixed(values), 0, width))
    return _glued(_longs(pc.binary_length(values)), values.cast(pa.large_binary()))


def _collections(values: pa.Array) -> pa.Array:
    """As one block: the number of items, the items, and a zero."""
    offsets, items, _ = unnested(values, Place.of_batch(len(values)))
    if pa.types.is_map(values.type):
        items = _glued(_plain(items.field(0)), _nullable(items.field(1)))
    else:
        items = _nullable(items)
    counts = pa.array(np.diff(offsets))
    content = pc.binary_join(pa.ListArray.from_arrays(offsets, items), _NOTHING)
    return pc.if_else(pc.equal(counts, 0), _ZERO, _glued(_longs(counts), content, _ZERO))


def _fixed(values: pa.Array) -> pa.Array:
    """As they lie in memory, with the lowest byte first."""
    return values.view(pa.binary(values.type.byte_width)).cast(pa.large_binary())


def _longs(values: pa.Array) -> pa.Array:
    """The sign goes into the lowest bit. Each byte then holds seven bits, and whether another follows."""
    numbers: NDArray[np.int64] = values.cast(pa.int64()).fill_null(0).to_numpy()
    folded = ((numbers << 1) ^ (numbers >> 63)).view(np.uint64)
    shifts = np.arange(0, int(folded.max(initial=1)).bit_length(), 7, dtype=np.uint64)
    rests = folded[:, None] >> shifts
    is_used = (rests > 0) | (shifts == 0)
    content = (rests.astype(np.uint8) & 0x7F) | ((rests > 0x7F).view(np.uint8) << 7)
    offsets = np.concatenate(([0], np.cumsum(is_used.sum(axis=1))))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(content[is_used])]
    return pa.Array.from_buffers(pa.large_binary(), len(values), buffers)


def _glued(*parts: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _NOTHING)
