"""A folder's state is the set of files that were read, so that their age does not matter."""

from collections.abc import Sequence

from sdl.storage.folder import StoredFile


def new_files(
    files: Sequence[StoredFile], state: str | None, are_all: bool
) -> tuple[Sequence[StoredFile], str]:
    """With the next state, which forgets the files that are gone if `files` are all that there are."""
    files = [file for file in files if file.is_settled]
    known = set((state or "").split())
    marks = [file.mark for file in files]
    new = [file for file, mark in zip(files, marks, strict=True) if mark not in known]
    return new, " ".join(sorted(marks if are_all else known.union(marks)))
