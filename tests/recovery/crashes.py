"""Pipelines to be killed, and what each of their objects must hold after any number of deliveries."""

import os
import signal
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import sdl
from tests.recovery.killing import Killer, Proxy

_TYPES = {
    "folder": "ParquetFileDataObject",
    "delta": "DeltaLakeTableDataObject",
    "iceberg": "IcebergTableDataObject",
    "hive": "HiveTableDataObject",
}
COMMITS = rb"(?i)\bCOMMIT\x00"
_CHANGING_REQUESTS = rb"^(?:PUT|POST|DELETE) (?!\S*(?:/lock|/running/))"


def delivery(number):
    """Each changes one key of the last, and brings a new one."""
    return [(id, number) for id in (number, number + 1)]


def appended(deliveries):
    return [row for number in range(1, deliveries + 1) for row in delivery(number)]


def merged(deliveries):
    return list(dict(appended(deliveries)).items())


def last(deliveries):
    return delivery(deliveries) if deliveries else []


class Target(NamedTuple):
    settings: str
    rows: Callable[[int], list]


class Scenario(NamedTuple):
    actions: str
    targets: dict[str, Target]
    together: bool = False
    keeps_input: bool = False
    """Earlier deliveries stay in the source."""


def _copy(name, source, target, more=""):
    return f"{name} {{ type = CopyAction, inputId = {source}, outputId = {target}\n {more} }}\n"


_APPEND = Target("saveMode = Append", appended)
_PASS_ON = _copy("pass", "a", "b")
_NEW_FILES = "executionMode.type = DataObjectStateIncrementalMode"
_CURSOR = """executionMode { type = DataFrameIncrementalMode, compareCol = v }
    transformers = [{ type = SQLDfTransformer, code = "select id + 0 as id, v from src" }]"""
_ARCHIVE = "executionMode { type = FileIncrementalMoveMode, archivePath = _done }"
_GROUP = "transaction = all"
SCENARIOS = {
    "append": Scenario(_copy("load", "src", "a") + _PASS_ON, {"a": _APPEND, "b": _APPEND}),
    "delete": Scenario(
        _copy("load", "src", "a", "deleteDataAfterRead = true") + _PASS_ON,
        {"a": _APPEND, "b": _APPEND},
        keeps_input=True,
    ),
    "archive": Scenario(_copy("load", "src", "a", _ARCHIVE), {"a": _APPEND}, keeps_input=True),
    "cursor": Scenario(_copy("load", "src", "a", _CURSOR), {"a": _APPEND}, keeps_input=True),
    "files": Scenario(_copy("load", "src", "a", _NEW_FILES), {"a": _APPEND}, keeps_input=True),
    "merge": Scenario(
        _copy("load", "src", "a", _NEW_FILES) + _PASS_ON,
        {"a": Target("saveMode = Merge", merged), "b": _APPEND},
        keeps_input=True,
    ),
    "history": Scenario(
        "load { type = HistorizeAction, inputId = src, outputId = a }", {"a": Target("", appended)}
    ),
    "overwrite": Scenario(_copy("load", "src", "a"), {"a": Target("", last)}),
    "group": Scenario(
        _copy("load", "src", "a", f"{_GROUP}, {_NEW_FILES}")
        + _copy("pass", "a", "b", _GROUP)
        + _copy("whole", "a", "c", _GROUP),
        {"a": Target("saveMode = Merge", merged), "b": _APPEND, "c": Target("", merged)},
        together=True,
        keeps_input=True,
    ),
    "outputs": Scenario(
        """load { type = CustomDataFrameAction, inputIds = [src], outputIds = [a, b]
           transformers = [{ type = SQLDfsTransformer, code { a = "select * from src", b = "select * from src" } }] }""",
        {"a": _APPEND, "b": Target("", last)},
        together=True,
    ),
}


class Case(NamedTuple):
    scenario: str
    kinds: tuple[str, ...]
    """Of each target: one of `_TYPES`, also after `s3-`, or `postgres`."""

    @classmethod
    def parse(cls, text):
        scenario, _, kinds = text.partition(":")
        return cls(scenario, tuple(kinds.split(",")))

    def __str__(self):
        return f"{self.scenario}:{','.join(self.kinds)}"


def behind(proxy, database):
    """The connection `db`, which leads through the proxy."""
    address = f":{proxy.port}/{database.name}?sslmode=disable"
    return "connections.db " + database.connection.replace(
        f":{database.server.port}/{database.name}", address
    )


class Rig(ExitStack):
    """The killer, and servers that start when a case needs them, each behind a proxy."""

    def __init__(self, folder, postgres=None, aws=None):
        super().__init__()
        self.folder, self.killer = Path(folder).resolve(), Killer()
        self.environment = {}
        self._postgres, self._aws = postgres, aws

    @cached_property
    def postgres(self):
        from tests.servers.postgres import Postgres

        server = self._postgres or self.enter_context(Postgres())
        return server, self.enter_context(Proxy(server.port, COMMITS, self.killer.step))

    @cached_property
    def aws(self):
        from tests.servers.s3 import AwsServer

        server = self._aws or self.enter_context(AwsServer())
        proxy = self.enter_context(Proxy(server.port, _CHANGING_REQUESTS, self.killer.step))
        self.enter_context(mock.patch.dict(os.environ, server.environment))
        self.environment |= {**server.environment, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy.port}"}
        return server


class Lake:
    def __init__(self, rig, case):
        self._rig, self._scenario = rig, SCENARIOS[case.scenario]
        self._kinds = dict(zip(self._scenario.targets, case.kinds, strict=True))
        self.root = rig.folder / uuid.uuid4().hex[:8]
        for name in ("src", "tmp", "feeds"):
            (self.root / name).mkdir(parents=True)
        self._bucket = rig.aws.new_bucket() if any(k.startswith("s3-") for k in case.kinds) else None
        self._database = rig.postgres[0].database() if "postgres" in case.kinds else None
        self.deliveries, self._output = 0, ""
        self.seconds = 1.0
        """Of the last run that was not killed."""
        (self.root / "feeds/app.conf").write_text(self._config())
        self._project = sdl.load(self.root / "feeds")

    def _uri(self, id):
        return f"s3://{self._bucket}/{id}" if self._kinds[id].startswith("s3-") else f"{self.root}/{id}"

    def _config(self):
        lines = [
            f'dataObjects.src {{ type = CsvFileDataObject, path = "{self.root}/src", schema = "id int, v int" }}'
        ]
        if self._database:
            lines.append(behind(self._rig.postgres[1], self._database))
        for id, kind in self._kinds.items():
            table = f"table {{ name = {id}, primaryKey = [id] }}"
            if kind == "postgres":
                is_keyed = self._scenario.targets[id] != _APPEND
                place = f"type = JdbcTableDataObject, connectionId = db, {table if is_keyed else f'table.name = {id}'}"
            else:
                place = f'type = {_TYPES[kind.removeprefix("s3-")]}, path = "{self._uri(id)}"'
                place += "" if kind.endswith("folder") else f", {table}"
            lines.append(f"dataObjects.{id} {{ {place}\n {self._scenario.targets[id].settings} }}")
        return "\n".join([*lines, f"actions {{ {self._scenario.actions} }}"])

    def deliver(self):
        self.deliveries, self._output = self.deliveries + 1, ""
        name = self.deliveries if self._scenario.keeps_input else "all"
        rows = "".join(f"{id},{value}\n" for id, value in delivery(self.deliveries))
        (self.root / f"src/{name}.csv").write_text(f"id,v\n{rows}")

    def run(self, **kill):
        """Tells whether it came to the fault."""
        arguments = ["run", "-c", "feeds", "-f", "ids:.*", "-n", "app", "--parallelism", "1"]
        arguments += ["--state-path", f"s3://{self._bucket}/state"] if self._bucket else []
        environment = {**self._rig.environment, "TMPDIR": str(self.root / "tmp")}
        status, output = self._rig.killer.run(self.root, arguments, environment, **kill)
        self._output += output
        self.expect(
            status in ((0, 1, 3) if kill.get("fills_disk") else (0, -signal.SIGKILL)),
            f"it ended with {status}",
        )
        self.expect("Traceback" not in output, "it printed a traceback")
        self.expect("exception_type" not in output, "it printed a raw error of the engine")
        return status != 0 or "the fault comes" in output

    def expect(self, holds, complaint):
        assert holds, f"{complaint}, in {self.root}:\n{self._output}"

    def _read_by_sdl(self, id):
        try:
            return [(row["id"], row["v"]) for row in self._project.read(id).to_pylist()]
        except sdl.SdlError as error:
            if self.deliveries > 1 or "there is no data" not in str(error):
                raise
            return []

    def _read_by_others(self, id):
        """None where only `sdl` is sure to see whole writes."""
        import deltalake

        if self._kinds[id] == "postgres":
            [(exists,)] = self._database.sql(f"select to_regclass('{id}')")
            return self._database.sql(f"select id, v from {id}") if exists else []
        if self._kinds[id] == "delta" and list(self.root.glob(f"{id}/_delta_log/*.json")):
            query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(self._uri(id)))
            table = query.execute("select id, v from t").read_all()
            return list(zip(table["id"].to_pylist(), table["v"].to_pylist(), strict=True))
        return None

    def _is_new(self, id, rows):
        old, new = (sorted(self._scenario.targets[id].rows(self.deliveries - back)) for back in (1, 0))
        self.expect(sorted(rows) in (old, new), f"{id} holds {sorted(rows)}, neither {old} nor {new}")
        return sorted(rows) == new

    def shows_new_data(self):
        """Fails unless each object shows the old rows or the new, and those of a transaction the same."""
        for id in self._kinds:
            if (rows := self._read_by_others(id)) is not None:
                self._is_new(id, rows)
        new = {id: self._is_new(id, self._read_by_sdl(id)) for id in self._kinds}
        self.expect(not self._scenario.together or len(set(new.values())) == 1, f"only some are new: {new}")
        return all(new.values())

    def _stored_names(self):
        names = [str(path.relative_to(self.root)) for path in self.root.rglob("*")]
        if self._bucket:
            pages = self._rig.aws.client().get_paginator("list_objects_v2").paginate(Bucket=self._bucket)
            names += [entry["Key"] for page in pages for entry in page.get("Contents", ())]
        return names

    def is_unfinished(self):
        return any(name.endswith(("/app/journal", "/app/journal/000000001")) for name in self._stored_names())

    def check_tidy(self):
        signs = ("/stage-", "/prepared", "/decisions/", "unfinished/app/", "tmp/sdl-scratch-")
        left = [name for name in self._stored_names() if any(sign in name for sign in signs)]
        left = [name for name in left if not name.startswith("tmp/") or name.endswith("/locked")]
        if self._database:
            tables = self._database.sql("select tablename from pg_tables where schemaname = 'public'")
            left += [name for (name,) in tables if name not in self._kinds and "stag" in name]
        if "delete" in self._scenario.actions or "archive" in self._scenario.actions:
            left += self.root.glob("src/*.csv")
        self.expect(not left, f"these are left: {left}")

    def crash_and_recover(self, *kills):
        """Loads one delivery: a run for each of the kills, then one that is left alone. Counts the kills."""
        self.deliver()
        for count, kill in enumerate([*kills, {}]):
            start, is_killed = time.monotonic(), self.run(**kill)
            is_new = self.shows_new_data()
            if not is_killed:
                self.expect(is_new, "the run has succeeded, but not all data is new")
                self.check_tidy()
                self.seconds = time.monotonic() - start if count == 0 else self.seconds
                return count
            if is_new and not self.is_unfinished():  # The run had ended, so the next would be a new one.
                return count + 1
        raise AssertionError("a run that was left alone was killed")


def kill_at_each_step(rig, case, first_load=False, stride=1, fills_disk=False):
    """Yields after each kill."""
    lake, step = None, 1
    while True:
        if first_load or lake is None:
            lake = Lake(rig, case)
        if not (first_load or lake.deliveries):
            lake.crash_and_recover()
        if not lake.crash_and_recover({"step": step, "fills_disk": fills_disk}):
            return
        yield
        step += stride


def kill_at_random(rig, case, random):
    """Yields after each kill, and never ends. Now and then, it kills the recovering run too."""
    lake = Lake(rig, case)
    lake.crash_and_recover()
    while True:
        kills = [{"seconds": random.uniform(0, lake.seconds)} for _ in range(random.choice([1, 1, 2]))]
        yield from range(lake.crash_and_recover(*kills))
