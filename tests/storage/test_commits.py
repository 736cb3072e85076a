"""A write that dies at any step leaves the old files or the new, and the next write tidies up."""

import itertools
import json
import tempfile
import threading
from pathlib import Path

import pytest
from fsspec.implementations.local import LocalFileSystem
from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.errors import SdlError
from sdl.storage.folder import Folder
from sdl.storage.location import Location
from sdl.storage.staging import staging


class Died(BaseException):
    pass


class DyingFileSystem(LocalFileSystem):
    """The real disk, until a given number of changes; from then on, as for a dead process, none."""

    cachable = False

    def __init__(self, changes):
        super().__init__()
        self.changes = changes

    def __getattribute__(self, name):
        if name in ("mv", "rm", "rm_file", "pipe_file"):
            self.changes -= 1
            if self.changes < 0:
                raise Died
        return super().__getattribute__(name)


def folder_at(path, filesystem=None):
    return Folder(Location(filesystem or LocalFileSystem(), str(path), True), ["p"], lambda name: True)


def content(folder):
    return {file.name: Path(file.path).read_text() for file in folder.list().files}


def write(folder, files, overwrite):
    with staging(folder, threading.Event()) as stage:
        for number, (name, text) in enumerate(files.items()):
            path = Path(stage.path, str(number))
            path.write_text(text)
            stage.add(str(path), folder.partition_of(name), name.rpartition("/")[2])
        stage.publish(folder.list().files if overwrite else [], None, frozenset(), empty=False)


NAMES = st.sampled_from([f"p={p}/{name}" for p in "12" for name in "abc"])
WRITES = st.tuples(st.sets(NAMES, max_size=4), st.booleans(), st.integers(0, 14))


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.lists(WRITES, max_size=5))
def test_readers_see_the_old_files_or_the_new(writes):
    with tempfile.TemporaryDirectory() as root:
        current = {}
        for number, (names, overwrite, changes) in enumerate(writes):
            files = dict.fromkeys(sorted(names), str(number))
            new = files if overwrite else current | files
            try:
                write(folder_at(root, DyingFileSystem(changes)), files, overwrite)
                allowed = [new]
            except Died:
                allowed = [current, new]
            current = content(folder_at(root))
            assert current in allowed
        write(folder_at(root), {}, overwrite=False)
        on_disk = {str(path.relative_to(root)): path.read_text() for path in Path(root).glob("p=*/*")}
        assert on_disk == current
        assert {path.name for path in Path(root, ".sdl-data").iterdir()} <= {"lock", "manifest"}


def test_writers_take_turns(tmp_path):
    numbers = itertools.count()

    def overwrite_often():
        for _ in range(10):
            number = next(numbers)
            write(folder_at(tmp_path), {f"p={p}/{number}": str(number) for p in "12"}, overwrite=True)

    threads = [threading.Thread(target=overwrite_often) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    first, second = content(folder_at(tmp_path)).values()
    assert (first, next(numbers)) == (second, 30)


def test_a_manifest_of_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    manifest = tmp_path / ".sdl-data/manifest"
    manifest.parent.mkdir()
    stored = {"version": 1, "id": "a", "time": 1.0, "schema": "n int", "own_names": [], "empty": True}
    manifest.write_text(json.dumps({**stored, "moves": {}, "removes": []}))
    assert folder_at(tmp_path).list().commit.schema == "n int"
    manifest.write_text(json.dumps({**stored, "version": 2}))
    with pytest.raises(SdlError, match="newer sdl"):
        folder_at(tmp_path).list()
