"""The section `jobs`: what the job runner starts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import ClassVar, Literal, Self

from sdl.actions.retry import Retry
from sdl.config.duration import Duration
from sdl.config.model import Entity, Metadata, Parsed, Positive, Ref, Text
from sdl.config.user_code import UserCode
from sdl.dataobjects.base import FrameSource
from sdl.engines.spark.settings import LOCAL, master_problems
from sdl.errors import SdlError
from sdl.expressions import PARTITIONS_TYPE, RecordExpression
from sdl.handlers.base import HandlerCall
from sdl.run.request import parse_any_partition_values
from sdl.schedules.blocks import Blackout, Schedule
from sdl.sql.ddl import parse_type

_ONLY_WITH_SELECTOR = ("engine", "master", "type", "parallelism", "partition_values_expression")
_NOT_WITH_PROFILES = (
    "feed_sel",
    "steps",
    "engine",
    "master",
    "parallelism",
    "parameters",
    "partition_values",
    "partition_values_expression",
)


class PartitionValues(Parsed):
    def __init__(self, text: Text) -> None:
        self.text = text
        self.partitions = parse_any_partition_values(text)

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        return cls(text)


class DuePartitions(RecordExpression):
    fields = "job string, dueTime timestamp, parameters map<string,string>"
    returns = parse_type(PARTITIONS_TYPE)


class Job(Entity, frozen=True, kw_only=True):
    """A selection of actions, a sequence of other jobs, or a set of profiles, that `sdl serve` runs."""

    kind: ClassVar[str] = "Job"
    capability: ClassVar[str] = "a job"
    needs_one_of: ClassVar[tuple[str, ...]] = ("feedSel", "steps", "profileIds")

    metadata: Metadata = Metadata()
    """Describes the job."""
    feed_sel: Text | None = None
    """The selector of its actions."""
    steps: tuple[Ref[Job], ...] = ()
    """Jobs that run one after another, until one fails."""
    profile_ids: tuple[Ref[FrameSource], ...] = ()
    """Data objects whose columns it profiles, as `sdl profile` does."""
    schedule: Schedule | None = None
    """Without one, it runs only when it is submitted."""
    enabled: bool = True
    """Whether the schedule applies, unless an operator says otherwise."""
    blackouts: tuple[Blackout, ...] = ()
    """Beside those of the runner."""
    parameters: Mapping[str, Text] = {}
    """Those that a submission may set, each with its default."""
    partition_values: PartitionValues | None = None
    """As `--partition-values` or `--multi-partition-values`."""
    partition_values_expression: DuePartitions | None = None
    """Gives them as an array of maps, from `job`, `dueTime` and `parameters`."""
    engine: Literal["duckdb", "spark"] | None = None
    """For the actions that name none. Default: `spark` if there is a master."""
    master: Text | None = None
    """As `--master`."""
    parallelism: Positive | None = None
    """As `--parallelism`."""
    type: str | None = None
    """A free name, such as `ingest`, for which the runner may have a pool. Default: `profile` with
    `profileIds`."""
    retry: Retry | None = None
    """Resumes a run that has failed, for whatever reason. Without it, a job has one try."""
    timeout: Duration | None = None
    """Of each try."""
    on_failure: tuple[HandlerCall, ...] = ()
    """Called when its last try has failed."""
    on_success: tuple[HandlerCall, ...] = ()
    """Called when it has succeeded."""

    def wait_after(self, earlier_failures: int) -> float | None:
        """Seconds from a failure to the next try. None if there is no more."""
        return next(islice(self.retry.waits(), earlier_failures, None), None) if self.retry else None

    @property
    def pool_type(self) -> str | None:
        return self.type or ("profile" if self.profile_ids else None)

    @property
    def step_ids(self) -> tuple[str, ...]:
        return tuple(str(step.id) for step in self.steps)

    def master_for(self, default: str | None, spark_options: Mapping[str, str]) -> str | None:
        """`default` is the environment's."""
        if self.engine == "duckdb":
            return None
        return self.master or default or (spark_options.get("spark.master", LOCAL) if self.engine else None)

    def problems(self) -> Iterator[SdlError]:
        if len(self.id) > 100:
            yield SdlError("the ID of a job has at most 100 characters")
        if self.is_given("profile_ids"):
            if not self.profile_ids:
                yield SdlError("name at least one data object", self.span_of("profile_ids"))
            for name in filter(self.is_given, _NOT_WITH_PROFILES):
                yield SdlError("a job with profileIds cannot have this", self.span_of(name))
        elif self.is_given("steps"):
            if self.feed_sel is not None or not self.steps:
                yield SdlError("a job has a feedSel, or else at least one step", self.span_of("steps"))
            for name in filter(self.is_given, _ONLY_WITH_SELECTOR):
                yield SdlError(
                    "a job with steps cannot have this", self.span_of(name), "give it to the steps"
                )
        if self.timeout and not self.timeout.length:
            yield SdlError("a timeout of 0 leaves no time", self.span_of("timeout"), "remove it to have none")
        if self.partition_values and self.partition_values_expression:
            yield SdlError("give the partition values in one way only", self.span_of("partition_values"))
        if self.master:
            yield from master_problems(self.master, self.master.span)
            if self.engine == "duckdb":
                yield SdlError(
                    "a master makes Spark the engine", self.span_of("engine"), "remove one of them"
                )
