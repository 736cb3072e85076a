import shutil

import pytest

MODE, BY_P = "PartitionDiffMode", "partitions = [p]"
MONTHS = """
    class ToMonth:
        def transform(self, df):
            return df.assign(month=df["p"].str[:6])

        def transform_partition_values(self, partition_values, options):
            return {"month": partition_values["p"][:6]}
"""


def deliver(lake, *values):
    for value in values:
        lake.deliver(f"p={value}/a.csv", value)


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_missing_partitions_are_taken_lowest_first(lake, kind):
    lake.define(f"{MODE}, nbOfPartitionValuesPerRun = 2", BY_P, BY_P, kind=kind)
    deliver(lake, "c", "a", "b")
    lake.run()
    assert lake.column() == ["a", "b"]
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert lake.column() == ["a", "b", "c"]


@pytest.mark.parametrize("kind", ["parquet", "delta"])
@pytest.mark.parametrize("save_mode", ["Overwrite", "OverwriteOptimized", "Append"])
def test_a_partition_that_grew_is_brought_up_to_date(lake, save_mode, kind):
    lake.define(MODE, BY_P, f"{BY_P}, saveMode = {save_mode}", kind=kind)
    deliver(lake, "a", "b")
    lake.run()
    lake.deliver("p=a/late.csv", "late", modified=86400)
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert lake.column() == ["a", "b", "late"]


def test_an_existing_output_is_taken_over_and_a_removed_partition_is_loaded_again(lake, workspace):
    lake.define(MODE, BY_P, BY_P, kind="csv")
    workspace.write("dst/p=a/old.csv", "id\nold\n")
    deliver(lake, "a")
    assert lake.run() == "SKIPPED"
    lake.deliver("p=a/late.csv", "late")
    lake.run()
    shutil.rmtree("dst/p=a")
    lake.run()
    assert lake.column() == ["a", "late"]


def test_a_rewritten_partition_is_not_appended_again(lake, workspace):
    lake.define(MODE, BY_P, f"{BY_P}, saveMode = Append")
    deliver(lake, "a")
    lake.run()
    lake.deliver("p=a/a.csv", "a", "more")
    deliver(lake, "b")
    assert "p=a has files that are not loaded" in workspace.run(status=1)
    lake.define(f"{MODE}, ifPartitionChanged = Skip", BY_P, f"{BY_P}, saveMode = Append")
    assert "p=a changed after it was loaded" in workspace.run()
    assert lake.column() == ["a", "b"]


def test_a_partition_that_is_rewritten_at_the_same_size_stops_nothing(lake):
    lake.define(MODE, BY_P, f"{BY_P}, saveMode = Append")
    deliver(lake, "a")
    lake.run()
    deliver(lake, "a", "b")
    lake.run()
    assert lake.column() == ["a", "b"]


def test_given_values_are_used_as_they_are(lake):
    lake.define(MODE, BY_P, f"{BY_P}, saveMode = Append")
    deliver(lake, "a")
    lake.run()
    deliver(lake, "b", "c")
    lake.run(partition_values="p=c")
    assert lake.column() == ["a", "c"]
    lake.run()
    assert lake.column() == ["a", "b", "c"]


def test_only_what_was_selected_is_deleted_and_never_overwritten_by_a_latecomer(lake, workspace):
    lake.define(f"{MODE}, nbOfPartitionValuesPerRun = 1", BY_P, BY_P, "deleteDataAfterRead = true")
    deliver(lake, "a", "b")
    lake.run()
    assert workspace.data_files("src") == ["p=b/a.csv"]
    lake.deliver("p=a/late.csv", "late")
    assert "not loaded" in workspace.run(status=1)
    assert (lake.column(), workspace.data_files("src")) == (["a"], ["p=a/late.csv", "p=b/a.csv"])


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_a_partition_without_rows_does_not_hold_up_the_others(lake, kind):
    step = "transformers = [{ type = FilterTransformer, filterClause = \"p > 'a'\" }]"
    lake.define(f"{MODE}, nbOfPartitionValuesPerRun = 1", BY_P, BY_P, step, kind)
    deliver(lake, "a", "b")
    assert [lake.run() for _ in range(3)] == ["SUCCEEDED", "SUCCEEDED", "SKIPPED"]
    assert lake.column() == ["b"]


def test_leading_columns_are_compared_and_passed_on(lake, workspace):
    both = "partitions = [p, q]"
    onward = f"""
        dataObjects.last {{ type = ParquetFileDataObject, path = last, {both}, saveMode = OverwriteOptimized }}
        actions.onward {{ type = CopyAction, inputId = dst, outputId = last }}"""
    lake.define(f"{MODE}, partitionColNb = 1, nbOfPartitionValuesPerRun = 1", both, both, more=onward)
    deliver(lake, "a/q=1", "a/q=2", "b/q=1")
    result = workspace.load().run("ids:.*")
    assert result.actions["onward"].feeds["last"].partitions == ({"p": "a"},)
    assert lake.column("q", "last") == ["1", "2"]


def test_an_alternative_output_decides(lake):
    final = f"""
        dataObjects.final {{ type = ParquetFileDataObject, path = final, {BY_P} }}
        actions.finish {{ type = CopyAction, inputId = dst, outputId = final }}"""
    lake.define(f"{MODE}, alternativeOutputId = final", BY_P, "", more=final)
    deliver(lake, "a")
    lake.run()
    deliver(lake, "b")
    lake.run("ids:load")
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert (lake.column(), lake.column(id="final")) == (["b"], ["a", "b"])


def test_files_are_transferred_by_partition(lake):
    lake.define(MODE, BY_P, BY_P, "type = FileTransferAction", "csv")
    deliver(lake, "a")
    lake.run()
    deliver(lake, "b")
    assert lake.workspace.load().run("ids:load").actions["load"].metrics["dst"]["files_written"] == 1


def test_select_expression(lake, workspace):
    latest = "slice(selectedOutputPartitionValues, -1, 1)"
    lake.define(f'{MODE}, selectExpression = "{latest}"', BY_P, BY_P)
    deliver(lake, "a", "b")
    lake.run()
    assert lake.column() == ["b"]
    lake.define(f"{MODE}, selectExpression = \"array(map('p', 'z'))\"", BY_P, BY_P)
    assert "p=z is selected, but has no source" in workspace.run(status=1)


def test_additional_input_is_read_but_not_written(lake):
    step = 'transformers = [{ type = SQLDfTransformer, code = "select count(*) over () n, p from src" }]'
    lake.define(f'{MODE}, selectAdditionalInputExpression = "inputPartitionValues"', BY_P, BY_P, step)
    deliver(lake, "a")
    lake.run()
    deliver(lake, "b")
    lake.run()
    assert lake.workspace.rows("dst") == [(1, "a"), (2, "b")]


def test_fail_conditions_come_before_the_skip(lake, workspace):
    conditions = '[{ expression = "size(selectedInputPartitionValues) = 0", description = "no delivery" }]'
    lake.define(f"{MODE}, failConditions = {conditions}", BY_P, BY_P)
    deliver(lake, "a")
    lake.run()
    assert "a failCondition is met: no delivery" in workspace.run(status=1)


def test_apply_condition_sees_the_given_values(lake):
    chosen = 'applyCondition = "isStartNode", selectExpression = "givenPartitionValues"'
    lake.define(f"{MODE}, {chosen}", BY_P, BY_P)
    deliver(lake, "a", "b")
    assert [lake.run(), lake.run(partition_values="p=b")] == ["SKIPPED", "SUCCEEDED"]
    assert lake.column() == ["b"]


def test_python_maps_days_to_months(lake, workspace):
    workspace.write("feeds/steps.py", MONTHS)
    step = "transformers = [{ type = PythonDfTransformer, className = steps.ToMonth }]"
    lake.define(f"{MODE}, applyPartitionValuesTransform = true", BY_P, "partitions = [month]", step)
    deliver(lake, "20240101", "20240201")
    lake.run()
    deliver(lake, "20240202")
    assert workspace.load().run("ids:load").actions["load"].feeds["dst"].partitions == ({"month": "202402"},)
    assert (lake.run(), lake.column()) == ("SKIPPED", ["20240101", "20240201", "20240202"])


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_a_padded_value_meets_its_number(lake, kind):
    step = 'transformers = [{ type = SQLDfTransformer, code = "select id, cast(p as int) p from src" }]'
    lake.define(MODE, BY_P, BY_P, step, kind)
    deliver(lake, "01", "10")
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    lake.deliver("p=01/late.csv", "late")
    lake.run()
    assert lake.column("p") == [1, 1, 10]


def test_odd_values_are_loaded_once(lake):
    lake.define(MODE, BY_P, BY_P)
    deliver(lake, "__HIVE_DEFAULT_PARTITION__", "null", "a%2Fb", "ü")
    lake.deliver("p=/a.csv", "empty")
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    assert set(lake.column("p")) == {None, "null", "a/b", "", "ü"}


def test_a_partition_that_was_given_by_hand_is_watched_too(lake):
    lake.define(MODE, BY_P, BY_P)
    deliver(lake, "a")
    lake.run(partition_values="p=a")
    lake.deliver("p=a/late.csv", "late")
    lake.run()
    assert lake.column() == ["a", "late"]


@pytest.mark.parametrize("mode", ["", f"executionMode.type = {MODE}"])
@pytest.mark.parametrize(("save_mode", "loaded"), [("Append", ["a", "late"]), ("Overwrite", ["a"])])
def test_growth_never_makes_a_successor_append_twice(lake, mode, save_mode, loaded):
    onward = f"""
        dataObjects.last {{ type = ParquetFileDataObject, path = last, {BY_P}, saveMode = Append }}
        actions.onward {{ type = CopyAction, inputId = dst, outputId = last\n{mode} }}"""
    lake.define(MODE, BY_P, f"{BY_P}, saveMode = {save_mode}", more=onward)
    deliver(lake, "a")
    lake.run()
    lake.deliver("p=a/late.csv", "late")
    lake.workspace.run(status=0 if "late" in loaded else 1)
    assert lake.column(id="last") == loaded


def test_a_static_overwrite_gets_its_partitions_from_the_mode(lake):
    lake.define(MODE, BY_P, f"{BY_P}, options.partitionOverwriteMode = static", kind="delta")
    deliver(lake, "a")
    assert lake.run() == "SUCCEEDED"


@pytest.mark.parametrize("kind", ["delta", "iceberg", "hive"])
def test_a_table_as_the_input(lake, kind):
    onward = f"""
        dataObjects.last {{ type = CsvFileDataObject, path = last, {BY_P}, saveMode = Append }}
        actions.onward {{ type = CopyAction, inputId = dst, outputId = last, executionMode.type = {MODE} }}"""
    lake.define("DataObjectStateIncrementalMode", BY_P, f"{BY_P}, saveMode = Append", kind=kind, more=onward)
    for name in ("p=a/1.csv", "p=b/2.csv", "p=a/3.csv"):
        lake.deliver(name, name[4])
        lake.run()
    assert lake.column(id="last") == ["1", "2", "3"]


def test_a_latecomer_does_not_overwrite_rows_whose_source_another_action_removed(lake, workspace):
    archive = """
        dataObjects.kept { type = CsvFileDataObject, path = kept, saveMode = Append }
        actions.keep { type = CopyAction, inputId = src, outputId = kept, deleteDataAfterRead = true }"""
    lake.define(MODE, BY_P, BY_P, more=archive)
    deliver(lake, "a")
    lake.run("ids:load")
    workspace.run("ids:keep")
    lake.deliver("p=a/late.csv", "late")
    assert "not loaded" in workspace.run("ids:load", status=1)
    assert lake.column() == ["a"]
