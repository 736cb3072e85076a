"""Common Spark SQL expressions on 10M rows: sdl's translation against direct DuckDB SQL.

Each is timed in memory, and from Parquet to Parquet as an action runs it.
"""

import time
from collections.abc import Sequence
from statistics import geometric_mean, median

import duckdb

from benchmarks.answers import fingerprint
from benchmarks.bench import Bench, BenchmarkError, draw, pick, progress
from benchmarks.report import table
from sdl.errors import SdlError
from sdl.sql.ddl import parse_schema
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.parse import parse_query
from sdl.sql.rules.helpers import Helper
from sdl.sql.settings import Settings
from sdl.sql.translate import Table, translate

_TARGET = 1.1
_INSTANT = f"(timestamp '2020-01-01' + to_seconds({draw(1, 1500 * 86400)}))"
# Name, Spark's type, and the SQL that makes the values.
_COLUMNS = [
    ("id", "bigint", "i"),
    ("n", "int", f"nullif({draw(2, 1000)}, 0)"),
    ("x", "double", f"(1 + {draw(3, 10**9)}) / 7919"),
    ("price", "decimal(10, 2)", f"{draw(4, 10**6)} * 0.01"),
    ("name", "string", f"{pick(5, 'Anna M', ' Dev P', 'Grace Hop', 'Chloé R', 'emil ')} || {draw(6, 10**5)}"),
    ("email", "string", f"'user' || i || {pick(7, '@example.com', '@mail.example.org')}"),
    ("day", "date", _INSTANT),
    ("ts", "timestamp", _INSTANT),
    ("n_text", "string", draw(8, 10**6)),
    ("price_text", "string", f"{draw(9, 10**6)} * 0.01"),
    ("day_text", "string", f"{_INSTANT}::date"),
    ("ts_text", "string", _INSTANT),
    ("tags", "array<int>", f"[{draw(10, 9)}, {draw(11, 9)}, {draw(12, 9)}][:2 + {draw(13, 2)}]"),
    ("document", "string", f"json_object('id', i, 'city', {pick(14, 'Bern', 'Genève', 'Lugano')})"),
]
# Spark's SQL, and what a DuckDB user would write for this data; None where that is the same text.
# There `ts` is a plain TIMESTAMP, which is DuckDB's fastest.
_EXPRESSIONS = {
    "upper(name)": None,
    "lower(name)": None,
    "trim(name)": None,
    "length(name)": "length(name)::int",
    "substring(email, 3, 8)": None,
    "concat(name, '-', email)": "name || '-' || email",
    "concat_ws(' ', name, email)": None,
    "replace(email, 'example', 'test')": None,
    "lpad(n_text, 10, '0')": None,
    "split(email, '@')[1]": "string_split(email, '@')[2]",
    "email like '%mail%'": None,
    "regexp_extract(email, '([0-9]+)@', 1)": None,
    "regexp_replace(name, '[0-9]+', '#')": "regexp_replace(name, '[0-9]+', '#', 'g')",
    "md5(email)": None,
    "sha2(email, 256)": "sha256(email)",
    "cast(n_text as int)": None,
    "cast(price_text as double)": None,
    "cast(price_text as decimal(10, 2))": None,
    "cast(day_text as date)": None,
    "cast(ts_text as timestamp)": None,
    "cast(id as string)": None,
    "id * 3 + n": None,
    "x / n": None,
    "price * n": "(price * n)::decimal(21, 2)",
    "round(x, 2)": None,
    "coalesce(n, 0)": None,
    "case when x > 5000 then 'high' when n in (1, 2, 3) then 'few' else 'low' end": None,
    "year(day)": "year(day)::int",
    "date_add(day, n)": "day + n",
    "datediff(day, date '2020-01-01')": "(day - date '2020-01-01')::int",
    "date_trunc('month', ts)": None,
    "date_format(ts, 'yyyy-MM-dd HH:mm')": "strftime(ts, '%Y-%m-%d %H:%M')",
    "to_date(day_text, 'yyyy-MM-dd')": "strptime(day_text, '%Y-%m-%d')::date",
    "get_json_object(document, '$.city')": "json_extract_string(document, '$.city')",
    "size(tags)": "len(tags)::int",
    "element_at(tags, 2)": "tags[2]",
    "array_contains(tags, 3)": "list_contains(tags, 3)",
    "sum(price)": "sum(price)::decimal(20, 2)",
    "avg(n)": None,
}


def run(bench: Bench) -> str:
    schema = parse_schema(", ".join(f"{name} {type}" for name, type, _ in _COLUMNS))
    values = {
        field.name: f"({sql})::{duckdb_type(field.type)}"
        for field, (_, _, sql) in zip(schema, _COLUMNS, strict=True)
    }
    values |= {"plain_ts": _INSTANT, "ts": f"make_timestamptz(epoch_us({_INSTANT}))"}
    path = bench.data("values.parquet", values, bench.scaled(10_000_000))
    output = bench.empty_folder("functions") / "result.parquet"
    rows, ratios, faults = [], [], []
    with duckdb.connect() as database:
        database.execute("set TimeZone = 'UTC'; set preserve_insertion_order = false")
        database.execute(f"create view in_file as from '{path}'; create table in_memory as from in_file")

        installed: set[Helper] = set()

        def queries(source: str, *expressions: str) -> list[str]:
            """The translated query and the direct one."""
            query = parse_query(f"select {_listed(expressions)} from t")
            translation = translate(query, {"t": Table(source, schema)}, Settings())
            for helper in translation.helpers - installed:
                helper.install(database)
                installed.add(helper)
            plain = f"select * exclude (ts, plain_ts), plain_ts as ts from {source}"
            direct = _listed([_EXPRESSIONS[spark] or spark for spark in expressions])
            return [translation.sql, f"select {direct} from ({plain})"]

        for spark in _EXPRESSIONS:
            progress(f"functions: {spark}")
            try:
                in_memory, in_file = (queries(source, spark) for source in ("in_memory", "in_file"))
                own, expected = (fingerprint(database, query) for query in in_memory)
                if own != expected:
                    raise BenchmarkError(f"{own} for sdl, but {expected} for direct SQL")
                # EXPLAIN ANALYZE computes every row and keeps none.
                times = [
                    _time(bench, database, [f"explain analyze {query}" for query in in_memory]),
                    _time(bench, database, [f"copy ({query}) to '{output}'" for query in in_file]),
                ]
            except (BenchmarkError, SdlError, duckdb.Error) as error:
                faults.append(f"- `{spark}`: {error}")
                continue
            ratios.append([own / floor for own, floor in times])
            rows.append([f"`{spark}`", *(cell for pair in times for cell in _cells(bench, *pair))])
        scalar = [spark for spark in _EXPRESSIONS if not spark.startswith(("sum(", "avg("))]
        together = _time(bench, database, [f"copy ({q}) to '{output}'" for q in queries("in_file", *scalar)])
    titles = ("In memory: sdl / direct (ms)", "Parquet to Parquet: sdl / direct (ms)")
    header = [cell for title in titles for cell in (title, "Ratio", f"Within {_TARGET}")]
    report = table(["Expression", *header], rows)
    if faults:
        raise BenchmarkError("\n".join(["these have no time", *faults, "", report]))
    means = " and ".join(f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    return (
        f"{report}\n\nThe answers agree. Geometric means of the ratios: {means}. One query with all but the "
        f"aggregates, from Parquet to Parquet: {' ms, '.join(_cells(bench, *together)[:2])}."
    )


def _listed(expressions: Sequence[str]) -> str:
    return ", ".join(f"{expression} as result{number}" for number, expression in enumerate(expressions))


def _cells(bench: Bench, own: float, floor: float) -> list[str]:
    verdict = "not judged" if bench.scale != 1 else "met" if own <= floor * _TARGET else "MISSED"
    return [f"{own * 1e3:.0f} / {floor * 1e3:.0f}", f"{own / floor:.2f}", verdict]


def _time(bench: Bench, database: duckdb.DuckDBPyConnection, statements: list[str]) -> list[float]:
    """The median seconds of each."""
    seconds: list[list[float]] = [[] for _ in statements]
    for _ in range(bench.runs):
        for statement, times in zip(statements, seconds, strict=True):
            start = time.perf_counter()
            database.execute(statement).fetchall()
            times.append(time.perf_counter() - start)
    return [median(times) for times in seconds]
