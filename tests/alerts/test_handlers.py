import json

import pytest

import sdl
from sdl.run.housekeeping import Housekeeper
from sdl.run.journal import Journal
from sdl.run.watch import dispatch
from tests.servers import free_port


def outcomes(hook):
    return sorted((post["component"], post["status"], post["phase"]) for post in hook.posts)


def test_success_gives_the_facts(workspace, project, hook):
    project(
        hook.handler + "global { onSuccess = [hook], onFailure = [hook] }, actions.load.onSuccess = [hook]"
    )
    workspace.run("main")
    assert outcomes(hook) == [("load", "SUCCEEDED", "Exec"), ("main", "SUCCEEDED", "Exec")]
    action, run = sorted(hook.posts, key=lambda post: post["component"])
    assert (action["rowCount"], action["metrics"]["records_written"], run["rowCount"]) == (2, 2, 4)
    assert run["startedAt"] < action["startedAt"] < action["completedAt"] < run["completedAt"]
    assert 0 <= action["duration"] <= run["duration"]
    assert "SUCCEEDED export, 2 rows" in run["text"] and "Run 1, attempt 1 of main" in run["text"]


@pytest.mark.parametrize(
    ("fault", "phase", "status", "cause"),
    [
        ("dataObjects.mid.path = feeds/app.conf/x", "Prepare", 3, "is a file"),
        (
            'actions.load.transformers = [{ type = FilterTransformer, filterClause = "nme > 1" }]',
            "Init",
            3,
            "nme",
        ),
        ("", "Exec", 1, '"two"'),
    ],
)
def test_a_failure_in_any_phase_gives_one_alert(workspace, project, hook, fault, phase, status, cause):
    project(
        f"{hook.handler} global.onFailure = [hook], actions.load.onFailure = [hook]\n{fault}", broken=True
    )
    workspace.run("ids:load", status=status)
    assert outcomes(hook) == [("load", "FAILED", phase)]
    assert cause in hook.posts[0]["message"]


def test_retries_give_no_alerts_of_their_own(workspace, project, hook):
    workspace.write(
        "flaky.py",
        """
        from sdl.errors import TransientError
        def transform(df):
            if len(df):
                raise TransientError("busy")
            return df
        """,
    )
    project(f"""{hook.handler} actions.load {{
        onFailure = [hook], retry {{ attempts = 3, delay = 1ms }}
        transformers = [{{ type = PythonDfTransformer, className = flaky.transform }}] }}""")
    assert "in try 3" in workspace.run("main", status=1)
    assert [(post["status"], post["tries"]) for post in hook.posts] == [("FAILED", 3)]


def test_one_broken_source_of_many_actions_gives_one_alert(workspace, project, hook):
    project(f"""{hook.handler} dataObjects.src {{ path = missing, schema = null }}, actions.export.inputId = src
        actions {{ load.onFailure = [hook], export.onFailure = [hook] }}""")
    workspace.run("main", status=3)
    assert len(hook.posts) == 1


@pytest.mark.parametrize("is_down", [True, False])
def test_one_database_of_many_tables_gives_one_alert(workspace, project, hook, postgres, is_down):
    port = free_port() if is_down else postgres.server.port
    tables = (
        f"dataObjects.{id} {{ type = JdbcTableDataObject, connectionId = db, table.name = {id} }}\n"
        f"actions.{id} {{ type = CopyAction, inputId = src, outputId = {id}, onFailure = [hook] }}\n"
        for id in "ab"
    )
    project(f"""{hook.handler} global {{ onFailure = [hook], retry.attempts = 1 }}
        connections.db {{ type = JdbcTableConnection, url = "postgresql://u:wrong@127.0.0.1:{port}/postgres" }}
        {"".join(tables)}""")
    assert "FAILED=2" in workspace.run("ids:a|b", status=3)
    assert outcomes(hook) == [("a", "FAILED", "Prepare")]


def test_a_resumed_run_has_the_facts_of_its_earlier_attempts(workspace, project, hook):
    alert = hook.handler + 'global.onSuccess = [hook], handlers.hook.subject = "%{actions.load.rowCount}"\n'
    project(alert + 'dataObjects.out.constraints = [{ name = c, expression = "id > 5" }]')
    workspace.run("main", status=1)
    project(alert)
    workspace.run("main", "--resume")
    assert [(post["subject"], post["rowCount"], post["attemptId"]) for post in hook.posts] == [("2", 4, 2)]


@pytest.mark.parametrize(("owner", "step"), [(Journal, "note_outcome"), (Housekeeper, "after_write")])
def test_a_success_is_told_of_once_if_the_run_stops_after_the_commit(
    workspace, project, hook, monkeypatch, owner, step
):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    project(f"""{hook.handler} dataObjects.mid.saveMode = Append, actions.load.onSuccess = [hook]
        global {{ onSuccess = [hook], auditId = audit }}
        dataObjects.audit {{ type = CsvFileDataObject, path = audit }}""")
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, interrupt)
        patch.setattr(dispatch, "_GRACE_SECONDS", 120)
        workspace.run("ids:load", status=130)
    workspace.run("ids:load")
    assert outcomes(hook) == [("ids:load", "SUCCEEDED", "Exec"), ("load", "SUCCEEDED", "Exec")]
    audited = workspace.load().sql("select rowCount from audit where status = 'SUCCEEDED'")
    assert audited["rowCount"].to_pylist() == [2]


def test_a_rerun_with_nothing_left_to_do_knows_its_attempt(workspace, project, hook, monkeypatch):
    project(hook.handler + "global.onSuccess = [hook]")
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "remove", lambda journal: None)
        workspace.run("main")
    workspace.run("main", "--resume")
    assert [(post["attemptId"], post["phase"], post["rowCount"]) for post in hook.posts[1:]] == [
        (2, "Exec", 4)
    ]


def own_handler(workspace, body):
    workspace.write(
        "own.py",
        f"""
        import sys, time
        from sdl.handlers.base import Handler
        class Own(Handler, frozen=True, kw_only=True):
            def handle(self, occasion):
                {body}
        """,
    )
    return "handlers.own.type = own.Own, global.onSuccess = [own]\n"


def test_a_handler_that_exits_has_failed(workspace, project):
    project(own_handler(workspace, "sys.exit(3)"))
    assert "(Handler~own) it has called exit(3)" in workspace.run("main")


def test_an_interrupt_does_not_wait_for_a_handler_that_hangs(workspace, project, monkeypatch):
    monkeypatch.setattr("sdl.run.watch.dispatch._GRACE_SECONDS", 0.1)
    project(own_handler(workspace, "time.sleep(600)"))
    wait = dispatch.wait

    def interrupted(futures, timeout=None):
        if timeout is None:
            raise KeyboardInterrupt
        wait(futures, timeout)

    monkeypatch.setattr(dispatch, "wait", interrupted)
    assert "Handler~own failed: interrupted" in workspace.run("main", status=130)
    assert "CANCELLED in handlers" in workspace.sdl("runs", "show").output


def test_a_missing_secret_is_alerted(workspace, project, hook):
    project(hook.handler + 'global.onFailure = [hook], dataObjects.src.path = "###ENV#NO_SUCH_PATH###"')
    workspace.run("main", status=3)
    assert "NO_SUCH_PATH is not set" in hook.posts[0]["message"]


def test_a_handler_without_its_secret_stops_the_run_and_the_others_tell(workspace, project, hook):
    project(
        hook.handler
        + 'handlers.other { type = WebhookAlert, url = "###ENV#NO_HOOK###" }, global.onFailure = [other, hook]'
    )
    assert "NO_HOOK is not set" in workspace.run("main", status=3)
    assert hook.posts[0]["runId"] is None and "A run of main" in hook.posts[0]["text"]
    assert len(hook.posts) == 1 and not (workspace.root / "mid").exists()


def test_a_state_folder_that_cannot_be_written_is_alerted(workspace, project, hook):
    project(hook.handler + "global.onFailure = [hook]")
    workspace.run("main", "--state-path", "in/a.csv", status=3)
    assert "cannot write the run's record" in hook.posts[0]["message"]


def test_a_dry_run_calls_nobody(workspace, project, hook):
    project(hook.handler + "global { onFailure = [hook], onSuccess = [hook] }")
    workspace.run("main", "--test", "dry-run")
    workspace.run("main", "--test", "dry-run", "-D", "dataObjects.mid.path=feeds/app.conf/x", status=3)
    assert hook.posts == [] and not (workspace.root / ".sdl").exists()


def test_a_failing_handler_never_hides_the_first_error(workspace, project, hook):
    dead = f'handlers.dead {{ type = WebhookAlert, url = "http://127.0.0.1:{free_port()}/x" }}\n'
    project(dead + hook.handler + "global.onFailure = [dead, hook]", broken=True)
    with pytest.raises(sdl.RunFailed) as caught:
        workspace.load().run("main")
    assert '"two"' in str(caught.value) and "webhook" not in str(caught.value)
    assert [error.owner for error in caught.value.result.side_errors] == ["Handler~dead"]
    assert len(hook.posts) == 1


def test_a_handler_that_fails_after_a_success_is_alerted(workspace, project, hook):
    project(
        hook.handler
        + """
        handlers.tidy { type = CleanUp, actionIds = [drop] }
        dataObjects { gone { type = CsvFileDataObject, path = gone }, bin { type = CsvFileDataObject, path = bin } }
        actions.drop { type = CopyAction, inputId = gone, outputId = bin }
        global { onSuccess = [tidy], onFailure = [hook] }"""
    )
    assert "Handler~tidy" in workspace.run("main")
    assert outcomes(hook) == [("main", "FAILED", "Handlers")]
    assert "DataObject~gone" in hook.posts[0]["message"]


def test_clean_up_gets_facts_and_parameters_as_values(workspace, project):
    workspace.write("one.csv", "n\n1\n")
    workspace.write(
        "shared.conf",
        "handlers.tidy { type = CleanUp, actionIds = [note], parameters { why = none, who = ops } }",
    )
    project(
        """include "../shared.conf"
        dataObjects { one { type = CsvFileDataObject, path = one.csv }, notes { type = CsvFileDataObject, path = notes } }
        actions.load.onFailure = [{ id = tidy, parameters.why = "it's %{broken}" }]
        actions.note { type = CopyAction, inputId = one, outputId = notes, transformers = [{
          type = SQLDfTransformer, code = "select '%{c}' c, '%{why}' why, '%{who}' who from one"
          runtimeOptions { c = "parameters.component || ' ' || parameters.status", why = "parameters.why", who = "parameters.who" } }] }""",
        broken=True,
    )
    output = workspace.run("main", status=1)
    assert workspace.rows("notes") == [("load FAILED", "it's %{broken}", "ops")]
    assert "Run failed" in output.splitlines()[-1]


def test_templates(workspace, project, hook):
    project(
        hook.handler
        + """
        handlers.hook { parameters.level = low, headers.X-Key = k3y-value
          body { text = "%{level}: \\"%{component}\\" %{actions.load.rowCount} %{metrics.count} %{metrics.none}.", card.run = "%{runId}" } }
        actions.export.onSuccess = [hook, { id = hook, parameters.level = high }]"""
    )
    workspace.run("main")
    assert sorted(hook.posts, key=json.dumps) == [
        {"text": f'{level}: "export" 2 2 .', "card": {"run": "1"}} for level in ("high", "low")
    ]
    assert hook.headers["X-Key"] == "k3y-value"


def test_a_handler_of_ones_own(workspace, project):
    workspace.write(
        "own_handlers.py",
        """
        from pathlib import Path
        from sdl.handlers.base import Handler

        class Touch(Handler, frozen=True, kw_only=True):
            file: str
            def handle(self, occasion):
                Path(self.file).write_text(str(occasion.facts.row_count))
        """,
    )
    project("handlers.touch { type = own_handlers.Touch, file = done }, actions.load.onSuccess = [touch]")
    workspace.run("main")
    assert (workspace.root / "done").read_text() == "2"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("global.onFailure = [hok]", 'key not found: Handler~hok; did you mean "hook"?'),
        ("actions.load.onFailure = hook", "must be a list"),
        ("global.onFailure = [{ id = hook, parameters.level = 1 }]", 'Handler~hook has no parameter "level"'),
        ('handlers.hook.subject = "%{rowcount}"', 'unknown token %{rowcount}; did you mean "rowCount"?'),
        (
            'handlers.hook.message = "%{actions.lod.status}"',
            'key not found: Action~lod; did you mean "load"?',
        ),
        ("handlers.hook.parameters.status = x", "would hide the fact"),
        ('handlers.hook.url = "example.com/hook"', "must start with http"),
        (
            'handlers.m { type = EmailAlert, host = h, from = "a@b", to = ["c@d, e@f"] }',
            "is no email address",
        ),
        ('handlers.m { type = EmailAlert, host = "h:25", from = "a@b", to = ["c@d"] }', "a name alone"),
        ("handlers.s { type = SnsAlert, topicArn = ops }", "is no ARN of a topic"),
        ('handlers.c { type = ChatAlert, url = "slak://a/b/c" }', "apprise knows no service"),
        ("handlers.c { type = CleanUp, actionIds = [lod] }", "key not found: Action~lod"),
        ("global.auditId = nowhere", "key not found: DataObject~nowhere"),
        ("global.stateListeners = [{ className = no.Such }]", 'module "no" not found'),
        (
            "global.stateListeners = [{ className = FinalStateWriter }]",
            "the options of FinalStateWriter are path",
        ),
        (
            "global.stateListeners = [{ className = FinalMetricsLogWriter, options.actionLogDataObjectId = x }]",
            "DataObject~x",
        ),
    ],
)
def test_mistakes_are_found_in_validation(workspace, project, text, problem):
    project('handlers.hook { type = WebhookAlert, url = "http://127.0.0.1/h" }\n' + text)
    (found,) = workspace.problems()
    assert problem in found and found.startswith("feeds/app.conf:")
