"""`global.runner`: the settings of `sdl serve`."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from sdl.config import secrets
from sdl.config.duration import Duration
from sdl.config.model import ConfigObject, Positive, Text
from sdl.errors import SdlError
from sdl.run.request import default_workers
from sdl.schedules.blocks import Blackout, Interval

_OWN_CONNECTIONS = 2
"""The scheduler's, and one for the API."""
_SHORTEST_TOKEN = 16


def _seconds(duration: Duration | None, default: float) -> float:
    return duration.length.total_seconds() if duration else default


class HistoryCleanUp(ConfigObject, frozen=True, kw_only=True):
    """Removes the records and logs of old runs. Incremental state and unfinished runs always stay."""

    enabled: bool = True
    """Whether it runs."""
    interval: Interval | None = None
    """Default: `R/PT1H`."""
    max_age: Duration | None = None
    """What has ended longer ago is removed. Default: `P14D`."""
    max_delete: Positive = 1000
    """Runs that are removed at one time. While more are left, it goes on each minute."""

    @property
    def seconds_apart(self) -> float:
        return _seconds(self.interval, 3600)

    @property
    def age(self) -> timedelta:
        return self.max_age.length if self.max_age else timedelta(days=14)


class RunnerSettings(ConfigObject, frozen=True, kw_only=True):
    """Of the job runner. A change of the database, its pool or the tokens needs a restart."""

    database: Text | None = None
    """A URL `postgresql://user:password@host/name`, which several instances can share. Default: SQLite in
    the state folder."""
    database_pool_size: Positive | None = None
    """Connections of one instance: one for each worker, and at least two more. Default: four more."""
    workers: Positive | None = None
    """Jobs that one instance runs at once. Default: one per core, and at least 2."""
    engine_pools: Mapping[str, Positive] = {}
    """The most jobs that run at once on `duckdb` or `spark`, over all instances."""
    type_pools: Mapping[str, Positive] = {}
    """The same, by the `type` of a job."""
    blackouts: tuple[Blackout, ...] = ()
    """For all jobs."""
    queue_poll_interval: Duration | None = None
    """How often an instance looks for jobs to start or to cancel. Default: `200ms`."""
    schedule_poll_interval: Duration | None = None
    """How often it looks for what operators have done to schedules. Default: `1s`."""
    config_poll_interval: Duration | None = None
    """How often it looks for a changed config. Default: `2s`."""
    heartbeat_interval: Duration | None = None
    """How often a worker shows that it is alive. Default: a sixth of `heartbeatTimeout`."""
    heartbeat_timeout: Duration | None = None
    """A worker that is silent for this long is failed, and a silent instance's jobs are taken over.
    Default: `30s`."""
    clean_up: HistoryCleanUp = HistoryCleanUp()
    """Of the history."""
    preview_timeout: Duration | None = None
    """For a preview in the web UI; a profile that is taken there has ten times as long. Default: `60s`."""
    operator_token: Text | None = None
    """For the API. Default: one that is made at the first start."""
    reader_token: Text | None = None
    """The same, but it changes nothing."""

    @property
    def worker_count(self) -> int:
        return self.workers or default_workers()

    @property
    def pool_size(self) -> int:
        return self.database_pool_size or self.worker_count + 2 * _OWN_CONNECTIONS

    @property
    def queue_poll_seconds(self) -> float:
        return _seconds(self.queue_poll_interval, 0.2)

    @property
    def schedule_poll_seconds(self) -> float:
        return _seconds(self.schedule_poll_interval, 1)

    @property
    def config_poll_seconds(self) -> float:
        return _seconds(self.config_poll_interval, 2)

    @property
    def preview_seconds(self) -> float:
        return _seconds(self.preview_timeout, 60)

    @property
    def silence_seconds(self) -> float:
        return _seconds(self.heartbeat_timeout, max(30, 6 * _seconds(self.heartbeat_interval, 0)))

    @property
    def heartbeat_seconds(self) -> float:
        return _seconds(self.heartbeat_interval, self.silence_seconds / 6)

    def problems(self) -> Iterator[SdlError]:
        if self.pool_size < (needed := self.worker_count + _OWN_CONNECTIONS):
            message = f"{self.pool_size} connections are too few for {self.worker_count} workers"
            yield SdlError(
                message, self.span_of("database_pool_size"), f"give {needed} or more, or fewer workers"
            )
        if self.silence_seconds < 2 * self.heartbeat_seconds:
            yield SdlError(
                "this must be at least twice the heartbeatInterval", self.span_of("heartbeat_timeout")
            )
        for name in self.origin.attribute_spans:
            if isinstance(value := getattr(self, name), Duration) and value.length < timedelta(
                milliseconds=10
            ):
                yield SdlError("this must be at least 10ms", self.span_of(name))
        for engine in self.engine_pools.keys() - {"duckdb", "spark"}:
            yield SdlError(f'"{engine}" is no engine', self.span_of("engine_pools"), "write duckdb or spark")
        if (url := self.database) and not secrets.is_pending(url):
            if not url.startswith(("postgresql://", "postgres://")):
                yield SdlError(
                    "the database must be PostgreSQL", url.span, "write postgresql://user@host/name"
                )
        for token in (self.operator_token, self.reader_token):
            if token is not None and not secrets.is_pending(token) and len(token) < _SHORTEST_TOKEN:
                yield SdlError(f"a token has at least {_SHORTEST_TOKEN} characters", token.span)
        if self.reader_token and self.reader_token == self.operator_token:
            yield SdlError("the two tokens must differ", self.reader_token.span)
