"""A folder's commits on a store, which has no rename.

Files are copied into place, and readers take the staged ones until all are there. Each writer first puts a
token of its own into `pending`, and commits on condition that it is still there. So one whose lock was taken
over cannot commit, however long it was held up.
"""

from __future__ import annotations

import os
from collections.abc import Mapping

import msgspec

from sdl.config.files import DATA_MARKER
from sdl.engines.transfers import in_parallel
from sdl.storage.commits import NOTHING_PENDING, Commit, CommitLog
from sdl.storage.lease import Lease
from sdl.storage.location import Location


class StoreCommitLog(CommitLog):
    """For the holder of the lease."""

    def __init__(self, location: Location, lease: Lease) -> None:
        super().__init__(location)
        self._lease = lease
        self._tags: dict[str, str | None] = {}
        self.sizes: dict[str, int] = {}
        """By path, of the files that are known to be staged."""
        self.may_be_pending = False

    def _swap(self, name: str, content: bytes) -> bool:
        tag = self._filesystem.swap(f"{self.folder}/{name}", content, self._tags.get(name))
        self._tags[name] = tag or self._tags.get(name)
        return tag is not None

    def _replace(self, name: str, content: bytes) -> None:
        if not self._swap(name, content):
            raise self._lease.lost()

    def _fetch(self, name: str) -> bytes | None:
        found = self._filesystem.fetch(f"{self.folder}/{name}")
        self._tags[name] = found.tag if found else None
        return found.content if found else None

    def take_over(self) -> Commit | None:
        while True:
            if pending := self._decoded("pending", self._fetch("pending")):
                self.may_be_pending = True
                return pending
            if self._swap("pending", _token()):
                return None
            self._lease.confirm()

    def store_pending(self, commit: Commit) -> None:
        self._lease.confirm()
        self.may_be_pending = True  # Even if the request fails, it may have arrived, or may yet.
        self._replace("pending", msgspec.json.encode(commit))

    def drop_pending(self) -> None:
        self._replace("pending", _token())
        self.may_be_pending = False

    def complete(self, commit: Commit) -> None:
        root, store = self._location.path, self._filesystem
        self._fetch("manifest")
        self.copy({f"{root}/{source}": f"{root}/{final}" for source, final in commit.moves.items()})
        archived = (source for source in commit.moves if not source.startswith(f"{DATA_MARKER}/"))
        self._lease.confirm()
        self._location.remove_all((*commit.removes, *archived))
        # A file that is younger than the record counts as someone else's, and a copy is new.
        self._replace("manifest", msgspec.json.encode(msgspec.structs.replace(commit, time=store.clock())))
        self.drop_pending()

    def copy(self, moves: Mapping[str, str]) -> None:
        def copy(source: str) -> None:
            try:
                self._filesystem.copy_file(source, moves[source], self.sizes.get(source))
            except FileNotFoundError:
                self._lease.confirm()
                if not self._filesystem.isfile(moves[source]):
                    raise

        in_parallel(copy, moves)

    def remove_if_unused(self) -> None:
        if (tag := self._tags.get("pending")) and not (self.may_be_pending or self.last()):
            self._lease.confirm()
            self._filesystem.delete_if(f"{self.folder}/pending", tag)


def _token() -> bytes:
    return NOTHING_PENDING + os.urandom(12).hex().encode()
