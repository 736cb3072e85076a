"""What a run shows on a terminal, beyond its log: a progress bar, and a closing table."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

from sdl.context import Phase
from sdl.run.phases import Progress, describe_metrics
from sdl.run.result import RunResult

_WAITING = {"Prepare": ("PENDING",), "Init": ("PREPARED",), "Exec": ("INITIALIZED", "STARTED")}
_COLOURS = {"SUCCEEDED": "green", "FAILED": "red", "CANCELLED": "yellow", "SKIPPED": "cyan"}
_SECONDS_BETWEEN_COUNTS = 0.05
_MOST_TABLE_ROWS = 50


@contextmanager
def progress_display() -> Iterator[Progress]:
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
    )
    task = bar.add_task("Prepare", total=None)
    executed: RunResult | None = None
    counted_at = 0.0

    def update(phase: Phase, result: RunResult, changed: str) -> None:
        nonlocal executed, counted_at
        executed = result if phase == "Exec" else None
        # Counting takes a pass over all actions, so a big run does not do it for every one of them.
        if len(result.actions) > _MOST_TABLE_ROWS and time.monotonic() - counted_at < _SECONDS_BETWEEN_COUNTS:
            return
        counted_at = time.monotonic()
        done = sum(action.state not in _WAITING[phase] for action in result.actions.values())
        running = [id for id, action in result.actions.items() if action.state == "STARTED"]
        bar.update(
            task, description=f"{phase} {', '.join(running)[:50]}", completed=done, total=len(result.actions)
        )

    try:
        with bar:
            yield update
    finally:
        if executed:
            console.print(_closing_table(executed))


def _closing_table(result: RunResult) -> Table:
    """Of a big run, it lists the failures and the slowest actions."""
    actions = result.actions
    notable = set(
        sorted(actions, key=lambda id: (not actions[id].error, -actions[id].seconds))[:_MOST_TABLE_ROWS]
    )
    right = [Column(title, justify="right") for title in ("Written", "Time")]
    caption = f"and {len(actions) - len(notable):,} more" if len(actions) > len(notable) else None
    table = Table("Action", "State", "Output", *right, box=box.SIMPLE_HEAD, caption=caption)
    for id, action in actions.items():
        if id in notable:
            state = f"[{_COLOURS.get(action.state, 'default')}]{action.state}"
            written = "" if action.error else "\n".join(map(describe_metrics, action.metrics.values()))
            seconds = f"{action.seconds:.2f} s" if action.started else ""
            table.add_row(id, state, "\n".join(action.metrics), written, seconds)
    return table
