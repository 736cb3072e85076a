import re

import pytest
from pygls.exceptions import JsonRpcException

from sdl.lsp.sql_names import names_in
from tests.lsp.shop import ACTIONS, FILES, JOBS, OBJECTS, PROD, QUERY, SHARED, changed


@pytest.mark.parametrize(
    ("name", "place", "definition"),
    [
        (ACTIONS, "inputId = raw‸-orders", f"{OBJECTS}:6"),
        (ACTIONS, "from raw_ord‸ers", f"{OBJECTS}:6"),
        (ACTIONS, "code.t‸op", f"{OBJECTS}:14"),
        (QUERY, "from ord‸ers", f"{OBJECTS}:12"),
        (JOBS, "sum‸-up", f"{ACTIONS}:8"),
        (JOBS, "[ni‸ght]", f"{JOBS}:1"),
        (PROD, "dataObjects.raw‸-orders", f"{OBJECTS}:6"),
        (OBJECTS, "${lake.ro‸ot}", f"{SHARED}:1"),
        (OBJECTS, "${templates.par‸quet}", f"{SHARED}:3"),
    ],
)
def test_definition(editor, name, place, definition):
    assert editor.at(name, place).definition() == [definition]


def test_references_include_those_of_other_environments(editor):
    editor.at(SHARED, "lake.ro‸ot")
    assert editor.references() == [f"{PROD}:2", f"{OBJECTS}:8", f"{OBJECTS}:12"]
    assert set(editor.references(with_definitions=True)) - set(editor.references()) == {
        f"{PROD}:1",
        f"{SHARED}:1",
    }


@pytest.mark.parametrize(("name", "place"), [(OBJECTS, "raw-‸orders {"), (QUERY, "RAW_‸ORDERS")])
def test_renaming_an_object_reaches_every_use_and_nothing_else(editor, name, place):
    assert editor.at(name, place).prepare_rename().placeholder == "raw-orders"
    expected = {
        file: re.sub("(?i)raw_orders", "new_in", FILES[file].replace("raw-orders", "new-in")).replace(
            "'new_in' as new_in -- new_in", "'raw_orders' as raw_orders -- raw_orders"
        )
        for file in (OBJECTS, ACTIONS, JOBS, QUERY, PROD)
    }
    assert editor.rename("new-in") == expected
    assert "state" in editor.messages[0]
    assert editor.at(name, place).definition() == [f"{OBJECTS}:6"]


def test_a_renamed_source_keeps_its_exported_schema(editor):
    lock = '{"version": 1, "dataObjects": {"raw-orders": ["id int"], "orders": ["orders int"]}}'
    editor.save({"schemas.lock": lock})
    renamed = editor.at(ACTIONS, "outputId = ord‸ers").rename("sales")
    assert renamed["schemas.lock"] == lock.replace('"orders":', '"sales":')


def test_renaming_an_output_renames_its_result(editor):
    renamed = editor.at(ACTIONS, "[tot‸als").rename("sums")
    assert renamed[ACTIONS] == FILES[ACTIONS].replace("totals", "sums").replace("sums.sql", "totals.sql")
    assert editor.at(ACTIONS, "t‸op]").rename("best")[OBJECTS] == changed(OBJECTS, '"top"', '"best"')


def test_renaming_an_action_leaves_patterns_alone(editor):
    renamed = editor.at(ACTIONS, "cle‸an {").rename("wash")
    assert renamed == {name: changed(name, "clean", "wash") for name in (ACTIONS, JOBS, PROD)}


def test_renaming_a_variable(editor):
    renamed = editor.at(OBJECTS, "${la‸ke.root}").rename("pond")
    assert renamed == {name: FILES[name].replace("lake.", "pond.") for name in (SHARED, OBJECTS, PROD)}


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        (changed(ACTIONS, "Id = orders", "Id = ord‸ers"), "totals", "exists already"),
        (changed(ACTIONS, "Id = orders", "Id = ord‸ers"), "a b", "not a valid name"),
        (changed(ACTIONS, "Id = orders", "Id = ord‸ers"), "raw_orders", "would cause an error"),
        (
            changed(ACTIONS, "Id = orders", "Id = ord‸ers").replace("[orders", '["ord""ers"'),
            "new",
            "would cause an error",
        ),
        (changed(ACTIONS, "Id = orders", "Id = ord‸ers") + "}", "new", "syntax error"),
        (changed(ACTIONS, "inputId", "inp‸utId"), "new", "neither an ID nor a variable"),
        (changed(ACTIONS, "main\n", "${SHOP_‸PIN}\n"), "new", "no config file defines"),
        (changed(ACTIONS, "Id = raw-orders", "Id = raw‸-orders").replace('"select raw', '"with fresh as (select 1 id, 2 amount) select raw'), "fresh", "something else"),
        ("own = 1\nother = [${ow‸n}, ${?SHOP_PIN}]\n" + FILES[ACTIONS], "SHOP_PIN", "something else"),
    ],
    ids=range(9),
)  # fmt: skip
def test_a_rename_that_would_break_the_config_is_refused(editor, text, name, reason):
    with pytest.raises(JsonRpcException, match=reason):
        editor.type(ACTIONS, text).rename(name)


@pytest.mark.parametrize(
    "marked",
    [
        "select t, a.t, T.x from T, u a join T_ on t = 1",
        "with t as (select * from T) select t.x from t",
        "with t (x) as (select 1) select * from t",
        "select t.x from u as t",
        "select t.x from T t",
        "select t.x from (select * from T) t",
        "select extract(year from t), x is distinct from t from (T join u), `T` order by x, t",
        "select * from u lateral view explode(a) v as x, t where x in (select x, t from T)",
        "select 'from t', \"from t\" /* from t */ from db.t, t(1)",
    ],
)
def test_a_table_is_told_from_other_names(marked):
    """The capitals mark where it is the table."""
    found = [
        name.start for name in names_in(marked) if name.role == "table" and name.table == name.text == "t"
    ]
    assert found == [capital.start() for capital in re.finditer(r"\bT\b", marked)]
