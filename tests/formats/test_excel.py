import io
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest
import xlwt
from openpyxl.utils.datetime import MAC_EPOCH

from sdl.engines.codecs.excel import writing
from sdl.engines.formats.excel import ExcelFormat
from sdl.errors import SdlError

EXCEL = ExcelFormat()
TABLE = [["id", "name", "amount"], [1, "Ann", 1.5], [2, "Bob", 2]]
CLEAN = ("id:bigint,name:string,amount:double", [(1, "Ann", 1.5), (2, "Bob", 2.0)])


@pytest.fixture
def book(files):
    def build(rows, change=None, merge=(), patch=None):
        """`patch` replaces bytes in the sheet's XML."""
        workbook, stream = openpyxl.Workbook(), io.BytesIO()
        for row in rows:
            workbook.active.append(row)
        for cells in merge:
            workbook.active.merge_cells(cells)
        if change:
            change(workbook)
        workbook.save(stream)
        path = files.store(b"", "book.xlsx")
        with zipfile.ZipFile(stream) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
            for name in source.namelist():
                content = source.read(name)
                for old, new in (patch or {}).items() if "sheet1" in name else ():
                    assert old in content
                    content = content.replace(old, new)
                target.writestr(name, content)
        return path

    return build


@pytest.mark.parametrize(
    ("rows", "merge"),
    [
        (TABLE, ()),
        ([["Orders"], *TABLE], ()),
        ([["Orders"], ["May"], [], *TABLE], ["A1:C1"]),
        ([["Printed", date(2024, 1, 31)], [], *TABLE], ()),
        ([[], [], *([None, *row] for row in TABLE)], ()),
        ([TABLE[0], [], TABLE[1], [" "], TABLE[2], [], [None, ""]], ()),
        ([[" ID ", "Name", "AMOUNT"], *TABLE[1:]], ()),
        ([TABLE[0], ["1", "Ann", " 1.5"], TABLE[2]], ()),
    ],
)
@pytest.mark.parametrize("schema", [None, "id bigint, name string, amount double"])
def test_as_people_save_it(files, book, rows, merge, schema):
    assert files.read(EXCEL, book(rows, merge=merge), schema=schema) == CLEAN


def test_doubts_about_the_layout_name_their_option(files, book):
    unclear = book([["Made by", "Ann"], ["a", "b", "c", "d"], [1, 2, 3, 4]])
    assert "row 1: this row or row 2 may be the header; set the option `numLinesToSkip`" in files.refusal(
        EXCEL, unclear
    )
    grouped = book([["id", "Q1"], [None, "Jan", "Feb"], [1, 2, 3]], merge=["A1:A2", "B1:C1"])
    assert "numLinesToSkip" in files.refusal(EXCEL, grouped)
    assert files.read(ExcelFormat(skip_rows=1), grouped) == ("id:bigint,jan:bigint,feb:bigint", [(1, 2, 3)])
    totals = book([*TABLE, [], ["Total", None, 3.5]])
    assert "row 5: the last row looks like totals" in files.refusal(EXCEL, totals)
    assert files.read(ExcelFormat(skip_footer=1), totals) == CLEAN


def test_a_header_with_gaps_is_no_title(files, book):
    assert files.read(EXCEL, book([[None, "a", "b"], ["x", "y", "z"]]))[1] == [("x", "y", "z")]
    assert files.read(EXCEL, book([["a", "b"], [1, 2, "note"]])) == (
        "a:bigint,b:bigint,_c2:string",
        [(1, 2, "note")],
    )


def test_a_late_wide_row_is_no_header(files, book):
    assert len(files.read(EXCEL, book([["a"], ["x"], [], ["y", "see", "note"], ["z"]]))[1]) == 3


def test_names(files, book):
    header = ["Unit Price (€)", "orderID", "a.b-c", "x", "X", "名前", 2024]
    names = files.frame(EXCEL, book([header, list("1234567")])).schema.names
    assert names == ["unit_price", "order_id", "a_b_c", "x", "x4", "名前", "2024"]
    first, second = book([["orderID", "a"], [1, 2]]), book([["b", "ORDERID"], ["x", 1.5]])
    assert files.read(EXCEL, first, second) == (
        "order_id:double,a:bigint,b:string",
        [(1, 2, None), (1.5, None, "x")],
    )
    assert 'has no column "nme"; did you mean "name"?' in files.refusal(
        EXCEL, book(TABLE), schema="id int, nme string"
    )


def test_merged_cells_repeat_downwards(files, book):
    path = book([["team", "n"], ["a", 1], [None, 2], [None, 3]], merge=["A2:A3"])
    assert files.read(EXCEL, path)[1] == [("a", 1), ("a", 2), (None, 3)]


def test_codes_stay_text(files, book):
    def pad(workbook):
        workbook.active["D2"].number_format = "00000"

    path = book(
        [["zip", "country", "code", "shown"], ["00420", "NA", "12", 420], [8001, "CH", "13", 10115]], pad
    )
    assert files.read(EXCEL, path)[1] == [("00420", "NA", "12", "00420"), ("8001", "CH", "13", "10115")]


def test_types_come_from_all_rows_and_no_row_is_cut(files, book):
    rows = b"".join(b'<row r="%d"><c><v>1</v></c><c><v>1</v></c></row>' % n for n in range(2, 130_002))
    last = b'<row r="130002"><c><v>1.5</v></c><c t="inlineStr"><is><t>n/a</t></is></c></row>'
    path = book([["a", "b"]], patch={b"</sheetData>": rows + last + b"</sheetData>"})
    table = files.engine.to_arrow(files.frame(ExcelFormat(last_column=1), path))
    assert (len(table), table.slice(130_000).to_pylist()) == (130_001, [{"a": 1.5, "b": "n/a"}])


def test_a_bad_value_names_its_place(files, book):
    path = book([["Orders"], [], *TABLE, [], [3, "Cy", "1,5"]])
    assert files.refusal(EXCEL, path, schema="id int, amount decimal(5,2)").startswith(
        f'{path}, sheet "Sheet", row 7 (cell C7): column "amount": "1,5" does not fit the type decimal(5,2); set the option `decimalSep'
    )
    assert '"1.5" does not fit the type int' in files.refusal(EXCEL, book(TABLE), schema="amount int")
    assert files.read(ExcelFormat(decimal_separator=","), path)[1][-1] == (3, "Cy", 1.5)


def test_long_ids(files, book):
    rounded = book([["id"], [1], [1.23456789012345e18]])
    for schema in (None, "id string", "id bigint"):
        assert "Excel keeps only 15" in files.refusal(EXCEL, rounded, schema=schema)
    assert files.read(EXCEL, rounded, schema="id double")[1] == [(1,), (1.23456789012345e18,)]
    assert "Excel keeps only 15" in files.refusal(EXCEL, book([["id"], [4111111111111110]]))
    exact = book([["id"], [7], [8]], patch={b"<v>7</v>": b"<v>1234567890123456789</v>"})
    assert files.read(EXCEL, exact) == ("id:bigint", [(1234567890123456789,), (8,)])


def test_a_point_in_text_may_group_thousands(files, book):
    assert files.read(EXCEL, book([["a", "b"], [1, 0.5], ["1.234", "1.234"]]))[1] == [
        ("1", 0.5),
        ("1.234", 1.234),
    ]


def test_computed_numbers_have_the_digits_that_excel_shows(files, book):
    path = book([["sum"], [7]], patch={b"<v>7</v>": b"<f>0.1+0.2</f><v>0.30000000000000004</v>"})
    assert files.read(EXCEL, path, schema="sum decimal(4,2)")[1] == [(Decimal("0.30"),)]


@pytest.mark.parametrize("epoch", [None, MAC_EPOCH])
def test_dates(files, book, epoch):
    day, moment = date(2024, 1, 31), datetime(2024, 1, 31, 10, 30, 0, 5000)
    rows = [["d", "t", "clock", "span"], [day, moment, time(9, 5), timedelta(hours=30)], ["2024-02-01", day]]
    assert files.read(EXCEL, book(rows, lambda workbook: epoch and setattr(workbook, "epoch", epoch))) == (
        "d:date,t:timestamp,clock:string,span:string",
        [
            (day, moment.replace(tzinfo=UTC), "09:05:00", "30:00:00"),
            (date(2024, 2, 1), datetime(2024, 1, 31, tzinfo=UTC), None, None),
        ],
    )


def test_dates_typed_as_text(files, book):
    path = book([["d", "t"], ["01.02.2024", "01-02-2024 10:00:00"]])
    assert "give the cell a date format" in files.refusal(EXCEL, book([["d"], [45322]]), schema="d date")
    assert "`dateFormat`" in files.refusal(EXCEL, path, schema="d date")
    assert files.read(ExcelFormat(date_format="dd.MM.yyyy"), path)[1] == [
        (date(2024, 2, 1), "01-02-2024 10:00:00")
    ]
    assert files.read(EXCEL, path, schema="t timestamp_ntz")[1] == [(datetime(2024, 2, 1, 10),)]


@pytest.mark.parametrize(
    ("cell", "patch", "problem"),
    [
        ("#N/A", None, '"#N/A" is an error'),
        ("=A3*2", None, '"=A3*2" is a formula whose result is not stored'),
        (7, {b"<v>7</v>": b"<f>A3*2</f><v>0</v>"}, '"=A3*2" is a formula whose result is not stored'),
    ],
)
def test_cells_without_a_value(files, book, cell, patch, problem):
    path = book([["a", "b"], [1, 2], [3, cell]], patch=patch)
    assert f'row 3 (cell B3): column "b": {problem}' in files.refusal(EXCEL, path)
    assert files.read(ExcelFormat(mode="PERMISSIVE"), path) == ("a:bigint,b:bigint", [(1, 2), (3, None)])
    assert files.read(ExcelFormat(mode="DROPMALFORMED"), path)[1] == [(1, 2)]


def test_sheets(files, book):
    def add(workbook):
        workbook.create_sheet("Lists", 0).append(["x"])
        workbook["Lists"].sheet_state = "hidden"
        workbook.create_sheet("May").append(["other"])

    path = book(TABLE, add)
    assert files.read(EXCEL, path) == CLEAN
    assert files.read(ExcelFormat(sheet_name="may"), path) == ("other:string", [])
    assert 'no sheet "June"; its sheets are: Lists, Sheet, May' in files.refusal(
        ExcelFormat(sheet_name="June"), path
    )
    assert "holds no table; set `sheetName`" in files.refusal(EXCEL, book([["Cover"]], add))


def test_ranges(files, book):
    path = book(TABLE)
    assert files.read(ExcelFormat(first_column=1, last_column=1, row_limit=1), path) == (
        "name:string",
        [("Ann",)],
    )
    bare = ExcelFormat(header=False, skip_rows=1, infer_types=False)
    assert files.read(bare, path) == (
        "_c0:string,_c1:string,_c2:string",
        [("1", "Ann", "1.5"), ("2", "Bob", "2")],
    )
    assert "(cell C2): the row has more than 2 columns" in files.refusal(bare, path, schema="a int, b string")


def test_xls(files):
    workbook, stream = xlwt.Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("Old")
    for number, row in enumerate(TABLE):
        for column, value in enumerate(row):
            sheet.write(number, column, value)
    sheet.write(0, 3, "day")
    sheet.write(1, 3, date(2024, 1, 31), xlwt.easyxf(num_format_str="dd.mm.yyyy"))
    workbook.save(stream)
    path = files.store(stream.getvalue(), "old.xls")
    assert files.read(EXCEL, path) == (
        CLEAN[0] + ",day:date",
        [(1, "Ann", 1.5, date(2024, 1, 31)), (2, "Bob", 2, None)],
    )
    assert "cut off, damaged" in files.refusal(EXCEL, files.store(stream.getvalue()[:2000], "old.xls"))


@pytest.mark.parametrize("place", [b"\x60\xea\xe8\x03", b"\1\0\0\2"])
def test_an_xls_cell_beyond_the_sheet_is_damage(files, capfd, place):
    workbook, stream = xlwt.Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("Old")
    sheet.write(0, 0, "a")
    sheet.write(1, 0, 0.123456789)
    workbook.save(stream)
    number_record = b"\x03\x02\x0e\0"
    damaged = stream.getvalue().replace(number_record + b"\1\0\0\0", number_record + place)
    assert "it is damaged" in files.refusal(EXCEL, files.store(damaged, "old.xls"))
    assert not capfd.readouterr().err


def test_what_is_no_sound_workbook(files, book):
    assert "it is no workbook" in files.refusal(EXCEL, files.store("<html>", "a.xls"))
    assert "cut off, damaged" in files.refusal(EXCEL, files.store(book(TABLE).read_bytes()[:-40], "a.xlsx"))
    bomb = book(TABLE, patch={b"</sheetData>": b" " * (65 << 20) + b"</sheetData>"})
    assert "over 200 times its size" in files.refusal(EXCEL, bomb)
    stray = book(
        TABLE, patch={b"</sheetData>": b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'}
    )
    assert "scattered as far as XFD1048576" in files.refusal(EXCEL, stray)


def test_openpyxl_reads_what_was_written(files):
    schema = "`=name` string, id bigint, price decimal(20,2), x double, ok boolean, day date, t timestamp"
    moment = datetime(2024, 1, 31, 10, 30)
    rows = [
        ("=1+1", 123456789012345, Decimal("1.50"), 0.1 + 0.2, True, date(2024, 1, 31), moment),
        (
            " #N/A\n",
            2**60,
            Decimal("123456789012345.67"),
            float("inf"),
            None,
            date(1899, 1, 1),
            moment.replace(microsecond=1),
        ),
    ]
    sheet = openpyxl.load_workbook(
        files.write(ExcelFormat(sheet_name="A & B", date_format="dd.MM.yyyy"), schema, rows)
    )["A & B"]
    assert list(sheet.values)[1:] == [
        ("=1+1", 123456789012345, 1.5, 0.1 + 0.2, True, datetime(2024, 1, 31), moment),
        (
            " #N/A\n",
            str(2**60),
            "123456789012345.67",
            "Infinity",
            None,
            "1899-01-01",
            "2024-01-31T10:30:00.000001Z",
        ),
    ]
    assert [(sheet[cell].data_type, sheet[cell].quotePrefix) for cell in ("A1", "A2")] == [("s", True)] * 2
    assert sheet["F2"].number_format == "dd.mm.yyyy"


def test_nothing_is_cut_when_written(files, monkeypatch):
    assert files.read(EXCEL, files.write(EXCEL, "a string", [("x" * 32_767,)]))[1] == [("x" * 32_767,)]
    with pytest.raises(SdlError, match=r'row 2, column "a": .* is longer than the 32,767'):
        files.write(EXCEL, "a string", [("",), ("😀" * 16_384,)])
    with pytest.raises(SdlError, match='cannot hold the column "a"'):
        files.write(EXCEL, "a array<int>", [])
    monkeypatch.setattr(writing, "MAX_ROWS", 3)
    files.write(EXCEL, "a int", [(1,)] * 2)
    with pytest.raises(SdlError, match="a sheet holds 2 rows"):
        files.write(EXCEL, "a int", [(1,)] * 3)


def configure(workspace, source="", target=""):
    workspace.config(f"""
        dataObjects.a {{ type = ExcelFileDataObject, path = in, excelOptions {{ {source} }} }}
        dataObjects.b {{ type = ExcelFileDataObject, path = out, excelOptions {{ {target} }} }}
        actions.copy {{ type = CopyAction, inputId = a, outputId = b }}
    """)


def test_options_in_a_config(workspace, book):
    workspace.write("in/a.xlsx", book([["x"], *([None, *row] for row in TABLE)]).read_bytes())
    workspace.write("in/~$a.xlsx", "Excel's lock")
    configure(
        workspace, "numLinesToSkip = 1, startColumn = B, endColumn = c, excerptSize = 1", "useHeader = false"
    )
    workspace.run()
    assert workspace.rows("b") == [(1, "Ann"), (2, "Bob")]
    configure(workspace, target="numLinesToSkip = 1")
    assert '"numLinesToSkip" is for reading only' in workspace.run(status=3)
    configure(workspace, target='}, sparkRepartition { numberOfTasksPerPartition = 1, filename = "old.xls"')
    assert "only xlsx is written" in workspace.run(status=3)
    configure(workspace, "startColumn = 1, rowLimit = -1, dateFormat = dd-mm-yyyy")
    assert len(workspace.problems()) == 3
