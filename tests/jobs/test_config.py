import pytest

from tests.jobs.conftest import PIPELINE


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("jobs.j { schedule.interval = 1h }", "missing setting 'feedSel' or 'steps'"),
        ("jobs.j { feedSel = mian }", 'matches no action; did you mean "main"?'),
        ("jobs.j { feedSel = main, scedule.interval = 1h }", 'did you mean "schedule"?'),
        ('jobs.j { feedSel = main, schedule.cron = "0 25 * * *" }', ':45: (Job~j) "25" is no hour'),
        ('jobs.j { feedSel = main, schedule.cron = "* * * *" }', "but this has 4"),
        ('jobs.j { feedSel = main, schedule.cron = "0 0 30 2 *" }', "no day fits"),
        ('jobs.j { feedSel = main, schedule.cron = "*/90 * * * *" }', "use an interval"),
        ('jobs.j { feedSel = main, schedule.cron = "0 0 0 1 * MON" }', "not both"),
        ('jobs.j { feedSel = main, schedule.cron = "0 0 0 * * 1-5" }', "1 is Sunday in Quartz"),
        (
            'jobs.j { feedSel = main, schedule { cron = "@daily", timeZone = Europe/Zuerich } }',
            '"Europe/Zurich"',
        ),
        ('jobs.j { feedSel = main, schedule { cron = "@daily", interval = 1h } }', "not both"),
        ("jobs.j { feedSel = main, schedule.interval = 15 }", "is no duration"),
        ("jobs.j { feedSel = main, schedule.interval = 0s }", "at least a second"),
        ('jobs.j { feedSel = main, partitionValues = "dt=1" }', '"dt" is no partition column'),
        ('jobs.j { feedSel = main, partitionValuesExpression = "dueTime" }', "must give a array<map"),
        ("jobs.j { feedSel = main, master = nowhere }", "is no Spark master"),
        ("jobs.j { feedSel = main, onFailure = [nobody] }", "key not found: Handler~nobody"),
        ("jobs.j { steps = [k] }", "key not found: Job~k"),
        ("jobs { j.steps = [k], k.steps = [j] }", "the steps form a cycle"),
        ("jobs { j { steps = [k], type = ingest }, k.feedSel = main }", "give it to the steps"),
        ("global.runner { workers = 8, databasePoolSize = 8 }", "8 connections are too few for 8 workers"),
        ("global.runner { heartbeatInterval = 10s, heartbeatTimeout = 15s }", "twice the heartbeatInterval"),
        ("global.runner.enginePools.sparc = 1", '"sparc" is no engine'),
        ('global.runner.database = "mysql://h/db"', "must be PostgreSQL"),
        ("global.runner.cleanUp.interval = R5/PT1H", "write R/PT1H"),
        ("global.runner.operatorToken = short", "at least 16 characters"),
    ],
)
def test_mistakes_are_found_in_validation(workspace, text, problem):
    workspace.config(PIPELINE + text)
    (found,) = workspace.problems()
    assert problem in found and found.startswith("feeds/app.conf:")


def test_a_parameter_is_never_sql(workspace):
    workspace.write("in/a.csv", "id\n1\n")
    workspace.config(
        PIPELINE
        + """actions.load.transformers = [{
        type = SQLDfTransformer, code = "select id -%{n} as id from src", runtimeOptions.n = "parameters.n" }]"""
    )
    assert "must be a number" in workspace.run("main", "--param", "n=1 as x, 2", status=3)
    workspace.run("main", "--param", "n=-2")
    assert workspace.rows("out") == [(3,)]
