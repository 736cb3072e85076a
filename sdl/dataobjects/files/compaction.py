"""Merges the small files of a folder."""

from collections.abc import Callable

from sdl.context import Context
from sdl.dataobjects.compaction import Compacted, worth_merging
from sdl.dataobjects.files import remembered
from sdl.dataobjects.files.reading import FileLayout
from sdl.engines.base import Frame
from sdl.engines.formats import Format
from sdl.errors import SdlError
from sdl.storage.folder import Folder
from sdl.storage.partitions import Partitions
from sdl.storage.staging import staging


def compact_folder(
    context: Context,
    folder: Folder,
    file_format: Format,
    partitions: Partitions,
    sort: Callable[[Frame], Frame],
) -> Compacted:
    """Only files that `sdl` wrote and named: others can hold more than a read of them shows."""
    if folder.is_pattern or not folder.log.last():
        return Compacted()
    with staging(folder, context.cancelled) as stage:
        files, _, commit = folder.list(partitions)
        small = worth_merging(
            (file, file.size, tuple(file.partition.items()))
            for file in files
            if commit and remembered.is_described(file, commit) and file.base_name not in commit.own_names
        )
        if not (small and commit):
            return Compacted()
        columns, location = list(small[0].partition), folder.location
        if any(list(file.partition) != columns for file in small):
            raise SdlError(f"the files in {location} are not all partitioned by the same columns")
        layout = FileLayout(file_format, None, columns, None)
        frame = sort(layout.scan(context, small, layout.schema_of(context, small, commit)))
        target = location.full_name(stage.path)
        written = context.engine.write(
            frame, file_format, target, columns, location.remote_filesystem, most_files=1
        )
        for number, file in enumerate(written.files):
            name = remembered.own_file_name(stage.id, number, file_format.suffix)
            stage.add(file.path, dict(zip(columns, file.partition, strict=True)), name, file.size)
        stage.backdate(small)
        stage.publish(small, commit.schema, commit.own_names, empty=False)
        return Compacted(len(small), len(written.files))
