"""What the finished actions of a run have passed on, kept until the run succeeds.

A rerun that started over would append rows a second time, or find an increment gone that a failed
successor never got. So it takes the failed run up where that ended.
"""

from __future__ import annotations

import shutil
import threading
from collections.abc import Container, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import msgspec

from sdl.actions.base import Action
from sdl.actions.subfeed import SubFeed
from sdl.config import masking
from sdl.config.diagnostics import ConfigError
from sdl.context import Context, RunFacts, log
from sdl.dataobjects.base import DataObject, WriteRequest
from sdl.dataobjects.save_modes import WrittenInRun
from sdl.engines.base import DataFile, FileSet, Frame
from sdl.engines.formats import ParquetFormat
from sdl.errors import SdlError
from sdl.run.dag import Dag
from sdl.run.record import file_stem
from sdl.run.request import RunRequest
from sdl.run.result import ActionResult
from sdl.sql.ddl import parse_schema, to_ddl
from sdl.storage.folder import StoredFile
from sdl.storage.location import Location

FORMAT_VERSION = 1
JOURNAL_FOLDER = "unfinished"
_Partition = dict[str, str | None]


class _Attempt(msgspec.Struct, tag="attempt"):
    version: int
    run_id: int
    attempt_id: int
    first_started: datetime
    feed_sel: str
    partitions: list[_Partition]
    full_refresh: bool


class _File(msgspec.Struct):
    folder: str | None
    """None for that of the data object, whose path may hold a secret."""
    path: str
    name: str
    size: int
    modified: float
    partition: _Partition


class _Feed(msgspec.Struct):
    partitions: list[_Partition]
    skipped: bool
    appended: bool
    added: list[_File] | None
    rows: list[tuple[str, str]]
    """Parquet files in the journal's folder, each with its DDL."""
    metrics: dict[str, Any]


class _Finished(msgspec.Struct, tag="finished"):
    action: str
    skipped_because: str | None
    repeatable: bool
    feeds: dict[str, _Feed]


def _is_repeatable(action: Action) -> bool:
    modes = {action.write_mode(output.target) for output in action.all_outputs}
    mode = action.execution_mode
    # A custom mode may compare with the output, and would then find nothing left to pass on.
    selects = mode and (mode.incremental or mode.chooses_partitions)
    return not (modes & {"Append", "Error"} or selects or action.consumed_input or action.recursive_inputs)


class Journal:
    """One folder of the state, with a line for each event. Its process holds a lock on it."""

    def __init__(self, folder: Path) -> None:
        from filelock import FileLock

        self._folder = folder
        self._file = folder / "journal"
        self._lock = FileLock(folder / "lock", thread_local=False)
        self._writing = threading.Lock()
        self._attempt: _Attempt | None = None
        self._finished: dict[str, _Finished] = {}

    @classmethod
    def begin(cls, request: RunRequest, run_id: int) -> Journal:
        folder = request.state_folder / JOURNAL_FOLDER / f"{file_stem(request.application)}.{run_id}"
        folder.mkdir(parents=True, exist_ok=True)
        journal = cls(folder)
        journal._lock.acquire()
        return journal

    @classmethod
    def to_resume(cls, request: RunRequest) -> Journal | None:
        """That of a run that has ended unfinished. Those that are not worth resuming are dropped."""
        from filelock import Timeout

        files = (request.state_folder / JOURNAL_FOLDER).glob(f"{file_stem(request.application)}.*/journal")
        for file in sorted(files, key=lambda file: (len(file.parent.name), file)):  # Run 9 before run 10.
            journal = cls(file.parent)
            try:
                journal._lock.acquire(blocking=False)
            except (Timeout, FileNotFoundError):  # Its run is still going, or has just succeeded.
                continue
            try:
                if not request.fresh and journal._read() and journal._is_due(request):
                    return journal
            except BaseException:
                journal.close(keep=True)
                raise
            journal.close(keep=False)
        return None

    def _read(self) -> _Attempt | None:
        content = self._file.read_bytes() if self._file.exists() else b""
        whole = content[: content.rfind(b"\n") + 1]  # A crash may have cut the last line short.
        try:
            for event in msgspec.json.Decoder(_Attempt | _Finished).decode_lines(whole):
                if isinstance(event, _Finished):
                    self._finished[event.action] = event
                elif event.version > FORMAT_VERSION:
                    raise SdlError(f"{self._file} was written by a newer sdl", hint="upgrade sdl")
                else:
                    self._attempt = event
        except msgspec.DecodeError as error:
            raise SdlError(f"{self._file} is damaged: {error}", hint="--fresh starts over") from error
        if whole != content:
            with self._file.open("r+b") as file:
                file.truncate(len(whole))
        return self._attempt

    def _is_due(self, request: RunRequest) -> bool:
        assert self._attempt
        spent = [id for id, finished in self._finished.items() if not finished.repeatable]
        before = self._attempt.feed_sel, self._attempt.partitions, self._attempt.full_refresh
        if before == (request.feed_sel, list(request.partitions), request.full_refresh):
            return bool(spent or request.resume or request.state_path)
        if spent:
            message = (
                f"run {self._attempt.run_id} of {request.application} did not finish, and it had another "
                f"selector, other partition values or --full-refresh; {spent[0]} has loaded rows already"
            )
            hint = "repeat that run's command to complete it, or abandon it with --fresh"
            raise ConfigError([SdlError(message, hint=hint)])
        return False

    def close(self, keep: bool) -> None:
        if not keep:
            self._file.unlink(missing_ok=True)
            shutil.rmtree(self._folder, ignore_errors=True)
        self._lock.release()

    def _append(self, event: _Attempt | _Finished) -> None:
        with self._writing, self._file.open("ab") as file:
            file.write(msgspec.json.encode(event, enc_hook=str) + b"\n")

    def next_attempt(self, run: RunFacts) -> RunFacts:
        assert self._attempt
        last = self._attempt
        return msgspec.structs.replace(
            run, run_id=last.run_id, attempt_id=last.attempt_id + 1, first_started=last.first_started
        )

    def note_attempt(self, request: RunRequest, run: RunFacts) -> None:
        started, partitions = run.first_started or run.started, [dict(p) for p in request.partitions]
        self._append(
            _Attempt(
                FORMAT_VERSION,
                run.run_id,
                run.attempt_id,
                started,
                request.feed_sel,
                partitions,
                request.full_refresh,
            )
        )

    def note_finished(self, context: Context, dag: Dag, action: Action, result: ActionResult) -> None:
        feeds = {}
        for output in (reference.target for reference in action.all_outputs):
            feed = result.feeds[output.id]
            # Keeping rows costs a write, and without them the files of a merge would pass for its increment.
            is_wanted = not feed.rows or dag.readers[output.id] or len(dag.writers[output.id]) > 1
            feeds[output.id] = _Feed(
                [dict(partition) for partition in feed.partitions],
                feed.skipped,
                feed.appended,
                _noted_files(output, feed.added) if is_wanted and feed.added is not None else None,
                [self._keep(context, rows) for rows in feed.rows] if is_wanted else [],
                feed.metrics,
            )
        reason = result.message and masking.mask(result.message)
        self._append(_Finished(action.id, reason, bool(reason) or _is_repeatable(action), feeds))

    def _keep(self, context: Context, rows: Frame) -> tuple[str, str]:
        (file,) = context.engine.write(rows, ParquetFormat(), mkdtemp(dir=self._folder.absolute())).files
        return Path(file.path).relative_to(self._folder.absolute()).as_posix(), to_ddl(rows.schema)

    def finished_actions(self, context: Context, dag: Dag) -> dict[str, ActionResult]:
        """Without those whose outputs are others by now."""
        results = {}
        for id, finished in self._finished.items():
            outputs = (
                [reference.target for reference in dag.actions[id].all_outputs] if id in dag.actions else []
            )
            if outputs and all(output.id in finished.feeds for output in outputs):
                results[id] = ActionResult(
                    "SKIPPED" if finished.skipped_because else "SUCCEEDED",
                    message=finished.skipped_because,
                    feeds={o.id: self._restored(context, id, o, finished.feeds[o.id]) for o in outputs},
                )
        if change := next(self._harmful_changes(dag, results), None):
            message = f"run {context.run.run_id} of {context.run.application} did not finish, and {change}"
            hint = "complete that run before this change to the config, or abandon it with --fresh"
            raise ConfigError([SdlError(message, hint=hint)])
        log.info(
            "Resuming run %d, attempt %d: %d of %d actions are done; --fresh would start over",
            *(context.run.run_id, context.run.attempt_id, len(results), len(dag.actions)),
        )
        return results

    def _harmful_changes(self, dag: Dag, done: Container[str]) -> Iterator[str]:
        """Those by which the rest of the run would repeat or lose rows."""
        for id, finished in self._finished.items():
            if id not in done and not finished.repeatable:
                for output in finished.feeds:
                    if any(user not in done for user in (*dag.writers[output], *dag.readers[output])):
                        yield f"{id}, which has written {output}, is gone or has other outputs now"
        for id, action in dag.actions.items():
            if id not in done and not _is_repeatable(action):
                for reader in (reader for reader in dag.successors[id] if reader in done):
                    yield f"{reader}, which is done, would miss the rows of its new predecessor {id}"

    def _restored(self, context: Context, action_id: str, output: DataObject, feed: _Feed) -> SubFeed:
        """Also tells the context of the write, as publishing does."""
        from sdl.dataobjects.tables.base import ParquetTable

        def scanned(name: str, ddl: str) -> Frame:
            path = (self._folder / name).absolute()
            if not path.exists():
                raise SdlError(f"{path} with new rows of {output.label} is gone", hint="--fresh starts over")
            files = FileSet(ParquetFormat(), (DataFile(str(path), path.stat().st_size),))
            return context.engine.scan(files, parse_schema(ddl))

        added = None if feed.added is None else _restored_files(output, feed.added)
        WrittenInRun(context).note(WriteRequest("Append", (), action_id), added or ())
        if isinstance(output, ParquetTable):
            unset = dict.fromkeys(output.partition_columns)
            output.written_partitions(context).extend({**unset, **p} for p in feed.partitions)
        return SubFeed(
            partitions=tuple(feed.partitions),
            skipped=feed.skipped,
            appended=feed.appended,
            added=added,
            rows=[scanned(*rows) for rows in feed.rows],
            metrics=feed.metrics,
        )


def _noted_files(output: DataObject, files: Sequence[StoredFile]) -> list[_File]:
    home = str(output.location) if output.uri else None
    return [
        _File(
            None if str(file.location) == home else str(file.location),
            file.path.removeprefix(f"{file.location.path}/"),
            *(file.name, file.size, file.modified, dict(file.partition)),
        )
        for file in files
    ]


def _restored_files(output: DataObject, files: Sequence[_File]) -> list[StoredFile]:
    locations = {
        folder: Location.of(folder or output.uri or "", output.access) for folder in {file.folder for file in files}
    }
    return [
        StoredFile(
            locations[file.folder],
            f"{locations[file.folder].path}/{file.path}",
            *(file.name, file.size, file.modified, file.partition),
        )
        for file in files
    ]
