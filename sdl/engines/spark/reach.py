"""Finds out in prepare if the executors can do their part."""

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from sdl import __version__
from sdl.engines.spark.cluster import Cluster
from sdl.engines.spark.executors import Folder, look_for
from sdl.engines.spark.failures import INSTALL_HINT
from sdl.engines.streams import open_file
from sdl.errors import SdlError


def check_reach(cluster: Cluster, folders: Sequence[str]) -> None:
    """Raises unless they run this `sdl`, and see the staging path and these local folders."""
    staging = cluster.staging_root.path
    if cluster.is_local or not (unknown := {staging, *folders} - cluster.reached):
        return
    places = {path: cluster.staging if path == staging else _nearest(path) for path in unknown}
    with _marked(places) as marks:
        reports = cluster.each(look_for, [marks] * cluster.slots())
    for version, unseen in reports:
        if version != __version__:
            raise SdlError(f"an executor has sdl {version}, but this is {__version__}", hint=INSTALL_HINT)
        if staging in unseen:
            raise SdlError(
                f"the executors cannot reach the staging path {staging}",
                cluster.spark.staging_path.span if cluster.spark.staging_path else None,
                "set global.spark.stagingPath to a shared folder, or to one in an object store",
            )
        if unseen:
            hint = "use a folder that all machines have mounted under this name, or an object store"
            raise SdlError(f"the executors cannot reach {unseen[0]}", hint=hint)
    cluster.reached |= unknown


def can_use(cluster: Cluster, folder: str) -> bool:
    """Its name must be unique, so that no other machine has one like it by chance."""
    may_use = partial(os.access, mode=os.R_OK | os.W_OK | os.X_OK)
    return all(cluster.each(may_use, [folder] * cluster.slots()))


def _nearest(path: str) -> Folder:
    return Folder(str(next(folder for folder in (Path(path), *Path(path).parents) if folder.is_dir())))


@contextmanager
def _marked(places: Mapping[str, Folder]) -> Iterator[dict[str, Folder]]:
    """Puts a hidden file into each: a folder of the same name on another machine lacks it."""
    with ExitStack() as cleanup:
        marks = {}
        for name, (folder, filesystem) in places.items():
            marks[name] = Folder(f"{folder}/.sdl-mark-{uuid.uuid4().hex}", filesystem)
            open_file(marks[name].path, filesystem, "wb").close()
            cleanup.callback(filesystem.rm_file if filesystem else os.remove, marks[name].path)
        yield marks
