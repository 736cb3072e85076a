"""Removes and moves the partitions of a folder. Files are renamed, never rewritten."""

from __future__ import annotations

import posixpath
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count

from msgspec.structs import replace

from sdl.context import Context
from sdl.dataobjects.files import remembered
from sdl.dataobjects.housekeeping import Move, Planner
from sdl.dataobjects.housekeeping.archived import ArchiveLog
from sdl.errors import SdlError
from sdl.storage.commits import Commit
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.partitions import Partition
from sdl.storage.staging import staging


def relocate_files(
    context: Context, folder: Folder, plan: Planner, holds: Callable[[str], bool]
) -> Sequence[Move]:
    """`holds` tells the names that are read."""
    with staging(folder, context.cancelled) as stage:
        files, partitions, last = folder.list()
        moves = {tuple(move.source.values()): move for move in plan(partitions)}
        last = last or Commit(id=stage.id, time=time.time())
        taken, own_names = {file.name.lower() for file in files}, set(last.own_names)
        renames, removes, made = {}, [], {}
        numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(2))
        for file in files:
            key = tuple(file.partition[column] for column in folder.columns)
            if key not in moves:
                continue
            made[key] = moves[key]
            if (target := moves[key].target) is None:
                removes.append(file.name)
                continue
            renames[file.name] = name = _free_name(folder, file, target, taken, last.own_names, numbers)
            if not holds(posixpath.basename(name)):
                message = f"the archive has a file {file.base_name} already, and would not read {name}"
                raise SdlError(message, hint="let fileName allow a number before the ending")
            taken.add(name.lower())
            if file.base_name in last.own_names:
                own_names.add(posixpath.basename(name))
        transferred = (f.name for f in files if f.name in renames and not remembered.is_described(f, last))
        if noted := {name: renames[name] for name in transferred}:
            ArchiveLog(folder).add_files(files, noted)
        if made:
            # The rest of the record stays, since it tells which files its schema describes.
            commit = replace(
                last,
                moves=renames,
                removes=tuple(removes),
                own_names=frozenset(own_names),
                empty=len(removes) == len(files),
            )
            stage.log.commit(commit)
            stage.published = True
            gone = {*renames, *removes}
            stage.prune_folders_of(file for file in files if file.name in gone)
        stage.remove_partitions(move.source for move in moves.values())
    return list(made.values())


def _free_name(
    folder: Folder,
    file: StoredFile,
    target: Partition,
    taken: set[str],
    own_names: frozenset[str],
    numbers: Mapping[str, Iterator[int]],
) -> str:
    """Not even that of a file which leaves in the same commit, as the commit may be replayed.

    `numbers` has those that are still to be tried for each name, which thousands of files may share.
    """
    partition = {**file.partition, **target}
    name = folder.name_for(partition, file.base_name)
    stem, dot, ending = file.base_name.partition(".")
    numbered = (f"{stem}-{number}{dot}{ending}" for number in numbers[name])
    while name.lower() in taken:
        base_name = next(n for n in numbered if n not in own_names or file.base_name in own_names)
        name = folder.name_for(partition, base_name)
    return name
