from datetime import date
from decimal import Decimal

import openpyxl

from tests.manual import blocks


def test_the_example(workspace):
    [config], [error] = (blocks("excel-xml-avro.md", kind) for kind in ("hocon", "text"))
    workspace.config(config)
    path = workspace.write("incoming/orders/may.xlsx", b"")
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Orders")
    for row in (
        ["May"],
        [],
        ["Order ID", "ZIP", "Day", "Amount"],
        [1, "00420", "01.05.2024", 1.5],
        [2, 8001, date(2024, 5, 2), "#N/A"],
    ):
        sheet.append(row)
    workbook.save(path)
    assert error in workspace.run(status=1)
    sheet["D5"] = "2"
    workbook.save(path)
    workspace.run()
    assert workspace.rows("archive") == [
        (1, "00420", date(2024, 5, 1), Decimal("1.5")),
        (2, "8001", date(2024, 5, 2), 2),
    ]
