import pytest

COLUMNS = "id int, name string"
WITH_CORRUPT = COLUMNS + ", _corrupt_record string, _corrupt_record_msg string"


def configure(workspace, files, schema=COLUMNS, more=""):
    for name, content in files.items():
        workspace.write(f"in/{name}", content.encode())
    workspace.config(f"""
        dataObjects.src {{ type = RelaxedCsvFileDataObject, path = in, schema = "{schema}"
          {more} }}
        dataObjects.out {{ type = ParquetFileDataObject, path = out }}
        actions.copy {{ type = CopyAction, inputId = src, outputId = out }}
    """)


def test_each_file_is_matched_by_name(workspace):
    files = {
        "a.csv": "id,name\n1,a\n",
        "b.csv": ' NAME ;extra;Id\r\n   "b;\r\n";x;2\r\n',
        "c.csv": "Title\nid,other\n3,x\n",
        "d.csv": "name,id\n  d ,4\n",
        "e.csv": "id\tname\n5\t e  ",
        "f.csv": "",
    }
    configure(workspace, files)
    workspace.run()
    assert workspace.rows("out") == [(1, "a"), (2, "b;\r\n"), (3, None), (4, "d "), (5, " e")]


@pytest.mark.parametrize(
    ("content", "more", "expected"),
    [
        ("x,y\n1,2\n", "csvOptions.mode = PERMISSIVE", "line 1: the header has none of the schema's columns"),
        ("id,name,name\n1,a,b\n", "", 'the column "name" more than once'),
        ("id\n1\n", "treatMissingColumnsAsCorrupt = true", "line 1: the header lacks the columns name"),
        ("id,x\n1,2\n", "treatSuperfluousColumnsAsCorrupt = true", "superfluous columns x"),
        ("id\n1\nx\n", "", 'line 3: column "id": "x" does not fit'),
    ],
)
def test_failures(workspace, content, more, expected):
    configure(workspace, {"a.csv": content}, more=more)
    outcome = workspace.sdl("run", "--feed-sel", "ids:copy")
    assert outcome.status != 0
    assert expected in outcome.output


MIXED = {"a.csv": 'id,name\n1,a\nx,"b"\n3\n4,d,e\n', "b.csv": "id\n5\n", "c.csv": "id,name,z\n6,f,g\n"}
STRICT = "treatMissingColumnsAsCorrupt = true, treatSuperfluousColumnsAsCorrupt = true"


def test_corrupt_rows_are_kept_with_their_text(workspace):
    configure(workspace, MIXED, WITH_CORRUPT, f"{STRICT}, csvOptions.mode = PERMISSIVE")
    assert workspace.rows("src") == [
        (1, "a", None, None),
        (3, None, "3", "the row has 1 field, but line 1 has 2"),
        (4, "d", "4,d,e", "the row has 3 fields, but line 1 has 2"),
        (5, None, "5", "the header lacks the columns name"),
        (6, "f", "6,f,g", "the header has the superfluous columns z"),
        (None, "b", 'x,"b"', 'column "id": "x" does not fit the type int'),
    ]


def test_corrupt_rows_are_dropped(workspace):
    configure(workspace, MIXED, WITH_CORRUPT, f"{STRICT}, csvOptions.mode = DROPMALFORMED")
    assert workspace.rows("src") == [(1, "a", None, None)]


def test_partition_columns_are_neither_missing_nor_superfluous(workspace):
    files = {"p=1/a.csv": "id,name\n1,a\n", "p=2/a.csv": "id,name,p\n2,b,2\n"}
    configure(workspace, files, COLUMNS + ", p int", f"{STRICT}, partitions = [p]")
    assert workspace.rows("src") == [(1, "a", 1), (2, "b", 2)]


def test_config_mistakes(workspace):
    workspace.config("""
        dataObjects.a { type = RelaxedCsvFileDataObject, path = a }
        dataObjects.b { type = RelaxedCsvFileDataObject, path = b, schema = "a int", csvOptions.header = false }
        dataObjects.c { type = RelaxedCsvFileDataObject, path = c, schema = "a int, _corrupt_record int" }
        actions {}
    """)
    expected = ['"schema" is missing', 'only "true" is supported', "must be a string"]
    for problem, part in zip(workspace.problems(), expected, strict=True):
        assert part in problem
