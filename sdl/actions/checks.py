"""Holds what an action reads and writes to the constraints and expectations of those objects."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sdl.actions.base import Action, Feeds, Refused
from sdl.actions.subfeed import SubFeed
from sdl.context import Context
from sdl.dataobjects.base import DataObject, FileWrite, FrameSource, Metrics, Reading, Selection, WriteRequest
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.quality.report import Report
from sdl.quality.rules import Constraint, Subject
from sdl.storage.folder import StoredFile, is_unchanged
from sdl.storage.partitions import Partitions, restrict
from sdl.transformers.chain import unless_guessed

if TYPE_CHECKING:
    from sdl.quality.inspection import Inspection

Rows = Callable[[], Frame]
"""Made only if a check needs them."""


def subject_of(data: DataObject, partitions: Partitions = ()) -> Subject:
    columns = data.partition_columns
    return Subject(data.id, data.primary_key, columns, restrict(partitions, columns))


def whole(context: Context, source: FrameSource, part: Reading) -> Frame:
    """All rows of the source: the part's own frame if that is known to be all of them."""
    with source.blamed():
        reading = source.read(context, Selection())
    return part.frame if reading is None or (part.files and part.files == reading.files) else reading.frame


class Checks:
    """Those of one action in one phase. They gather failures, so that all are reported together."""

    def __init__(self, action: Action, context: Context) -> None:
        self._action = action
        self._context = context
        self._failures: list[SdlError] = []
        self._files: dict[str, StoredFile] = {}
        self.input_metrics: Metrics = {}

    def report(self, owner: str) -> Report:
        return Report(owner, self._failures)

    def rely_on(self, reading: Reading) -> None:
        """Its files are read once for the checks and once for the write, so they must stay as they are."""
        self._files |= {file.path: file for file in reading.files}

    @contextmanager
    def _judging(self, data: DataObject, rows: Frame) -> Iterator[None]:
        try:
            with data.blamed():
                yield
        except SdlError as error:
            if unless_guessed(error, self._context, [rows]) is error:
                raise

    def _inspection(self, subject: Subject, report: Report) -> Inspection:
        from sdl.quality.inspection import Inspection

        return Inspection(self._context, subject._replace(hides=self._context.hidden_in(subject.id)), report)

    def on_read(
        self, source: FrameSource, reading: Reading, partitions: Partitions, all_rows: Rows
    ) -> int | None:
        """Gives the number of rows, if a check has counted them."""
        if source.id not in self._context.config.checked_on_read:
            return None
        self.rely_on(reading)
        report = self.report(source.label)
        inspection = self._inspection(subject_of(source, partitions), report)
        count = self._inspect(source, inspection, source.constraints, reading.frame, None, all_rows)
        self.input_metrics |= {f"{name}#{source.id}": value for name, value in report.metrics.items()}
        return count

    def on_write(
        self, output: DataObject, request: WriteRequest, rows: Frame, count: int | None, rows_after: Rows
    ) -> Metrics:
        """`count` is that of the rows, if it is known."""
        report, merges = self.report(output.label), request.save_mode == "Merge"
        subject = subject_of(output, request.partitions)
        subject = subject._replace(
            use="history" if self._action.keeps_history else "merge" if merges else "write"
        )
        replaces_all = request.save_mode.startswith("Overwrite") and not output.partition_columns
        constraints = () if output.rejects_id else output.constraints  # Failing rows were set aside.
        inspection = self._inspection(subject, report)
        self._inspect(
            output, inspection, constraints, rows, count, (lambda: rows) if replaces_all else rows_after
        )
        return report.metrics

    def _rows_in(self, data: DataObject, selection: Selection) -> Reading | None:
        """None if nothing is checked: there is nothing to copy, or no rule."""
        if not (data.has_checks and isinstance(data, FrameSource)) or selection.files == []:
            return None
        with data.blamed():
            return data.read(self._context, selection)

    def on_files_read(self, source: DataObject, selection: Selection) -> None:
        if source.id in self._context.config.checked_on_read and (
            reading := self._rows_in(source, selection)
        ):
            assert isinstance(source, FrameSource)
            self.on_read(source, reading, selection.partitions, lambda: whole(self._context, source, reading))
            self.enforce_inputs()

    def on_files_written(self, target: DataObject, request: WriteRequest, write: FileWrite) -> Metrics:
        """The staged files are read as the target's readers would read them."""
        staged = self._rows_in(target, Selection(files=write.staged_files()))
        if staged is None:
            return {}

        def rows_after() -> Frame:
            return (self._rows_in(target, Selection(files=write.files_after())) or staged).frame

        return self.on_write(target, request, staged.frame, None, rows_after)

    def _inspect(
        self,
        data: DataObject,
        inspection: Inspection,
        constraints: Sequence[Constraint],
        rows: Frame,
        count: int | None,
        all_rows: Rows,
    ) -> int | None:
        """Where the rows are all that there are, both scopes share a scan."""
        planned = inspection.plan(data.expectations)
        with self._judging(data, rows):
            of_all = [p for p in planned if p.scope == "All"]
            if not of_all or (everything := all_rows()) is rows:
                return inspection.check(rows, count, constraints, planned)
            count = inspection.check(rows, count, constraints, [p for p in planned if p.scope != "All"])
            inspection.check(everything, None, (), of_all)
        return count

    @contextmanager
    def keeping_failures(self) -> Iterator[None]:
        """An error that bad rows may have caused does not hide what is known of them."""
        try:
            yield
        except SdlError as error:
            if not self._failures:
                raise
            raise Refused([*self._failures, error], {}) from error

    def enforce_inputs(self) -> None:
        """Before anything is made from them."""
        self._refuse_if_failed({reference.target.id: SubFeed() for reference in self._action.all_outputs})

    def _refuse_if_failed(self, results: Feeds) -> None:
        for feed in results.values():
            feed.metrics.update(self.input_metrics)
        if self._failures:
            raise Refused(self._failures, results)

    def enforce(self, results: Feeds) -> None:
        """The last step before publishing."""
        if self._context.phase != "Exec":
            return
        for file in self._files.values():
            if not is_unchanged(file):
                self._failures.append(SdlError(f"{file.path} changed after it was checked", hint="run again"))
        metrics = {id: {**feed.metrics, **self.input_metrics} for id, feed in results.items()}
        try:
            self._action.check_metrics(self._context, metrics)
        except SdlError as error:
            self._failures.append(error)
        self._refuse_if_failed(results)
