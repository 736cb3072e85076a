from decimal import Decimal

from tests.manual import blocks


def test_the_example(workspace):
    workspace.config(*blocks("databases.md", "hocon"))
    for rows in ("1,1.50\n2,2", "2,3"):
        workspace.write("incoming/today.csv", f"id,total\n{rows}\n")
        workspace.run("orders")
    assert workspace.rows("orders") == [(1, Decimal("1.5")), (2, Decimal(3))]
