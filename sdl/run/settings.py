"""The `global` section."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated

import msgspec

from sdl.actions.retry import Retry
from sdl.config import secrets
from sdl.config.diagnostics import ConfigWarning
from sdl.config.model import ConfigObject, Ref, Text
from sdl.config.secret_providers import SecretProvider
from sdl.config.size import Size
from sdl.dataobjects.base import DataObject, FrameTarget
from sdl.engines.spark.settings import SparkSettings, master_problems
from sdl.errors import SdlError, did_you_mean
from sdl.handlers.base import HandlerCall
from sdl.handlers.listeners import ACTION_LOG, StateListener
from sdl.run.runner_settings import RunnerSettings
from sdl.sql.settings import FIXED_OPTIONS, Settings
from sdl.sql.zones import check_time_zone
from sdl.storage.access import Access, hadoop_problem

_ANSI = "spark.sql.ansi.enabled"
_TIME_ZONE = "spark.sql.session.timeZone"
_MEMORY_LIMITS = range(100 * 10**6, 10**15 + 1)
_FIXED_SWITCHES = {
    "caseSensitive": "false",
    "enableCheckConfigDuplicates": "true",
    "enableSparkFileDataObjectNoDataCheck": "true",
    "enableSparkPlanNoDataCheck": "true",
    "parseSchemaFilesLazy": "false",
    "replaceSqlTransformersOldTempViewName": "true",
    "schemaEvolutionNewColumnsLast": "true",
    "schemaValidationDeepComarison": "true",
    "schemaValidationIgnoresNullability": "true",
}


class Global(ConfigObject, frozen=True, kw_only=True):
    """Settings for the whole project."""

    spark_options: Mapping[str, Text] = {}
    """Spark's options. Of these, `spark.sql.ansi.enabled` and `spark.sql.session.timeZone` also apply to the
    embedded engine, as do Hadoop's options for object stores."""
    spark: SparkSettings = SparkSettings()
    """For the actions that run on Spark."""
    memory_limit: Size | None = None
    """For the embedded engine's queries of one run, all together. What does not fit goes to the temporary
    folder. Default: 80% of the memory of the machine, or of its container."""
    secret_providers: Mapping[str, SecretProvider] = {}
    """By the ID that secret references name."""
    environment: Mapping[str, Text] = {}
    """SDLB's switches. They have no effect; `caseSensitive = true` is refused."""
    allow_overwrite_all_partitions_without_partition_values: tuple[Ref[DataObject], ...] = ()
    """Objects whose save mode may delete every partition when no partition values are given."""

    allow_as_recursive_input: tuple[Ref[DataObject], ...] = ()
    """Objects that may be in `recursiveInputIds` although they are no table, or no output of that action."""
    synchronous_streaming_trigger_interval_sec: Annotated[float, msgspec.Meta(ge=0)] = 60
    """With `--streaming`: the seconds from the start of one pass to that of the next, at least."""

    schemas_file: str = "schemas.lock"
    """Where `sdl schemas export` saves the columns of the sources, for `sdl lint`."""

    retry: Retry = Retry()
    """For all actions."""
    runner: RunnerSettings = RunnerSettings()
    """For `sdl serve`."""
    on_failure: tuple[HandlerCall, ...] = ()
    """Called once when a run fails, in whichever phase."""
    on_success: tuple[HandlerCall, ...] = ()
    """Called when a run succeeds."""
    audit_id: Ref[FrameTarget] | None = None
    """After each run, a row with the facts of each action is appended to this object."""
    state_listeners: tuple[StateListener, ...] = ()
    """Are told of each change of state."""

    @property
    def audit_ids(self) -> list[str]:
        logs = (listener.written_ids.get(ACTION_LOG) for listener in self.state_listeners)
        return list(dict.fromkeys(filter(None, [self.audit_id.id if self.audit_id else None, *logs])))

    def problems(self) -> Iterator[SdlError]:
        if isinstance(limit := self.memory_limit, Size) and limit.byte_count not in _MEMORY_LIMITS:
            yield SdlError(f"memoryLimit must be from 100MB to 1000TB, not {limit.text}", limit.text.span)
        for key, value in self.spark_options.items():
            if not secrets.is_pending(value):
                yield from _option_problems(key, value)
        for key, value in self.environment.items():
            if key not in _FIXED_SWITCHES:
                span = key.span if isinstance(key, Text) else value.span
                yield ConfigWarning(
                    f'unknown switch "{key}" has no effect', span, did_you_mean(key, _FIXED_SWITCHES)
                )
            elif value.lower() != _FIXED_SWITCHES[key]:
                kind = SdlError if key == "caseSensitive" else ConfigWarning
                yield kind(
                    f"sdl always works as with {key} = {_FIXED_SWITCHES[key]}", value.span, "remove it"
                )

    @property
    def access(self) -> Access:
        return Access.from_spark(self.spark_options)

    def sql_settings(self, now: datetime) -> Settings:
        ansi = self.spark_options.get(_ANSI, "true").lower() == "true"
        return Settings(ansi=ansi, time_zone=str(self.spark_options.get(_TIME_ZONE, "UTC")), now=now)


def _option_problems(key: str, value: Text) -> Iterator[SdlError]:
    if key == _ANSI and value.lower() not in ("true", "false"):
        yield SdlError(f"{_ANSI} must be true or false", value.span)
    elif key == "spark.master":
        yield from master_problems(value, value.span)
    elif key == _TIME_ZONE:
        check_time_zone(value, value.span)
    elif key in FIXED_OPTIONS and value.lower() != FIXED_OPTIONS[key]:
        # Either difference shows as a clear error or as data that is kept, never as a wrong value.
        harmless = key.endswith(("timeParserPolicy", "partitionOverwriteMode", "mapKeyDedupPolicy"))
        message = f"sdl always works as with {key} = {FIXED_OPTIONS[key]}"
        yield (ConfigWarning if harmless else SdlError)(message, value.span, "remove it")
    elif problem := hadoop_problem(key, value):
        yield SdlError(problem.message, value.span, problem.hint)
    elif key == "spark.sql.warehouse.dir":
        hint = "give each table a path, or a connection with a pathPrefix"
        yield ConfigWarning(f"{key} has no effect", value.span, hint)
    elif key.startswith("spark.sql.legacy.") and key not in FIXED_OPTIONS:
        yield ConfigWarning(f"{key} has no effect on the embedded engine", value.span)
    elif key.lower() in (meant := {_ANSI.lower(): _ANSI, _TIME_ZONE.lower(): _TIME_ZONE}) and key != _ANSI:
        yield SdlError(f'unknown option "{key}"', value.span, f'did you mean "{meant[key.lower()]}"?')
