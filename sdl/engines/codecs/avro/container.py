"""Avro's container files, block by block.

fastavro's own reader skips Snappy's checksum and inflates a block of any size, so it only gets the records.
"""

import bz2
import io
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, cast

import pyarrow as pa
from fastavro import parse_schema, schemaless_reader, schemaless_writer

from sdl.engines.base import EngineError

MAX_BLOCK_BYTES = 256 << 20
_MAX_BLOCK_ROWS = 1 << 24
_MAGIC = b"Obj\x01"
_SYNC_BYTES = 16
_METADATA = parse_schema({"type": "map", "values": "bytes"})
_PACKERS: dict[str, Callable[[bytes], bytes]] = {
    "null": bytes,
    "deflate": lambda data: zlib.compress(data, wbits=-15),
    "snappy": lambda data: pa.compress(data, "snappy", asbytes=True) + zlib.crc32(data).to_bytes(4),
    "zstandard": lambda data: pa.compress(data, "zstd", asbytes=True),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
}
_TOO_LARGE = f"a block has over {MAX_BLOCK_BYTES >> 20} MB or {_MAX_BLOCK_ROWS:,} records"


def _long(number: int) -> bytes:
    stream = io.BytesIO()
    schemaless_writer(stream, "long", number)
    return stream.getvalue()


class Reader:
    """Raises ValueError, or whatever its libraries raise for damage."""

    def __init__(self, stream: IO[bytes]) -> None:
        if stream.read(4) != _MAGIC:
            raise ValueError("it does not start as an Avro file does")
        self._stream = stream
        metadata = cast(dict[str, bytes], schemaless_reader(stream, _METADATA))
        self.schema = metadata["avro.schema"]
        self._codec = metadata.get("avro.codec", b"null").decode()
        self._sync = stream.read(_SYNC_BYTES)
        if len(self._sync) < _SYNC_BYTES:
            raise EOFError
        if self._codec not in _PACKERS:
            raise ValueError(f'it has the unknown codec "{self._codec}"')

    def blocks(self, record: dict[str, Any]) -> Iterator[tuple[list[Any], int]]:
        """Each one's records, and their bytes."""
        # A block's records are encoded as a list's are, so that one call decodes them all.
        schema = parse_schema({"type": "array", "items": record})
        while (count := self._read_long()) is not None:
            if (size := self._read_long()) is None or min(count, size) < 0:
                raise EOFError
            if size > MAX_BLOCK_BYTES or count > _MAX_BLOCK_ROWS:
                raise ValueError(_TOO_LARGE)
            packed = self._stream.read(size)
            if self._stream.read(_SYNC_BYTES) != self._sync:
                raise EOFError
            if count:
                data = self._unpacked(packed)
                listed = io.BytesIO(_long(count) + data + b"\0")
                records = cast(list[Any], schemaless_reader(listed, schema))
                if len(records) != count or listed.read(1):
                    raise EOFError
                yield records, len(data)

    def _read_long(self) -> int | None:
        """None at the end of the file."""
        encoded = self._stream.read(1)
        while encoded and encoded[-1] & 0x80 and len(encoded) < 10 and (more := self._stream.read(1)):
            encoded += more
        return cast(int, schemaless_reader(io.BytesIO(encoded), "long")) if encoded else None

    def _unpacked(self, packed: bytes) -> bytes:
        data, limit = packed, MAX_BLOCK_BYTES + 1
        if self._codec == "snappy":
            size = _snappy_size(packed)
            if size >= limit:
                raise ValueError(_TOO_LARGE)
            data = pa.decompress(packed[:-4], size, "snappy", asbytes=True)
            if zlib.crc32(data).to_bytes(4) != packed[-4:]:
                raise ValueError("a block's checksum is wrong")
        elif self._codec == "zstandard":
            data = pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read(limit)
        elif self._codec == "deflate":
            data = zlib.decompressobj(-15).decompress(packed, limit)
        elif self._codec != "null":
            data = (bz2.BZ2Decompressor() if self._codec == "bzip2" else lzma.LZMADecompressor()).decompress(
                packed, limit
            )
        if len(data) >= limit:
            raise ValueError(_TOO_LARGE)
        return data


def _snappy_size(packed: bytes) -> int:
    size = 0
    for place, byte in enumerate(packed[:5]):
        size |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            break
    return size


class Writer:
    def __init__(self, stream: IO[bytes], schema: str, codec: str) -> None:
        self._stream = stream
        self._pack = _PACKERS[codec]
        self._sync = os.urandom(_SYNC_BYTES)
        stream.write(_MAGIC)
        schemaless_writer(stream, _METADATA, {"avro.schema": schema.encode(), "avro.codec": codec.encode()})
        stream.write(self._sync)

    def add_block(self, count: int, encoded: bytes) -> None:
        if len(encoded) > MAX_BLOCK_BYTES:
            raise EngineError(f"cannot write a row: {_TOO_LARGE}")
        packed = self._pack(encoded)
        self._stream.write(_long(count) + _long(len(packed)) + packed + self._sync)
