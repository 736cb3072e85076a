"""What every engine offers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

import msgspec

from sdl.errors import SdlError
from sdl.sql.types import Schema

if TYPE_CHECKING:
    import pyarrow as pa
    from fsspec import AbstractFileSystem
    from sqlglot import exp

    from sdl.engines.demand import Demand
    from sdl.engines.scratch import Scratch
    from sdl.source import Locator
    from sdl.sql.settings import Settings

NO_COLUMNS = Schema(())
EngineName = Literal["duckdb", "spark"]
Note = TypeVar("Note")


class EngineError(SdlError):
    """A query failed on the data."""


class Frame(Protocol):
    """Rows that are not computed yet. A frame can be run any number of times."""

    @property
    def schema(self) -> Schema: ...

    @property
    def guessed(self) -> bool:
        """Whether the types rest on what user code returned for empty data."""


class FileFormat(msgspec.Struct, frozen=True, kw_only=True):
    """How rows are laid out in a file."""

    name: ClassVar[str]

    @property
    def suffix(self) -> str:
        """The ending of a written file's name, such as `.csv.gz`."""
        return f".{self.name}"


class DataFile(msgspec.Struct, frozen=True):
    path: str
    """Absolute, and never a pattern; with its protocol unless local."""
    size: int
    constants: tuple[str | None, ...] = ()
    """This file's values for the `constant_columns` of its set, as text."""
    modified: float = 0
    """Of a remote file, where known. With the `tag`, it tells whether an earlier download is still good."""
    tag: str = ""


class FileSet(msgspec.Struct, frozen=True):
    format: FileFormat
    files: tuple[DataFile, ...]
    constant_columns: Schema = NO_COLUMNS
    """Columns with one value per file, such as partition columns. They come last, and
    replace a column of the same name in the file."""
    filesystem: AbstractFileSystem | None = None
    """None for local files."""
    row_number: str | None = None
    """Parquet only: a bigint column of the scanned schema that gets each row's position in its file."""


class WrittenFile(msgspec.Struct, frozen=True):
    path: str
    size: int
    partition: tuple[str | None, ...] = ()
    """The file's values of the partition columns, cast to text as Spark does."""
    rows: int | None = None
    statistics: Mapping[str, Mapping[str, str]] = {}
    """Per top-level column: `min`, `max` and `null_count`, where the format keeps them."""


class Written(msgspec.Struct, frozen=True):
    rows: int
    files: tuple[WrittenFile, ...]


class Spread(NamedTuple, Generic[Note]):
    frames: Sequence[Frame]
    """The results of all parts, one for each schema among those with rows. There is at least one."""
    notes: Sequence[Note]


class Engine(Protocol):
    """Each takes the frames of the other."""

    name: EngineName
    settings: Settings

    @property
    def embedded(self) -> EmbeddedEngine:
        """For what only this machine has, such as the facts of the run and its state."""

    def prepare(self, folders: Sequence[str]) -> None:
        """Raises unless it can work, and write into these local folders."""

    def engine_for(self, folder: str) -> Engine:
        """Itself, or the embedded engine if only this machine can use that local folder."""

    def empty(self, schema: Schema, guessed: bool = False) -> Frame: ...

    def infer_schema(self, file_set: FileSet) -> Schema:
        """The columns of all the files, united by name, without the constant ones."""

    def scan(self, file_set: FileSet, schema: Schema, declared: bool = False) -> Frame:
        """The files' rows as `schema`, matched by name, then the constant columns.

        A column that a file lacks is null, unless the user `declared` the schema and the file
        has a header, in which case that is an error.
        """

    def renamed(self, frame: Frame, names: Sequence[str]) -> Frame:
        """By position, so that it also parts two columns of one name."""

    def from_rows(self, rows: Sequence[Mapping[str, Any]], schema: Schema) -> Frame:
        """A few rows of plain Python values, with dicts for structs and maps."""

    def from_arrow(self, table: pa.Table, guessed: bool = False) -> Frame: ...

    def from_batches(self, batches: Iterable[pa.RecordBatch], schema: Schema) -> Frame:
        """Consumes the batches at once, without holding them in memory."""

    def on_demand(self, schema: Schema, fetch: Callable[[Demand], Frame]) -> Frame:
        """Rows that lie elsewhere. Each query calls `fetch` for what it needs of them."""

    def materialize(self, frame: Frame) -> tuple[Frame, int]:
        """Runs the frame now, and gives its rows, kept until the run ends, and their number."""

    def query(self, tree: exp.Query, views: Mapping[str, Frame]) -> Frame:
        """Spark SQL over frames, which are keyed by lower-case view name. Runs nothing.

        The tree must not be changed afterwards.
        """

    def native_query(self, text: str, locate: Locator, views: Mapping[str, Frame]) -> Frame:
        """As `query`, in the engine's own dialect."""

    def spread(self, frame: Frame, task: Callable[[Engine, Frame], tuple[Frame, Note]]) -> Spread[Note]:
        """Runs a task now, on each part of the rows where that part is, and at least once.

        The task gets the embedded engine of its machine. It and its note must survive pickling.
        """

    def explain(self, frame: Frame) -> str:
        """The query that this engine runs for the frame."""

    def rows(self, frame: Frame) -> list[tuple[Any, ...]]:
        """For small results only."""

    def to_arrow(self, frame: Frame) -> pa.Table: ...

    def batches(self, frame: Frame, rows: int) -> Iterable[pa.RecordBatch]: ...

    def write(
        self,
        frame: Frame,
        file_format: FileFormat,
        folder: str,
        partition_by: Sequence[str] = (),
        filesystem: AbstractFileSystem | None = None,
        most_files: int | None = None,
    ) -> Written:
        """Writes files of any names under an existing, empty folder.

        Partition columns are left out of the files. Without any, there is a file even for no rows.
        A partition gets up to `most_files`, unless the format limits their size.
        """

    def fork(self) -> Engine:
        """The same engine, for the same frames, whose queries can be interrupted apart from all others."""

    def interrupt(self) -> None:
        """Ends the running queries, from another thread, and refuses later ones."""

    def close(self) -> None: ...


class EmbeddedEngine(Engine, Protocol):
    scratch: Scratch

    def query(
        self, tree: exp.Query, views: Mapping[str, Frame], settings: Settings | None = None
    ) -> Frame: ...
