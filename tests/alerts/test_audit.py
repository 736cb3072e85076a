import json

import pytest

from tests.manual import blocks

EXAMPLE, LISTENERS = blocks("alerts.md", "hocon")


def audited(workspace, columns="runId, attemptId, component, status, rowCount"):
    table = workspace.load().sql(f"select {columns} from audit")
    return sorted(tuple(row.values()) for row in table.to_pylist())


@pytest.mark.parametrize(
    "target",
    [
        "type = CsvFileDataObject, path = audit",
        "type = ParquetFileDataObject, path = audit, partitions = [application]",
        "type = DeltaLakeTableDataObject, path = audit, table { db = default, name = audit }",
        "type = JdbcTableDataObject, connectionId = db, table { db = public, name = audit }",
    ],
)
def test_each_action_gives_a_row(workspace, project, target, request):
    connection = (
        f"connections.db {request.getfixturevalue('postgres').connection}\n" if "Jdbc" in target else ""
    )
    config = f"{connection} global.auditId = audit, dataObjects.audit {{ {target} }}"
    project(config, broken=True)
    workspace.run("main", status=1)
    project(config)
    workspace.run("main")
    assert audited(workspace) == [
        (1, 1, "export", "CANCELLED", None),
        (1, 1, "load", "FAILED", None),
        (2, 1, "export", "SUCCEEDED", 2),
        (2, 1, "load", "SUCCEEDED", 2),
    ]
    assert (
        audited(
            workspace, "(get_json_object(metrics, '$.count') = '2' and completedAt >= startedAt) is true"
        ).count((True,))
        == 2
    )


def test_rows_that_could_not_be_written_follow_with_the_next_run(workspace, project):
    project("global.auditId = audit, dataObjects.audit { type = CsvFileDataObject, path = blocked/audit }")
    blocker = workspace.write("blocked", "")
    assert "a later run will write these audit rows" in workspace.run("ids:load")
    blocker.unlink()
    workspace.run("ids:load")
    workspace.run("ids:load")
    assert audited(workspace, "runId") == [(1,), (2,), (3,)]


def test_the_example_of_the_manual(workspace, smtp):
    box = smtp()
    workspace.config(EXAMPLE + f"handlers.mail-ops {{ host = localhost, port = {box.port} }}")
    workspace.write("incoming/orders/a.csv", "id\nx\n")
    workspace.write("contacts.csv", "name\nops\n")
    workspace.run("orders", status=1)
    assert sorted(box.recipients) == [["ops@example.com"], ["sales@example.com"]]
    assert workspace.rows("failures") == [("ops", "load-orders")]
    assert audited(workspace, "component, status") == [("load-orders", "FAILED")]


def test_the_listener_of_the_manual(workspace, project):
    workspace.write("listeners.py", *blocks("alerts.md", "python"))
    project(LISTENERS)
    assert workspace.sdl("run", "-f", "ids:load").stdout.splitlines() == [
        *(f"> load {state} False" for state in ("PREPARED", "INITIALIZED", "STARTED", "SUCCEEDED")),
        "> ids:load SUCCEEDED True",
    ]


def test_a_listener_that_raises_leaves_the_run_alone(workspace, project):
    workspace.write(
        "deaf.py", "class Deaf:\n def __init__(self, options): pass\n def notify_state(self, change): 1 / 0\n"
    )
    project("global.stateListeners = [{ className = deaf.Deaf }]")
    assert "deaf.py:3: ZeroDivisionError" in workspace.run("main")
    assert len(workspace.rows("out")) == 2


def test_the_built_in_listeners(workspace, project):
    project("""
        dataObjects { audit { type = JsonFileDataObject, path = audit }, metrics { type = JsonFileDataObject, path = metrics } }
        global.stateListeners = [
          { className = io.smartdatalake.util.misc.FinalStateWriter, options.path = final }
          { className = FinalMetricsLogWriter, options { actionLogDataObjectId = audit, metricsLogDataObjectId = metrics } }
        ]""")
    workspace.run("main")
    state = json.loads((workspace.root / "final/main.1.1.json").read_text())
    assert state["isFinal"] and state["actionsState"]["export"]["state"] == "SUCCEEDED"
    assert audited(workspace, "component") == [("export",), ("load",)]
    written = workspace.load().sql("select dataObjectId, recordsWritten from metrics order by 1")
    assert written.to_pydict() == {"dataObjectId": ["mid", "out"], "recordsWritten": [2, 2]}
