"""What only a real process shows: the start script, an installed wheel, a terminal and signals."""

import os
import pty
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]
SDL = [sys.executable, "-m", "sdl"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_the_start_script_takes_the_example_unless_given_a_config(workspace):
    run(ROOT / "startJob.sh", "--feed-sel", "download")
    assert workspace.data_files("data") == ["stg-airports/result.csv", "stg-departures/result.json"]
    workspace.sdl("new", "own")
    Path("link.sh").symlink_to(ROOT / "startJob.sh")
    again = run("sh", "link.sh", "--feed-sel", "download", "--config", "own/feeds")
    assert "own/feeds/samples" in again.stderr
    assert "Installing" not in again.stderr


def test_a_wheel_works_outside_the_checkout(workspace):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory="dist", versions=["standard"])
    zipfile.ZipFile(wheel).extractall("site")
    environment = {**os.environ, "PYTHONPATH": str(workspace.root / "site")}
    where = run(sys.executable, "-c", "import sdl; print(sdl.__file__)", env=environment).stdout
    assert where.startswith(str(workspace.root / "site"))
    run(*SDL, "new", "project", env=environment)
    run(*SDL, "run", "--feed-sel", "download,compute", env=environment, cwd="project")
    assert len(workspace.data_files("project/data/btl-distances")) == 1


def test_a_terminal_gets_a_closing_table(workspace):
    workspace.sdl("new", ".")
    screen, terminal = pty.openpty()
    environment = {**os.environ, "COLUMNS": "140", "NO_COLOR": "1"}
    process = subprocess.Popen([*SDL, "run", "-f", "download,compute"], stderr=terminal, env=environment)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert process.wait() == 0
    assert ["compute-distances", "SUCCEEDED", "btl-distances", "5", "rows"] in [
        line.split()[:5] for line in shown.decode().splitlines()
    ]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_query_and_publishes_nothing(workspace, stop):
    workspace.write("src/a.csv", "n\n" + "".join(f"{n}\n" for n in range(20_000)))
    workspace.config("""
        dataObjects { src { type = CsvFileDataObject, path = src }, dst { type = CsvFileDataObject, path = dst } }
        actions.slow { type = CopyAction, inputId = src, outputId = dst
          transformers = [{ type = SQLDfTransformer
                            code = "select max(md5(a.n || b.n || c.n)) as m from src a, src b, src c" }] }
    """)
    # Tests that are started in the background would pass on that SIGINT is ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*SDL, "run", "-f", "ids:slow"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            next(line for line in process.stderr if "Exec started" in line)
            process.send_signal(stop)
            assert process.wait(60) == 130
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()
    assert not (workspace.root / "dst").exists()


FOR_OTHER_FEATURES = {
    *("apprise", "botocore", "cryptography", "deltalake", "fastapi", "httpx", "jsonschema", "numpy"),
    *("pandas", "paramiko", "prometheus_client", "psutil", "psycopg", "pyarrow", "pydantic", "pygls"),
    *("pyhocon", "pyiceberg", "pyspark", "rich", "sqlalchemy", "sqlite3", "tenacity", "uvicorn"),
    *("sdl.dataobjects.databases", "sdl.dataobjects.tables", "sdl.engines.spark.engine", "sdl.jobs"),
    *("sdl.lineage", "sdl.lsp", "sdl.storage.stores", "sdl.web", "sqlglot.dialects.duckdb"),
}


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [
        (["lint"], {"asyncio", "ctypes", "duckdb", "filelock", "fsspec", "sdl.run.runner"}),
        (["run", "-f", "download,compute"], set()),
    ],
)
def test_a_command_loads_only_the_libraries_that_it_needs(workspace, arguments, unneeded):
    workspace.sdl("new", ".")
    report = run(sys.executable, "-X", "importtime", "-m", "sdl", *arguments).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "sqlglot" in loaded
    assert not loaded & (FOR_OTHER_FEATURES | unneeded)
