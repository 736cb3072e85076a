import io
import zipfile

import pytest

LOAD = """
    dataObjects.stg { type = CsvFileDataObject, path = stg }
    dataObjects.lake { type = ParquetFileDataObject, path = lake }
    actions.load { type = CopyAction, inputId = stg, outputId = lake, transformers = [{ type = WhitelistTransformer, columnWhitelist = [n] }] }
"""


def created(workspace, body):
    workspace.write(
        "feeds/mine.py", f"import io\ndef create(options):\n    open('calls', 'a').write('x')\n    {body}"
    )
    workspace.config(f"""{LOAD}
        dataObjects.own {{ type = CustomFileDataObject, creator.className = mine.create }}
        actions.fetch {{ type = FileTransferAction, inputId = own, outputId = stg }}
    """)


def transformed(workspace, body, parameters="options, input, output"):
    workspace.write(
        "feeds/mine.py", f"import io, zipfile\nclass Own:\n  def transform(self, {parameters}):\n    {body}"
    )
    workspace.config(f"""{LOAD}
        dataObjects.raw {{ type = RawFileDataObject, path = raw }}
        actions.fetch {{ type = CustomFileAction, inputId = raw, outputId = stg, filesPerPartition = 2, transformer.className = mine.Own }}
    """)


@pytest.mark.parametrize(
    "body", [r"return b'n\n1\n'", r"return io.BytesIO(b'n\n1\n')", r"yield from (b'n\n', b'1\n')"]
)
def test_a_creator_is_called_once_for_init_and_exec(workspace, body):
    created(workspace, body)
    workspace.run()
    assert workspace.data_files("stg") == ["custom.csv"] and workspace.rows("lake") == [("1",)]
    assert (workspace.root / "calls").read_text() == "x"


def test_a_creator_that_gives_text(workspace):
    created(workspace, "return 'n'")
    assert "gave str and no bytes" in workspace.run(status=3)


def test_init_learns_the_columns_from_transformed_files(workspace):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("inner", "n\né\n".encode("latin-1"))
    workspace.write("raw/a.bin", content.getvalue())
    transformed(
        workspace,
        "with io.TextIOWrapper(output, 'utf-8') as text: text.write(zipfile.ZipFile(input).read('inner').decode('latin-1'))",
    )
    workspace.run()
    assert workspace.rows("lake") == [("é",)]


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("1 / 0", "mine.py:4: ZeroDivisionError"),
        ("ValueError('bad')", "ValueError: bad"),
        ("b'n'", "returned a bytes"),
    ],
)
def test_a_failure_in_one_file_publishes_none(workspace, failure, message):
    for name in ("raw/a", "raw/b", "stg/old.csv"):
        workspace.write(name, name)
    transformed(workspace, f"return {failure} if input.read() == b'raw/b' else output.write(b'n')")
    output = workspace.run("ids:fetch", status=1)
    assert message in output and "for b, " in output and workspace.data_files("stg") == ["old.csv"]


def test_a_wrong_signature_shows_in_prepare(workspace):
    workspace.write("raw/a", "")
    transformed(workspace, "pass", "input, output")
    assert "cannot be called with (options, input, output)" in workspace.run(status=3)
