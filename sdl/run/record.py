"""A run's record in the state folder: `current/<name>.<runId>.<attemptId>.json`, then `succeeded/`."""

import hashlib
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from sdl.config import masking
from sdl.context import RunFacts
from sdl.errors import SdlError
from sdl.logs import log
from sdl.run.dag import Dag
from sdl.run.pipeline import Pipeline
from sdl.run.request import RunRequest
from sdl.run.result import ActionResult, RunResult
from sdl.storage.location import DRAFT, Location

FORMAT_VERSION = 5
"""That of SDLB's state files, whose layout this is."""
FOLDERS = _CURRENT, _SUCCEEDED = "current", "succeeded"
LOCKS_FOLDER = "running"
_FILE_NAME = re.compile(r"(.+)\.(\d+)\.(\d+)\.json")
_LEAST_PAUSE = 0.25
_PAUSE_PER_SECOND_WRITTEN = 20
"""So that keeping the record current takes a twentieth of a run at most."""


class _Stored(NamedTuple):
    run_id: int
    attempt_id: int
    folder: str


def file_stem(application: str) -> str:
    """A selector as a name may hold anything, so odd ones get a digest that keeps them apart."""
    plain = re.sub(r"[^\w -]", "_", application)[:100]
    return (
        plain if plain == application else f"{plain}-{hashlib.sha256(application.encode()).hexdigest()[:8]}"
    )


def check_writable(request: RunRequest) -> None:
    folder = request.state_folder
    if not folder.is_local:
        folder.check()
    elif folder.write_problem():
        raise SdlError(f"cannot write the run's record to {folder}", hint="give another --state-path")


def _file(request: RunRequest, folder: str, run_id: int, attempt_id: int) -> Location:
    return request.state_folder / folder / f"{file_stem(request.application)}.{run_id}.{attempt_id}.json"


def _listed(request: RunRequest, folder: str) -> list[_Stored]:
    stem, names = file_stem(request.application), (request.state_folder / folder).names()
    matches = filter(None, map(_FILE_NAME.fullmatch, names))
    return [_Stored(int(match[2]), int(match[3]), folder) for match in matches if match[1] == stem]


def _success_note(request: RunRequest) -> Location:
    return request.state_folder / LOCKS_FOLDER / f"{file_stem(request.application)}.succeeded-v1"


def _latest_success(request: RunRequest, current: Sequence[_Stored]) -> _Stored | None:
    """None unless the files bear the note out: a user may have removed some, or SDLB added some."""
    ids = re.fullmatch(rb"(\d{1,10})\.(\d{1,10})", _success_note(request).read() or b"")
    if ids is None:
        return None
    noted = _Stored(int(ids[1]), int(ids[2]), _SUCCEEDED)
    following = _file(request, _SUCCEEDED, max([noted, *current]).run_id + 1, 1)
    is_there = _file(request, _SUCCEEDED, noted.run_id, noted.attempt_id).read() is not None
    return noted if is_there and following.read() is None else None


def _stored(request: RunRequest) -> Iterator[_Stored]:
    """The application's records, the latest first. `succeeded/` grows for ever, so it is listed last."""
    current = _listed(request, _CURRENT)
    if latest := _latest_success(request, current):
        yield from sorted((record for record in (*current, latest) if record >= latest), reverse=True)
    everything = sorted(current + _listed(request, _SUCCEEDED), reverse=True)
    yield from (record for record in everything if latest is None or record < latest)


def last_run_id(request: RunRequest) -> int:
    """Of those that have a record; 0 before the first."""
    return next((record.run_id for record in _stored(request)), 0)


def remove_old(request: RunRequest, runs: Iterable[tuple[str, int | None]]) -> None:
    """Takes applications with a run ID each. An application's latest run and latest success stay."""
    wanted = {(file_stem(application), run_id) for application, run_id in runs}
    latest: dict[str, int] = {}
    for folder in (request.state_folder / name for name in (_SUCCEEDED, _CURRENT) if wanted):
        names = map(_FILE_NAME.fullmatch, folder.names())
        stored = [(name[1], int(name[2]), name[0]) for name in names if name]
        for stem, run_id, _ in stored:
            latest[stem] = max(run_id, latest.get(stem, 0))
        for stem, run_id, name in stored:
            if (stem, run_id) in wanted and run_id < latest[stem]:
                (folder / name).remove()


def success_of_trigger(request: RunRequest) -> RunResult | None:
    """The run that has succeeded for the request's trigger. Others may have come since."""
    for run_id, attempts in groupby(_stored(request), key=lambda record: record.run_id):
        _, attempt_id, folder = next(attempts)
        if folder != _SUCCEEDED:
            continue
        if not (content := msgspec.json.decode(_file(request, folder, run_id, attempt_id).read() or b"null")):
            continue
        if content["appConfig"].get("trigger") == request.trigger:
            actions = {
                id: ActionResult(action["state"], earlier_attempt=action["executionId"]["attemptId"])
                for id, action in content["actionsState"].items()
            }
            return RunResult(actions, run_id, attempt_id)
        started = datetime.fromisoformat(content["attemptStartTime"]).timestamp()
        if request.triggered_at is None or started < request.triggered_at:
            break
    return None


class Record:
    """Of one attempt. Needs the application's lock. A rerun goes by the journal, so this may lag a moment."""

    def __init__(
        self, pipeline: Pipeline, request: RunRequest, run: RunFacts, dag: Dag, result: RunResult
    ) -> None:
        self._request, self._run, self._dag, self._result = request, run, dag, result
        self._configuration = [str(path) for path in pipeline.files.paths]
        self._run_name = f"{file_stem(request.application)}.{run.run_id}."
        self._is_final = False
        self._written: list[str] = []
        """The states of the actions."""
        self._next_write = 0.0

    def content(self) -> dict[str, Any]:
        request, run = self._request, self._run
        return {
            "appConfig": {
                "feedSel": request.feed_sel,
                "applicationName": request.application,
                "configuration": self._configuration,
                "partitionValues": request.partitions,
                "parallelism": request.workers,
                "statePath": request.state_path and masking.mask(request.state_path),
                "streaming": request.streaming,
                **({"trigger": request.trigger} if request.trigger else {}),
            },
            "runId": run.run_id,
            "attemptId": run.attempt_id,
            "runStartTime": run.first_started or run.started,
            "attemptStartTime": run.started,
            "isFinal": self._is_final,
            "runStateFormatVersion": FORMAT_VERSION,
            "actionsState": {
                str(id): _action_state(run, self._dag, id, action)
                for id, action in self._result.actions.items()
            },
        }

    def _states(self) -> list[str]:
        return [action.state for action in self._result.actions.values()]

    def write(self) -> None:
        start, self._written = time.monotonic(), self._states()
        self._store(_CURRENT)
        end = time.monotonic()
        self._next_write = end + max(_LEAST_PAUSE, _PAUSE_PER_SECOND_WRITTEN * (end - start))

    def _store(self, folder: str) -> None:
        content = msgspec.json.format(msgspec.json.encode(self.content(), enc_hook=str))
        _file(self._request, folder, self._run.run_id, self._run.attempt_id).replace(content, durable=False)

    def keep_current(self) -> float:
        """Gives the seconds until it is worth calling again."""
        if time.monotonic() >= self._next_write and self._states() != self._written:
            self.write_if_possible()
        return max(self._next_write - time.monotonic(), _LEAST_PAUSE)

    def write_if_possible(self) -> None:
        """A failure here must neither stop the actions nor hide one of theirs."""
        try:
            self.write()
        except (SdlError, OSError) as error:
            log.warning("The run's record is not up to date: %s", error)

    def finish(self) -> None:
        self._is_final = True
        if self._result.failed_phase:
            self.write_if_possible()
            return
        # First, so that it is never behind. It needs no draft, as a torn one is not believed.
        note = _success_note(self._request)
        with suppress(FileNotFoundError):
            note.filesystem.pipe_file(note.path, f"{self._run.run_id}.{self._run.attempt_id}".encode())
        self._store(_SUCCEEDED)
        current, succeeded = (self._request.state_folder / folder for folder in FOLDERS)
        latest, own = f"{self._run_name}{self._run.attempt_id}.json", (self._run_name, DRAFT + self._run_name)
        for name in (name for name in current.names() if name.startswith(own)):
            if name != latest and not name.startswith(DRAFT) and (content := (current / name).read()):
                (succeeded / name).replace(content, durable=False)
            (current / name).remove()


def _action_state(run: RunFacts, dag: Dag, id: str, result: ActionResult) -> dict[str, Any]:
    duration = timedelta(seconds=result.seconds)
    has_ended = result.started and result.state != "STARTED"
    return {
        "executionId": {"runId": run.run_id, "attemptId": result.earlier_attempt or run.attempt_id},
        "state": result.state,
        "startTstmp": result.started,
        "endTstmp": result.started + duration if result.started and has_ended else None,
        "duration": duration if has_ended else None,
        "msg": result.message and masking.mask(result.message),
        "results": [
            {
                "dataObjectId": id,
                "partitionValues": feed.partitions,
                "isDAGStart": feed.is_start,
                "isSkipped": feed.skipped,
                "metrics": feed.metrics,
            }
            for id, feed in (result.feeds.items() if has_ended else ())
        ],
        "dataObjectsState": [
            {"dataObjectId": id, "state": masking.mask(state)} for id, state in result.object_states.items()
        ],
        "inputIds": [input.id for input in dag.actions[id].inputs],
        "outputIds": [output.id for output in dag.actions[id].all_outputs],
    }
