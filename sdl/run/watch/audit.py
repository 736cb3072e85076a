"""Appends the facts of actions to data objects: the audit table, and SDLB's two logs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from sdl.actions.publication import write_apart
from sdl.dataobjects.base import FrameTarget, WriteRequest
from sdl.errors import SdlError
from sdl.handlers.facts import RunIdentity
from sdl.run.pipeline import Pipeline
from sdl.run.result import RunResult
from sdl.run.session import open_context, with_secrets
from sdl.run.watch.reports import RUNS_FOLDER, UNAUDITED_FOLDER, PastRun, Report
from sdl.sql.ddl import parse_schema

_RUN_COLUMNS = "application string, runId int, attemptId int"
AUDIT_COLUMNS = (
    f"{_RUN_COLUMNS}, component string, phase string, status string, startedAt timestamp, "
    "completedAt timestamp, duration double, message string, rowCount bigint, tries int, metrics string"
)
METRICS_COLUMNS = (
    f"{_RUN_COLUMNS}, component string, dataObjectId string, startedAt timestamp, recordsWritten bigint, "
    "filesWritten bigint, partitionValues string, metrics string"
)


def _json(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=str).decode()


def _run_values(run: RunIdentity) -> dict[str, Any]:
    return {"application": run.application, "runId": run.run_id, "attemptId": run.attempt_id}


def _audit_rows(run: PastRun) -> Iterator[dict[str, Any]]:
    for facts in run.actions:
        values = {f.encode_name: getattr(facts, f.name) for f in msgspec.structs.fields(facts)}
        yield {**_run_values(run.identity), **values, "metrics": _json(facts.metrics)}


def metrics_rows(run: RunIdentity, result: RunResult) -> Iterator[dict[str, Any]]:
    for id, action in result.actions.items():
        for output, feed in action.feeds.items() if action.started else ():
            yield {
                **_run_values(run),
                "component": id,
                "dataObjectId": output,
                "startedAt": action.started,
                "recordsWritten": feed.metrics.get("records_written"),
                "filesWritten": feed.metrics.get("files_written"),
                "partitionValues": _json(feed.partitions),
                "metrics": _json(feed.metrics),
            }


def append(pipeline: Pipeline, id: str, columns: str, rows: Sequence[Mapping[str, Any]]) -> None:
    target = with_secrets(pipeline, [pipeline.data_objects[id]]).data_objects[id]
    assert isinstance(target, FrameTarget)
    with open_context(pipeline) as context, target.blamed():
        frame = context.engine.from_rows(rows, parse_schema(columns))
        write_apart(context, target, frame, WriteRequest("Append"))


class Audit:
    """A run owes its rows from its start, so a later run writes those that a kill or a failure has left."""

    def __init__(self, pipeline: Pipeline, id: str, state_folder: Path, report: Report) -> None:
        self._pipeline = pipeline
        self._id = id
        self._report = report
        self._owed = state_folder.absolute() / RUNS_FOLDER / UNAUDITED_FOLDER / id
        self._owed.mkdir(parents=True, exist_ok=True)
        (self._owed / report.key).touch()

    def write(self) -> None:
        folders = [self._report.folder.with_name(mark.name) for mark in sorted(self._owed.iterdir())]
        others = [Report(folder) for folder in folders if folder != self._report.folder]
        taken = [report for report in others if report.take_over()]
        try:
            # Another run may have written some between the listing and the lock.
            owing = [report for report in (*taken, self._report) if (self._owed / report.key).exists()]
            rows = [row for run in map(PastRun.of, owing) if run for row in _audit_rows(run)]
            if rows:
                append(self._pipeline, self._id, AUDIT_COLUMNS, rows)
            for report in owing:
                (self._owed / report.key).unlink()
        except SdlError as error:
            error.hint = "; ".join(filter(None, [error.hint, "a later run will write these audit rows"]))
            raise
        finally:
            for report in taken:
                report.release()

    def forget(self) -> None:
        (self._owed / self._report.key).unlink()
