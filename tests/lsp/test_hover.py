import pytest

from tests.lsp.shop import ACTIONS, FILES, OBJECTS, QUERY, SHARED, changed


@pytest.mark.parametrize(
    ("name", "place", "parts"),
    [
        (ACTIONS, "Copy‸Action", ["**CopyAction**"]),
        (ACTIONS, "input‸Id", ["required", "The object to read.", '"raw-orders"']),
        (
            ACTIONS,
            "outputId = ord‸ers",
            ["ParquetFileDataObject", "data/orders", "amount double", "Written by `clean`"],
        ),
        (OBJECTS, "pa‸th = ${lake.root}", ['"data/raw-orders"']),
        (OBJECTS, "${lake.ro‸ot}", ['"data"']),
        (ACTIONS, "from raw_‸orders", ["JsonFileDataObject", "buyer struct<city"]),
        (QUERY, "o.amo‸unt", ["orders.amount double"]),
        (QUERY, "select ‸o.id", ["**orders**"]),
        (QUERY, "su‸m(", ["sum"]),
    ],
)
def test_hover_tells(editor, name, place, parts):
    shown = editor.at(name, place).hover()
    assert [part for part in parts if part not in shown] == []


@pytest.mark.parametrize(
    ("name", "place"),
    [(OBJECTS, "pass‸word"), (OBJECTS, "${lake.k‸ey}"), (OBJECTS, "${la‸ke.key}"), (OBJECTS, "connections.d‸b"), (SHARED, "hun‸ter2")],
)  # fmt: skip
def test_a_credential_is_masked_wherever_it_is_shown(editor, name, place):
    shown = editor.at(name, place).hover()
    assert "***" in shown and "hunter2" not in shown


def test_no_credential_shows_in_completion_or_from_the_environment(editor):
    assert editor.at(OBJECTS, "${lake.‸key}").complete()["key"].detail == '"***"'
    assert editor.type(SHARED, FILES[SHARED] + "pin = ${SHOP_‸PIN}").hover() == "From the environment."


def test_a_password_is_no_longer_masked_once_it_is_another(editor):
    editor.type(SHARED, changed(SHARED, "hunter2-hunter2", "totals")).type(SHARED, FILES[SHARED])
    assert "data/totals" in editor.at(ACTIONS, "[tot‸als").hover()


def test_symbols_are_sections_entities_and_variables(editor):
    connection, section = editor.type(OBJECTS).symbols()
    assert (connection.name, connection.detail) == ("connections.db", "JdbcTableConnection")
    assert [symbol.name for symbol in section.children] == ["raw-orders", "orders", "totals", "top", "scans"]
    assert (section.children[0].range.start.line, section.children[0].range.end.line) == (5, 10)
    assert [symbol.name for symbol in editor.type(SHARED).symbols()] == [
        "lake.root",
        "lake.key",
        "templates.parquet",
    ]


def test_a_column_has_the_type_that_the_step_before_gives_it(editor):
    steps = """int(amount) as amount from raw_orders" }, { type = FilterTransformer, filterClause = "amo‸unt > 0" }]"""
    assert "amount int" in editor.type(ACTIONS, changed(ACTIONS, 'amount from raw_orders" }]', steps)).hover()
