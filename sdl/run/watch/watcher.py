"""Follows one pass of a run, and passes on what happens."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from sdl.config import masking
from sdl.config.diagnostics import Problems, problems_in
from sdl.context import Phase
from sdl.errors import SdlError, as_sdl_error
from sdl.handlers.base import HandlerCall, Occasion
from sdl.handlers.facts import Facts, RunIdentity
from sdl.handlers.listeners import StateChange
from sdl.logs import Sink, collecting, log
from sdl.run.dag import Dag
from sdl.run.pipeline import Pipeline
from sdl.run.request import RunRequest
from sdl.run.result import RunFailed, RunResult
from sdl.run.session import with_secrets
from sdl.run.watch import log_files, outcomes
from sdl.run.watch.dispatch import Dispatch, RunActions, ready_handlers
from sdl.run.watch.events import (
    FORMAT_VERSION,
    ActionBegan,
    ActionEnded,
    Began,
    Ended,
    Event,
    PhaseBegan,
    Planned,
    Tolerated,
)
from sdl.run.watch.reports import Report

if TYPE_CHECKING:
    from sdl.run.watch.audit import Audit
    from sdl.run.watch.listening import Listeners

_FINAL_STATES = ("SUCCEEDED", "SKIPPED", "FAILED", "CANCELLED")
_INTERRUPTED = "the run was interrupted"


class Watcher:
    def __init__(
        self, pipeline: Pipeline, selected: Dag, request: RunRequest, run_actions: RunActions
    ) -> None:
        self._pipeline = pipeline
        self._selected = selected
        self._request = request
        self._jobs = [pipeline.jobs[request.job]] if request.job else []
        self._run_actions = run_actions
        self._started = self._changed_at = datetime.now(UTC)
        self._report: Report | None = None
        self._run = RunIdentity(
            application=request.application,
            feed=request.feed_sel,
            environment=request.environment,
        )
        self._files: log_files.LogFiles | None = None
        self.result = RunResult({})
        self._phase: Phase | None = None
        self._ended: dict[str, Facts] = {}
        self._prepared = 0
        self._logged: set[int] = set()
        self._side_errors: list[SdlError] = []
        self._dispatch = Dispatch({}, run_actions, self._side_failure)
        self._listeners: Listeners | None = None
        self._audits: list[Audit] = []

    @contextmanager
    def watching(self, sink: Sink) -> Iterator[None]:
        """Around the pass, which reports its changes to `changed`."""
        with ExitStack() as stack:
            stack.callback(self._close)
            try:
                # The handlers come first, so that they hear of a full disk too.
                problems = self._find_handlers()
                report = self._open()
                stack.enter_context(collecting(sink._replace(write=self._hear, folder=report.folder)))
                if problems:
                    raise Problems(problems)
                self._prepare(report)
                yield
            except KeyboardInterrupt:
                # It is how streaming is meant to end, and a job's runner knows why it has done it.
                is_news = not (self._request.streaming or self._jobs)
                self._end("CANCELLED", _INTERRUPTED, [], is_news)
                raise
            except Exception as error:
                failure = masking.scrub(as_sdl_error(error))
                errors = problems_in(failure)
                self.result = error.result if isinstance(error, RunFailed) else self.result
                failure.log_file = self._run.log_file
                self._end("FAILED", outcomes.describe(errors), errors, is_news=True)
                if failure is error:
                    raise
                raise failure from error
            else:
                self._end("SUCCEEDED", self.result.tally(), [], is_news=not self._is_idle)

    @property
    def _is_idle(self) -> bool:
        states = {action.state for action in self.result.actions.values()}
        return self._request.streaming and states == {"SKIPPED"}

    def _find_handlers(self) -> Sequence[SdlError]:
        if self._request.is_clean_up:
            return ()
        ready, problems = ready_handlers(self._pipeline, self._selected, self._jobs)
        self._dispatch = Dispatch(ready, self._run_actions, self._side_failure)
        return problems

    def _open(self) -> Report:
        folder = self._request.local_folder.absolute()
        try:
            report = self._report = Report.begin(folder)
            errors_log = folder / log_files.ERRORS_FILE
            self._files = log_files.LogFiles(report.log_file, errors_log, self._request.log_format)
            self._run = replace(self._run, log_file=str(report.log_file))
            report.note(Began(FORMAT_VERSION, self._started, self._run, self._request.job))
        except OSError as error:
            message = f"cannot write the run's record to {folder}: {error.strerror}"
            raise SdlError(message, hint="make room there, or give another --state-path") from error
        self._note(Planned.of(self._selected))
        return report

    def _prepare(self, report: Report) -> None:
        if self._request.is_clean_up:
            return
        if ids := self._pipeline.settings.audit_ids:
            from sdl.run.watch.audit import Audit

            self._audits = [Audit(self._pipeline, id, self._request.local_folder, report) for id in ids]
        if self._pipeline.settings.state_listeners:
            from sdl.run.watch.listening import Listeners

            self._listeners = Listeners(with_secrets(self._pipeline, []), self._side_failure)

    def changed(self, phase: Phase, result: RunResult, id: str) -> None:
        self.result, now = result, datetime.now(UTC)
        outcome = result.actions[id]
        if phase != self._phase:
            # Only exec tells of an action's start. The others have begun where the last change was.
            self._enter(phase, (outcome.state == "STARTED" and outcome.started) or self._changed_at)
        self._changed_at = now
        if outcome.state == "STARTED":
            self._note(ActionBegan(id, outcome.started or now))
        if outcome.state in _FINAL_STATES or self._listeners:
            facts = outcomes.action_facts(self._selected.actions[id], outcome, phase)
            if outcome.state in _FINAL_STATES:
                self._action_ended(facts, outcome.errors)
            self._tell_listeners(facts, is_final=False)
        self._prepared += outcome.state == "PREPARED"
        is_last = self._prepared + len(self._ended) == len(result.actions)
        if outcome.state == "PREPARED" and is_last and not result.failed_phase:
            self._enter("Init", now)  # Its first action may hang, or be killed.

    def _enter(self, phase: Phase, began: datetime) -> None:
        self._phase, result = phase, self.result
        self._run = replace(self._run, run_id=result.run_id, attempt_id=result.attempt_id)
        done = {str(id): outcome for id, outcome in result.actions.items() if outcome.earlier_attempt}
        for id in (id for id in done if id in self._selected.actions):
            self._ended[id] = outcomes.action_facts(self._selected.actions[id], done[id], "Exec")
        self._note(PhaseBegan(phase, began, result.run_id, result.attempt_id, list(done)))

    def _action_ended(self, facts: Facts, errors: Sequence[SdlError]) -> None:
        action = self._selected.actions[facts.component]
        self._ended[action.id] = facts
        for error in errors:
            tries = f", in try {facts.tries}" if (facts.tries or 0) > 1 else ""
            error.during = error.during or f"{facts.phase.lower()} of {action.typed_label}{tries}"
            self._log_error(error)
        self._note(ActionEnded(facts, outcomes.problems(errors) if errors else ()))
        if facts.status == "FAILED":
            self._call(action.on_failure, facts, outcomes.causes(errors, facts.phase))
        elif facts.status == "SUCCEEDED":
            self._call(action.on_success, facts, [action.label])

    def _end(self, status: str, message: str, errors: Sequence[SdlError], is_news: bool) -> None:
        if status == "SUCCEEDED" and self._phase is None:  # An earlier attempt has left nothing to do.
            self._enter("Exec", self._changed_at)
        phase = self._phase or "Prepare"
        self.result.log_file, self.result.side_errors = self._run.log_file, self._side_errors
        for error in errors:
            self._log_error(error)
        if self._is_idle:
            return
        self._note_unfinished(phase)
        facts = outcomes.run_facts(
            self._run.application, status, phase, message, self._started, self._ended.values()
        )
        try:
            self._pass_on(facts, errors, is_news)
        except KeyboardInterrupt:
            if status == "SUCCEEDED":
                facts = replace(facts, status="CANCELLED", phase="Handlers", message=_INTERRUPTED)
            raise
        finally:
            self._note(Ended(facts, self._run, outcomes.problems([*errors, *self._side_errors])))

    def _pass_on(self, facts: Facts, errors: Sequence[SdlError], is_news: bool) -> None:
        """The run's outcome, to handlers, the audit and listeners."""
        status, is_interrupted = facts.status, facts.status == "CANCELLED"
        if is_news:
            calls = self._of_run("on_success" if status == "SUCCEEDED" else "on_failure")
            self._call(calls, facts, outcomes.causes(errors, facts.phase) or [status])
        try:
            for audit in () if is_interrupted else self._audits:
                try:
                    audit.write()
                except Exception as error:
                    self._side_failure(error, "global")
            self._tell_listeners(facts, is_final=True)
        except KeyboardInterrupt:
            is_interrupted = True
            raise
        finally:
            self._dispatch.finish(not is_interrupted, is_interrupted)
        if self._side_errors and status == "SUCCEEDED":  # Otherwise nobody would hear of them.
            failed = replace(
                facts, status="FAILED", phase="Handlers", message=outcomes.describe(self._side_errors)
            )
            self._call(self._of_run("on_failure"), failed, [failed.phase])
            self._dispatch.finish(with_clean_up=False)

    def _of_run(self, outcome: Literal["on_failure", "on_success"]) -> list[HandlerCall]:
        return [
            call for caller in (*self._jobs, self._pipeline.settings) for call in getattr(caller, outcome)
        ]

    def _note_unfinished(self, phase: Phase) -> None:
        for id, outcome in self.result.actions.items():
            if id not in self._ended and outcome.state not in ("SUCCEEDED", "SKIPPED"):
                facts = outcomes.action_facts(self._selected.actions[id], outcome, phase)
                message = facts.message or f"the run has ended in {phase.lower()}"
                self._action_ended(replace(facts, status="CANCELLED", message=message), ())

    def _call(self, calls: Sequence[HandlerCall], facts: Facts, news: Sequence[str]) -> None:
        is_final = (
            not self._request.will_be_retried or facts.status == "SUCCEEDED" or facts.phase == "Handlers"
        )
        if calls and is_final:
            self._dispatch.call(calls, Occasion(facts, self._run, dict(self._ended), {}), news)

    def _tell_listeners(self, facts: Facts, is_final: bool) -> None:
        if self._listeners:
            state = self.result.record or _no_state
            self._listeners.notify(StateChange(self._run, facts, is_final, state), self.result)

    def _hear(self, record: logging.LogRecord) -> None:
        if self._files:
            self._files.write(record)
        if breaches := getattr(record, "breaches", None):
            for problem in outcomes.problems(breaches):
                self._note(Tolerated(vars(record)["work"].action or "", problem))

    def _note(self, event: Event) -> None:
        with suppress(OSError):  # A full disk must not keep the alert from going out.
            if self._report:
                self._report.note(event)

    def _log_error(self, error: SdlError) -> None:
        if self._files and id(error) not in self._logged:
            self._logged.add(id(error))
            self._files.write_error(error)

    def _side_failure(self, error: Exception, owner: str) -> None:
        """Of a handler, a listener or the audit. It leaves the run's outcome as it is."""
        failure = as_sdl_error(error, owner)
        for problem in problems_in(failure):
            if problem.during and owner != "global":
                problem.during += f", for {owner}"
            self._side_errors.append(masking.scrub(problem))
            self._log_error(problem)
            log.error("%s failed: %s", owner if owner != "global" else "Reporting", problem.message)

    def _close(self) -> None:
        if self._files:
            self._files.close()
        if self._report:
            self._report.release()
        if self._report and self._is_idle:
            for audit in self._audits:
                audit.forget()
            shutil.rmtree(self._report.folder, ignore_errors=True)


def _no_state() -> None:
    return None
