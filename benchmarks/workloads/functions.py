"""Common Spark SQL expressions on 10M rows in memory: sdl's translation against direct DuckDB SQL."""

import time
from statistics import geometric_mean, median

import duckdb

from benchmarks.answers import fingerprint
from benchmarks.bench import Bench, BenchmarkError, draw, pick, progress
from benchmarks.report import table
from sdl.errors import SdlError
from sdl.sql.ddl import parse_schema
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.parse import parse_query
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
]
# Spark's SQL, and what a DuckDB user would write for this data; None where that is the same text.
# There `ts` is a plain TIMESTAMP, which is DuckDB's fastest.
_EXPRESSIONS = {
    "upper(name)": None,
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
    "sum(price)": "sum(price)::decimal(20, 2)",
    "avg(n)": None,
}


def run(bench: Bench) -> str:
    schema = parse_schema(", ".join(f"{name} {type}" for name, type, _ in _COLUMNS))
    values = {name: f"({sql})::{type}" for name, type, sql in _COLUMNS}
    path = bench.data("values.parquet", values, bench.scaled(10_000_000))
    rows, ratios, faults = [], [], []
    with duckdb.connect() as database:
        database.execute("set TimeZone = 'UTC'")
        typed = ", ".join(f"{field.name}::{duckdb_type(field.type)} as {field.name}" for field in schema)
        database.execute(f"create table t as select {typed}, ts as plain_ts from '{path}'")
        for spark, direct in _EXPRESSIONS.items():
            progress(f"functions: {spark}")
            try:
                own, floor = _time(bench, database, Table("t", schema), spark, direct or spark)
            except (BenchmarkError, SdlError, duckdb.Error) as error:
                faults.append(f"- `{spark}`: {error}")
                continue
            ratios.append(own / floor)
            verdict = "not judged" if bench.scale != 1 else "met" if own <= floor * _TARGET else "MISSED"
            rows.append(
                [f"`{spark}`", f"{own * 1e3:.0f}", f"{floor * 1e3:.0f}", f"{own / floor:.2f}", verdict]
            )
    report = table(["Expression", "sdl (ms)", "Direct (ms)", "sdl / direct", f"Within {_TARGET}"], rows)
    if faults:
        raise BenchmarkError("\n".join(["these have no time", *faults, "", report]))
    return f"{report}\n\nThe answers agree. Geometric mean of the ratios: {geometric_mean(ratios):.2f}."


def _time(
    bench: Bench, database: duckdb.DuckDBPyConnection, t: Table, spark: str, direct: str
) -> list[float]:
    """The median seconds of the translated query and of the direct one."""
    translation = translate(parse_query(f"select {spark} as result from t"), {"t": t}, Settings())
    for helper in translation.helpers:
        helper.install(database)
    plain = "select * exclude (ts, plain_ts), plain_ts as ts from t"
    queries = [translation.sql, f"select {direct} as result from ({plain})"]
    own, expected = (fingerprint(database, query) for query in queries)
    if own != expected:
        raise BenchmarkError(f"{own} for sdl, but {expected} for direct SQL")
    seconds: list[list[float]] = [[], []]
    for _ in range(bench.runs):
        for query, times in zip(queries, seconds, strict=True):
            start = time.perf_counter()
            database.execute(f"explain analyze {query}").fetchall()  # Computes every row and keeps none.
            times.append(time.perf_counter() - start)
    return [median(times) for times in seconds]
