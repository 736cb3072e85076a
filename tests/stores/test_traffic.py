"""How many requests a run makes, and files that take several."""

import io
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdl.engines import downloads
from sdl.engines.base import DataFile
from sdl.engines.duckdb.remote import SharedStream
from sdl.errors import TransientError
from sdl.storage.location import Location


@pytest.mark.parametrize(
    ("kind", "most"), [("ParquetFile", 32), ("DeltaLakeTable", 40), ("IcebergTable", 45)]
)
def test_a_small_write_takes_few_requests(lake, kind, most):
    lake.config(f"type = {kind}DataObject" + ", table.name = t" * ("Table" in kind))
    lake.load((1, "ann", "mon"))
    lake.aws.requests()
    lake.load((2, "bob", "mon"))
    requests = lake.aws.requests()
    assert len(requests) <= most, "\n".join(requests)


def test_many_partitions_take_one_request_a_file_to_read_and_two_to_write(lake):
    lake.config("type = CsvFileDataObject, partitions = [day]")
    rows = [(number, "ann", f"d{number}") for number in range(60)]
    lake.load(*rows)
    assert len(lake.aws.requests()) <= 2 * 60 + 40
    assert sorted(lake.rows()) == rows
    assert len(lake.aws.requests()) <= 60 + 15


def test_a_large_file_goes_in_parts_which_a_failure_drops(lake, tmp_path, monkeypatch):
    monkeypatch.setattr("sdl.storage.stores.s3.COPY_PART_BYTES", 5 << 20)
    content = random.Random(1).randbytes(9 << 20)
    lake.workspace.write("in/big.bin", content)
    raw = "dataObjects.in { type = RawFileDataObject, schema = null }"
    lake.config("type = RawFileDataObject", "type = FileTransferAction", raw)
    lake.aws.fail("partNumber=2")
    lake.workspace.run(status=1)
    assert (lake.names(), lake.uploads()) == ([], [])
    lake.aws.heal()
    lake.workspace.run()
    assert Location.of(f"s3://{lake.bucket}/out/big.bin").read() == content
    assert lake.leftovers() == []


def test_blocks_are_fetched_once_within_the_disk_allowed_and_never_of_two_versions(
    lake, tmp_path, monkeypatch
):
    for name, value in (("BLOCK_BYTES", 100), ("_EDGE_BYTES", 10)):
        monkeypatch.setattr(downloads, name, value)
    content = random.Random(1).randbytes(2345)
    lake.put("a", content)
    location = Location.of(f"s3://{lake.bucket}/a")
    cache = downloads.Downloads(tmp_path, 1200)
    tag = location.filesystem.info(location.path)["tag"]
    cache.add([DataFile(str(location), len(content), tag=tag)], location.filesystem)
    stream = cache.open(str(location))
    lake.aws.requests()
    assert stream.read() == content
    assert len(lake.aws.requests()) == 26
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1300
    lake.put("a", content[::-1])
    with pytest.raises(TransientError, match="was replaced while"):
        cache.open(str(location)).read()
    cache.close()


@given(st.binary(max_size=60), st.lists(st.tuples(st.integers(0, 70), st.integers(0, 70)), max_size=6))
def test_any_range_of_a_download_is_that_of_the_file(tmp_path_factory, content, ranges):
    location = Location.of("memory://ranges/a")
    location.replace(content)
    with (
        mock.patch.multiple(downloads, BLOCK_BYTES=7, _EDGE_BYTES=2),
        closing(downloads.Downloads(tmp_path_factory.mktemp("blocks"), 100)) as cache,
    ):
        cache.add([DataFile(str(location), len(content))], location.filesystem)
        for start, length in ranges:
            stream = cache.open(str(location))
            stream.seek(start)
            assert stream.read(length) == content[start : start + length]


def test_threads_that_share_a_remote_file_each_get_their_own_bytes(workspace, monkeypatch):
    monkeypatch.setattr(
        "sdl.engines.duckdb.files.csv.texts.MAX_RECORD", 40_000
    )  # DuckDB's buffers follow it.
    monkeypatch.setattr("sdl.engines.duckdb.files.csv.texts.ONE_PASS_BYTES", 0)
    seek = downloads._Reader.seek
    monkeypatch.setattr(downloads._Reader, "seek", lambda *place: time.sleep(0.001) or seek(*place))
    ids = [str(number) for number in range(100_000)]
    Location.of("memory://shared/a.csv").replace("".join(f"{id},{id}\n" for id in ["id", *ids]).encode())
    workspace.config("""
        dataObjects.in { type = CsvFileDataObject, path = "memory://shared" }
        dataObjects.out { type = ParquetFileDataObject, path = out }
        actions.copy { type = CopyAction, inputId = in, outputId = out }
    """)
    workspace.run()
    assert sorted(workspace.rows("out")) == [(id, id) for id in sorted(ids)]


def test_a_shared_file_goes_on_where_any_thread_has_left_it():
    stream = SharedStream(io.BytesIO(b"abcdef"))
    with ThreadPoolExecutor(1) as other:
        stream.seek(1)
        other.submit(stream.seek, 4).result()
        assert (stream.read(1), other.submit(stream.read, 1).result()) == (b"b", b"e")
        stream.seek(0)
        assert (other.submit(stream.read, 2).result(), stream.read(2)) == (b"ab", b"cd")
