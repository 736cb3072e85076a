"""Reads the JSON records that sdl stores. Each has a `version`."""

from typing import TypeVar

import msgspec

from sdl.errors import SdlError

Record = TypeVar("Record")


class _Versioned(msgspec.Struct):
    version: int


def require_readable(version: int, newest: int, place: object) -> None:
    if version > newest:
        raise SdlError(f"{place} was written by a newer sdl (format {version})", hint="upgrade sdl")


def damaged(place: object, cause: object, repair: str) -> SdlError:
    return SdlError(f"{place} is damaged: {cause}", hint=repair)


def decode_stored(
    content: bytes | str, kind: type[Record], newest: int, place: object, repair: str
) -> Record:
    """The version is read first, as a newer format may have other fields. `repair` is the hint for damage."""
    try:
        require_readable(msgspec.json.decode(content, type=_Versioned).version, newest, place)
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise damaged(place, error, repair) from error
