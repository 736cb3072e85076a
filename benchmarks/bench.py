"""The options of one invocation, and its work folder: seeded data and the peers' environments."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb

REQUIREMENTS = Path(__file__).parent / "requirements"
INTERFACES = ("cli", "api", "runner")


class BenchmarkError(Exception):
    """A tool failed or gave another answer, so its time would mean nothing."""


class Overlong(BenchmarkError):
    """A run was ended at its limit of time."""


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def draw(salt: int, below: int) -> str:
    """SQL for a number from 0 up to `below`. It depends on the row number `i`, and not on threads."""
    return f"(hash(i * 64 + {salt}) % {below})::bigint"


def pick(salt: int, *values: str) -> str:
    return f"{list(values)}[1 + {draw(salt, len(values))}]"


class Selection(NamedTuple):
    """The part of `wide` to run."""

    only: str = ""
    interfaces: Sequence[str] = INTERFACES
    sizes: Sequence[str] = ("small", "usual", "large")
    hold: bool = False


class Bench(NamedTuple):
    work: Path
    runs: int
    scale: float
    tools: list[str]
    """Empty for all."""
    selection: Selection = Selection()

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def empty_folder(self, name: str) -> Path:
        folder = self.work / "runs" / name
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        return folder

    def data(self, file_name: str, columns: dict[str, str], rows: int) -> Path:
        """A CSV or Parquet file, alone in a folder and made once. Columns are SQL on the row number `i`."""
        select = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
        query = f"select {select} from range({rows}) numbers(i)"
        digest = hashlib.sha256(query.encode()).hexdigest()[:12]
        path = self.work / "data" / f"{Path(file_name).stem}-{digest}" / file_name
        if not path.exists():
            progress(f"making {path}")
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = self.work / "data" / file_name
            with duckdb.connect() as database:
                database.execute(f"copy ({query}) to $path", {"path": str(unfinished)})
            unfinished.rename(path)
        with path.open("rb") as file:  # Or the first tool alone would wait for the disk.
            while file.read(1 << 24):
                pass
        return path

    def environment(self, peer: str) -> Path:
        """The `bin` folder of an environment that holds requirements/PEER.txt."""
        wanted = REQUIREMENTS / f"{peer}.txt"
        folder = self.work / "envs" / peer
        installed = folder / "requirements.txt"
        if not installed.exists() or installed.read_text() != wanted.read_text():
            progress(f"installing {peer}")
            python = folder / "bin" / "python"
            if shutil.which("uv"):
                create = ["uv", "venv", "--quiet", "--clear", "--python", sys.executable]
                install = ["uv", "pip", "install", "--compile-bytecode", "--python", str(python)]
            else:
                create = [sys.executable, "-m", "venv", "--clear"]
                install = [str(python), "-m", "pip", "install"]
            subprocess.run([*create, folder], check=True)
            subprocess.run([*install, "--quiet", "--requirement", wanted], check=True)
            shutil.copy(wanted, installed)
        return folder / "bin"
