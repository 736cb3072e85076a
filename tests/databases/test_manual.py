import re
from decimal import Decimal
from pathlib import Path

[EXAMPLE] = re.findall(
    r"```hocon\n(.*?)```", (Path(__file__).parents[2] / "docs/databases.md").read_text(), re.DOTALL
)


def test_the_example(workspace):
    workspace.config(EXAMPLE)
    for rows in ("1,1.50\n2,2", "2,3"):
        workspace.write("incoming/today.csv", f"id,total\n{rows}\n")
        workspace.run("orders")
    assert workspace.rows("orders") == [(1, Decimal("1.5")), (2, Decimal(3))]
