"""The Python API."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from threading import Event
from typing import TYPE_CHECKING, Any

from sdl.config.diagnostics import ConfigError
from sdl.config.files import Location, read_config, split_locations
from sdl.errors import SdlError
from sdl.logs import LogFormat, log
from sdl.run import runner
from sdl.run.phases import Progress
from sdl.run.pipeline import Pipeline, validate
from sdl.run.request import RunRequest, Test, parse_partition_values
from sdl.run.result import RunResult
from sdl.storage.partitions import Partitions, as_texts

if TYPE_CHECKING:
    import pyarrow as pa

PartitionValues = Sequence[Mapping[str, object]] | str
"""A dict for each partition, or the text of `--partition-values`."""


def load(
    paths: Location | Sequence[Location],
    *,
    env: str | None = None,
    overrides: Mapping[str, object] | None = None,
    master: str | None = None,
) -> Project:
    """Reads and validates a config; raises `ConfigError` with all its problems.

    `paths` are files and folders, or values in a dict or pyhocon `ConfigTree`. `env` and `overrides`
    are as `--env` and `-D` on the command line, but a value may also be a list, a dict or None.
    `master` is as `--master`, for every run.
    """
    if isinstance(paths, str):
        paths = split_locations(paths)
    elif not isinstance(paths, Sequence):
        paths = [paths]
    return Project(validate(read_config(paths, env, (overrides or {}).items()), master=master), env)


def _partitions(values: PartitionValues) -> Partitions:
    if isinstance(values, str):
        try:
            return parse_partition_values(values)
        except SdlError as error:
            raise ConfigError([error]) from error
    if not all(isinstance(partition, Mapping) for partition in values):
        hint = 'write [{"dt": "a"}, {"dt": "b"}]'
        raise ConfigError([SdlError("partition_values must be a list of dicts", hint=hint)])
    return tuple({c: v if v is None or isinstance(v, str) else str(v) for c, v in p.items()} for p in values)


class Project:
    """A valid config. Relative paths start in the working directory."""

    def __init__(self, pipeline: Pipeline, env: str | None = None) -> None:
        if pipeline.has_errors:
            raise ConfigError(pipeline.problems)
        for warning in pipeline.problems:
            log.warning("%s", warning)
        self.pipeline = pipeline
        self._env = env

    def run(
        self,
        feed_sel: str,
        *,
        name: str | None = None,
        partition_values: PartitionValues = (),
        state_path: str | os.PathLike[str] | None = None,
        parallelism: int | None = None,
        test: Test | None = None,
        full_refresh: bool = False,
        streaming: bool = False,
        resume: bool = False,
        fresh: bool = False,
        parameters: Mapping[str, object] | None = None,
        log_format: LogFormat = "text",
        debug: bool | Sequence[str] = False,
        master: str | None = None,
        stop: Event | None = None,
        progress: Progress | None = None,
    ) -> RunResult:
        """As `sdl run`. Raises `RunFailed`, whose `result` has each action's state, if any action fails.

        With `streaming`, it returns the last pass once `stop` is set, or on Ctrl-C.
        """
        request = RunRequest(
            feed_sel=feed_sel,
            name=name,
            partitions=_partitions(partition_values),
            state_path=os.environ.get("SDL_STATE_PATH") if state_path is None else os.fspath(state_path),
            environment=self._env,
            parallelism=parallelism,
            test=test,
            full_refresh=full_refresh,
            streaming=streaming,
            resume=resume,
            fresh=fresh,
            parameters={name: str(value) for name, value in (parameters or {}).items()},
            log_format=log_format,
            debug=[debug] if isinstance(debug, str) else debug,
        )
        pipeline = Project(validate(self.pipeline.files, master=master)).pipeline if master else self.pipeline
        return runner.run(pipeline, request, progress, stop)

    def read(self, id: str) -> pa.Table:
        """All stored rows of a data object."""
        from sdl.run.inspection import rows_of

        with rows_of(self.pipeline, id) as (context, frame):
            return context.engine.to_arrow(frame)

    def sql(self, query: str) -> pa.Table:
        """Spark SQL over any data objects, by their view names."""
        from sdl.run.inspection import rows_of_query

        with rows_of_query(self.pipeline, query) as (context, frame):
            return context.engine.to_arrow(frame)

    def simulate(
        self, feed_sel: str, inputs: Mapping[str, Any], *, partition_values: PartitionValues = ()
    ) -> dict[str, pa.Table]:
        """Runs the selected actions on Arrow or pandas tables, given by ID, and touches no storage.

        Gives the rows that each output would receive. Partition values reach `runtimeOptions` only.
        """
        from sdl.run.simulation import simulate

        return simulate(self.pipeline, feed_sel, inputs, as_texts(_partitions(partition_values)))
