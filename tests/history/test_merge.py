import pyarrow as pa
import pytest


def merging(keyed, options="", **more):
    keyed.configure("Copy", f"saveModeOptions {{ type = SaveModeMergeOptions\n{options} }}", **more)


def test_merge_updates_inserts_and_keeps(table):
    table.configure("Copy", table="saveMode = Merge")
    table.load([(1, "a"), (2, "a"), (None, "a")])
    assert table.metrics([(2, "b"), (3, "b"), (3, "b"), (None, "b")]) == (1, 2, 0)
    assert table.rows() == [(None, "b"), (1, "a"), (2, "b"), (3, "b")]
    before = table.files()
    table.load([(2, "b")])
    assert "(id=2)" in table.load([(2, "b"), (2, "c")], status=1)
    assert table.files() == before


def test_deletes_are_never_inserted(table):
    merging(table, "deleteCondition = \"new.op = 'D'\", insertColumnsToIgnore = [op]")
    table.load([(1, "a", "I"), (2, "a", None), (8, "a", "D")], "id v op")
    assert table.metrics([(1, "a", "D"), (9, "a", "D")], "id v op") == (0, 0, 1)
    assert table.rows() == [(2, "a")]


def test_a_delete_condition_on_the_stored_row_does_not_stop_inserts(delta):
    merging(delta, 'deleteCondition = "existing.v is null or new.v < 0"')
    delta.load([(1, None), (2, 1), (3, -1)])
    assert delta.rows() == [(1, None), (2, 1)]
    delta.load([(1, 5)])
    assert delta.rows() == [(2, 1)]


def test_the_two_update_rules(delta):
    merging(
        delta, 'updateCondition = "new.v = 1", updateColumns = [W], updateExistingCondition = "new.v = 2"'
    )
    delta.load([(id, 0, "old") for id in (1, 2, 3)], "id v w")
    delta.load([(id, id, "new") for id in (1, 2, 3)], "id v w")
    assert delta.rows() == [(1, 0, "new"), (2, 2, "new"), (3, 0, "old")]


def test_insert_rules_hold_from_the_first_load(delta):
    merging(delta, 'insertCondition = "v > 0", insertValuesOverride { v = "new.v * 10", first = "new.v" }')
    delta.load([(1, 1), (2, 0)])
    delta.load([(1, 0), (3, 3)])
    assert delta.rows() == [(1, 0, 1), (3, 30, 3)]


def test_an_additional_predicate_narrows_the_match(delta):
    merging(delta, 'additionalMergePredicate = "existing.day = new.day"')
    delta.load([(1, 1, "a"), (2, 1, "a")], "id day v")
    delta.load([(1, 1, "b"), (2, 2, "b")], "id day v")
    assert delta.rows() == [(1, 1, "b"), (2, 1, "a"), (2, 2, "b")]


def test_a_column_that_the_rows_lack_keeps_its_values(table):
    merging(table, table="allowSchemaEvolution = true")
    table.load([(1, "a")])
    table.load([(1, 5), (2, 6)], "id w")
    assert table.rows() == [(1, "a", 5), (2, None, 6)]


def test_a_row_moves_between_partitions(table):
    merging(table, table="partitions = [v]")
    table.load([(1, "a"), (2, "a")])
    table.load([(1, "b")])
    assert table.rows() == [(1, "b"), (2, "a")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("updateColumns = [vv]", 'updateColumns column "vv"'),
        ("insertColumnsToIgnore = [vv]", 'insertColumnsToIgnore column "vv"'),
        ("insertColumnsToIgnore = [id]", 'primary key column "id"'),
        ('deleteCondition = "new.gone"', "gone"),
        ('updateCondition = "new.v"', "true or false"),
        ('insertCondition = "existing.v is null"', "existing"),
    ],
)
def test_mistakes_are_found_in_init(delta, options, message):
    merging(delta, options)
    assert message in delta.load([(1, "a")], status=3)


def test_only_a_table_with_a_key_can_merge(delta):
    files = (
        "dataObjects.f { type = CsvFileDataObject, path = f, saveMode = Merge }, actions.load.outputId = f"
    )
    delta.configure("Copy", extra=files)
    assert "Merge needs a table" in delta.run(status=2)
    delta.configure("Copy", "saveModeOptions { type = SaveModeGenericOptions, saveMode = Merge }", key="")
    assert "no primary key" in delta.run(status=2)


def test_successors_take_this_runs_rows_or_the_table(delta):
    successors = """
        dataObjects.log { type = ParquetFileDataObject, path = log, saveMode = Append }
        dataObjects.all { type = ParquetFileDataObject, path = all }
        actions.append { type = CopyAction, inputId = t, outputId = log }
        actions.overwrite { type = CopyAction, inputId = t, outputId = all }
    """
    merging(delta, "deleteCondition = gone, insertColumnsToIgnore = [gone]", extra=successors)
    delta.load([(1, "a", False), (2, "a", False), (3, "a", False)], "id v gone")
    delta.load([(2, "b", False), (3, "b", True)], "id v gone")
    assert delta.workspace.rows("log") == [(1, "a"), (2, "a"), (2, "b"), (3, "a")]
    assert delta.workspace.rows("all") == [(1, "a"), (2, "b")]


def test_a_successor_gets_the_stored_values_of_columns_that_the_load_lacks(delta):
    mirror = f"""
        dataObjects.m {{ type = {delta.kind}, path = m, table {{ name = m, primaryKey = [id] }}, saveMode = Merge }}
        actions.mirror {{ type = CopyAction, inputId = t, outputId = m }}
    """
    merging(delta, 'insertValuesOverride.first = v, deleteCondition = "first is null"', extra=mirror)
    delta.load([(1, "a")])
    delta.load([(1, "b"), (2, "b")])
    assert delta.workspace.rows("m") == delta.rows() == [(1, "b", "a"), (2, "b", "b")]


def test_a_merge_takes_what_a_predecessor_appends(delta):
    append = """
        dataObjects.log { type = ParquetFileDataObject, path = log, saveMode = Append }
        actions.append { type = CopyAction, inputId = src, outputId = log }
        actions.load.inputId = log
    """
    merging(delta, extra=append)
    delta.load([(1, "a")])
    delta.load([(1, "b")])
    assert delta.rows() == [(1, "b")]


def test_simulate_merges_into_an_empty_table(delta):
    merging(delta, 'insertCondition = "v > 1"')
    result = delta.workspace.load().simulate("ids:load", {"src": pa.table({"id": [1, 2], "v": [1, 2]})})
    assert result["t"].to_pylist() == [{"id": 2, "v": 2}]
