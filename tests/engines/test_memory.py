"""Data beyond `global.memoryLimit`."""

import tempfile

import duckdb
import pytest

from sdl.engines.base import EngineError
from sdl.engines.duckdb.session import Session
from sdl.engines.scratch import Scratch
from sdl.sql.settings import Settings

KEYS = 600_000
"""Of 400 bytes each, and a second load joins two such sets."""
CONFIG = """
    global.memoryLimit = 100MB
    dataObjects {
      source { type = ParquetFileDataObject, path = source }
      copy { type = ParquetFileDataObject, path = copy }
      history { type = HiveTableDataObject, path = history, table { name = history, primaryKey = [id] } }
    }
    actions.keep { type = HistorizeAction, inputId = source, outputId = history }
    actions.collect {
      type = CopyAction, inputId = source, outputId = copy
      transformers = [{ type = SQLDfTransformer, code = "select collect_list(text) as texts from source" }]
    }
"""


@pytest.fixture
def temporary(workspace, monkeypatch):
    folder = workspace.root / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def deliver(workspace, letter):
    path = workspace.write("source/rows.parquet", b"")
    with duckdb.connect() as database:
        rows = f"SELECT id, id || repeat('{letter}', 400) AS text FROM range({KEYS}) t(id)"
        database.execute(f"COPY ({rows}) TO '{path}' (ROW_GROUP_SIZE 8192)")


def test_a_history_in_which_every_key_changes_spills(workspace, temporary):
    workspace.config(CONFIG.replace("100MB", "200MB"))
    for letter in "ab":
        deliver(workspace, letter)
        workspace.run("ids:keep")
    query = """
        select right(text, 1), year(dl_ts_delimited) = 9999, count(*), sum(id) from history
        where text = concat(id, repeat(right(text, 1), 400)) group by 1, 2 order by 1"""
    found = [tuple(row.values()) for row in workspace.load().sql(query).to_pylist()]
    assert found == [("a", False, KEYS, sum(range(KEYS))), ("b", True, KEYS, sum(range(KEYS)))]
    assert not list(temporary.iterdir())


def test_what_cannot_spill_names_the_setting(workspace, temporary):
    workspace.config(CONFIG)
    deliver(workspace, "a")
    output = workspace.run("ids:collect", status=1)
    assert "out of memory: the query cannot go on within the limit of 100MB" in output
    assert "raise global.memoryLimit" in output
    assert not list(temporary.iterdir())


def test_a_full_disk_names_the_folder(temporary):
    scratch = Scratch()
    session = Session(Settings(), scratch, memory=30 * 10**6)
    with pytest.raises(EngineError) as caught, session.cursor() as cursor:
        cursor.execute("SET max_temp_directory_size = '1MB'")
        cursor.execute("CREATE TABLE large AS SELECT hash(range) FROM range(20_000_000)")
    assert f"temporary folder {temporary}: its disk is nearly full" in caught.value.message
    assert "TMPDIR" in caught.value.hint
    session.close()
    scratch.clear()


@pytest.mark.parametrize(
    ("text", "expected"),
    [("2GB", 2 * 10**9), ("1.5 GiB", 3 << 29), ("512m", 512 << 20), ("300000 kilobytes", 3 * 10**8)],
)
def test_sizes(workspace, text, expected):
    workspace.config(CONFIG.replace("100MB", text))
    assert workspace.load().pipeline.settings.memory_limit.byte_count == expected


@pytest.mark.parametrize(
    ("text", "problem"),
    [("2gb", '"2gb" is no size'), ("80%", "is no size"), ("-1g", "is no size"), ("512", "from 100MB")],
)
def test_bad_sizes(workspace, text, problem):
    workspace.config(CONFIG.replace("100MB", text))
    [found] = workspace.problems()
    assert problem in found
