"""What a Delta table has gained since a version."""

import shutil

import pytest
from deltalake import DeltaTable

from sdl.errors import SdlError
from sdl.run.session import open_context

MERGE = "saveMode = Merge, table.primaryKey = [id]"
WITH_MAP = "*, map('k', array(map(1, v))) m"


def since(delta, state):
    pipeline = delta.workspace.load().pipeline
    with open_context(pipeline) as context:
        reading, state = pipeline.data_object("t").read_since(context, state, ())
        return reading and sorted(row[:2] for row in context.engine.rows(reading.frame)), state


@pytest.mark.parametrize("select", ["*", WITH_MAP])
def test_only_inserted_and_updated_rows_are_new(delta, select):
    delta.load({"id": [1, 2, 3], "v": ["a", "b", None]}, select=select)
    rows, state = since(delta, None)
    assert len(rows) == 3
    assert since(delta, state) == (None, state)
    delta.load({"id": [2, 4], "v": ["x", "d"]}, MERGE, select=select)
    delta.load({"id": [2], "v": ["B"]}, MERGE, select=select)
    DeltaTable(delta.path).delete("id = 1")
    rows, state = since(delta, state)
    assert rows == [(2, "B"), (4, "d")]
    delta.workspace.sdl("maintain", "t")
    assert since(delta, state)[0] is None


def test_equal_rows_are_counted_across_a_compaction_and_a_new_column(delta):
    delta.load({"id": [1], "v": ["a"]})
    _, state = since(delta, None)
    delta.load(
        {"id": [1, 1], "v": ["a", "a"]},
        "saveMode = Append, allowSchemaEvolution = true",
        select="*, cast(null as int) n",
    )
    delta.workspace.sdl("maintain", "t")
    assert since(delta, state)[0] == [(1, "a"), (1, "a")]


def test_all_rows_are_new_once_the_schema_is_replaced(delta):
    delta.load({"id": ["a"]})
    _, state = since(delta, None)
    delta.load({"id": [1]}, "allowSchemaEvolution = true")
    assert since(delta, state)[0] == [(1,)]


def test_a_state_that_no_longer_fits_is_refused(delta):
    delta.load({"id": [1]})
    _, state = since(delta, None)
    delta.load({"id": [2]}, "retentionPeriod = 0")
    with pytest.raises(SdlError, match="vacuumed"):
        since(delta, state)
    shutil.rmtree(delta.path)
    delta.load({"id": [1]})
    with pytest.raises(SdlError, match="replaced"):
        since(delta, state)
