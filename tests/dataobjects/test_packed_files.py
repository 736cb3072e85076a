import os
import zipfile

import pytest


def configure(workspace, source="path = in", target="", action="CopyAction"):
    with zipfile.ZipFile(workspace.write("in/export.zip", b""), "w") as archive:
        archive.writestr("export.csv", "a,b\n1,x\n")
    workspace.config(f"""
        dataObjects.src {{ {source if "type" in source else f"type = CsvFileDataObject, {source}"} }}
        dataObjects.out {{ type = CsvFileDataObject, path = out, {target} }}
        actions.copy {{ type = {action}, inputId = src, outputId = out }}
    """)


@pytest.mark.parametrize(
    "source", ['path = "in/export.zip"', 'path = "in/*.zip"', "path = in, csvOptions.compression = zip"]
)
def test_a_zip_is_read_and_a_backup_is_kept(workspace, source):
    configure(workspace, source)
    backup = workspace.write("out/backup.zip", b"old")
    workspace.run()
    assert workspace.rows("out") == [("1", "x")]
    assert backup.exists()


def test_a_folder_of_zips_is_not_taken_for_empty(workspace):
    configure(workspace, 'path = in, schema = "a int"')
    assert "has no csv file, but export.zip" in workspace.run(status=3)


def test_a_transferred_archive_keeps_its_ending(workspace):
    configure(workspace, "type = RawFileDataObject, path = in", action="FileTransferAction")
    workspace.run()
    assert workspace.data_files("out") == ["export.csv.zip"]
    assert workspace.rows("out") == [("1", "x")]


def test_a_named_archive_is_written(workspace):
    named = (
        'sparkRepartition { numberOfTasksPerPartition = 1, filename = "%s" }, csvOptions.compression = zip'
    )
    configure(workspace, 'path = "in/*.zip"', named % "sales.zip")
    workspace.run()
    assert zipfile.ZipFile("out/sales.zip").read("data.csv") == b"a,b\n1,x\n"
    assert workspace.rows("out") == [("1", "x")]
    configure(workspace, target=named % "sales.csv")
    assert "end the name in .csv.zip" in workspace.problems()[0]


def test_a_name_that_is_not_utf8(workspace):
    workspace.write(os.fsdecode(b"old/m\xfc.csv"), "a,b\n1,x\n")
    configure(workspace, "path = old, filenameColumn = file")
    workspace.run()
    assert workspace.rows("out")[0][2].endswith("/old/m%FC.csv")
    configure(workspace, "path = old", action="FileTransferAction")
    assert "m\\xfc.csv: the name is not valid UTF-8" in workspace.run(status=1)
    assert len(workspace.rows("out")) == 1
