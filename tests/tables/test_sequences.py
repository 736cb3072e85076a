"""Random sequences of writes, against a list of rows."""

import shutil

import pyarrow as pa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

SCHEMA = pa.schema({"id": pa.int64(), "v": pa.int64(), "p": pa.string()})
BATCHES = st.dictionaries(st.integers(0, 4), st.sampled_from(["a", "b/é", None]), max_size=4)
STEPS = st.lists(
    st.tuples(st.sampled_from(["Append", "Overwrite", "Merge", "maintain"]), BATCHES), min_size=3, max_size=5
)


@settings(
    derandomize=True, deadline=None, max_examples=8, database=None, suppress_health_check=list(HealthCheck)
)
@given(STEPS)
def test_a_table_holds_what_the_model_does(lake, steps):
    for folder in ("lake", ".sdl"):
        shutil.rmtree(lake.workspace.root / folder, ignore_errors=True)
    model = []
    for number, (mode, batch) in enumerate([("Append", {0: "a", 1: "a"}), *steps]):
        if mode == "maintain":
            assert lake.workspace.sdl("maintain", "t", "--retention-hours", "0").status == 0
        else:
            # Only a merge repeats a key.
            stored = {row[0] for row in model}
            rows = [(id, number, p) for id, p in batch.items() if mode == "Merge" or id not in stored]
            table = pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)
            lake.load(table, f"saveMode = {mode}, partitions = [p], table.primaryKey = [id]")
            if mode != "Append":
                at = 0 if mode == "Merge" else 2
                model = [old for old in model if all(old[at] != new[at] for new in rows)]
            model += rows
        assert lake.rows() == sorted(model, key=repr)
