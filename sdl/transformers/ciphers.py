"""SDLB's ciphertext, for Arrow arrays of strings.

GCM is Base64 of a 128-byte IV, the ciphertext and a 16-byte tag. ECB is Base64 of the ciphertext, with
PKCS#5 padding.

SDLB keeps a column's old type in Spark's metadata, which most storage drops. Here the IV of a value that
was no string starts with `sdl1:`, the type and `;`. At least 96 random bytes remain, where GCM needs 12;
the tag covers the IV, and SDLB reads it as any other.
"""

import binascii
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import ciphers
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.ddl import parse_type
from sdl.sql.types import DataType

_IV_BYTES = 128
_NOTE_START = b"sdl1:"
_NOTE_BYTES = 32
_BLOCK = 16
_PADDINGS = pa.array([bytes([size]) * size for size in range(_BLOCK + 1)], pa.large_binary())
_NOTHING = pa.scalar(b"", pa.large_binary())


class Undecryptable(Exception):
    """Its text says why, and shows no value."""


class Cipher(ABC):
    def encrypt(self, texts: pa.Array, old_type: DataType) -> pa.Array:
        sealed = self._seal(texts.drop_null().cast(pa.large_binary()), old_type)
        return _among_nulls(texts, _each(partial(binascii.b2a_base64, newline=False), sealed))

    def decrypt(self, texts: pa.Array) -> tuple[pa.Array, set[DataType]]:
        """The texts, and the types that they had."""
        encoded = texts.drop_null().cast(pa.large_binary()).to_pylist()
        try:
            sealed = list(map(partial(binascii.a2b_base64, strict_mode=True), encoded))
        except binascii.Error as error:
            raise Undecryptable("a value is not Base64, so it is no ciphertext") from error
        try:
            plain, old_types = self._open(sealed)
            return _among_nulls(texts, plain), old_types
        except (InvalidTag, ValueError) as error:
            raise Undecryptable("the key is wrong, or a value is damaged") from error

    @abstractmethod
    def _seal(self, plain: pa.Array, old_type: DataType) -> Iterable[bytes]: ...

    @abstractmethod
    def _open(self, sealed: list[bytes]) -> tuple[pa.Array, set[DataType]]: ...


class Gcm(Cipher):
    def __init__(self, key: bytes) -> None:
        self._aes = AESGCM(key)

    def _seal(self, plain: pa.Array, old_type: DataType) -> Iterable[bytes]:
        ivs = np.frombuffer(bytearray(os.urandom(_IV_BYTES * len(plain))), np.uint8).reshape(-1, _IV_BYTES)
        if types.is_numeric(old_type) or old_type in (types.BOOLEAN, *types.DATETIMES):
            note = (_NOTE_START + str(old_type).encode()).ljust(_NOTE_BYTES, b";")
            ivs[:, :_NOTE_BYTES] = np.frombuffer(note, np.uint8)
        encrypt = self._aes.encrypt
        each_iv = ivs.view(f"V{_IV_BYTES}").ravel().tolist()
        return [iv + encrypt(iv, value, None) for iv, value in zip(each_iv, plain.to_pylist(), strict=True)]

    def _open(self, sealed: list[bytes]) -> tuple[pa.Array, set[DataType]]:
        decrypt = self._aes.decrypt
        plain = _each(lambda value: decrypt(value[:_IV_BYTES], value[_IV_BYTES:], None), sealed)
        notes = {value[:_NOTE_BYTES] if value.startswith(_NOTE_START) else b"" for value in sealed}
        return plain, set(map(_noted_type, notes))


def _noted_type(note: bytes) -> DataType:
    try:
        return parse_type(note.removeprefix(_NOTE_START).rstrip(b";").decode("latin-1"))
    except SdlError:
        return types.STRING


class Ecb(Cipher):
    """Its blocks are independent, so that one call takes a whole array."""

    def __init__(self, key: bytes) -> None:
        self._aes = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.ECB())

    def _seal(self, plain: pa.Array, old_type: DataType) -> Iterable[bytes]:
        paddings = _PADDINGS.take(_BLOCK - pc.binary_length(plain).to_numpy() % _BLOCK)
        padded = pc.binary_join_element_wise(plain, paddings, _NOTHING)
        sealed: list[bytes] = _blockwise(self._aes.encryptor(), padded).to_pylist()
        return sealed

    def _open(self, sealed: list[bytes]) -> tuple[pa.Array, set[DataType]]:
        if any(not size or size % _BLOCK for size in set(map(len, sealed))):
            raise ValueError("not whole blocks")
        padded = _blockwise(self._aes.decryptor(), pa.array(sealed, pa.large_binary()))
        return _each(_unpadded, padded.to_pylist()), set()


def _unpadded(value: bytes) -> bytes:
    size = value[-1]
    if not 0 < size <= _BLOCK or value[-size:] != value[-1:] * size:
        raise ValueError("bad padding")
    return value[:-size]


def _blockwise(context: ciphers.CipherContext, values: pa.Array) -> pa.Array:
    """`values` is new, so its data starts with the first value."""
    _, offsets, data = values.buffers()
    size = pc.sum(pc.binary_length(values)).as_py() or 0
    changed = pa.py_buffer(context.update(memoryview(data).cast("B")[:size]))
    return pa.Array.from_buffers(values.type, len(values), [None, offsets, changed])


def _each(change: Callable[[bytes], bytes], values: Iterable[bytes]) -> pa.Array:
    return pa.array(list(map(change, values)), pa.binary())


def _among_nulls(original: pa.Array, values: pa.Array) -> pa.Array:
    """The values as strings, in the places where the original is not null."""
    return pc.replace_with_mask(original, original.is_valid(), values.cast(pa.string()))
