"""What a run is asked to do."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from pathlib import Path
from typing import Literal

import msgspec

from sdl.config.diagnostics import ConfigWarning
from sdl.context import DEFAULT_STATE_PATH
from sdl.errors import SdlError, did_you_mean
from sdl.logs import LogFormat
from sdl.run.backfill import MOST_VALUES, expand
from sdl.run.dag import Dag
from sdl.storage.access import STANDARD_ACCESS, STORES, Access
from sdl.storage.location import Location, local_path
from sdl.storage.partitions import Partitions

Test = Literal["config", "dry-run"]


def default_workers() -> int:
    """At least two, so that a download does not hold up a query on a machine with one core."""
    return max(2, os.cpu_count() or 1)


class RunRequest(msgspec.Struct, frozen=True, kw_only=True):
    feed_sel: str
    name: str | None = None
    partitions: Partitions = ()
    state_path: str | None = None
    access: Access = STANDARD_ACCESS
    """To the state, if it is on a store."""
    environment: str | None = None
    parallelism: int | None = None
    test: Test | None = None
    full_refresh: bool = False
    streaming: bool = False
    resume: bool = False
    fresh: bool = False
    parameters: Mapping[str, str] = {}
    trigger: str | None = None
    """Names what has asked for the run. If a run has succeeded for it, nothing runs."""
    triggered_at: float | None = None
    """In seconds since 1970. Of the runs before that, only the latest is asked for its trigger."""
    log_format: LogFormat = "text"
    debug: bool | Sequence[str] = False
    """Everything, or the objects of these IDs."""
    job: str | None = None
    """The ID of the job whose run this is. Its handlers are called too."""
    will_be_retried: bool = False
    """If so, a failure is no outcome yet, and calls no handler."""
    is_clean_up: bool = False
    """A handler has started it, so it calls no handler itself."""

    @property
    def application(self) -> str:
        return self.name or self.feed_sel

    @property
    def state_uri(self) -> str:
        root = self.state_path or DEFAULT_STATE_PATH
        return f"{root.rstrip('/')}/env/{self.environment}" if self.environment else root

    @property
    def state_folder(self) -> Location:
        return Location.of(self.state_uri, self.access)

    @property
    def local_folder(self) -> Path:
        """For what stays on this machine, such as logs."""
        return Path(local_path(self.state_uri) or msgspec.structs.replace(self, state_path=None).state_uri)

    @property
    def workers(self) -> int:
        return self.parallelism or default_workers()

    def problems(self, selected: Dag) -> Iterator[SdlError]:
        if self.name is not None and not re.fullmatch(r"[^./\\\0]{1,100}", self.name):
            yield SdlError(f'"{self.name}" is no valid name', hint="use 1 to 100 characters, without . or /")
        if self.test not in (None, "config", "dry-run"):
            yield SdlError(f'unknown test "{self.test}"', hint="the tests are config and dry-run")
        if self.resume and self.fresh:
            yield SdlError("--resume and --fresh rule each other out")
        if self.parallelism is not None and self.parallelism < 1:
            yield SdlError("the parallelism must be at least 1")
        if self.state_path and not (
            local_path(self.state_path) or self.state_path.partition(":")[0] in STORES
        ):
            yield SdlError(
                "the state path must be a local folder, or one on a store such as s3://bucket/state"
            )
        yield from self._partition_problems(selected)

    def _partition_problems(self, selected: Dag) -> Iterator[SdlError]:
        references = [r for action in selected.actions.values() for r in (*action.inputs, *action.outputs)]
        columns = {column for r in references for column in r.target.partition_columns}
        starts = {
            c.lower() for r in references if not selected.writers[r.id] for c in r.target.partition_columns
        }
        for column in dict.fromkeys(column for partition in self.partitions for column in partition):
            if column.lower() not in {known.lower() for known in columns}:
                hint = did_you_mean(column, columns) or f"they are: {', '.join(sorted(columns)) or 'none'}"
                yield SdlError(
                    f'"{column}" is no partition column of the selected actions\' objects', hint=hint
                )
            elif column.lower() not in starts:
                yield ConfigWarning(
                    f'no start input is partitioned by "{column}", so its values do not narrow what is read'
                )


def parse_partition_values(text: str) -> Partitions:
    """`col=v1,v2`, where a value may be a range."""
    column, equals, values = text.partition("=")
    if not (column.strip() and equals and values):
        raise SdlError(f'"{text}" are no partition values', hint="write column=value1,value2")
    if f",{column}=" in text or ";" in text:
        raise SdlError(f'"{text}" names several columns', hint="use --multi-partition-values a=1,b=2;a=1,b=3")
    return _expanded({column.strip(): value} for value in values.split(","))


def parse_multi_partition_values(text: str) -> Partitions:
    """`a=1,b=2;a=1,b=3`"""
    partitions = []
    for partition in text.strip(";").split(";"):
        pairs = [pair.partition("=") for pair in partition.split(",")]
        values = {column.strip(): value for column, equals, value in pairs if column.strip() and equals}
        if len(values) < len(pairs):
            raise SdlError(f'"{partition}" is no partition', hint="write a=1,b=2;a=1,b=3")
        partitions.append(values)
    return _expanded(partitions)


def parse_any_partition_values(text: str) -> Partitions:
    """In either form."""
    return parse_multi_partition_values(text) if text.count("=") > 1 else parse_partition_values(text)


def _expanded(partitions: Iterable[Mapping[str, str]]) -> Partitions:
    combined = (
        dict(zip(p, values, strict=True)) for p in partitions for values in product(*map(expand, p.values()))
    )
    expanded = tuple(islice(combined, MOST_VALUES + 1))
    if len(expanded) > MOST_VALUES:
        raise SdlError(f"these are more than {MOST_VALUES:,} partitions", hint="split the run up")
    return expanded
