"""AES as Spark lays it out: the initialisation vector, the ciphertext, and in GCM the tag."""

import os

import pyarrow as pa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.padding import PKCS7

from sdl.sql.rules.by_row import by_row

_MODES = {"ECB": ("PKCS", 0), "CBC": ("PKCS", 16), "GCM": ("NONE", 12)}
"""The padding of each, and the length of its vector."""
_PADDING = PKCS7(128)


def _vector_length(key: bytes, mode: str, padding: str, associated: bytes) -> int:
    if len(key) not in (16, 24, 32):
        raise ValueError(f"an AES key has 16, 24 or 32 bytes, not {len(key)}")
    if mode not in _MODES or padding.upper() not in ("DEFAULT", _MODES[mode][0]):
        raise ValueError("AES takes the mode GCM with the padding NONE, or ECB or CBC with PKCS")
    if associated and mode != "GCM":
        raise ValueError(f"AES takes no additional authenticated data in the mode {mode}")
    return _MODES[mode][1]


def _blocks(key: bytes, vector: bytes) -> Cipher[modes.CBC | modes.ECB]:
    return Cipher(algorithms.AES(key), modes.CBC(vector) if vector else modes.ECB())


@by_row(pa.binary())
def aes_encrypt(data: bytes, key: bytes, mode: str, padding: str, vector: bytes, associated: bytes) -> bytes:
    length = _vector_length(key, mode.upper(), padding, associated)
    vector = vector or os.urandom(length)
    if len(vector) != length:
        raise ValueError(f"the initialisation vector of {mode} has {length} bytes, not {len(vector)}")
    if mode.upper() == "GCM":
        return vector + AESGCM(key).encrypt(vector, data, associated)
    padder, encryptor = _PADDING.padder(), _blocks(key, vector).encryptor()
    return vector + encryptor.update(padder.update(data) + padder.finalize()) + encryptor.finalize()


@by_row(pa.binary())
def aes_decrypt(
    may_fail: bool, data: bytes, key: bytes, mode: str, padding: str, associated: bytes
) -> bytes | None:
    try:
        return _decrypted(data, key, mode.upper(), padding, associated)
    except ValueError:
        if may_fail:
            raise
        return None


def _decrypted(data: bytes, key: bytes, mode: str, padding: str, associated: bytes) -> bytes:
    length = _vector_length(key, mode, padding, associated)
    vector, secret = data[:length], data[length:]
    try:
        if mode == "GCM":
            return AESGCM(key).decrypt(vector, secret, associated)
        if len(data) == length:
            return b""
        unpadder, decryptor = _PADDING.unpadder(), _blocks(key, vector).decryptor()
        return unpadder.update(decryptor.update(secret) + decryptor.finalize()) + unpadder.finalize()
    except (InvalidTag, ValueError):
        raise ValueError("a value does not decrypt with this key; try_aes_decrypt gives null") from None
