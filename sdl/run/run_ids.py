"""Keeps two runs from taking one ID where it is a partition value, as one would replace the other's rows.

Runs of another name, or with another state folder, count on their own. So an ID is claimed beside the data.
"""

import os
import re
from collections.abc import Iterable

from sdl.actions.base import RUN_ID_COLUMN, Action
from sdl.context import Context
from sdl.dataobjects.base import Writable
from sdl.dataobjects.increments import Partitioned
from sdl.run.dag import Dag
from sdl.storage.location import Location

FOLDER = "run-ids-v1"
"""Holds a file that is named after the latest claim."""


def claim(context: Context, selected: Dag, least: int) -> int:
    """An ID that no output has stored, and that no other run is going to write to one."""
    folders: dict[str, Location] = {}
    for action in selected.actions.values():
        for output in (reference.target for reference in action.all_outputs):
            for column in (c for c in output.partition_columns if c.lower() == RUN_ID_COLUMN):
                folder = _claims_folder(context, action, output)
                folders[str(folder)] = folder
                if isinstance(output, Partitioned):
                    with output.blamed():
                        stored = output.list_partitions(context).partitions
                    least = max([least, *(id + 1 for id in _ids(p[column] or "" for p in stored))])
    while True:
        least = max([least, *(id + 1 for folder in folders.values() for id in _ids(folder.names()))])
        if all(_take(folders[name], least) for name in sorted(folders)):
            return least
        least += 1


def _claims_folder(context: Context, action: Action, output: Writable) -> Location:
    """Databases, servers and what scripts write have no folder of ours, and share one in the state."""
    own = output.bookkeeping_folder if action.writes_outputs else None
    return (context.state_folder if own is None else own) / FOLDER


def _ids(names: Iterable[str]) -> list[int]:
    return [int(name) for name in names if re.fullmatch(r"[0-9]{1,9}", name)]


def _take(folder: Location, id: int) -> bool:
    if not (folder / str(id)).create_new(os.urandom(8).hex().encode()):
        return False
    claimed = _ids(folder.names())
    folder.remove_all(str(lower) for lower in claimed if lower < id)
    return id == max(claimed, default=id)  # A higher claim may have removed an earlier one of this ID.
