import json
from contextlib import suppress

import pytest

from sdl.lineage.columns import lineage_of
from sdl.run.columns import columns_of
from sdl.sql.ddl import parse_schema
from sdl.sql.errors import SqlError
from sdl.sql.parse import parse_query
from sdl.sql.settings import Settings
from sdl.sql.translate import Table, examine
from tests.lineage.projects import (
    KEY,
    ORDERS,
    PEOPLE,
    copy,
    join,
    python_step,
    source,
    sql,
    step,
    table,
    target,
)
from tests.sql.harness.cases import case_files, read_cases

TABLES = {"p": Table("p", parse_schema(PEOPLE)), "o": Table("o", parse_schema(ORDERS))}
START = source("people", PEOPLE) + source("orders", ORDERS)

# Each query, the sources of its columns with = for a plain copy, and after | those of its conditions.
QUERIES = """
select name, upper(email), 'email_3', typeof(salary) from p -> =p.name; p.email; ; |
select * except (tags, salary, country) from p where salary > 0 -> =p.id; =p.name; =p.email | p.salary
select o.*, name from p join o on p.id = person -> =o.id; =o.person; =o.amount; =o.day; =p.name | o.person p.id
select id from p full join o using (id) -> o.id p.id | o.id p.id
select id from p right join o using (id) -> =o.id | o.id p.id
select name from p left anti join o on amount = salary -> =p.name | o.amount p.salary
with a as (select name n, email e from p), b(x, y) as (select e, n from a) select y from b -> =p.name |
select id, salary from p union all select person, amount from o -> =o.person =p.id; =o.amount =p.salary |
select id from p except select person from o -> =p.id | o.person p.id
select id from p union all select 1L union all select person from o -> =o.person =p.id |
select upper(country), sum(salary), count(*) from p group by 1 having max(id) > 0 -> p.country; p.salary; | p.country p.id
select country, grouping(country) from p group by rollup(country, name) -> =p.country; p.country | p.country p.name
select sum(amount) filter (where id > 0) from o -> o.amount o.id |
select rank() over (partition by country order by salary + 1), id from p -> p.country p.salary; =p.id |
select name from p qualify row_number() over (order by id) = 1 order by salary -> =p.name | p.id p.salary
select salary * 2 as d, d + id from p -> p.salary; p.id p.salary |
select (select max(amount) from o where person = p.id) from p -> o.amount | o.person p.id
select exists(select * from o where person = p.id) from p -> o.person p.id | o.person p.id
select id in (select person from o) from p -> o.person p.id |
select t, id from p lateral view explode(tags) v as t -> p.tags; =p.id |
select explode(split(name, ' ')) from p -> p.name |
select x from p, lateral (select amount + salary x from o) -> o.amount p.salary |
select transform(tags, email -> concat(email, name)) from p -> p.name p.tags |
select * from (select country, name, salary from p) pivot (sum(salary) for country in ('CH')) -> =p.name; p.country p.salary | p.name
select * from (select day, id, amount from o) unpivot (v for k in (id, amount)) -> =o.day; ; =o.amount =o.id |
with recursive r(a, b) as (select id, salary from p union all select b, 0 from r) select a from r -> =p.id =p.salary |
select window.start, count(*) from o group by window(timestamp(day), '1 day') -> o.day; | o.day
select id from range(3) -> |
select to_json(struct(*)) from o -> o.amount o.day o.id o.person |
select int(trim(name)) from p where int(trim(name)) > 0 -> p.name | p.name
"""


@pytest.mark.parametrize("case", QUERIES.strip().split("\n"))
def test_the_sources_of_a_query_are_exact(case):
    query, expected = case.rsplit(" -> ", 1)
    found = examine(parse_query(query), TABLES, Settings(), traces=True)

    def name(stored):
        return f"{stored[0]}.{TABLES[stored[0]].schema.names[stored[1]]}"

    sources = [
        sorted("=" * is_copy + name(stored) for stored, is_copy in own.items()) for own in found.sources
    ]
    columns, conditions = expected.split("|")
    assert sources == [sorted(part.split()) for part in columns.split(";")]
    assert sorted(map(name, found.conditions)) == conditions.split()


def test_every_kind_of_column_in_the_sql_cases_says_what_it_is_made_of():
    """One that does not would count as made of the probe too."""
    files = [file for file in case_files() if file.parent.name == "relational"]
    cases = [case for file in files for case in read_cases(file.read_text("utf-8")) if case.is_query]
    traced = 0
    for case in cases:
        tables = {name: Table(name, parse_schema(own["schema"])) for name, own in case.tables.items()}
        with suppress(SqlError):
            query = parse_query(f"select q.* from probe, ({case.sql}\n) q")
            found = examine(query, tables | {"probe": TABLES["o"]}, Settings(), traces=True)
            assert "probe" not in {table for own in (*found.sources, found.conditions) for table, _ in own}, (
                case.sql
            )
            traced += 1
    assert traced > len(cases) / 2


def sources(workspace, config):
    workspace.config(START + config)
    survey = columns_of(workspace.load().pipeline, traces=True)
    assert not survey.problems
    [flow] = survey.flows["a"]
    return {
        name: {f"{s.name} {how.name.lower()}" for s, how in links.items()}
        for name, links in flow.sources.items()
    }


def test_built_in_transformers(workspace):
    steps = [
        sql("select id, named_struct('mail', email) as contactInfo, name, salary from people"),
        step("Deduplicate", "rankingExpression = salary, primaryKeyColumns = [id]"),
        step(
            "Columns",
            'additionalColumns.run = runId, additionalDerivedColumns.pay = "salary * 2", renamedColumns.id = key, droppedColumns = [salary]',
        ),
        step("SparkFlattenDf", ""),
        step("StandardizeColNames", ""),
        step("EncryptColumns", f"encryptColumns = [name], key = {KEY}"),
        step("DataValidation", 'rules = [{ type = RowLevelValidationRule, condition = "key > 0" }]'),
    ]
    assert sources(workspace, target("a") + copy("people", "a", *steps)) == {
        "key": {"id copied"},
        "name": {"name encrypted"},
        "run": set(),
        "pay": {"salary computed"},
        "contact_info_mail": {"email computed"},
        "errors": {"id computed"},
    }


def test_history_and_merge(workspace):
    found = sources(
        workspace, table("a") + copy("orders", "a", type="HistorizeAction", extra="validFromColumn = day")
    )
    assert found["amount"] == {"amount copied"}
    assert found["dl_ts_captured"] == found["dl_ts_delimited"] == {"day computed"}
    options = 'type = SaveModeMergeOptions, insertColumnsToIgnore = [day], insertValuesOverride.amount = "year(day)"'
    assert sources(workspace, table("a") + copy("orders", "a", extra=f"saveModeOptions {{ {options} }}")) == {
        "id": {"id copied"},
        "person": {"person copied"},
        "amount": {"amount copied", "day computed"},
    }


def test_a_python_step_may_make_anything_of_anything(workspace):
    steps = sql("select id, amount from orders"), python_step(workspace, 'outputSchema = "x int"')
    assert sources(workspace, target("a") + copy("orders", "a", *steps)) == {
        "x": {"id assumed", "amount assumed"}
    }


def test_the_command_shows_both_ways(workspace):
    workspace.config(
        START
        + target("a")
        + join(
            "people, orders",
            "a",
            "select name, amount + salary as total from people p join orders on p.id = person",
        )
        + target("b")
        + copy("a", "b", sql("select total as t from a where total > 0"))
    )
    assert workspace.sdl("lineage", "a.TOTAL").output.split("\n") == [
        "a.total int",
        "",
        "comes from",
        "  orders.amount  (computed by to-a)",
        "  people.salary  (computed by to-a)",
        "  orders.person  (condition of to-a)",
        "  people.id  (condition of to-a)",
        "",
        "goes into",
        "  b.t  (copied by to-b)",
        "  b  (condition of to-b)",
        "",
    ]
    found = json.loads(workspace.sdl("lineage", "people.salary", "--format", "json").stdout)
    assert found["upstream"] == []
    assert found["downstream"][1] == {"source": "a.total", "target": "b.t", "action": "to-b", "how": "copied"}
    for wrong, words in (("a.totl", 'did you mean "total"'), ("peple.id", '"people"'), ("a", "a.<column>")):
        outcome = workspace.sdl("lineage", wrong)
        assert (outcome.status, words in outcome.output) == (2, True)


def test_a_long_chain_of_diamonds_has_each_link_once(workspace):
    links = (
        target(f"t{n + 1}") + copy(f"t{n}", f"t{n + 1}", sql(f"select a + b a, a - b b from t{n}"))
        for n in range(60)
    )
    workspace.config(source("t0", "a int, b int") + "".join(links))
    assert len(lineage_of(workspace.load().pipeline, "t60", "a").upstream) == 2 + 4 * 59
    assert len(workspace.sdl("lineage", "t0.a").stdout.split("\n")) < 250


def test_a_known_column_is_followed_past_unknown_ones_but_gets_no_type(workspace):
    start = source("people", extra="sensitiveColumns = [pay]")
    workspace.config(start + target("a") + copy("people", "a", sql("select id, pay * 2 twice from people")))
    found = json.loads(workspace.sdl("lineage", "a.twice", "--format", "json").stdout)
    assert [(link["source"], link["how"]) for link in found["upstream"]] == [("people.pay", "computed")]
    assert found["type"] is None
