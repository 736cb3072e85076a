"""Transformers that encrypt and decrypt columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

import msgspec

from sdl.config import secrets
from sdl.config.model import Text
from sdl.engines.base import Engine, Frame
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.schemas import require_column
from sdl.sql.types import DataType, Field
from sdl.transformers.base import Step, Transformer
from sdl.transformers.queries import with_columns

if TYPE_CHECKING:
    import pyarrow as pa

    from sdl.transformers.ciphers import Cipher

    _Change = Callable[[Cipher, Field, pa.Array], tuple[pa.Array, set[DataType]]]

_BATCH_ROWS = 50_000


class _Crypt(Transformer, frozen=True, kw_only=True):
    default_name: ClassVar[str] = "encryptColumns"

    key: Text
    """The AES key: a text of 16, 24 or 32 bytes, best given as a secret reference."""
    algorithm: Literal["GCM", "ECB"] = "GCM"
    """ECB gives equal values the same ciphertext, which allows joins and reveals that they are equal."""

    def problems(self) -> Iterator[SdlError]:
        if not secrets.is_pending(self.key) and (size := len(self.key.encode())) not in (16, 24, 32):
            hint = "the text itself is the key; it is not decoded from Base64 or hex"
            yield SdlError(f"an AES key has 16, 24 or 32 bytes, but this has {size}", self.key.span, hint)

    def _task(self, fields: Iterable[Field], change: _Change) -> _Task:
        return _Task(self.algorithm, self.key.encode(), list(fields), change)


class EncryptColumnsTransformer(_Crypt, frozen=True, kw_only=True):
    """Replaces values with their AES ciphertext in Base64, as SDLB does. Null stays null."""

    encrypt_columns: tuple[Text, ...]
    """The columns to encrypt. Each must exist."""

    def apply(self, frame: Frame, step: Step) -> Frame:
        fields = _fields(frame, self.encrypt_columns, "column to encrypt")
        for field, name in fields.items():
            if field.type == types.BINARY:
                message = f'the column "{name}" is binary, and only text can be encrypted without loss'
                raise SdlError(message, name.span, "encode it first, with base64() or hex()")
        texts = _as_texts(step, frame, fields)
        if step.context.phase == "Init":
            return texts
        return step.context.engine.spread(texts, self._task(fields, _encrypt)).frames[0]


class DecryptColumnsTransformer(_Crypt, frozen=True, kw_only=True):
    """Restores encrypted values: in their old type if `sdl` encrypted them with GCM, else as strings."""

    decrypt_columns: tuple[Text, ...]
    """The columns to decrypt. Each must exist."""

    def apply(self, frame: Frame, step: Step) -> Frame:
        fields = _fields(frame, self.decrypt_columns, "column to decrypt")
        for field, name in fields.items():
            if field.type not in (types.STRING, types.VOID):
                raise SdlError(f'the column "{name}" is {field.type}, but ciphertext is a string', name.span)
        texts = _as_texts(step, frame, fields)
        if step.context.phase == "Init":
            return step.context.engine.empty(texts.schema, texts.guessed or self.algorithm == "GCM")
        try:
            plain, notes = step.context.engine.spread(texts, self._task(fields, _decrypt))
        except SdlError as error:
            spans = (
                name.span for field, name in fields.items() if f'decrypt "{field.name}"' in error.message
            )
            error.span = error.span or next(spans, None)
            raise
        old_types = {field: set().union(*(note[field] for note in notes)) for field in fields}
        casts = {
            f.name: build.cast(build.column(f.name), *old) for f, old in old_types.items() if len(old) == 1
        }
        return with_columns(step, plain[0], casts)


def _fields(frame: Frame, names: Sequence[Text], role: str) -> dict[Field, Text]:
    return {require_column(frame.schema, name, role): name for name in names}


def _as_texts(step: Step, frame: Frame, fields: Iterable[Field]) -> Frame:
    return with_columns(step, frame, {f.name: build.cast(build.column(f.name), types.STRING) for f in fields})


def _encrypt(cipher: Cipher, field: Field, values: pa.Array) -> tuple[pa.Array, set[DataType]]:
    return cipher.encrypt(values, field.type), set()


def _decrypt(cipher: Cipher, field: Field, values: pa.Array) -> tuple[pa.Array, set[DataType]]:
    from sdl.transformers.ciphers import Undecryptable

    try:
        return cipher.decrypt(values)
    except Undecryptable as error:
        hint = f"check the key, and that the column was encrypted with {type(cipher).__name__.upper()}"
        raise SdlError(f'cannot decrypt "{field.name}": {error}', hint=hint) from None


class _Task(msgspec.Struct, frozen=True):
    """Changes columns where the rows are. Its note has the types that their values had."""

    algorithm: str
    key: bytes
    fields: Sequence[Field]
    change: _Change

    def __call__(self, engine: Engine, frame: Frame) -> tuple[Frame, dict[Field, set[DataType]]]:
        from sdl.transformers.ciphers import Ecb, Gcm

        cipher = Gcm(self.key) if self.algorithm == "GCM" else Ecb(self.key)
        old_types: dict[Field, set[DataType]] = {field: set() for field in self.fields}

        def changed(batch: pa.RecordBatch) -> pa.RecordBatch:
            columns = batch.columns
            for field in self.fields:
                at = frame.schema.positions(field.name)[0]
                columns[at], found = self.change(cipher, field, columns[at])
                old_types[field] |= found
            return batch.from_arrays(columns, names=batch.schema.names)

        return engine.from_batches(map(changed, engine.batches(frame, _BATCH_ROWS)), frame.schema), old_types
