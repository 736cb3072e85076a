"""Runs a case's translation on DuckDB, and says how it differs from Spark's answer."""

import json
from datetime import UTC, datetime

import duckdb

from sdl.sql.ddl import parse_schema
from sdl.sql.duckdb_names import duckdb_type, quote_name
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.parse import parse_expression, parse_query
from sdl.sql.settings import Settings
from sdl.sql.translate import Table, translate, translate_expression
from tests.sql.harness.values import arrow_table, plain_rows, same

NOW = datetime(2024, 5, 17, 10, 30, 15, 123456, UTC)
BROKEN_SQL = (
    duckdb.BinderException,
    duckdb.ParserException,
    duckdb.CatalogException,
    duckdb.InternalException,
)
REFUSED = "is not supported by the embedded engine"


class Failed(str):
    """The message of a query that failed while it ran."""


class Failure(str):
    """A difference in which one engine fails and the other answers."""


class Embedded:
    def __init__(self):
        config = {"threads": 1, "autoinstall_known_extensions": False}
        self.connection = duckdb.connect(config=config)
        self.connection.execute("SET TimeZone = 'UTC'")
        self.tables = {}
        self.helpers = set()

    def differences(self, case, answer):
        """One line for each way in which the case is not answered as it should be."""
        modes = [("ANSI", answer, True), ("legacy", answer.get("legacy", answer), False)]
        return [
            type(line)(f"{mode}: {line}")
            for mode, *given in modes
            for line in self._differences(case, *given)
        ]

    def translation(self, case, ansi=True):
        settings = Settings(ansi=ansi, time_zone=case.zone, now=NOW)
        tables = {name: self._table(table) for name, table in case.tables.items()}
        if case.is_query:
            translation = translate(parse_query(case.sql), tables, settings)
        else:
            translation = translate_expression(parse_expression(case.sql), tables["t"].schema, settings)
        for helper in translation.helpers - self.helpers:
            helper.install(self.connection)
            self.helpers.add(helper)
        return translation

    def _table(self, table):
        key = json.dumps(table)
        if key not in self.tables:
            name, schema = f"_sdl_{len(self.tables)}", parse_schema(table["schema"])
            columns = ", ".join(
                f"CAST({quote_name(f.name)} AS {duckdb_type(f.type)}) AS {quote_name(f.name)}" for f in schema
            )
            self.connection.register("given", arrow_table(table))
            self.connection.execute(f"CREATE TABLE {name} AS SELECT {columns} FROM given")
            self.tables[key] = Table(name, schema)
        return self.tables[key]

    def _differences(self, case, answer, ansi):
        try:
            translation = self.translation(case, ansi)
        except SqlError as error:
            is_expected = case.expect == "refusal" and isinstance(error, Unsupported)
            always_fails = "error" in answer or len(answer.get("fails", ())) == len(answer.get("values", [0]))
            return [] if is_expected or always_fails else [Failure(f"refused: {error}")]
        if case.expect == "refusal":
            return ["is not refused"]
        try:
            return (self._compare_query if case.is_query else self._compare_expression)(
                case, translation, answer
            )
        except BROKEN_SQL as error:
            return [f"DuckDB rejects the SQL: {str(error)[:300]}"]

    def _run(self, sql, data_types):
        """The rows, or the failure."""
        try:
            table = self.connection.sql(sql).to_arrow_table()
        except BROKEN_SQL:
            raise
        except duckdb.Error as error:
            return Failed(str(error)[:200])
        return plain_rows(table, data_types)

    def _compare_query(self, case, translation, answer):
        rows = self._run(
            f"WITH q AS ({translation.sql}) SELECT * FROM q", [f.type for f in translation.schema]
        )
        if "error" in answer:
            return _must_fail(rows, f"Spark fails with {answer['error']}")
        columns = [[field.name, str(field.type)] for field in translation.schema]
        if columns != answer["columns"]:
            return [f"columns are {columns}, not {answer['columns']}"]
        if isinstance(rows, Failed):
            return [] if case.expect == "same or refusal" and REFUSED in rows else [f"fails: {rows}"]
        expected = answer["rows"]
        if not translation.ordered:
            rows, expected = sorted(rows, key=row_order), sorted(expected, key=row_order)
        return [] if case.expect == "same type" or same(rows, expected) else [f"got {rows}, not {expected}"]

    def _compare_expression(self, case, translation, answer):
        table = case.tables["t"]
        select = f"SELECT {translation.sql} FROM {self._table(table).relation}"

        def run(indexes):
            return self._run(f"{select} WHERE rowid IN ({', '.join(map(str, indexes))})", [translation.type])

        if "error" in answer:
            rows = self._run(select, [translation.type])
            return _must_fail(rows, f"Spark fails with {answer['error']}")
        found = []
        if [[translation.name, str(translation.type)]] != answer["columns"]:
            found.append(f"column is {[translation.name, str(translation.type)]}, not {answer['columns'][0]}")
        actual = self.connection.sql(select).types[0]
        if actual != self.connection.sql(f"SELECT CAST(NULL AS {duckdb_type(translation.type)})").types[0]:
            return [*found, f"the SQL gives {actual}, not {duckdb_type(translation.type)}"]
        fails = answer.get("fails", [])
        good = [index for index in range(len(table["rows"])) if index not in fails]
        together = run(good) if good else []
        for position, index in enumerate(good):
            result = run([index]) if isinstance(together, Failed) else [together[position]]
            if isinstance(result, Failed):
                is_right = case.expect == "same or refusal" and REFUSED in result
            else:
                result = result[0][0]
                is_right = case.expect == "same type" or same(result, answer["values"][index])
            if not is_right:
                line = f"on {table['rows'][index]}: got {result!r}, not {answer['values'][index]!r}"
                found.append(Failure(line) if isinstance(result, Failed) else line)
        if isinstance(together, Failed) and not found and REFUSED not in together:
            found.append(Failure(f"fails on all rows together, though on no single one: {together}"))
        for index in fails:
            found += _must_fail(run([index]), f"on {table['rows'][index]}: Spark fails")
        return found


def _must_fail(rows, reason):
    return [] if isinstance(rows, Failed) else [Failure(f"{reason}, but got {rows}")]


def row_order(row):
    return json.dumps(json.loads(json.dumps(row), parse_float=lambda text: float(f"{float(text) + 0:.9g}")))
