"""The health check, and metrics for Prometheus."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from sdl import __version__
from sdl.jobs.service import Service
from sdl.web.access import Role, reader
from sdl.web.dependencies import TheService
from sdl.web.replies import gives, reply

routes = APIRouter()


class Health(msgspec.Struct, rename="camel"):
    status: str
    is_config_current: bool


class Status(msgspec.Struct, rename="camel"):
    version: str
    role: Role
    environment: str | None
    config_error: str | None
    errors: list[str]


@routes.get("/health", responses=gives(Health) | gives(Health, 503))
def health(service: TheService) -> Response:
    """503 while the queue does not move, as when its database is down. Needs no token."""
    is_moving = service.is_moving
    return reply(
        Health("ok" if is_moving else "failing", service.config_error is None), 200 if is_moving else 503
    )


@routes.get("/api/status", responses=gives(Status))
def status(service: TheService, role: Annotated[Role, Depends(reader)]) -> Response:
    environment, errors = service.config.site.environment, list(service.errors.values())
    return reply(Status(__version__, role, environment, service.config_error, errors))


def _by_job(name: str, meaning: str, *labels: str) -> Gauge:
    """Prometheus keeps the label `job` for what it scrapes."""
    return Gauge(f"sdl_job_{name}", meaning, labels=["job_name", *labels])


class _Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        service = self._service
        yield Gauge(
            "sdl_config_broken", "1 while the last good config stands in.", bool(service.config_error)
        )
        yield Gauge("sdl_workers", "Jobs that this instance may run.", service.config.settings.worker_count)
        yield Gauge("sdl_workers_busy", "Jobs that this instance runs.", service.dispatcher.busy_workers)
        runs = _by_job("runs", "Runs in the queue and the history.", "state")
        ended = _by_job("last_end_timestamp_seconds", "When a run last ended so.", "state")
        for row in service.queue.counts():
            runs.add_metric([row["job"], row["state"]], row["n"])
            if row["ended_at"]:
                ended.add_metric([row["job"], row["state"]], row["ended_at"])
        enabled = _by_job("enabled", "1 if its schedule applies.")
        failing = _by_job("check_failed", "1 while its check for work fails.")
        due = _by_job("next_fire_timestamp_seconds", "When it is due.")
        duration = _by_job("last_duration_seconds", "Of its latest run, once ended.")
        for job in service.desk.jobs():
            enabled.add_metric([job.job], job.enabled)
            failing.add_metric([job.job], job.state == "CHECK_FAILED")
            for time in job.next_fire_times[:1]:
                due.add_metric([job.job], time.timestamp())
            if (last := job.last_run) and last.started_at and last.ended_at:
                duration.add_metric([job.job], (last.ended_at - last.started_at).total_seconds())
        yield from (runs, ended, enabled, failing, due, duration)


@routes.get("/metrics", dependencies=[Depends(reader)], response_class=Response)
def metrics(service: TheService) -> Response:
    """In Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(_Metrics(service))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
