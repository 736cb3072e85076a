import json

from tests.lineage.projects import copy, lint, source, sql, target
from tests.lineage.test_sensitive_columns import LISTED, ROWS, START, assert_secret_is_kept


def jdbc(database, extra=""):
    table = "type = JdbcTableDataObject, connectionId = db, table.name = t, saveMode = Append"
    return f"connections.db {database.connection}\ndataObjects.t {{\n {table}\n {extra}\n}}\n"


def test_a_table_may_have_columns_of_its_own_until_it_is_exported(workspace, postgres):
    postgres.sql("create table t (n serial, id int)")
    config = source("a", "id int") + jdbc(postgres) + copy("a", "t") + target("b")
    assert lint(workspace, config, copy("t", "b", sql("select n, nmae from t"))) == []
    assert workspace.sdl("schemas", "export").status == 0
    assert [found["typed"] for found in lint(workspace)] == ["nmae"]
    down = workspace.sdl("schemas", "export", "-D", "connections.db.url=jdbc:postgresql://127.0.0.1:1/db")
    assert (down.status, "127.0.0.1:1" in down.output) == (1, True)
    assert json.loads((workspace.root / "schemas.lock").read_text())["dataObjects"] == {
        "t": ["n int", "id int"]
    }


def test_what_a_database_says_of_a_row_is_masked(workspace, postgres):
    postgres.sql("create table t (id int, email text, pin int unique, country text check (id < 9))")
    workspace.config(START + jdbc(postgres, LISTED) + copy("people", "t"))
    for row in ("3,x,918273,CH\n", "9,secret,1,CH\n"):
        workspace.write("in/people/1.csv", ROWS + row)
        output = workspace.run("ids:.*", "--fresh", status=1)
        assert "Violation)" in output
        assert_secret_is_kept(workspace, output)
