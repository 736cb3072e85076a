from tests.manual import blocks


def test_the_example(workspace):
    [config], [error] = (blocks("quality.md", kind) for kind in ("hocon", "text"))
    workspace.config(config)
    rows = "id,amount,country\n1,1,CH\n2,2,\n3,3,DE\n4,-3.5,FR\n"
    workspace.write("incoming/orders/today.csv", rows + "5,0,FR\n")
    assert error in workspace.run(status=1)
    workspace.write("incoming/orders/today.csv", rows)
    assert '"noCountry" fails' in workspace.run()
    assert [len(workspace.rows(id)) for id in ("orders", "bad-orders")] == [3, 1]
    assert "repeated keys (3)" in workspace.run(status=1)
