"""Many requests to a remote store at once, since each mostly waits."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from sdl.engines.base import Written, WrittenFile

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

REQUESTS_AT_ONCE = 16
Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool(ThreadPoolExecutor):
    """A task has the context variables of whoever submits it, and so learns of a cancel."""

    def __init__(self) -> None:
        super().__init__(REQUESTS_AT_ONCE)

    def submit(self, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Future[Result]:
        return super().submit(copy_context().run, partial(function, *arguments, **options))


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """After a failure, the items that have not started are left out."""
    with Pool() as pool:
        return list(pool.map(function, items))


def upload(filesystem: AbstractFileSystem, local: str, path: str, stop: Callable[[], None]) -> None:
    """Moves a file there. `stop` is called between its parts, and raises to give up."""
    from fsspec.callbacks import Callback

    stop()
    filesystem.put_file(local, path, callback=Callback(hooks={"stop": lambda *_, **__: stop()}))
    os.remove(local)


def uploaded(
    written: Written,
    local_folder: str,
    folder: str,
    filesystem: AbstractFileSystem,
    stop: Callable[[], None] = lambda: None,
) -> Written:
    """Moves what was written under a local folder to the same names under a remote one."""

    def move(file: WrittenFile) -> WrittenFile:
        path = f"{folder.rstrip('/')}/{os.path.relpath(file.path, local_folder).replace(os.sep, '/')}"
        upload(filesystem, file.path, path, stop)
        return replace(file, path=path)

    return Written(written.rows, tuple(in_parallel(move, written.files)))
