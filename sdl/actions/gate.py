"""The way of a frame action's rows past its checks. Init, exec and a simulation all take it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from sdl.actions import unpublished
from sdl.actions.base import Feeds
from sdl.actions.checks import Checks, Rows, subject_of, whole
from sdl.actions.subfeed import SubFeed
from sdl.context import Context
from sdl.dataobjects.base import FrameSource, FrameTarget, Metrics, Reading
from sdl.engines.base import Frame
from sdl.engines.frames import conform, count_rows
from sdl.sql import types
from sdl.sql.types import Schema
from sdl.storage.partitions import Partitions

if TYPE_CHECKING:
    from sdl.actions.frames import FrameAction


class Staged(NamedTuple):
    feed: SubFeed
    rows: Rows
    """Read back from where they are staged."""
    rows_after: Rows


Stage = Callable[[FrameTarget, Frame, Frame | None], Staged]
"""Takes an output, its rows, and those that are withheld from it."""
_NOT_ALL_STAGED = ("Merge", "Ignore")
"""With these save modes, what is staged is not the rows that the action has handed over."""


class Gate:
    def __init__(
        self,
        action: FrameAction,
        context: Context,
        feeds: Feeds,
        partitions: Partitions,
        simulated: bool = False,
        output_partitions: Partitions | None = None,
    ) -> None:
        self._action = action
        self._context = context
        self._partitions = partitions
        self._output_partitions = partitions if output_partitions is None else output_partitions
        self._simulated = simulated
        self._feeds = feeds
        self._main_input = action.main_input(feeds)
        self._checks = Checks(action, context)
        self._readings: Mapping[str, Reading] = {}
        self._read_counts: dict[str, int] = {}
        self._handed_count = 0
        """Of the rows for the main output, if an expectation of the action needs it."""

    def admit(self, readings: Mapping[str, Reading]) -> dict[str, Frame]:
        """Checks the inputs that nobody checked when they were written."""
        self._readings = readings
        for source in (reference.target for reference in self._action.inputs):
            partitions = () if self._action.reads_whole(source.id) else self._partitions
            count = self._checks.on_read(
                source, readings[source.id], partitions, partial(self._whole, source)
            )
            if count is not None:
                self._read_counts[source.id] = count
        self._checks.enforce_inputs()
        return {id: reading.frame for id, reading in readings.items()}

    def _whole(self, source: FrameSource) -> Frame:
        part = self._readings[source.id]
        if write := self._feeds[source.id].write:
            return (unpublished.read(self._context, source, write) or part).frame
        return part.frame if self._simulated else whole(self._context, source, part)

    def guard(self, frames: Mapping[str, Frame], stage: Stage) -> dict[str, SubFeed]:
        """Stages every output, and raises `Refused` unless all of them may be published."""
        staged: dict[str, Staged] = {}
        with self._checks.keeping_failures():
            for reference in self._action.outputs:
                staged |= self._pass(reference.target, frames[reference.id], stage)
            self._check_ratios(staged[self._action.main_output.id])
            if self._context.phase == "Exec" and self._wants_input_counts():
                self._count_inputs()
        results = {id: output.feed for id, output in staged.items()}
        self._checks.enforce(results)
        return results

    def _pass(self, output: FrameTarget, frame: Frame, stage: Stage) -> dict[str, Staged]:
        action, context = self._action, self._context
        others: dict[str, Staged] = {}
        metrics: Metrics = {}
        count, withheld = None, None
        is_compared = output is action.main_output and any(e.scope == "Job" for e in action.expectations)
        is_measured = output.has_checks or is_compared
        reads_back = action.write_mode(output) not in _NOT_ALL_STAGED and output.reads_back(frame.schema)
        request = action.write_request(context, output, self._output_partitions)
        if output.rejects_id:
            from sdl.quality.rejects import set_aside

            report, rejects = self._checks.report(output.label), output.rejects_id.target
            subject = subject_of(output)._replace(hides=context.hidden_in(output.id))
            with output.blamed():
                parts = set_aside(
                    context, report, subject, frame, output.constraints, output.max_reject_share
                )
            with rejects.blamed():
                others = self._pass(rejects, rejects.accept(context, parts.with_reasons), stage)
            frame, count, withheld, metrics = parts.passing, parts.passed, parts.failing, report.metrics
        elif is_measured and not reads_back and context.phase == "Exec":
            frame, count = self._pinned(frame)
        staged = stage(output, frame, withheld)
        if is_measured and reads_back:
            frame = _as_handed(context, staged.rows(), frame.schema)
            count = cast(int | None, staged.feed.metrics.get("count"))
        if output.has_checks:
            metrics |= self._checks.on_write(output, request, frame, count, staged.rows_after)
        if is_compared and context.phase == "Exec":
            self._handed_count = count_rows(context.engine, frame) if count is None else count
        staged.feed.metrics.update(metrics)
        return {output.id: staged, **others}

    def _pinned(self, frame: Frame) -> tuple[Frame, int | None]:
        """Rows that are the same for the checks and for the write, and their number if that is free."""
        if self._action.steps or not all(reference.target.is_columnar for reference in self._action.inputs):
            return self._context.engine.materialize(frame)
        for reading in self._readings.values():
            self._checks.rely_on(reading)
        return frame, None

    def _check_ratios(self, main: Staged) -> None:
        for expectation in self._action.expectations:
            from sdl.quality.inspection import check_ratio

            report = self._checks.report(self._action.label)
            written, read = 0, 0
            if self._context.phase == "Exec":
                if expectation.scope == "Job":
                    written, read = self._handed_count, self._count_input(self._main_input)
                    self._record("count", read)
                else:
                    written = count_rows(self._context.engine, main.rows_after())
                    read = count_rows(self._context.engine, self._whole(self._main_input))
                    report.metrics["countAll"] = written
                    self._record("countAll", read)
            check_ratio(self._context, report, expectation, written, read)
            main.feed.metrics.update(report.metrics)

    def _record(self, name: str, of_main_input: int) -> None:
        for input in (self._main_input.id, "mainInput"):
            self._checks.input_metrics[f"{name}#{input}"] = of_main_input

    def _count_input(self, source: FrameSource) -> int:
        if source.id not in self._read_counts:
            self._read_counts[source.id] = count_rows(self._context.engine, self._readings[source.id].frame)
        return self._read_counts[source.id]

    def _wants_input_counts(self) -> bool:
        """They cost another scan, so they are taken only for a condition that names them."""
        action = self._action
        is_asked_later = any(r.id in self._context.config.input_counts_wanted for r in action.all_outputs)
        return is_asked_later or bool(
            action.metrics_fail_condition and "count#" in action.metrics_fail_condition.text
        )

    def _count_inputs(self) -> None:
        for source in (reference.target for reference in self._action.inputs):
            self._checks.input_metrics[f"count#{source.id}"] = self._count_input(source)
        self._record("count", self._count_input(self._main_input))


def _as_handed(context: Context, staged: Frame, handed: Schema) -> Frame:
    """Staging may have added stored columns and widened types, but checks are written for the action's."""
    fields = []
    for field in handed:
        stored = staged.schema.find(field.name) or field
        became_text = types.is_nested(field.type) and stored.type == types.STRING
        fields.append(stored if became_text else field)
    return conform(context.engine, staged, Schema(tuple(fields)))
