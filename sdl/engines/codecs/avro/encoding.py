"""Whole columns in Avro's binary encoding, by the `wire` form of a schema."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sdl.engines.codecs.columns import Misfit, Place, lost, unnested

_NOTHING, _ZERO, _ONES = (pa.scalar(text, pa.large_binary()) for text in (b"", b"\0", b"\xff"))
_DECIMAL_BYTES = 16
_UNFIT = "does not fit the option `avroSchema`"


def records(values: pa.StructArray, record: dict[str, Any], place: Place) -> pa.Array:
    """Each one's bytes. Dates and times must be numbers already."""
    is_there = values.is_valid()
    fields = zip(values.flatten(), record["fields"], strict=True)
    return _glued(
        pa.repeat(_NOTHING, len(values)),
        *(_encoded(member, field["type"], place.inside(field["name"]), is_there) for member, field in fields),
    )


def _encoded(values: pa.Array, wire: Any, place: Place, is_there: pa.Array | bool = True) -> pa.Array:
    """Anything where the record around the value is not there."""
    if isinstance(wire, list):
        encoded = _union(values, wire, place)
    elif wire == "null":
        return pa.repeat(_NOTHING, len(values))
    else:
        encoded = pc.if_else(values.is_valid(), _plain(values, wire, place), None)
    if encoded.null_count and (row := pc.index(pc.and_(encoded.is_null(), is_there), True).as_py()) >= 0:
        raise Misfit(int(place.rows[row]), place.column, f"null {_UNFIT}", 'add "null" to its type there')
    return encoded


def _union(values: pa.Array, members: list[Any], place: Place) -> pa.Array:
    """The position of a value's member, then the value. Null where there is none for a null."""
    tags = _longs(pa.array(range(len(members)), pa.int64()))
    real = [at for at, member in enumerate(members) if member != "null"]
    if len(real) > 1 and pa.types.is_struct(values.type):
        wires = [members[at]["fields"][0]["type"] for at in real]
        choices = list(zip(real, values.flatten(), wires, strict=True))
        several = pc.greater(sum(part.is_valid().cast(pa.int32()).to_numpy() for _, part, _ in choices), 1)
        place.refuse(several, values, "sets several members of a union")
    else:  # Of two numbers, the column has the wider type.
        wider = [at for at in real if members[at] in ("long", "double")] or real
        choices = [(at, values, members[at]) for at in wider]
    absent = tags[members.index("null")] if "null" in members else pa.scalar(None, pa.large_binary())
    encoded = pa.repeat(absent, len(values))
    for at, part, wire in choices:
        encoded = pc.if_else(part.is_valid(), _glued(tags[at], _plain(part, wire, place)), encoded)
    return encoded


def _plain(values: pa.Array, wire: Any, place: Place) -> pa.Array:
    """Anything for a null."""
    kind = values.type
    if pa.types.is_struct(kind):
        return records(values, wire, place)
    if pa.types.is_nested(kind):
        return _collections(values, wire, place)
    if pa.types.is_boolean(kind):
        return _fixed(values.cast(pa.uint8()))
    if pa.types.is_integer(kind):
        return _longs(values)
    if pa.types.is_floating(kind):
        return _fixed(values)
    details = wire if isinstance(wire, dict) else {}
    if "symbols" in details:
        positions = pc.index_in(values, pa.array(details["symbols"], kind))
        place.refuse(lost(values, positions), values, _UNFIT, "add it to the enum's symbols")
        return _longs(positions)
    if pa.types.is_decimal(kind):
        values = _unscaled(values, details.get("size", (10**kind.precision).bit_length() // 8 + 1))
    lengths, content = pc.binary_length(values), values.cast(pa.large_binary())
    if "size" not in details:
        return _glued(_longs(lengths), content)
    place.refuse(pc.not_equal(lengths, details["size"]), values, _UNFIT, f"it takes {details['size']} bytes")
    return content


def _unscaled(decimals: pa.Array, size: int) -> pa.Array:
    """In two's complement, with the highest byte first."""
    digits = pc.binary_reverse(pc.binary_slice(_fixed(decimals), 0, size))
    if size <= _DECIMAL_BYTES:
        return digits
    sign = pc.if_else(pc.less(pc.sign(decimals), 0), _ONES, _ZERO)
    return _glued(pc.binary_repeat(sign, size - _DECIMAL_BYTES), digits)


def _collections(values: pa.Array, wire: dict[str, Any], place: Place) -> pa.Array:
    """As one block: the number of items, the items, and a zero."""
    offsets, items, inner = unnested(values, place)
    if pa.types.is_map(values.type):
        items = _glued(
            _plain(items.field(0), "string", inner), _encoded(items.field(1), wire["values"], inner)
        )
    else:
        items = _encoded(items, wire["items"], inner)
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
