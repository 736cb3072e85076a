"""Asks real Spark for its answers.

An answer has `columns` and `rows`, or else `error`. An expression's answer has `values` for rows,
and `fails` lists the rows on which it fails.
"""

import json
import os
import re
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.sql.harness.values import arrow_table, plain_atom

SPARK_OPTIONS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.ui.retainedExecutions": "1",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


class Oracle:
    def __init__(self, folder):
        from pyspark.sql import SparkSession

        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        options = {**SPARK_OPTIONS, "spark.sql.warehouse.dir": str(folder)}
        self.spark = SparkSession.builder.config(map=options).getOrCreate()
        self.views = {}

    def close(self):
        self.spark.stop()

    def ask(self, question):
        """The answer in ANSI mode, with the other mode's under `legacy` if it differs."""
        for name, table in question["tables"].items():
            if self.views.get(name) != table:
                self._frame(table).createOrReplaceTempView(name)
                self.views[name] = table
        self.spark.conf.set("spark.sql.session.timeZone", question["zone"])
        answer, legacy = (self._answer(question, ansi) for ansi in (True, False))
        return answer if legacy == answer else {**answer, "legacy": legacy}

    def _frame(self, table):
        return self.spark.createDataFrame(arrow_table(table), table["schema"])

    def _answer(self, question, ansi):
        from py4j.protocol import Py4JJavaError
        from pyspark.errors import PySparkException

        self.spark.conf.set("spark.sql.ansi.enabled", ansi)
        try:
            if question["is_query"]:
                frame = self.spark.sql(question["sql"])
                return {"columns": _columns(frame), "rows": _rows(frame)}
            return self._evaluate(question["sql"], *question["tables"])
        except (PySparkException, Py4JJavaError) as error:
            condition = re.search(r"\[([A-Z_.0-9]+)\]", str(error))
            return {"error": condition[1] if condition else str(error).strip().split("\n")[0][:80]}

    def _evaluate(self, expression, view):
        """Catalyst's TryEval gives null on the rows that fail, and leaves the others their answer."""
        from pyspark.sql.classic.column import Column

        columns = _columns(self.spark.sql(f"SELECT {expression} FROM {view}"))
        sql = self.spark._jvm.org.apache.spark.sql
        parsed = self.spark._jsparkSession.sessionState().sqlParser().parseExpression(f"array({expression})")
        guarded = sql.classic.ExpressionUtils.column(sql.catalyst.expressions.TryEval(parsed))
        table = self.spark.table(view).select(Column(guarded).alias("v"))
        results = [row[0] for row in _rows(table)]
        if "map" in expression.lower():
            # After a failure, Spark's map builder still holds that row's keys; a new query has a new one.
            for index in range(1, len(results)):
                if results[index - 1] is None:
                    rest = self._frame({**self.views[view], "rows": self.views[view]["rows"][index:]})
                    results[index:] = [row[0] for row in _rows(rest.select(Column(guarded).alias("v")))]
        answer = {"columns": columns, "values": [result and result[0] for result in results]}
        fails = [index for index, result in enumerate(results) if result is None]
        return {**answer, "fails": fails} if fails else answer


def _columns(frame):
    return [[field.name, field.dataType.simpleString()] for field in frame.schema]


def _rows(frame):
    kinds = [field.dataType for field in frame.schema]
    names = [f"c{index}" for index in range(len(kinds))]
    portable = [
        _portable(f"CAST({name} AS {_by_position(kind)})" if "struct<" in kind.simpleString() else name, kind)
        for name, kind in zip(names, kinds, strict=True)
    ]
    if portable != names:
        frame = frame.toDF(*names).selectExpr(*portable)
    return [list(map(_plain, row, kinds)) for row in frame.collect()]


def _by_position(kind):
    """The type with its fields named f0, f1, …, since real names may repeat."""
    match kind.typeName():
        case "array":
            return f"array<{_by_position(kind.elementType)}>"
        case "map":
            return f"map<{_by_position(kind.keyType)},{_by_position(kind.valueType)}>"
        case "struct":
            return (
                f"struct<{','.join(f'f{i}:{_by_position(field.dataType)}' for i, field in enumerate(kind))}>"
            )
    return kind.simpleString()


def _portable(sql, kind):
    """SQL for the value in a form that reaches Python unharmed, whatever its year or time zone."""
    match kind.typeName():
        case "date":
            return f"unix_date({sql})"
        case "timestamp":
            return f"unix_micros({sql})"
        case "timestamp_ntz":
            return f"timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', {sql})"
        case "yearmonthinterval":
            return f"CAST(CAST({sql} AS INTERVAL MONTH) AS INT)"
        case "daytimeinterval":
            return f"CAST(CAST(CAST({sql} AS INTERVAL SECOND) AS DECIMAL(25,6)) * 1000000 AS BIGINT)"
        case "interval":
            return f"CAST({sql} AS STRING)"
        case "array":
            item = _portable("x", kind.elementType)
            return sql if item == "x" else f"transform({sql}, x -> {item})"
        case "map":
            pair = f"{_portable('x.key', kind.keyType)}, {_portable('x.value', kind.valueType)}"
            return f"transform(map_entries({sql}), x -> struct({pair}))"
        case "struct":
            fields = ", ".join(_portable(f"{sql}.f{i}", field.dataType) for i, field in enumerate(kind))
            return f"if({sql} IS NULL, NULL, struct({fields}))"
    return sql


def _plain(value, kind):
    if value is None:
        return None
    match kind.typeName():
        case "array":
            return [_plain(item, kind.elementType) for item in value]
        case "map":
            return [[_plain(key, kind.keyType), _plain(item, kind.valueType)] for key, item in value]
        case "struct":
            return [_plain(item, field.dataType) for item, field in zip(value, kind, strict=True)]
        case "decimal":
            return f"{value:.{kind.scale}f}"
    return plain_atom(value, kind.typeName())


def serve(oracle, port):
    """Keeps one Spark running for many recordings, on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = json.dumps(oracle.ask(question))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answer.encode())

        def log_message(self, *_):
            pass

    HTTPServer(("127.0.0.1", port), Handler).serve_forever()


class ServedOracle:
    def __init__(self, port):
        self.port = port

    def ask(self, question):
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("POST", "/", json.dumps(question))
        return json.load(connection.getresponse())

    def close(self):
        """The server is left running for the next recording."""


def open_oracle(folder):
    """The one that `record --serve` keeps running, if SDL_SPARK_PORT names it; otherwise a new Spark."""
    port = os.environ.get("SDL_SPARK_PORT")
    return ServedOracle(int(port)) if port else Oracle(folder)
