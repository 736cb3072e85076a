"""Files that init has to fetch or make, to learn their columns."""

from collections.abc import Callable, Sequence
from typing import BinaryIO

from sdl.context import Context
from sdl.dataobjects.base import SourceFile
from sdl.storage.folder import StoredFile, local_file


def few(files: Sequence[StoredFile]) -> Sequence[StoredFile]:
    """Where each costs time: the oldest and the newest, of those that hold anything."""
    by_age = sorted((file for file in files if file.size), key=lambda file: file.modified)
    return by_age if len(by_age) <= 2 else [by_age[0], by_age[-1]]


class Fetched:
    """One owner's, in the run's scratch folder, so that exec need not get them again."""

    def __init__(self, context: Context, owner: str) -> None:
        self._context = context
        self._files: dict[str, StoredFile] = context.memo.setdefault((Fetched, owner), {})

    def sample(self, key: str, file: SourceFile, fill: Callable[[BinaryIO], None]) -> StoredFile:
        if key not in self._files:
            path = self._context.scratch.new_folder() / file.base_name
            with path.open("wb") as stream:
                fill(stream)
            origin = file.location.full_name(file.path) if isinstance(file, StoredFile) else file.base_name
            self._context.scratch.origins[str(path)] = origin
            self._files[key] = local_file(path, file.base_name, file.partition)
        return self._files[key]

    def copy(self, key: str, destination: BinaryIO) -> bool:
        """False if that file was no sample."""
        if file := self._files.get(key):
            file.copy_to(destination, self._context.stop_if_cancelled)
        return file is not None
