"""Well-formed configs that would lose data."""

import pytest

CSV = "type = CsvFileDataObject"


def copy(id, source, target, extra=""):
    return f"actions.{id} {{ type = CopyAction, inputId = {source}, outputId = {target}\n {extra} }}\n"


def objects(**blocks):
    return "".join(f"dataObjects.{id} {{ {block} }}\n" for id, block in blocks.items())


@pytest.mark.parametrize(
    ("source", "target"),
    [("d*/a.csv", "data"), ("data/*", "data/out"), ("data", "data/dt=1"), ("data/**/*.csv", "data/x/y")],
)
def test_an_action_may_not_read_its_own_target(workspace, source, target):
    workspace.config(
        objects(src=f'{CSV}, path = "{source}"', dst=f'{CSV}, path = "{target}"') + copy("c", "src", "dst")
    )
    (problem,) = workspace.problems()
    assert "the path of DataObject~src takes in the files of DataObject~dst" in problem


@pytest.mark.parametrize(("source", "kind"), [("data", "Csv"), ("data/*.csv", "Csv"), ("data/*", "Parquet")])
def test_a_target_may_lie_where_the_source_does_not_look(workspace, source, kind):
    workspace.write("data/a.csv", "a\n1\n")
    target = f"type = {kind}FileDataObject, path = data/out"
    workspace.config(objects(src=f'{CSV}, path = "{source}"', dst=target) + copy("c", "src", "dst"))
    workspace.run()
    workspace.run()
    assert workspace.rows("dst") == [("1",)]


def test_a_target_may_not_hold_an_included_file(workspace):
    workspace.write("shared/values.json", "{}")
    blocks = objects(src=f"{CSV}, path = src", dst="type = JsonFileDataObject, path = shared")
    workspace.config('include "../shared/values.json"\n' + blocks + copy("c", "src", "dst"))
    assert "the target's path holds the config" in workspace.problems()[0]


def test_files_are_not_deleted_that_another_object_is_to_give(workspace):
    blocks = objects(
        a=f"{CSV}, path = src", b=f"{CSV}, path = ./src", x=f"{CSV}, path = x", y=f"{CSV}, path = y"
    )
    workspace.config(blocks + copy("one", "a", "x", "deleteDataAfterRead = true") + copy("two", "b", "y"))
    assert "would delete the files of DataObject~a, which two reads too" in workspace.run(status=2)


def test_two_actions_may_share_a_target_but_no_partition(workspace):
    workspace.write("a/a.csv", "n,p\n1,x\n")
    workspace.write("b/b.csv", "n,p\n2,y\n")
    blocks = objects(a=f"{CSV}, path = a", b=f"{CSV}, path = b", dst=f"{CSV}, path = dst, partitions = [p]")
    workspace.config(blocks + copy("one", "a", "dst") + copy("two", "b", "dst"))
    workspace.run()
    assert workspace.rows("dst") == [("1", "x"), ("2", "y")]
    workspace.write("b/b.csv", "n,p\n2,x\n")
    assert "which one has written in this run" in workspace.run("ids:.*", "--parallelism", "1", status=1)
    assert workspace.rows("dst") == [("1", "x"), ("2", "y")]


def test_two_transfers_may_not_append_one_name(workspace):
    workspace.write("a/f.csv", "n\n1\n")
    workspace.write("b/f.csv", "n\n2\n")
    blocks = objects(a=f"{CSV}, path = a", b=f"{CSV}, path = b", dst=f"{CSV}, path = dst, saveMode = Append")
    actions = copy("one", "a", "dst") + copy("two", "b", "dst")
    workspace.config(blocks + actions.replace("CopyAction", "FileTransferAction"))
    assert "which one has written in this run" in workspace.run("ids:.*", "--parallelism", "1", status=1)
    assert workspace.rows("dst") == [("1",)]
