"""What the actions of a run have published and passed on, kept until the run succeeds.

A rerun that started over would append rows a second time, or find an increment gone that a failed
successor never got. So it takes the failed run up where that ended. Each commit is noted before it is
made, and its outcome after it; where the outcome is missing, the targets are asked.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from sdl.actions.base import Action, Feeds
from sdl.actions.publication import Intent
from sdl.actions.subfeed import SubFeed
from sdl.config import masking
from sdl.config.diagnostics import ConfigError
from sdl.context import Context, RunFacts
from sdl.dataobjects.base import WriteRequest
from sdl.dataobjects.save_modes import WrittenInRun
from sdl.errors import SdlError
from sdl.logs import log
from sdl.run.dag import Dag
from sdl.run.event_log import EventLog
from sdl.run.kept_feeds import (
    KeptFeed,
    KeptFile,
    KeptPartition,
    kept_feed,
    kept_files,
    restored_feed,
    restored_files,
)
from sdl.run.record import file_stem, last_run_id
from sdl.run.request import RunRequest
from sdl.run.result import ActionResult
from sdl.storage import kept_rows
from sdl.storage.folder import StoredFile
from sdl.stored import damaged, require_readable

FORMAT_VERSION = 1
JOURNAL_FOLDER = "unfinished"


class _Arguments(msgspec.Struct):
    feed_sel: str
    partitions: list[KeptPartition]
    full_refresh: bool
    parameters: dict[str, str]
    """Masked."""

    @classmethod
    def of(cls, request: RunRequest) -> _Arguments:
        parameters = {name: masking.mask(value) for name, value in request.parameters.items()}
        return cls(request.feed_sel, [dict(p) for p in request.partitions], request.full_refresh, parameters)

    def as_flags(self) -> str:
        partitions = ";".join(",".join(f"{k}={v}" for k, v in p.items()) for p in self.partitions)
        flags = ["--feed-sel", self.feed_sel]
        flags += ["--multi-partition-values", partitions] if partitions else []
        flags += (part for name, value in self.parameters.items() for part in ("--param", f"{name}={value}"))
        return shlex.join([*flags, "--full-refresh"] if self.full_refresh else flags)


class _Attempt(msgspec.Struct, tag="attempt"):
    version: int
    run_id: int
    attempt_id: int
    first_started: datetime
    arguments: _Arguments
    trigger: str | None


class _Action(msgspec.Struct):
    attempt_id: int
    started: datetime | None
    seconds: float
    tries: int
    skipped_because: str | None
    repeatable: bool
    feeds: dict[str, KeptFeed]
    consumed: list[KeptFile]


class Commit(msgspec.Struct, tag="commit"):
    actions: dict[str, _Action]
    writes: dict[str, str]
    """Without any, it needs no outcome."""
    decision: str | None
    """Just its name, as its folder's path may hold a secret."""
    has_follow_ups: bool = False


class _Outcome(msgspec.Struct, tag="outcome"):
    action: str
    """One of the commit's."""
    is_published: bool


_Event = _Attempt | Commit | _Outcome


def _is_repeatable(action: Action) -> bool:
    modes = {action.write_mode(output.target) for output in action.all_outputs}
    return not (modes & {"Append", "Error"} or action.depends_on_earlier_runs or action.recursive_inputs)


class Journal:
    """Needs the application's lock."""

    def __init__(self, request: RunRequest) -> None:
        self._request = request
        self._folder = request.state_folder / JOURNAL_FOLDER / file_stem(request.application)
        self._log = EventLog(self._folder / "journal")
        self._attempt: _Attempt | None = None
        self._finished: dict[str, _Action] = {}
        self._in_doubt: dict[str, Commit] = {}
        """By the ID of each of its actions."""

    def read(self) -> bool:
        """Whether there is an unfinished run."""
        try:
            events = msgspec.json.Decoder(_Event).decode_lines(self._log.read())
        except msgspec.DecodeError as error:
            raise damaged(self._log.location, error, "--fresh starts over") from error
        if not (events and isinstance(events[0], _Attempt) and events[0].attempt_id == 1):
            return False
        for event in events:
            if isinstance(event, _Attempt):
                require_readable(event.version, FORMAT_VERSION, self._log.location)
            self._apply(event)
        if events[0].run_id <= last_run_id(self._request):  # It has a state file.
            return True
        if self._spent():  # As in SDLB.
            log.warning("The unfinished run %d is abandoned, as its state file is gone", events[0].run_id)
        self._forget()
        return False

    def _apply(self, event: _Event) -> None:
        if isinstance(event, _Attempt):
            self._attempt = event
        elif isinstance(event, _Outcome):
            if commit := self._in_doubt.get(event.action):
                self._finished |= commit.actions if event.is_published else {}
                for id in commit.actions:
                    self._in_doubt.pop(id, None)
        elif event.writes:
            self._in_doubt |= dict.fromkeys(event.actions, event)
        else:
            self._finished |= event.actions

    def _forget(self) -> None:
        self._attempt, self._finished, self._in_doubt = None, {}, {}

    def _append(self, event: _Event, durable: bool = False) -> None:
        self._log.append(msgspec.json.encode(event, enc_hook=str), durable)
        self._apply(event)

    def remove(self) -> None:
        self._forget()
        self._log.remove()
        kept_rows.remove_all(self._folder)
        if self._folder.is_local:
            with suppress(OSError):
                os.rmdir(self._folder.path)

    def _spent(self) -> dict[str, _Action]:
        """The actions that cannot be repeated, and have been published or may have been."""
        noted = self._finished | {id: commit.actions[id] for id, commit in self._in_doubt.items()}
        return {id: action for id, action in noted.items() if not action.repeatable}

    @property
    def has_loaded_rows(self) -> bool:
        """If not, starting over loses and repeats nothing."""
        return bool(self._spent())

    def is_due(self) -> bool:
        """Whether the unfinished run is to be resumed."""
        assert self._attempt
        request, spent = self._request, self._spent()
        if self._attempt.arguments == _Arguments.of(request):
            return bool(spent or request.resume or request.state_path)
        if spent:
            message = (
                f"run {self._attempt.run_id} of {request.application} did not finish, and it had another "
                "selector, other partition values, parameters or --full-refresh; "
                f"{next(iter(spent))} has loaded rows already"
            )
            hint = f"complete it with {self._attempt.arguments.as_flags()}, or abandon it with --fresh"
            raise ConfigError([SdlError(message, hint=hint)])
        return False

    def recorded_arguments(self) -> dict[str, Any]:
        """As attributes of a `RunRequest`."""
        assert self._attempt
        return {**msgspec.structs.asdict(self._attempt.arguments), "trigger": self._attempt.trigger}

    def next_attempt(self, run: RunFacts) -> RunFacts:
        assert self._attempt
        last = self._attempt
        return msgspec.structs.replace(
            run, run_id=last.run_id, attempt_id=last.attempt_id + 1, first_started=last.first_started
        )

    def note_attempt(self, run: RunFacts) -> None:
        started, arguments = run.first_started or run.started, _Arguments.of(self._request)
        self._append(
            _Attempt(FORMAT_VERSION, run.run_id, run.attempt_id, started, arguments, self._request.trigger)
        )

    def note_intent(
        self,
        context: Context,
        dag: Dag,
        results: Mapping[str, ActionResult],
        intent: Intent,
        consumed: Mapping[str, Sequence[StoredFile]],
    ) -> None:
        actions = {}
        for id, result in results.items():
            action, feeds = dag.actions[id], {}
            for output in (reference.target for reference in action.all_outputs):
                is_read = bool(dag.readers[output.id]) or len(dag.writers[output.id]) > 1
                feeds[str(output.id)] = kept_feed(
                    action.on_its_engine(context), self._folder, output, result.feeds[output.id], is_read
                )
            reason, files = result.message and masking.mask(result.message), consumed.get(id)
            actions[str(id)] = _Action(
                attempt_id=context.run.attempt_id,
                started=result.started,
                seconds=result.seconds,
                tries=result.tries,
                skipped_because=reason,
                repeatable=bool(reason) or _is_repeatable(action),
                feeds=feeds,
                consumed=kept_files(context, action.main_input({}), files) if files else [],
            )
        durable = not all(action.repeatable for action in actions.values())
        decision = intent.decision and intent.decision.rpartition("/")[2]
        self._append(Commit(actions, dict(intent.writes), decision, intent.has_follow_ups), durable)

    def note_outcome(self, action_id: str, is_published: bool) -> None:
        if action_id in self._in_doubt:
            self._append(_Outcome(action_id, is_published))

    def doubt_about(self, action_id: str) -> Commit | None:
        return self._in_doubt.get(action_id)

    def doubts(self, dag: Dag) -> list[list[Action]]:
        """The actions of each commit without an outcome, unless the config has other ones by now."""
        commits = {next(iter(commit.actions)): commit for commit in self._in_doubt.values()}
        return [
            [dag.actions[id] for id in commit.actions]
            for commit in commits.values()
            if all(
                id in dag.actions
                and {output.id for output in dag.actions[id].all_outputs} == noted.feeds.keys()
                for id, noted in commit.actions.items()
            )
        ]

    def noted_for(self, context: Context, action: Action, commit: Commit) -> tuple[Feeds, list[StoredFile]]:
        """The partitions of its outputs, and the files that it consumes."""
        noted = commit.actions[action.id]
        feeds = {id: SubFeed(partitions=tuple(feed.partitions)) for id, feed in noted.feeds.items()}
        return feeds, restored_files(context, action.main_input({}), noted.consumed) if noted.consumed else []

    def result_of(self, context: Context, action: Action) -> ActionResult | None:
        """If it has finished. Also tells the context of its writes, as publishing does."""
        if (noted := self._finished.get(action.id)) is None:
            return None
        feeds = {}
        for output in (reference.target for reference in action.all_outputs):
            if output.id not in noted.feeds:
                return None
            feeds[output.id] = feed = restored_feed(context, self._folder, output, noted.feeds[output.id])
            WrittenInRun(context).note(WriteRequest("Append", (), action.id), feed.added or ())
            if action.writes_outputs:
                output.note_written(context, feed.partitions)
        return ActionResult(
            "SKIPPED" if noted.skipped_because else "SUCCEEDED",
            started=noted.started,
            seconds=noted.seconds,
            tries=noted.tries,
            earlier_attempt=noted.attempt_id if noted.attempt_id < context.run.attempt_id else None,
            message=noted.skipped_because,
            feeds=feeds,
            object_states=action.object_states(context),
        )

    def finished_actions(self, context: Context, dag: Dag) -> dict[str, ActionResult]:
        """Without those whose outputs are others by now."""
        results = {
            id: done for id, action in dag.actions.items() if (done := self.result_of(context, action))
        }
        if change := next(self._harmful_changes(dag, results), None):
            message = f"run {context.run.run_id} of {context.run.application} did not finish, and {change}"
            hint = "complete that run before this change to the config, or abandon it with --fresh"
            raise ConfigError([SdlError(message, hint=hint)])
        self._finished = {id: self._finished[id] for id in results}
        self._in_doubt = {}
        return results

    def _harmful_changes(self, dag: Dag, done: Container[str]) -> Iterator[str]:
        """Those by which the rest of the run would repeat or lose rows."""
        for id, noted in self._spent().items():
            for output in noted.feeds if id not in done else ():
                if any(user not in done for user in (*dag.writers[output], *dag.readers[output])):
                    yield f"{id}, which has written {output}, is gone or has other outputs now"
        for id, action in dag.actions.items():
            if id not in done and not _is_repeatable(action):
                for reader in (reader for reader in dag.successors[id] if reader in done):
                    yield f"{reader}, which is done, would miss the rows of its new predecessor {id}"
