"""What a case is, and the pieces of config that most cases share."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from benchmarks.bench import INTERFACES, Bench
from benchmarks.wide.inputs import ORDERS, Input

Task = Literal["run", "dry-run", "lint"]
PARQUET = "type = ParquetFileDataObject"
DELTA = "type = DeltaLakeTableDataObject, table { name = orders, primaryKey = [id] }"
SOURCE, TARGET = 'path = "$input"', "path = out"
COPY, TRANSFER, HISTORIZE, DEDUPLICATE = (
    f"type = {name}Action, inputId = source, outputId = target"
    for name in ("Copy", "FileTransfer", "Historize", "Deduplicate")
)
CUSTOM = "type = CustomDataFrameAction, inputIds = [source], outputIds = [target]"


def config(
    source: str = f"{PARQUET}, {SOURCE}", target: str = f"{PARQUET}, {TARGET}", action: str = COPY
) -> str:
    return f"""
dataObjects.source {{ {source} }}
dataObjects.target {{ {target} }}
actions.load {{ {action}, metadata.feed = main }}
"""


def transformed(*transformers: str, action: str = COPY) -> str:
    """The action, with these transformers."""
    steps = "".join(f"  {{ {transformer} }}\n" for transformer in transformers)
    return f"{action}, transformers = [\n{steps}]"


class Check(NamedTuple):
    found: str
    """Spark SQL over the data objects."""
    expected: str
    """DuckDB's SQL over the generated rows: `input`, and `earlier` if the case has such a load."""


def totals(found: str = "sum(amount)", expected: str = "", rows: str = "input", of: str = "target") -> Check:
    """The number of rows, and one more aggregate. Without `expected`, it is the same on both sides."""
    return Check(f"select count(*), {found} from {of}", f"select count(*), {expected or found} from {rows}")


class Logged(NamedTuple):
    """For a command that writes no data: the number of times that it prints a text, at a size."""

    text: str
    times: Callable[[int], int]


SAME_ROWS = totals()
BOTH_LOADS = totals(rows="(from earlier union all from input)")


class Case(NamedTuple):
    name: str
    config: str | Callable[[Bench, int], str]
    """May hold `$input`, `$size`, and `$server` for the address of the server."""
    check: Check | Logged = SAME_ROWS
    input: Input = ORDERS
    size: int = 500_000
    """The usual number of rows, or the full size of a shape."""
    earlier: Input | None = None
    """Is loaded first, off the clock."""
    earlier_config: str = ""
    """For that load, if it has its own."""
    inbox: bool = False
    """Whether the files of each input arrive in the project's folder `in`, which `$input` then names."""
    server: str = ""
    partition_values: str = ""
    task: Task = "run"

    @property
    def interfaces(self) -> Sequence[str]:
        """The runner has no dry run, and only the CLI has `lint`."""
        return {"run": INTERFACES, "dry-run": ("cli", "api"), "lint": ("cli",)}[self.task]


class Cell(NamedTuple):
    size: str
    interface: str

    def __str__(self) -> str:
        return f"{self.size} {self.interface}"


class Family(NamedTuple):
    name: str
    cases: Sequence[Case]
    is_of_shapes: bool = False
    """For these, `usual` is a tenth of their size, and `large` all of it."""

    @property
    def cells(self) -> list[Cell]:
        small, usual, large = (
            [Cell(size, way) for way in INTERFACES] for size in ("small", "usual", "large")
        )
        return [*usual, *large] if self.is_of_shapes else [*small, Cell("usual", "cli"), *large]

    def sizes(self, bench: Bench, case: Case) -> dict[str, int]:
        usual = case.size // 10 if self.is_of_shapes else case.size
        least = 3 if self.is_of_shapes else 100
        sizes = {"small": min(5000, usual), "usual": usual, "large": 10 * usual}
        return {name: max(least, bench.scaled(size)) for name, size in sizes.items()}
