"""Spark's `hash` and `xxhash64`: the hash of each value's bytes is the seed for the next value."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Words = NDArray[Any]
_SEED = 42
_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5


class _Reader:
    """Reads the bytes of many values side by side."""

    def __init__(self, values: pa.Array) -> None:
        if pa.types.is_primitive(values.type):
            self.data = _little_endian(values)
            offsets = np.arange(len(values) + 1) * self.data.itemsize
        else:
            values = values.cast(pa.large_binary())
            self.data = values.buffers()[2]
            offsets = np.frombuffer(values.buffers()[1], np.int64, len(values) + 1, values.offset * 8)
        self.positions, self.ends, self.sizes = offsets[:-1].copy(), offsets[1:], np.diff(offsets)

    def read(self, word: str, count: int = 1) -> Iterator[tuple[Words, Words]]:
        """The rows that have `count` more such words, and those words, until no row has."""
        size = np.dtype(word).itemsize
        rows = np.flatnonzero(self.ends - self.positions >= size * count)
        while len(rows):
            word_at_byte: Words = np.ndarray(self.ends[-1] - size + 1, word, self.data, strides=(1,))
            yield rows, word_at_byte[self.positions[rows] + np.arange(count)[:, None] * size]
            self.positions[rows] += size * count
            rows = rows[self.ends[rows] - self.positions[rows] >= size * count]


def _little_endian(values: pa.Array) -> Words:
    if pa.types.is_floating(values.type):
        numbers = values.to_numpy()
        return np.where(np.isnan(numbers), np.nan, np.where(numbers == 0, 0, numbers))
    words: Words = values.cast(pa.int64() if values.type.bit_width == 64 else pa.int32()).to_numpy()
    return words


def _unscaled(decimals: pa.Array) -> pa.Array:
    """As a long, or else as Java's `BigInteger.toByteArray`."""
    whole = decimals.view(pa.decimal128(38, 0))
    if decimals.type.precision <= 18:
        return whole.cast(pa.int64())
    numbers = map(int, whole.to_pylist())
    return pa.array([n.to_bytes(max(n, ~n).bit_length() // 8 + 1, signed=True) for n in numbers], pa.binary())


def _rotated(words: Words, bits: int) -> Words:
    return words << bits | words >> words.itemsize * 8 - bits


def _murmur3(reader: _Reader, state: Words) -> Words:
    # Unlike the published algorithm, Spark mixes in each of the last bytes as a signed word.
    for word in ("<u4", "i1"):
        for rows, (words,) in reader.read(word):
            mixed = _rotated(words.astype(np.uint32) * 0xCC9E2D51, 15) * 0x1B873593
            state[rows] = _rotated(state[rows] ^ mixed, 13) * 5 + 0xE6546B64
    state ^= reader.sizes.astype(np.uint32)
    state = (state ^ state >> 16) * 0x85EBCA6B
    state = (state ^ state >> 13) * 0xC2B2AE35
    return np.asarray(state ^ state >> 16)


def _round(state: Words | int, words: Words) -> Words:
    return _rotated(state + words * _P2, 31) * _P1


def _xxhash64(reader: _Reader, seeds: Words) -> Words:
    lanes = np.stack([seeds + _P1 + _P2, seeds + _P2, seeds, seeds - _P1])
    for rows, words in reader.read("<u8", 4):
        lanes[:, rows] = _round(lanes[:, rows], words)
    state = np.add.reduce([_rotated(lane, bits) for lane, bits in zip(lanes, (1, 7, 12, 18), strict=True)])
    for lane in lanes:
        state = (state ^ _round(0, lane)) * _P1 + _P4
    state = np.where(reader.sizes >= 32, state, seeds + _P5) + reader.sizes.astype(np.uint64)
    for rows, (words,) in reader.read("<u8"):
        state[rows] = _rotated(state[rows] ^ _round(0, words), 27) * _P1 + _P4
    for rows, (words,) in reader.read("<u4"):
        state[rows] = _rotated(state[rows] ^ words.astype(np.uint64) * _P1, 23) * _P2 + _P3
    for rows, (words,) in reader.read("u1"):
        state[rows] = _rotated(state[rows] ^ words.astype(np.uint64) * _P5, 11) * _P1
    state = (state ^ state >> 33) * _P2
    state = (state ^ state >> 29) * _P3
    return np.asarray(state ^ state >> 32)


def _leaves(values: pa.Array, rows: Words) -> Iterator[tuple[pa.Array, Words]]:
    """The values within these that are not null or nested, in order, and the rows they belong to."""
    if values.null_count == len(values):
        return
    if values.null_count:
        values, rows = values.drop_null(), rows[values.is_valid().to_numpy(zero_copy_only=False)]
    if pa.types.is_struct(values.type):
        for field in values.flatten():
            yield from _leaves(field, rows)
    elif pa.types.is_nested(values.type):
        elements, sizes = values.flatten(), pc.list_value_length(values).to_numpy()
        starts = np.cumsum(sizes) - sizes
        for index in range(sizes.max()):
            yield from _leaves(elements.take(starts[sizes > index] + index), rows[sizes > index])
    else:
        yield _unscaled(values) if pa.types.is_decimal(values.type) else values, rows


def _chained(
    columns: Sequence[pa.ChunkedArray], step: Callable[[_Reader, Words], Words], size: int
) -> pa.Array:
    state = np.full(len(columns[0]), _SEED, f"u{size}")
    for column in columns:
        for values, rows in _leaves(column.combine_chunks(), np.arange(len(column))):
            state[rows] = step(_Reader(values), state[rows])
    return pa.array(state.view(f"i{size}"))


def murmur3(*columns: pa.ChunkedArray) -> pa.Array:
    return _chained(columns, _murmur3, 4)


def xxhash64(*columns: pa.ChunkedArray) -> pa.Array:
    return _chained(columns, _xxhash64, 8)
