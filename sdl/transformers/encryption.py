"""Transformers that encrypt and decrypt columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

from sdl.config import secrets
from sdl.config.model import Text
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.schemas import require_column
from sdl.sql.types import Field, Schema
from sdl.transformers.base import Step, Transformer
from sdl.transformers.queries import with_columns

if TYPE_CHECKING:
    import pyarrow as pa

    from sdl.transformers.ciphers import Cipher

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

    def _cipher(self) -> Cipher:
        from sdl.transformers.ciphers import Ecb, Gcm

        return Gcm(self.key.encode()) if self.algorithm == "GCM" else Ecb(self.key.encode())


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
        cipher = self._cipher()
        return _mapped(step, texts, list(fields), lambda field, values: cipher.encrypt(values, field.type))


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
        from sdl.transformers.ciphers import Undecryptable

        cipher = self._cipher()
        old_types: dict[Field, set[types.DataType]] = {field: set() for field in fields}

        def decrypt(field: Field, values: pa.Array) -> pa.Array:
            try:
                plain, found = cipher.decrypt(values)
            except Undecryptable as error:
                hint = f"check the key, and that the column was encrypted with {self.algorithm}"
                raise SdlError(f'cannot decrypt "{field.name}": {error}', fields[field].span, hint) from None
            old_types[field] |= found
            return plain

        plain = _mapped(step, texts, list(fields), decrypt)
        casts = {
            f.name: build.cast(build.column(f.name), *old) for f, old in old_types.items() if len(old) == 1
        }
        return with_columns(step, plain, casts)


def _fields(frame: Frame, names: Sequence[Text], role: str) -> dict[Field, Text]:
    return {require_column(frame.schema, name, role): name for name in names}


def _as_texts(step: Step, frame: Frame, fields: Iterable[Field]) -> Frame:
    return with_columns(step, frame, {f.name: build.cast(build.column(f.name), types.STRING) for f in fields})


def _mapped(
    step: Step, frame: Frame, fields: Sequence[Field], change: Callable[[Field, pa.Array], pa.Array]
) -> Frame:
    def batches(schema: Schema) -> Iterator[pa.RecordBatch]:
        for batch in step.context.engine.batches(frame, _BATCH_ROWS):
            step.context.stop_if_cancelled()
            for field in fields:
                at = schema.names.index(field.name)
                batch = batch.set_column(at, field.name, change(field, batch.column(at)))
            yield batch

    return step.context.engine.from_batches(batches(frame.schema), frame.schema)
