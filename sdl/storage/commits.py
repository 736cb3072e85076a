"""The record of a folder's last write, kept in the folder.

A write first stores its record as `pending`, which is the moment it takes effect. It then moves and
removes files, and renames the record to `manifest`. If it dies in between, readers go by the pending
record and the next writer completes it. A record with a `decision` takes effect only with that.
"""

from contextlib import suppress

import msgspec

from sdl.config.files import DATA_MARKER
from sdl.engines.formats.file_names import utf8_name
from sdl.storage import decisions
from sdl.storage.location import Location, flush_names
from sdl.stored import decode_stored

FORMAT_VERSION = 1
NOTHING_PENDING = b"none "
"""How `pending` starts between commits on a store, where it stays."""


class Commit(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    id: str
    time: float
    """Seconds since 1970."""
    schema: str | None = None
    """DDL of the columns in the files that `sdl` wrote, and of the partition columns."""
    own_names: frozenset[str] = frozenset()
    """Names of files that `sdl` wrote, where the user chose them."""
    empty: bool = False
    """The result was empty: the folder has no files, yet is not absent."""
    moves: dict[str, str] = {}
    """From staged, or archived, to final path; all paths are relative to the folder."""
    removes: tuple[str, ...] = ()
    earlier: tuple[str, ...] = ()
    """The IDs of the last writes before it."""
    stamps: dict[str, int] = {}
    """The latest of each incremental state that writes the folder, by its key."""
    decision: str | None = None
    """That of its transaction, if that has other targets too."""

    def follows(self, write_id: str) -> bool:
        return write_id == self.id or write_id in self.earlier


class CommitLog:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._filesystem = location.filesystem
        self.folder = f"{location.path}/{DATA_MARKER}"

    def last(self) -> Commit | None:
        return self._read("manifest")

    def pending(self) -> Commit | None:
        """If it has taken effect."""
        commit = self.stored_pending()
        is_open = commit and commit.decision and not decisions.is_committed(commit.decision, self._location)
        return None if is_open else commit

    def stored_pending(self) -> Commit | None:
        return self._read("pending")

    def take_over(self) -> Commit | None:
        """For the next holder of the lock: what the last one has left pending."""
        return self.stored_pending()

    def _read(self, name: str) -> Commit | None:
        return self._decoded(name, (self._location / DATA_MARKER / name).read())

    def _decoded(self, name: str, content: bytes | None) -> Commit | None:
        if content is None or content.startswith(NOTHING_PENDING):
            return None
        path = self._location / DATA_MARKER / name
        repair = "restore it from a backup, or delete it to forget the remembered column types"
        return decode_stored(content, Commit, FORMAT_VERSION, path, repair)

    def commit(self, commit: Commit) -> None:
        self.store_pending(commit)
        self.complete(commit)

    def store_pending(self, commit: Commit) -> None:
        draft = f"{self.folder}/draft-{commit.id}"
        for name in (*commit.moves, *commit.removes):
            utf8_name(name)
        self._filesystem.pipe_file(draft, msgspec.json.encode(commit))
        # Old files go, state moves and inputs are deleted after this, so it must outlast a power cut.
        staged = (name for name in commit.moves if name.startswith(f"{DATA_MARKER}/"))
        self._location.flush([draft, *(f"{self._location.path}/{name}" for name in staged)])
        self._filesystem.mv(draft, f"{self.folder}/pending")
        flush_names(self.folder)

    def drop_pending(self) -> None:
        self._filesystem.rm_file(f"{self.folder}/pending")

    def complete(self, commit: Commit) -> None:
        """Can be repeated after a crash at any point."""
        root, filesystem = self._location.path, self._filesystem
        for parent in {final.rpartition("/")[0] for final in commit.moves.values()} - {""}:
            filesystem.makedirs(f"{root}/{parent}", exist_ok=True)
        for staged, final in commit.moves.items():
            if filesystem.exists(f"{root}/{staged}"):
                filesystem.mv(f"{root}/{staged}", f"{root}/{final}")
        for name in commit.removes:
            with suppress(FileNotFoundError):
                filesystem.rm_file(f"{root}/{name}")
        filesystem.mv(f"{self.folder}/pending", f"{self.folder}/manifest")
