"""A data object, and the capabilities that actions ask of one."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from typing import BinaryIO, ClassVar, Literal, NamedTuple, Protocol

from sdl.config.catalog import Catalog
from sdl.config.duration import Duration
from sdl.config.model import Entity, Metadata, Ref, Text
from sdl.context import Context
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.logs import working_on
from sdl.quality.rules import Constraint, Metric, ObjectExpectation
from sdl.sql.types import Schema
from sdl.storage.access import STANDARD_ACCESS, Access
from sdl.storage.folder import StoredFile
from sdl.storage.location import Location, canonical, local_path
from sdl.storage.partitions import Partition, Partitions
from sdl.storage.stamps import Stamp

SaveMode = Literal[
    "Overwrite", "Append", "Merge", "Error", "Ignore", "OverwriteOptimized", "OverwritePreserveDirectories"
]
Metrics = dict[str, Metric]


class DataObject(Entity, frozen=True, kw_only=True):
    kind: ClassVar[str] = "DataObject"
    capability: ClassVar[str] = "a data object"
    catalog: ClassVar[Catalog | None] = Catalog(
        "DataObject",
        "sdl.data_objects",
        {
            "ActionsExporterDataObject": "sdl.run.config_objects",
            "AvroFileDataObject": "sdl.dataobjects.files.avro",
            "CsvFileDataObject": "sdl.dataobjects.files.formats",
            "CustomDfDataObject": "sdl.custom.creators",
            "CustomFileDataObject": "sdl.custom.creators",
            "DataObjectsExporterDataObject": "sdl.run.config_objects",
            "DeltaLakeTableDataObject": "sdl.dataobjects.tables.delta",
            "ExcelFileDataObject": "sdl.dataobjects.files.excel",
            "HiveTableDataObject": "sdl.dataobjects.tables.hive",
            "IcebergTableDataObject": "sdl.dataobjects.tables.iceberg",
            "JdbcTableDataObject": "sdl.dataobjects.databases.table",
            "JsonFileDataObject": "sdl.dataobjects.files.formats",
            "ParquetFileDataObject": "sdl.dataobjects.files.formats",
            "RelaxedCsvFileDataObject": "sdl.dataobjects.files.formats",
            "PKViolatorsDataObject": "sdl.run.key_violations",
            "RawFileDataObject": "sdl.dataobjects.files.formats",
            "SFtpFileRefDataObject": "sdl.dataobjects.sftp",
            "TickTockHiveTableDataObject": "sdl.dataobjects.tables.hive",
            "WebserviceFileDataObject": "sdl.dataobjects.web",
            "XmlFileDataObject": "sdl.dataobjects.files.xml",
        },
    )

    metadata: Metadata = Metadata()
    """Describes the object."""
    constraints: tuple[Constraint, ...] = ()
    """Conditions on each row. They are checked before a write is published, or on read if no action
    writes the object."""
    expectations: tuple[ObjectExpectation, ...] = ()
    """Conditions on metrics of the rows, checked when the constraints are."""
    rejects_id: Ref[FrameTarget] | None = None
    """An object that receives the rows that break a constraint, with the column `dl_reject_reason`,
    while the others are written."""
    max_reject_share: float | None = None
    """The share of a write's rows, from 0 to 1, that may be rejected; above it the action fails.
    Without one, it fails only if every row is rejected."""
    max_age: Duration | None = None
    """Reading fails if the newest file, or a table's last commit, is older than this, such as `26h`."""

    sensitive_columns: tuple[Text, ...] = ()
    """Columns that are masked wherever `sdl` shows values, as is all that is made from them. They may
    reach only objects that list them too. `"*"` stands for all."""
    released_columns: tuple[Text, ...] = ()
    """Columns that are not sensitive here, whatever they are made from. `"*"` stands for all that
    `sensitiveColumns` does not name."""

    @property
    def has_checks(self) -> bool:
        return bool(self.constraints or self.expectations)

    @property
    def quality_rules(self) -> Sequence[Constraint | ObjectExpectation]:
        return [*self.constraints, *self.expectations]

    def last_change(self, context: Context) -> datetime | None:
        """When data last arrived; None if there is none."""
        raise NotImplementedError

    @property
    def partition_columns(self) -> Sequence[str]:
        return ()

    @property
    def primary_key(self) -> Sequence[Text]:
        return ()

    @property
    def uri(self) -> str | None:
        """The folder that holds its data, if it has one."""
        return None

    def prepare_engine(self, context: Context) -> None:
        """Raises if the engine of an action that uses the object cannot reach it."""

    def adopt_access(self, access: Access) -> None:
        """Validation hands over the project's own options for object stores."""
        vars(self)["_project_access"] = access

    @property
    def access(self) -> Access:
        """How it reaches an object store."""
        access: Access = vars(self).get("_project_access", STANDARD_ACCESS)
        connection = getattr(self, "connection_id", None)
        options = connection and getattr(connection.target, "storage_options", None)
        return access._replace(given=options.given) if options else access

    @property
    def location(self) -> Location:
        """Of its `uri`."""
        return Location.of(self.uri or "", self.access)

    @property
    def place(self) -> str | None:
        """Where its data is, also if that is no folder."""
        return self.uri

    @property
    def home(self) -> str | None:
        """Equal for two objects that read the same files or table. It needs no secret, and is not shown."""
        return self.uri and (local_path(self.uri) or canonical(self.uri).rstrip("/"))

    @property
    def runs_sql_first(self) -> bool:
        """Whether statements of the user's come before a read or a write."""
        return False

    def prepare_read(self, context: Context) -> None:
        """Tests the connection or path of an input that no selected action writes. Changes nothing."""

    def prepare_write(self, context: Context) -> None:
        """Tests that the object can be written. Changes nothing."""

    def shows_rows_of(self, other: DataObject) -> bool:
        """Whether reading it gives values of the other, with no action between them."""
        return False

    def frame_problem(self) -> str | None:
        """Why its settings rule out reading and writing rows, although its type could."""
        return None

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Errors inside are reported as this object's."""
        try:
            with working_on(data_object=self.id):
                yield
        except SdlError as error:
            error.owner = error.owner or self.label
            raise
        except OSError as error:
            raise SdlError(str(error), self.span_of("path"), owner=self.label) from error


class Selection(NamedTuple):
    """The part of an object to read."""

    partitions: Partitions = ()
    files: Sequence[StoredFile] | None = None
    """Just these, which a predecessor has added."""
    for_several_queries: bool = False
    """They must all see the same rows, even if the object changes meanwhile."""


class Reading(NamedTuple):
    frame: Frame
    files: Sequence[StoredFile] = ()


class WriteRequest(NamedTuple):
    save_mode: SaveMode
    partitions: Partitions = ()
    action_id: str = ""


class FrameSource(DataObject, frozen=True, kw_only=True):
    capability: ClassVar[str] = "an object whose rows can be read"
    is_columnar: ClassVar[bool] = False
    """Whether reading a few of its columns again costs less than keeping a copy of its rows."""
    is_live: ClassVar[bool] = False
    """Whether two queries on one reading may get different rows."""

    def begin_read(self, context: Context, partitions: Partitions) -> None:
        """In exec, before an action reads, with the partition values that it was given."""

    def end_read(self, context: Context, partitions: Partitions) -> None:
        """Once the action has staged its outputs, with the partition values that it has read."""

    def read(self, context: Context, selection: Selection) -> Reading | None:
        """None if there is no data at all, as opposed to no rows. Init reads too, but runs no frame."""
        raise NotImplementedError

    @property
    def columns_added_on_read(self) -> Sequence[str]:
        """They tell where a row lies, and are not among its values."""
        return ()

    def assumed_schema(self) -> Schema | None:
        """The columns that a read would give, as far as the config says."""
        return None

    def stated_schema(self) -> Schema | None:
        """As `assumed_schema`, without asking any of the project's code."""
        return self.assumed_schema()


class Writable(DataObject, frozen=True, kw_only=True):
    @property
    def default_save_mode(self) -> SaveMode:
        raise NotImplementedError

    def write_problem(self) -> str | None:
        """Why its settings rule out writing, although its type could."""
        return None

    @property
    def commit_domain(self) -> Hashable | None:
        """Writes of one domain commit as one, and are `AtomicWrite`s. Without one, a write may repeat."""
        return None

    @property
    def bookkeeping_folder(self) -> Location | None:
        """A folder beside its data that only its writer changes."""
        return None

    def finish_write(self, write: Write, request: WriteRequest) -> None:
        """With a new write, for one that was published by a process that died right after."""

    def note_written(self, context: Context, partitions: Partitions) -> None:
        """An earlier attempt of this run has written these."""


class Write(Protocol):
    """An open write, which no reader sees and no other writer disturbs until it is published."""

    metrics: Metrics

    @property
    def request(self) -> WriteRequest:
        """Once something is staged."""

    @property
    def staged_partitions(self) -> Sequence[Partition]: ...

    @property
    def id(self) -> str:
        """Unlike that of any other write."""

    @property
    def is_first(self) -> bool:
        """Whether nothing shows that the object was ever written."""

    def follows(self, write_id: str) -> bool:
        """Whether that write was published. In doubt it was not, which may repeat rows but loses none."""

    @property
    def added(self) -> Sequence[StoredFile] | None:
        """The files with the write's new rows, under their final names. None if the target has no files."""

    def publish(self) -> None:
        """A write that is closed without this leaves nothing."""


class AtomicWrite(Write, Protocol):
    """Its `follows` is exact, and `added` is known once it is staged."""

    def stamped_at(self, key: str) -> int | None:
        """The moment of the last stamp with that key among the writes that the object holds, if it shows."""

    def stamp(self, stamp: Stamp) -> bool:
        """Once it is staged. Tells whether the stamp will be published with it."""

    def prepare(self, decision: str) -> None:
        """Makes what is staged outlive the process, still unseen; raises whatever could refuse the commit.

        From then on, `sdl.storage.decisions` tells whoever meets it whether to complete it or to drop it.
        """


class FrameWrite(Write, Protocol):
    def stage(self, frame: Frame, request: WriteRequest) -> None: ...

    def staged_rows(self) -> Frame:
        """The rows that `stage` was given, read from where they are staged."""

    def rows_after(self) -> Frame:
        """All rows of the object as they will be once this write is published."""


class FrameTarget(Writable, frozen=True, kw_only=True):
    capability: ClassVar[str] = "an object that rows can be written to"

    def accept(self, context: Context, frame: Frame) -> Frame:
        """The frame as it would be stored; raises if the config rules it out. Touches no storage."""
        return frame

    def reads_back(self, schema: Schema) -> bool:
        """Whether a write's `staged_rows` have the values of all these columns."""
        return True

    def schema_after(self, context: Context, schema: Schema, request: WriteRequest) -> Schema:
        """What a read would give after writing accepted rows; raises if stored data rules them out."""
        return schema

    def first_schema(self, schema: Schema) -> Schema:
        """As `schema_after` while nothing is stored. Touches no storage."""
        return schema

    def open_write(self, context: Context) -> AbstractContextManager[FrameWrite]:
        raise NotImplementedError


class SourceFile(Protocol):
    @property
    def base_name(self) -> str: ...

    @property
    def partition(self) -> Partition: ...


class FileSource(DataObject, frozen=True, kw_only=True):
    capability: ClassVar[str] = "an object whose files can be read"

    def list_files(self, context: Context, selection: Selection) -> Sequence[SourceFile]:
        raise NotImplementedError

    def expect_copies(self, context: Context, files: Sequence[StoredFile]) -> None:
        """These are about to be copied, in this order."""

    def copy_file(self, context: Context, file: SourceFile, destination: BinaryIO) -> None:
        raise NotImplementedError

    def arrival_name(self, context: Context, file: SourceFile, name: str, target: FileTarget) -> str:
        """For a byte-for-byte copy that would get this name. Raises if the content does not fit there."""
        return name

    def sample_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        """Files that an engine can read in init, to learn the columns."""
        raise NotImplementedError


class FileWrite(Write, Protocol):
    def begin(self, request: WriteRequest) -> None: ...

    def create(
        self, partition: Partition, name: str, overwrite: bool
    ) -> AbstractContextManager[BinaryIO]: ...

    def staged_files(self) -> Sequence[StoredFile]: ...

    def files_after(self) -> Sequence[StoredFile]:
        """All files of the object as they will be once this write is published."""


class FileTarget(Writable, frozen=True, kw_only=True):
    capability: ClassVar[str] = "an object that files can be written to"
    keeps_files: ClassVar[bool] = True
    """If false, it only takes them in: their names do not matter, and reading it does not show them."""

    def file_name_for(self, name: str) -> str:
        return name

    def expected_format(self, name: str) -> str:
        """What a file of this name is taken for, such as `csv`."""
        return name.rpartition(".")[2].lower() if "." in name else ""

    def check_header(self, context: Context, file: StoredFile) -> None:
        """Raises if the start of a file that is to arrive shows that it lacks the declared columns."""

    def check_transfer(self, context: Context, request: WriteRequest) -> None:
        """Raises if the stored data rules the transfer out."""

    def schema_after_transfer(
        self, context: Context, samples: Samples, request: WriteRequest
    ) -> Schema | None:
        """What a read would give after files like the samples have arrived."""
        raise NotImplementedError

    def open_transfer(self, context: Context) -> AbstractContextManager[FileWrite]:
        raise NotImplementedError


class Samples(Protocol):
    def __call__(self) -> Sequence[StoredFile]:
        """Fetches them if need be, so it is called only where no schema is declared."""
