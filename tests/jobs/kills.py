"""Two instances on PostgreSQL are killed at random while they work through a queue."""

import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from random import Random

import psutil

import sdl
from sdl.jobs.database import Database
from sdl.jobs.desk import Desk
from sdl.jobs.queue import Filter
from sdl.jobs.site import Site

JOBS = 6
SHARED = """
global.runner {{ database = "{url}", workers = 2, heartbeatTimeout = 20s }}
connections.db {connection}
dataObjects.one {{ type = CsvFileDataObject, path = one.csv }}
"""
JOB = """
dataObjects.first{n} {{ type = ParquetFileDataObject, path = first{n}, saveMode = Append }}
dataObjects.second{n} {{ type = JdbcTableDataObject, connectionId = db, saveMode = Append, table {{ db = public, name = second{n} }} }}
actions.stamp{n} {{
  type = CopyAction, inputId = one, outputId = first{n}, metadata.feed = feed{n}
  transformers = [{{ type = AdditionalColumnsTransformer, additionalColumns.number = "int(parameters.number)" }}]
}}
actions.pass{n} {{ type = CopyAction, inputId = first{n}, outputId = second{n}, metadata.feed = feed{n} }}
jobs.job{n} {{ feedSel = feed{n}, parameters.number = -1 }}
"""


def start():
    with open("serve.log", "a") as log:
        return subprocess.Popen([sys.executable, "-m", "sdl", "serve", "--port", "0"], stderr=log)


def kill(instance, with_workers):
    workers = psutil.Process(instance.pid).children(recursive=True) if with_workers else []
    instance.kill()
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.kill()
    instance.wait()


def run_with_kills(database, runs, seed):
    """In the working directory. Gives the number of kills, and of the starts that they have cut short."""
    Path("one.csv").write_text("x\n1\n")
    config = SHARED.format(url=database.plain_url, connection=database.connection)
    Path("application.conf").write_text(config + "".join(JOB.format(n=n) for n in range(JOBS)))
    chance, site, kills = Random(seed), Site(["application.conf"]), 0
    loaded = site.load().require_valid()
    with closing(Database(loaded.settings, site.folder)) as queue:
        desk = Desk(loaded, queue)
        for number in range(runs):
            desk.submit(f"job{number % JOBS}", {"number": str(number)})

        def ended():
            return sum(run.ended_at is not None for run in desk.history(Filter(), runs))

        instances = [start(), start()]
        try:
            while (before := ended()) < runs:
                # Only after some progress, so that a slow machine is not kept from ever finishing a run.
                deadline = time.monotonic() + 300
                while ended() == before:
                    assert time.monotonic() < deadline, Path("serve.log").read_text()[-3000:]
                    time.sleep(0.1)
                time.sleep(chance.uniform(0, 2))
                victim = chance.randrange(2)
                kill(instances[victim], with_workers=chance.random() < 0.5)
                instances[victim], kills = start(), kills + 1
        finally:
            for instance in instances:
                kill(instance, with_workers=True)
        history = desk.history(Filter(), runs + 1)
    assert [(run.id, run.message) for run in history if run.state != "SUCCEEDED"] == []
    project = sdl.load("application.conf")
    for stage in ("first", "second"):
        applied = Counter(
            n for job in range(JOBS) for n in project.read(f"{stage}{job}")["number"].to_pylist()
        )
        assert applied == Counter(range(runs)), f"{stage}: {applied - Counter(range(runs))} too often"
    return kills, sum(run.starts for run in history) - runs
