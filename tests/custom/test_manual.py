"""Runs the page on users' own code."""

from datetime import date
from decimal import Decimal

import pytest

from tests.manual import blocks, save_modules

CODE, CONFIGS = blocks("extending.md", "python"), blocks("extending.md", "hocon")


@pytest.fixture
def page(workspace):
    save_modules(workspace, "extending.md")
    workspace.config("\n".join(CONFIGS))
    workspace.write("incoming/orders/a.csv", "id,amount\n1,2.50\n")
    return workspace


def test_the_type_is_short_and_reads_what_it_wrote(page):
    assert len(CODE[0].splitlines()[1:]) <= 30
    page.run("orders", "--test", "dry-run")
    assert not (page.root / "snapshot.feather").exists()
    page.run("orders")
    page.run("orders")
    page.run("orders", "-D", "dataObjects.snapshot.saveMode=Append")
    assert page.rows("snapshot") == [(1, Decimal("2.50"))] * 2


def test_a_broken_constraint_keeps_the_write_from_being_called(page):
    page.run("orders")
    page.write("incoming/orders/a.csv", "id,amount\n2,-1\n")
    assert "positive" in page.run("orders", status=1)
    assert page.rows("snapshot") == [(1, Decimal("2.50"))]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("fileName=x.csv", "must end in .feather"),
        ("compresion=lz4", 'did you mean "compression"'),
        ("compression=zip", "one of zstd"),
    ],
)
def test_its_attributes_are_validated(page, setting, message):
    assert message in page.run("orders", "-D", f"dataObjects.snapshot.{setting}", status=2)


def test_its_errors_name_the_users_line(page):
    line = next(n for n, text in enumerate(CODE[0].splitlines(), 1) if "write_feather" in text)
    output = page.run("orders", "-D", "dataObjects.snapshot.fileName=absent/x.feather", status=1)
    assert f"feather_type.py:{line}: FileNotFoundError" in output and "Traceback" not in output


def test_the_creator_the_file_transformer_and_the_scripts(page):
    assert page.rows("days")[0] == (date(2026, 1, 10),) and len(page.rows("days")) == 7
    page.write("incoming/raw/a", "# exported\nid\n7\n")
    page.run("ids:clean|export")
    assert page.rows("clean") == [("7",)] and page.rows("export") == [("1",)]
