"""Several actions, or several names of runs, that write one object."""

import shutil

import pytest

CURSOR, STATE = "DataFrameIncrementalMode, compareCol = id", "DataObjectStateIncrementalMode"
INT, BY_P = 'schema = "id int"', "partitions = [p]"
TAGGED = "transformers = [{ type = AdditionalColumnsTransformer, additionalColumns.run_id = runId }]"


def define(lake, mode, src=INT, dst="saveMode = Append", action="", kind="parquet"):
    own_mode = f"executionMode {{ type = {mode} }}" if mode else ""
    second = f"""
        dataObjects.slow {{ type = CsvFileDataObject, path = slow\n {src} }}
        actions.second {{ type = CopyAction, inputId = slow, outputId = dst\n {own_mode}\n {action} }}"""
    lake.define(mode, src, dst, action, kind, second)


def deliver_slowly(lake, name, *ids):
    lake.workspace.write(f"slow/{name}", "".join(f"{line}\n" for line in ("id", *ids)))


@pytest.mark.parametrize(("mode", "action"), [(CURSOR, ""), (CURSOR, TAGGED), (STATE, "")])
@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_each_source_has_its_own_position(lake, workspace, mode, action, kind):
    define(lake, mode, action=action, kind=kind)
    lake.deliver("a.csv", 1, 9)
    deliver_slowly(lake, "a.csv", 1)
    workspace.run("ids:load")
    workspace.run("ids:second")
    deliver_slowly(lake, "b.csv", 1, 2)
    assert [lake.run(), lake.run()] == ["SKIPPED", "SKIPPED"]
    assert lake.column() == [1, 1, 1, 2, 9]
    shutil.rmtree("dst")
    lake.run()
    assert lake.column() == [1, 1, 1, 2, 9]


def test_without_state_the_whole_input_is_compared_with_a_shared_target(lake):
    lake.define(CURSOR, INT)
    lake.deliver("a.csv", 5, 9)
    lake.run()
    define(lake, CURSOR)
    deliver_slowly(lake, "a.csv", 1)
    lake.run()
    deliver_slowly(lake, "b.csv", 2)
    lake.run()
    assert lake.column() == [1, 2, 5, 9]


@pytest.mark.parametrize("mode", [CURSOR, STATE])
def test_a_deleted_target_is_loaded_anew_even_if_a_plain_load_comes_first(lake, workspace, mode):
    plain = f"""
        dataObjects.slow {{ type = CsvFileDataObject, path = slow, {INT} }}
        actions.second {{ type = CopyAction, inputId = slow, outputId = dst }}"""
    lake.define(mode, INT, more=plain)
    lake.deliver("a.csv", 1)
    deliver_slowly(lake, "a.csv", 9)
    lake.run("ids:load")
    shutil.rmtree("dst")
    workspace.run("ids:second")
    lake.run("ids:load")
    assert lake.column() == [1, 9]


def test_a_slow_source_never_takes_a_key_back(lake, workspace):
    keyed, rows = "saveMode = Merge, table.primaryKey = [k]", 'schema = "id int, k int"'
    define(lake, CURSOR, rows, keyed, kind="delta")
    lake.deliver("a.csv", "9,1", "9,2", header="id,k")
    lake.run("ids:load")
    for name, lines in enumerate(["1,1\n1,3\n", "2,2\n2,4\n"]):
        workspace.write(f"slow/{name}.csv", f"id,k\n{lines}")
        lake.run()
    assert workspace.rows("dst") == [(1, 3), (2, 4), (9, 1), (9, 2)]


def test_rows_that_were_loaded_without_the_mode_are_not_loaded_again(lake):
    condition = ', applyCondition.expression = "size(givenPartitionValues) = 0"'
    define(lake, CURSOR + condition, f"{INT}, {BY_P}")
    lake.deliver("p=a/a.csv", 1)
    lake.run("ids:load")
    lake.deliver("p=b/a.csv", 2)
    lake.run("ids:load", partition_values="p=b")
    assert (lake.run("ids:load"), lake.column()) == ("SKIPPED", [1, 2])


def test_a_shared_alternative_output_is_refused(lake):
    final = """
        dataObjects.final { type = ParquetFileDataObject, path = final, saveMode = Append }
        actions.finish { type = CopyAction, inputId = dst, outputId = final }
        actions.other { type = CopyAction, inputId = src, outputId = final }"""
    lake.define(f"{CURSOR}, alternativeOutputId = final", more=final)
    assert "other writes final too" in lake.problem()


@pytest.mark.parametrize(("save_mode", "status", "ids"), [("Append", 0, ["1", "2"]), ("Overwrite", 1, ["1"])])
def test_a_partition_from_another_source_does_not_count_as_loaded(lake, workspace, save_mode, status, ids):
    define(lake, "PartitionDiffMode", BY_P, f"{BY_P}, saveMode = {save_mode}")
    lake.deliver("p=a/a.csv", 1)
    workspace.run("ids:load")
    deliver_slowly(lake, "p=a/a.csv", 2)
    workspace.run(status=status)
    workspace.run(status=status)
    assert lake.column() == ids


@pytest.mark.parametrize("kind", ["delta", "iceberg", "hive"])
def test_two_actions_may_not_overwrite_one_partition_of_a_table(lake, workspace, kind):
    define(lake, "", BY_P, BY_P, kind=kind)
    lake.deliver("p=a/a.csv", 1)
    deliver_slowly(lake, "p=b/a.csv", 2)
    lake.run()
    deliver_slowly(lake, "p=a/a.csv", 3)
    assert "which load has written in this run" in workspace.run("ids:.*", "--parallelism", "1", status=1)
    assert lake.column() == ["1", "2"]


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_a_run_id_that_is_a_stored_partition_is_not_used_again(lake, kind):
    lake.define("", INT, "partitions = [run_id]", TAGGED, kind)
    for id, selector in enumerate(["ids:load", "ids:.*", "ids:load"], 1):
        lake.deliver("a.csv", id)
        lake.run(selector)
    assert lake.workspace.rows("dst") == [(1, 1), (2, 2), (3, 3)]


def test_two_runs_that_start_together_take_different_run_ids(lake):
    lake.define("", INT, "partitions = [run_id]", TAGGED)
    lake.deliver("a.csv", 1)

    def overtake(phase, result, id):
        if result.actions[id].state == "STARTED":
            lake.run(name="other", state_path="elsewhere")

    lake.run(progress=overtake)
    assert lake.column("run_id") == [1, 2]


def test_the_run_id_of_an_unfinished_run_is_kept_for_it(lake, workspace):
    lake.define("", INT, "partitions = [run_id]", TAGGED, "delta")
    lake.deliver("a.csv", "no number")
    workspace.run(status=1)
    for id, name in enumerate(["other", None], 1):
        lake.deliver("a.csv", id)
        lake.run(name=name, resume=True)
    assert workspace.rows("dst") == [(1, 2), (2, 1)]


def test_a_successor_gets_the_rows_of_both_an_append_and_a_merge(lake):
    more = f"""
        dataObjects.slow {{ type = CsvFileDataObject, path = slow, {INT} }}
        dataObjects.last {{ type = CsvFileDataObject, path = last, saveMode = Append }}
        actions.merge {{ type = CopyAction, inputId = slow, outputId = dst
          saveModeOptions.type = SaveModeMergeOptions }}
        actions.onward {{ type = CopyAction, inputId = dst, outputId = last }}"""
    lake.define("", INT, "saveMode = Append, table.primaryKey = [id]", kind="delta", more=more)
    lake.deliver("a.csv", 1)
    deliver_slowly(lake, "a.csv", 2)
    lake.run()
    assert lake.column(id="last") == [1, 2]


def test_an_incremental_action_may_share_its_target_with_any_kind_of_action(lake):
    more = """
        actions.script { type = CustomScriptAction, inputIds = [], outputIds = [dst] }
        actions.custom { type = CustomDataFrameAction, inputIds = [src], outputIds = [dst]
          transformers = [{ type = SQLDfsTransformer, code.dst = "select * from src" }] }"""
    lake.define(STATE, more=more)
    lake.deliver("a.csv", 1)
    assert lake.run("ids:load") == "SUCCEEDED"


def test_a_skipped_input_does_not_silently_drop_the_increment_of_another(lake, workspace):
    def unite(settings):
        union = "select * from dst union all select * from mid"
        more = f"""
            dataObjects.slow {{ type = CsvFileDataObject, path = slow, {INT} }}
            dataObjects.mid {{ type = ParquetFileDataObject, path = mid, saveMode = Append }}
            dataObjects.both {{ type = ParquetFileDataObject, path = both, saveMode = Append }}
            actions.second {{ type = CopyAction, inputId = slow, outputId = mid, executionMode.type = {STATE} }}
            actions.unite {{
              type = CustomDataFrameAction, inputIds = [dst, mid], outputIds = [both]
              transformers = [{{ type = SQLDfsTransformer, code.both = "{union}" }}]
              {settings}
            }}"""
        lake.define(STATE, INT, more=more)

    unite("")
    lake.deliver("a.csv", 1)
    deliver_slowly(lake, "a.csv", 2)
    assert [lake.run(), lake.run()] == ["SUCCEEDED", "SKIPPED"]
    lake.deliver("b.csv", 3)
    assert "would drop the rows that this run has added to dst" in workspace.run(status=1)
    unite(f'executionMode.type = {STATE}, executionCondition.expression = "true"')
    for folder in ("dst", "mid", "both", ".sdl"):
        shutil.rmtree(folder)
    lake.run()
    lake.deliver("c.csv", 4)
    lake.run()
    assert lake.column(id="both") == [1, 2, 3, 4]
