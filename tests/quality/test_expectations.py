import pytest


def expect(*blocks):
    return "expectations = [" + ", ".join(f"{{ {block} }}" for block in blocks) + "]"


def aggregate(expression, expectation, more=""):
    return f'type = SQLExpectation, name = m, aggExpression = "{expression}", expectation = "{expectation}"\n{more}'


def fraction(expectation, more=""):
    counted = 'countConditionExpression = "amount < 0"'
    return f'type = SQLFractionExpectation, name = m, {counted}, expectation = "{expectation}"\n{more}'


def query(code, more=""):
    return f'type = SQLQueryExpectation, name = m, code = "{code}", expectation = "= 1"\n{more}'


ROWS = ("1,10,2024-01-30", "2,-5,2024-01-31", "3,,2024-01-31")


@pytest.mark.parametrize(
    ("block", "metric", "passes"),
    [
        ('type = CountExpectation, name = m, expectation = "between 1 and 3"', 3, True),
        ('type = CountExpectation, name = m, expectation = "in (1, 2)"', 3, False),
        (aggregate("max(day)", ">= '2024-01-31'"), "2024-01-31", True),
        (aggregate("max(day)", "> date'2024-01-31'"), "2024-01-31", False),
        (aggregate("max(day)", "> current_date - interval 3 days"), "2024-01-31", False),
        (aggregate("max('1 or true')", "= '1'"), "1 or true", False),
        (aggregate("sum(amount * 0.1)", "= 0.5"), 0.5, True),
        (aggregate("max(9007199254740993)", "= 9007199254740992"), 9007199254740993, False),
        (aggregate("every(id > 0)", "= true"), True, True),
        (aggregate("max(double('nan'))", "< 1"), "NaN", False),
        (aggregate("max(if(id > 5, id, null))", "> 0"), None, False),
        (aggregate("max(if(id > 5, id, null))", "is null"), None, True),
        (fraction("< 0.4"), 0.3333, True),
        (fraction("= 0", "precision = 0"), 0, False),
        (fraction("= 0.5", 'globalConditionExpression = "id > 1"'), 0.5, True),
        (fraction("= 0", 'globalConditionExpression = "id > 5"'), None, False),
        ("type = UniqueKeyExpectation, name = m, key = [id, day], approximate = true", 1, True),
        ("type = UniqueKeyExpectation, name = m, key = [day]", 0.6666, False),
        ("type = UniqueKeyExpectation, name = m, key = [id, amount]", 0.6666, False),
        (query("select min(id) from %{inputViewName}"), 1, True),
        (query("select max(id) as m from out_sdltemp"), 3, False),
    ],
)
def test_metric_and_verdict(pipe, block, metric, passes):
    pipe.configure(expect(block))
    pipe.load(*ROWS, status=0 if passes else 1)
    assert pipe.metrics()["m"] == metric
    assert bool(pipe.workspace.data_files("out")) == passes


def test_a_warning_is_logged_and_the_rows_are_published(pipe):
    pipe.configure(expect(fraction("= 0", "failedSeverity = Warn")))
    output = pipe.load(*ROWS)
    assert 'DataObject~out: the expectation "m" fails' in output
    assert "rows that meet the condition (1):\n    id=2, amount=-5" in output
    assert len(pipe.pairs()) == 3


def test_a_share_that_is_too_small_shows_the_other_rows(pipe):
    pipe.configure(expect(fraction("> 0.9")))
    assert "rows that do not meet the condition (2):\n    id=1" in pipe.load(*ROWS, status=1)


def test_an_empty_delivery_is_checked(any_pipe):
    any_pipe.configure(expect('type = CountExpectation, expectation = "> 0"', aggregate("min(id)", "> 0")))
    any_pipe.load("1,1")
    output = any_pipe.load(status=1)
    assert "expected > 0, found 0" in output
    assert "expected > 0, found null" in output
    assert any_pipe.pairs() == [(1, 1)]


def test_the_scope_all_sees_the_object_after_the_write(any_pipe):
    count = 'type = CountExpectation, scope = All, expectation = "< 5"'
    total = query("select count(*) > 0 as any, 1 as m from %{inputViewName} where id = 1", "scope = All")
    any_pipe.configure(
        f"saveMode = Append, {expect(count, fraction('< 1', 'scope = All'), total.replace('name = m', 'name = q').replace('as m', 'as q'))}"
    )
    any_pipe.load("1,1", "2,2", "3,3")
    any_pipe.load("4,-4")
    metrics = any_pipe.metrics()
    assert [metrics[name] for name in ("count", "countAll", "m", "any", "q")] == [1, 4, 0.25, True, 1]
    any_pipe.load("5,5", status=1)
    assert len(any_pipe.pairs()) == 4


def test_a_key_that_repeats_a_stored_one_fails_unless_the_scope_is_job(any_pipe):
    unique = "type = UniqueKeyExpectation, name = u, key = [id]"
    any_pipe.configure(f"saveMode = Append, {expect(unique)}")
    any_pipe.load("1,1")
    assert "repeated keys (1):\n    id=1\n" in any_pipe.load("1,2", "2,2", status=1)
    any_pipe.configure(f"saveMode = Append, {expect(unique + ', scope = Job')}")
    any_pipe.load("1,2")


def test_every_partition_has_a_verdict(any_pipe):
    per_day = aggregate("sum(amount)", "> 0", "scope = JobPartition")
    any_pipe.configure(
        f"partitions = [day], {expect(per_day, 'type = CountExpectation, scope = JobPartition')}"
    )
    output = any_pipe.load(*ROWS, "4,1,2024-02-01", status=1)
    assert "in 1 of 3 partitions:\n    day=2024-01-31: -5" in output
    metrics = any_pipe.metrics()
    assert (metrics["m#2024-01-30"], metrics["count#2024-01-31"], metrics["count"]) == (10, 2, 4)


@pytest.fixture
def partitioned(pipe):
    pipe.workspace.write("src/id=01/rows.csv", "amount,day\n1,2024-01-01\n2,2024-01-01\n3,2024-01-01\n")
    (pipe.workspace.root / "src/id=2").mkdir()
    return lambda block: pipe.configure(f"partitions = [id], {expect(block)}", src="partitions = [id]")


def test_a_partition_that_was_asked_for_and_is_empty_has_a_verdict(pipe, partitioned):
    partitioned('type = CountExpectation, scope = JobPartition, expectation = "> 0"')
    output = pipe.workspace.run("ids:.*", "--partition-values", "id=01,2", status=1)
    assert "in 1 of 2 partitions:\n    id=2: 0" in output


def test_the_average_count_needs_partition_values(pipe, partitioned):
    partitioned('type = AvgCountPerPartitionExpectation, name = avg, expectation = "> 1"')
    assert '"avg" is skipped' in pipe.workspace.run()
    output = pipe.workspace.run("ids:.*", "--partition-values", "id=01,2", status=1)
    assert "expected > 1, found 1" in output
    assert pipe.metrics()["countAvgPerPartition"] == 1


@pytest.mark.parametrize(
    ("code", "found"), [("select id from out", "several"), ("select 1 where false", "none")]
)
def test_a_query_must_give_one_row(pipe, code, found):
    pipe.configure(expect(query(code)))
    assert f"must give one row, but gives {found}" in pipe.load(*ROWS, status=1)


def test_transfer_rate_and_completeness(any_pipe):
    ratios = expect("type = TransferRateExpectation", 'type = CompletenessExpectation, expectation = "<= 2"')
    keep = 'transformers = [{ type = FilterTransformer, filterClause = "amount > 0" }]'
    any_pipe.configure("saveMode = Append", action=f"{ratios}, {keep}")
    any_pipe.load("1,1", "2,2")
    output = any_pipe.load("3,3", "4,4", "5,-5", status=1)
    assert "(Action~load) the expectation" in output
    assert "2 rows in the output for 3 in the input" in output
    wanted = {"pctTransfer": 0.6666, "pctComplete": 1.3333, "count#src": 3, "count#mainInput": 3}
    wanted |= {"countAll": 4, "countAll#src": 3, "countAll#mainInput": 3}
    assert any_pipe.metrics().items() >= wanted.items()
    assert len(any_pipe.pairs()) == 2


def test_no_output_is_published_if_one_fails(pipe):
    both = """actions.load = null
        actions.load {
          type = CustomDataFrameAction, inputIds = [src], outputIds = [bad, out], mainOutputId = bad
          expectations = [{ type = TransferRateExpectation }]
          transformers = [{
            type = SQLDfsTransformer, code { out = "select * from src", bad = "select * from src where id > 1" }
          }]
        }"""
    pipe.configure(extra=both)
    pipe.load(*ROWS, status=1)
    assert pipe.metrics("bad")["pctTransfer"] == 0.6666
    assert not (pipe.workspace.data_files("out") or pipe.workspace.data_files("bad"))


def test_metrics_reach_the_conditions(pipe):
    metrics = "inputSubFeeds.out.metrics"
    successor = f"""actions.next {{
        type = CopyAction, inputId = out, outputId = bad
        executionCondition.expression = "{metrics}['m'] > 5 and {metrics}['count#mainInput'] = 1"
    }}"""
    condition = "metricsFailCondition = \"key = 'm' and value > 100\""
    pipe.configure(expect(aggregate("sum(amount)", "> 0")), action=condition, extra=successor)
    pipe.load("1,5")
    assert pipe.state("next")["state"] == "SKIPPED"
    pipe.load("1,6")
    assert pipe.state("next")["state"] == "SUCCEEDED"
    assert "MetricsCheckFailed: m = 101" in pipe.load("1,101", status=1)
    assert pipe.metrics()["m"] == 101


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ([aggregate("max(id)", "5")], "not the end of a comparison"),
        ([aggregate("max(id)", "big")], "not the end of a comparison"),
        ([aggregate("max(id)", "> 0 and < 5")], "not the end of a comparison"),
        ([aggregate("max(id)", "> amount")], 'cannot read the column "amount"'),
        ([aggregate("max(id) +", "> 0")], "syntax error"),
        ([aggregate("max(id)", "> 0", "scope = JobPartition")], "needs an object with partitions"),
        ([aggregate("max(id)", "> 0", "name = count")], "names a built-in metric"),
        ([aggregate("max(id)", "> 0"), fraction("= 0")], 'two expectations are named "m"'),
        (["type = UniqueKeyExpectation, name = u"], "has no primary key"),
        ([query("select 1 from src")], '"src" is no input of this query'),
        ([query("select 1", "scope = JobPartition")], "one of Job, All"),
    ],
)
def test_mistakes_that_lint_finds(pipe, blocks, message):
    pipe.configure(expect(*blocks))
    (problem,) = pipe.workspace.problems()
    assert message in problem


@pytest.mark.parametrize(
    ("block", "line_part"),
    [
        (aggregate("max(day)", "> 2024-01-01"), "2024-01-01"),
        (aggregate("max(id)", "+ 1"), "+ 1"),
        (aggregate("explode(array(max(id), 0))", "> 0"), "explode"),
        (aggregate("id", "> 0"), "aggExpression"),
        (aggregate("max(nope)", "> 0", "scope = All"), "nope"),
        ("type = UniqueKeyExpectation, name = u, key = [nope]", "nope"),
        (query("select 1 as a, 2 as b"), "name = m"),
    ],
)
def test_mistakes_that_init_finds(pipe, block, line_part):
    pipe.configure(expect(block))
    assert line_part in pipe.load(*ROWS, status=3)
