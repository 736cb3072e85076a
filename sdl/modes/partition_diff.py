"""Increments by the partitions that the output lacks, or whose input has gained files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, ClassVar, Literal

from sdl.config.model import ConfigObject, Positive
from sdl.dataobjects.base import Writable
from sdl.dataobjects.increments import Partitioned
from sdl.errors import SdlError
from sdl.logs import log
from sdl.modes.base import ApplyCondition, Choice, ComparingMode, NoData, Task, Wiring
from sdl.modes.partition_comparison import Comparison, DiffExpression, Key, in_order
from sdl.sql import types
from sdl.storage.partitions import Partitions, summary


class DiffCondition(DiffExpression):
    returns = types.BOOLEAN


class DiffSelection(DiffExpression):
    returns = types.ArrayType(types.MapType(types.STRING, types.STRING))


class FailCondition(ConfigObject, frozen=True, kw_only=True):
    """A reason to fail the action."""

    expression: DiffCondition
    """Over the same fields as `selectExpression`."""
    description: str | None = None
    """Shown when it is true."""


class PartitionDiffMode(ComparingMode, frozen=True, kw_only=True):
    """Takes the input's partitions that the output lacks, and those that have gained files since."""

    incremental: ClassVar[bool] = True
    chooses_partitions: ClassVar[bool] = True
    blank_state: ClassVar[Any] = []

    partition_col_nb: Positive | None = None
    """How many leading partition columns are compared; otherwise all that input and output share."""
    nb_of_partition_values_per_run: Positive | None = None
    """The most partitions that one run takes, lowest first."""
    apply_condition: ApplyCondition | None = None
    """Over the run, `givenPartitionValues` and `isStartNode`. If it is false, the given values are used as
    they are. Without one, the mode applies when none are given."""
    fail_condition: DiffCondition | None = None
    """Fails the action if it is true. Over the same fields as `selectExpression`."""
    fail_conditions: tuple[FailCondition, ...] = ()
    """Several of those, with descriptions."""
    select_expression: DiffSelection | None = None
    """Gives the output partitions to process. Over the run, `givenPartitionValues`, `inputPartitionValues`,
    `outputPartitionValues`, `selectedInputPartitionValues` and `selectedOutputPartitionValues`."""
    apply_partition_values_transform: bool = False
    """Maps the input's partitions through the transformers before comparing, so the columns may differ."""
    select_additional_input_expression: DiffSelection | None = None
    """Gives the input partitions to read. Only rows of the selected output partitions are written."""
    if_partition_changed: Literal["Fail", "Skip"] = "Fail"
    """What happens if a loaded partition has changed, and loading it again would repeat or lose rows."""

    def columns(self, wiring: Wiring) -> tuple[Sequence[str], Sequence[str]]:
        """Those of the input and of the output that are compared."""
        inner, outer = wiring.input.partition_columns, self.compared(wiring).partition_columns
        if self.apply_partition_values_transform:
            return inner[: self.partition_col_nb], outer[: self.partition_col_nb]
        shared = list(takewhile(lambda p: p[0].lower() == p[1].lower(), zip(inner, outer, strict=False)))
        count = min(len(shared), self.partition_col_nb or len(shared))
        return inner[:count], outer[:count]

    def wiring_problems(self, wiring: Wiring) -> Iterator[SdlError]:
        sides = (wiring.input, self.compared(wiring))
        found = " and ".join(f"{side.label} by [{', '.join(side.partition_columns)}]" for side in sides)
        inner, outer = self.columns(wiring)
        if not (inner and outer and all(isinstance(side, Partitioned) for side in sides)):
            hint = "start both lists of partitions with the same column, or set alternativeOutputId"
            message = f"PartitionDiffMode has no partition column to compare, with {found}"
            yield SdlError(message, self.origin.span, hint)
        elif (self.partition_col_nb or 0) > max(len(inner), len(outer)):
            message = f"partitionColNb is more than the {len(inner)} that can be compared, with {found}"
            yield SdlError(message, self.span_of("partition_col_nb"))
        if self.select_additional_input_expression and (wiring.deletes_after_read or wiring.copies_files):
            span = self.span_of("select_additional_input_expression")
            message = "additional input is only looked at, so it can be neither deleted nor copied"
            yield SdlError(message, span, "use a frame action without deleteDataAfterRead")

    def replaces_by_increment(self, output: Writable) -> bool:
        return not (output.partition_columns or self.alternative_output_id)

    def rebuild_problem(self) -> str | None:
        limited = "its selectExpression may leave partitions out" if self.select_expression else None
        return limited or super().rebuild_problem()

    def choose(self, task: Task) -> Choice | None:
        applies = self.apply_condition.holds(task) if self.apply_condition else not task.given
        if not (applies or task.rebuild):
            return self._as_given(task)
        diff = Comparison(self, task)
        selected = self._selected(diff)
        inputs = diff.behind(selected)
        if selected and self.select_additional_input_expression:
            chosen = diff.evaluate(self.select_additional_input_expression, inputs, selected)
            inputs = inputs if chosen is None else diff.checked(chosen, task.wiring.input.partition_columns)
        self._fail_if_asked(diff, inputs, selected)
        if not (selected and inputs):
            diff.save_adopted()
            raise NoData(f"{task.wiring.input.label} has no new partition")
        log.info("Action~%s takes %s", task.wiring.action_id, summary(inputs))
        state = diff.state_after(selected)
        own_columns = self.apply_partition_values_transform or not self.alternative_output_id
        outputs = diff.partitions(selected) if own_columns else task.map_partitions(diff.behind(selected))
        return Choice(
            partitions=inputs,
            output_partitions=outputs,
            confined=self.select_additional_input_expression is not None,
            files=diff.files_to_read(inputs, selected),
            partial=diff.appends and not diff.grown.isdisjoint(selected),
            state=state,
            finish=None if self.alternative_output_id else lambda: diff.note_empty(state, selected),
        )

    def _as_given(self, task: Task) -> Choice:
        """Notes the files of these partitions too, so that later ones show as growth."""
        diff = Comparison(self, task)
        return Choice(
            partitions=task.given, as_given=True, state=diff.state_after(diff.keys_within(task.given))
        )

    def _selected(self, diff: Comparison) -> list[Key]:
        selected = in_order(diff.missing | diff.grown)
        if self.select_expression:
            chosen = diff.evaluate(self.select_expression, diff.behind(selected), selected)
            if chosen is not None:
                selected = in_order(diff.keys_of(chosen))
        return selected if diff.task.rebuild else selected[: self.nb_of_partition_values_per_run]

    def _fail_if_asked(self, diff: Comparison, inputs: Partitions, selected: Sequence[Key]) -> None:
        single = [FailCondition(expression=self.fail_condition)] if self.fail_condition else []
        for condition in (*single, *self.fail_conditions):
            if diff.evaluate(condition.expression, inputs, selected):
                text = condition.expression.text
                raise SdlError(f"a failCondition is met: {condition.description or text}", text.span)
