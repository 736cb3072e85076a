"""The digests that DuckDB lacks."""

import hashlib
import zlib
from hmac import digest

import pyarrow as pa

from sdl.sql.rules.by_row import by_row

_SHA2 = {
    0: hashlib.sha256,
    224: hashlib.sha224,
    256: hashlib.sha256,
    384: hashlib.sha384,
    512: hashlib.sha512,
}

crc32 = by_row(pa.int64())(zlib.crc32)


@by_row(pa.string())
def sha2(data: bytes, bits: int) -> str | None:
    return _SHA2[bits](data).hexdigest() if bits in _SHA2 else None


@by_row(pa.binary())
def hmac(key: bytes, message: bytes, algorithm: str) -> bytes:
    name = algorithm.lower().replace("sha-", "sha")
    if name not in ("md5", "sha1", "sha224", "sha256", "sha384", "sha512"):
        raise ValueError(f'hmac has no algorithm "{algorithm}"')
    if not key:
        raise ValueError("the key of hmac is empty")
    return digest(key, message, name)
