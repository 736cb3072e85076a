import pytest

from tests.lsp.editor import edited
from tests.lsp.shop import ACTIONS, JOBS, OBJECTS, QUERY, SHARED, changed

ROWS = "raw-orders orders totals top"
FILTER = "[{{ type = FilterTransformer, filterClause = {} }}"
WRAPPER = """{ type = DfTransformerWrapperDfsTransformer, subFeedsToApply = [totals]
    transformer { type = FilterTransformer, filterClause = "‸" } }"""
UNFINISHED = '"1 < ‸"'
CURSOR_MODE = "type = DataFrameIncrementalMode, compareCol = ‸"


@pytest.mark.parametrize(
    ("name", "old", "new", "offered", "withheld"),
    [
        (JOBS, "jobs.all", "dat‸\njobs.all", "dataObjects global", "type"),
        (ACTIONS, "CopyAction", "‸", "CopyAction HistorizeAction", "CsvFileDataObject"),
        (ACTIONS, "SQLDfTransformer", "SQL‸", "SQLDfTransformer", "SQLDfsTransformer"),
        (SHARED, "ParquetFileDataObject", "Par‸", "CsvFileDataObject", "path"),
        (SHARED, "Object }", "Object, ‸ }", "path partitions", "inputId"),
        (ACTIONS, "actions {", "actions {\n  new { ‸ }", "type", "inputId"),
        (ACTIONS, "outputId = orders", "out‸", "outputId metadata", "inputId path"),
        (ACTIONS, "metadata.feed = main", "metadata.‸", "feed tags", "inputIds"),
        (ACTIONS, "      code.top", "      ‸\n      code.top", "options files", "inputIds"),
        (ACTIONS, "      code.top", "      code.‸\n      code.top", "totals", "orders"),
        (ACTIONS, "metadata.feed = main", "transformers += { type = SQLDfsTransformer, ‸ }", "code", "feed"),
        (OBJECTS, '"/orders" }', '"/orders", ‸ }', "saveMode", "path"),
        (OBJECTS, "Overwrite", "‸", "Append Overwrite", "true"),
        (ACTIONS, "outputId = orders", "breakDataFrameLineage = ‸", "true false", "orders"),
        (ACTIONS, "inputId = raw-orders", "inputId = ‸", ROWS, "scans db clean"),
        (ACTIONS, "inputId = raw-orders", 'inputId = "r‸', ROWS, "scans"),
        (
            ACTIONS,
            "CopyAction\n    inputId = raw-orders",
            "FileTransferAction\n    inputId = s‸",
            "scans",
            "db",
        ),
        (ACTIONS, '"raw-orders"]', '"raw‸"]', ROWS, "scans"),
        (ACTIONS, '"raw-orders"]', "‸", ROWS, "scans"),
        (ACTIONS, "mainInputId = raw-orders", "mainInputId = ‸", "orders raw-orders", "totals"),
        (JOBS, "[night]", "[‸]", "night", "all clean"),
        (
            OBJECTS,
            "  scans {",
            "  t { type = JdbcTableDataObject, connectionId = ‸ }\n  scans {",
            "db",
            "orders",
        ),
        (OBJECTS, '"data/top"', "${‸", "lake templates", "root"),
        (OBJECTS, '"data/top"', "${?lake.r‸}", "root key", "lake"),
        (ACTIONS, "amount from", "‸ from", "amount buyer raw_orders sum", "total"),
        (ACTIONS, 'raw_orders.id, amount from raw_orders" }]', "am‸", "amount", "total"),
        (ACTIONS, "amount from", "buyer.‸ from", "city", "amount"),
        (ACTIONS, "r.id =", "r.‸ =", "buyer", "sum total"),
        (ACTIONS, "from totals t", "from ‸ t", "totals orders raw_orders", "top amount"),
        (QUERY, "o.amount", "o.‸", "id amount", "buyer"),
        (QUERY, "o.amount", "raw_orders.buyer.‸", "city", "id"),
        (OBJECTS, "count(*)", "count(‸)", "amount", "total"),
        (ACTIONS, "}, {\n", f"}}, {WRAPPER}, {{\n", "total", "amount"),
        (ACTIONS, "t.total", "t.‸", "id total", "amount"),
        (ACTIONS, "[{ type = SQLDf", FILTER.format('"‸"') + ", { type = SQLDf", "buyer abs", "raw_orders"),
        (ACTIONS, "[{ type = SQLDf", FILTER.format('"buyer.‸"') + ", { type = SQLDf", "city", "id"),
        (ACTIONS, 'orders" }]', f'orders" }}, {FILTER[1:].format(UNFINISHED)}]', "id amount", "buyer"),
        (ACTIONS, 'orders" }]', 'orders" }, { type = FilterTransformer, filterClause = "‸ }]', "id", "buyer"),
        (ACTIONS, 'orders" }]', 'orders" }, { type = SQLDfTransformer, code = "select ‸" }]', "id", "buyer"),
        (ACTIONS, 'orders" }]', 'orders" }, { type = WhitelistTransformer, columnWhitelist = [‸] }]', "id", "buyer abs"),
        (ACTIONS, "not inputSubFeeds", "not ‸ inputSubFeeds", "inputSubFeeds", "amount"),
        (ACTIONS, "outputId = orders", f"outputId = orders, executionMode {{ {CURSOR_MODE} }}", "buyer", "total"),
        (OBJECTS, "Overwrite", f"Overwrite, constraints = [{{ name = c, expression = {UNFINISHED} }}]", "total", "amount"),
        (OBJECTS, "Overwrite", "Overwrite, sensitiveColumns = [‸]", "total", "amount"),
        (OBJECTS, "Overwrite", "Overwrite, partitions = ‸", "total", "amount"),
    ],
)  # fmt: skip
def test_what_fits_is_offered(editor, name, old, new, offered, withheld):
    found = editor.type(name, changed(name, old, new)).complete().keys()
    assert found >= set(offered.split())
    assert not found & set(withheld.split())


@pytest.mark.parametrize(
    ("old", "new"),
    [("outputId = orders", "# inputId = ‸"), ("'raw_orders'", "'raw‸'"), ("-- raw_orders", "-- ‸"), ("feed = main", 'feed = "a, ‸"')],
)  # fmt: skip
def test_nothing_is_offered_in_comments_and_free_text(editor, old, new):
    assert editor.type(ACTIONS, changed(ACTIONS, old, new)).complete() == {}


@pytest.mark.parametrize(
    ("old", "new", "label", "result"),
    [
        ("outputId = orders", "out‸", "outputId", "outputId = "),
        ("outputId = orders", "out‸put = orders", "outputId", "outputId = orders"),
        ("inputId = raw-orders", "inputId = raw-o‸x", "raw-orders", "inputId = raw-orders"),
        ("[totals, top]", "t‸", "top", "[top]"),
    ],
)
def test_a_choice_replaces_the_word(editor, old, new, label, result):
    item = editor.type(ACTIONS, changed(ACTIONS, old, new)).complete()[label]
    assert item.filter_text == label
    assert edited(editor.text(ACTIONS), [item.text_edit]) == changed(ACTIONS, old, result)


def test_a_merge_condition_names_the_columns_of_both_rows(editor):
    merge = 'saveModeOptions { type = SaveModeMergeOptions, updateCondition = "new.‸" }'
    table = "type = DeltaLakeTableDataObject, path = t, table { name = t, primaryKey = [id] }"
    text = f"dataObjects.t {{ {table} }}\nactions.t {{ type = CopyAction, inputId = totals, outputId = t, {merge} }}"
    assert editor.type("feeds/more.conf", text).complete().keys() == {"id", "total"}
