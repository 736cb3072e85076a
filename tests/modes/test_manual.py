from tests.manual import blocks


def test_the_main_example(workspace):
    workspace.config(blocks("increments.md", "hocon")[0])
    for number, time in enumerate(["10:00", "09:00", "10:00"]):
        workspace.write(
            f"incoming/orders/{number}.csv", f"id,amount,changed\n{number},1.50,2024-05-01 {time}:00\n"
        )
        workspace.run()
    assert [row[0] for row in workspace.rows("stg-orders")] == [0, 1, 2]


def test_the_python_examples(lake, workspace):
    workspace.write("feeds/examples.py", "\n".join(blocks("increments.md", "python")))
    step = "transformers = [{ type = PythonDfTransformer, className = examples.ToMonth }]"
    lake.define(
        "CustomPartitionMode, className = examples.latest", "partitions = [dt]", "partitions = [month]", step
    )
    lake.deliver("dt=2024-01-31/a.csv", 1)
    lake.deliver("dt=2024-02-01/a.csv", 2)
    assert workspace.load().run("ids:load").actions["load"].feeds["dst"].partitions == ({"month": "2024-02"},)
    assert lake.column() == ["2"]
