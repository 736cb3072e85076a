"""Reads a store's files for a transfer, several at a time, though they are asked for one by one."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, BinaryIO

from sdl.context import Context
from sdl.storage.folder import StoredFile

if TYPE_CHECKING:
    from sdl.engines.downloads import Downloads

_KEPT_BYTES = 512 << 20


def _downloads(context: Context) -> Downloads:
    from sdl.engines.downloads import Downloads

    return context.resources.shared(
        __name__, lambda: closing(Downloads(context.scratch.new_folder(), _KEPT_BYTES))
    )


def expect(context: Context, files: Sequence[StoredFile]) -> None:
    if listed := [file for file in files if file.tag]:
        _downloads(context).add([file.for_engine() for file in listed], listed[0].location.filesystem)


def copy(context: Context, file: StoredFile, destination: BinaryIO) -> None:
    if not (file.tag and _downloads(context).has(file.for_engine())):
        file.copy_to(destination, context.stop_if_cancelled)
        return
    with _downloads(context).open(file.for_engine().path) as source:
        while chunk := source.read(1 << 20):
            context.stop_if_cancelled()
            destination.write(chunk)
