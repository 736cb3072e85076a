"""A run's record in the state folder: `current/<name>.<runId>.<attemptId>.json`, then `succeeded/`."""

import hashlib
import os
import re
from datetime import timedelta
from itertools import count
from typing import Any

import msgspec

from sdl.actions.base import RUN_ID_COLUMN
from sdl.config import masking
from sdl.context import Context, RunFacts
from sdl.dataobjects.increments import Partitioned
from sdl.errors import SdlError
from sdl.run.dag import Dag
from sdl.run.request import RunRequest
from sdl.run.result import ActionResult, RunResult
from sdl.storage.location import Location

FORMAT_VERSION = 5
"""That of SDLB's state files, whose layout this is."""
_CURRENT, _SUCCEEDED = "current", "succeeded"


def file_stem(application: str) -> str:
    """A selector as a name may hold anything, so odd ones get a digest that keeps them apart."""
    plain = re.sub(r"[^\w -]", "_", application)[:100]
    return (
        plain if plain == application else f"{plain}-{hashlib.sha256(application.encode()).hexdigest()[:8]}"
    )


def check_writable(request: RunRequest) -> None:
    folder = request.state_folder.absolute()
    if Location.of(str(folder)).write_problem():
        raise SdlError(f"cannot write the run's record to {folder}", hint="give another --state-path")


def next_run_id(request: RunRequest) -> int:
    pattern = re.compile(rf"{re.escape(file_stem(request.application))}\.(\d+)\.\d+\.json")
    folders = [request.state_folder / name for name in (_CURRENT, _SUCCEEDED)]
    names = (name for folder in folders if folder.is_dir() for name in os.listdir(folder))
    return max((int(match[1]) for name in names if (match := pattern.fullmatch(name))), default=0) + 1


def run_id_after_stored(context: Context, selected: Dag) -> int:
    """Runs of another name, or with another state folder, may have used the next IDs as partition values."""
    highest = 0
    for output in (r.target for action in selected.actions.values() for r in action.all_outputs):
        for column in output.partition_columns:
            if column.lower() == RUN_ID_COLUMN and isinstance(output, Partitioned):
                with output.blamed():
                    values = [p[column] or "" for p in output.list_partitions(context).partitions]
                highest = max([highest, *(int(v) for v in values if re.fullmatch(r"[0-9]{1,9}", v))])
    return highest + 1


class Record:
    def __init__(self, request: RunRequest, run_id: int, attempt_id: int = 1) -> None:
        """A first attempt claims that run ID or, if another process was quicker, a later one."""
        self._request = request
        folder = request.state_folder
        (folder / _CURRENT).mkdir(parents=True, exist_ok=True)
        (folder / _SUCCEEDED).mkdir(exist_ok=True)
        for self.run_id in count(run_id):
            self._run_name = f"{file_stem(request.application)}.{self.run_id}"
            self._path = folder / _CURRENT / f"{self._run_name}.{attempt_id}.json"
            if attempt_id > 1:
                return
            try:
                self._path.touch(exist_ok=False)
            except FileExistsError:
                continue
            if not (folder / _SUCCEEDED / self._path.name).exists():
                return
            self._path.unlink()

    def write(self, run: RunFacts, dag: Dag, result: RunResult, final: bool) -> None:
        request = self._request
        content = {
            "appConfig": {
                "feedSel": request.feed_sel,
                "applicationName": request.application,
                "partitionValues": request.partitions,
            },
            "runId": run.run_id,
            "attemptId": run.attempt_id,
            "runStartTime": run.first_started or run.started,
            "attemptStartTime": run.started,
            "isFinal": final,
            "runStateFormatVersion": FORMAT_VERSION,
            "actionsState": {
                id: _action_state(run, dag, id, action) for id, action in result.actions.items()
            },
        }
        draft = self._path.with_name(f".{self._path.name}.draft")
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(content, enc_hook=str)))
        draft.replace(self._path)
        if final and result.failed_phase is None:
            for attempt in self._path.parent.glob(f"{self._run_name}.*.json"):
                attempt.replace(request.state_folder / _SUCCEEDED / attempt.name)


def _action_state(run: RunFacts, dag: Dag, id: str, result: ActionResult) -> dict[str, Any]:
    duration = timedelta(seconds=result.seconds)
    return {
        "executionId": {"runId": run.run_id, "attemptId": run.attempt_id},
        "state": result.state,
        "startTstmp": result.started,
        "endTstmp": result.started and result.started + duration,
        "duration": duration,
        "msg": result.message and masking.mask(result.message),
        "results": [
            {
                "dataObjectId": id,
                "partitionValues": feed.partitions,
                "isSkipped": feed.skipped,
                "metrics": feed.metrics,
            }
            for id, feed in result.feeds.items()
        ],
        "inputIds": [input.id for input in dag.actions[id].inputs],
        "outputIds": [output.id for output in dag.actions[id].all_outputs],
    }
