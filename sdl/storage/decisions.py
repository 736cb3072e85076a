"""The file that decides a transaction across several targets.

Each target first stores its write as prepared, with the URI of this file. The file is created only once:
by the transaction, to commit, or by whoever finds a prepared write without an owner, to abort.
"""

import os

from sdl.storage.location import DRAFT, Location, StorageError

FOLDER = "decisions"
_COMMITTED, _ABORTED = b"committed 1\n", b"aborted 1\n"
_folders: dict[str, Location] = {}
"""By URI. A prepared write does not store the credentials that reach its decision."""


def register(folder: Location) -> None:
    _folders[str(folder)] = folder


def _file(decision: str, near: Location | None) -> Location:
    known = _folders.get(decision.rpartition("/")[0], near)
    return known.at(decision) if known else Location.of(decision)


def begin(folder: Location, id: str) -> str:
    """Needs the locks of all targets of the transactions that are decided there. Gives a new decision."""
    for name in folder.names():
        if name.startswith(DRAFT) or (folder / name).read() != _COMMITTED:
            (folder / name).remove()
    if folder.is_local:
        os.makedirs(folder.path, exist_ok=True)
    return str(folder / id)


def is_committed(decision: str, near: Location | None = None) -> bool:
    """`near` lends its credentials."""
    return _file(decision, near).read() == _COMMITTED


def commit(decision: str) -> bool:
    """False if it was aborted first."""
    return _file(decision, None).create_new(_COMMITTED)


def settle(decision: str, near: Location | None = None) -> bool:
    """Whether it is committed. If not, it never will be."""
    file = _file(decision, near)
    if file.is_local and not os.path.isdir(folder := os.path.dirname(file.path)):
        raise StorageError(
            f"it holds a write of an unfinished transaction, whose outcome is in {folder}, which is not here",
            hint="finish that run on its machine; if the folder is lost, create it to undo the write",
        )
    return not file.create_new(_ABORTED) and file.read() == _COMMITTED


def forget(decision: str) -> None:
    """Once no prepared write needs it."""
    _file(decision, None).remove()
