import os

import pytest


def pipeline(workspace, source="", target="", action=""):
    workspace.config(f"""
        dataObjects.src {{ type = RawFileDataObject, path = src\n {source} }}
        dataObjects.dst {{ type = CsvFileDataObject, path = dst\n {target} }}
        actions.move {{ type = FileTransferAction, inputId = src, outputId = dst\n {action} }}
    """)


@pytest.fixture(autouse=True)
def old_file(workspace):
    workspace.write("dst/old.csv", "a\n0\n")


@pytest.mark.parametrize("path", ["src", '"src/*.csv"'])
def test_a_link_is_deleted_after_it_was_read_and_its_file_stays(workspace, path):
    os.utime(real := workspace.write("elsewhere/a.csv", "a\n1\n"), (1e9, 1e9))
    (workspace.root / "src").mkdir()
    (workspace.root / "src/a.csv").symlink_to(real)
    pipeline(workspace, f"path = {path}", action="deleteDataAfterRead = true")
    workspace.run()
    assert [workspace.data_files(folder) for folder in ("src", "dst", "elsewhere")] == [
        [],
        ["a.csv"],
        ["a.csv"],
    ]


def test_an_absent_source_with_a_schema_is_warned_of(workspace):
    workspace.write("incoming/a.csv", "a\n1\n")
    pipeline(workspace, 'type = CsvFileDataObject, path = incomin, schema = "a int"')
    assert 'incomin does not exist, and counts as empty - did you mean "incoming"' in workspace.run()
    assert workspace.data_files("dst") == ["old.csv"]


def test_files_are_copied_byte_for_byte_under_names_that_fit(workspace):
    workspace.write("src/one.csv", b"\xff\r\n")
    workspace.write("src/two", "")
    pipeline(workspace)
    workspace.run()
    assert workspace.data_files("dst") == ["one.csv", "two.csv"]
    assert (workspace.root / "dst/one.csv").read_bytes() == b"\xff\r\n"


def test_no_files_leave_the_target_alone(workspace):
    workspace.write("src/.keep", "")
    pipeline(workspace)
    assert "SUCCEEDED=1" in workspace.run()
    assert workspace.data_files("dst") == ["old.csv"]


def test_equal_target_names_are_refused(workspace):
    workspace.write("src/sales-1.csv", "")
    pipeline(workspace, action='filenameExtractorRegex = "([a-z]+)-"')
    workspace.run()
    assert workspace.data_files("dst") == ["sales.csv"]
    workspace.write("src/sales-2.csv", "")
    assert 'would both be copied to "sales.csv"' in workspace.run(status=3)


@pytest.mark.parametrize(("overwrite", "status", "rows"), [("true", 0, [("1",)]), ("false", 1, [("0",)])])
def test_appending_a_name_that_exists(workspace, overwrite, status, rows):
    workspace.write("src/old.csv", "a\n1\n")
    pipeline(workspace, target="saveMode = Append", action=f"overwrite = {overwrite}")
    workspace.run(status=status)
    assert workspace.rows("dst") == rows


def test_partitions_and_the_run_id_make_the_folders(workspace):
    workspace.write("src/p=1/a.csv", "a\n1\n")
    pipeline(workspace, "partitions = [p]", "path = runs, partitions = [run_id, p]")
    workspace.run()
    workspace.run()
    assert workspace.data_files("runs") == ["run_id=1/p=1/a.csv", "run_id=2/p=1/a.csv"]
