"""`sdl runs`: what past runs have done."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from sdl.cli.options import Env, StatePath, TableOrJson
from sdl.cli.reporting import BAD_USAGE_OR_CONFIG, exit_on_error
from sdl.cli.tables import first_line, local_time, print_json, print_table, printable

if TYPE_CHECKING:
    from pathlib import Path

    from sdl.handlers.facts import Facts
    from sdl.run.watch.reports import PastRun

Name = Annotated[str | None, typer.Option("--name", "-n", help="Only runs of this application.")]
Limit = Annotated[int, typer.Option(min=1, help="Runs.")]
Run = Annotated[str | None, typer.Argument(help="A key from the list, or a runId. Default: the latest run.")]

runs = typer.Typer(help="List past runs, show one, or print its log.")


def _folder(state_path: str | None, env: str | None) -> Path:
    from sdl.run.request import RunRequest

    return RunRequest(feed_sel="", state_path=state_path, environment=env).local_folder


def _described(run: PastRun) -> dict[str, Any]:
    facts = msgspec.to_builtins([run.identity, run.facts], enc_hook=str)
    return {"key": run.report.key, **facts[0], **facts[1]}


def _cells(facts: Facts) -> list[str]:
    return [
        facts.status,
        local_time(facts.started_at),
        "" if facts.duration is None else f"{facts.duration:,.2f}",
        "" if facts.row_count is None else f"{facts.row_count:,}",
    ]


_FACT_TITLES = ("Status", "Started", "Seconds", "Rows")


@runs.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    name: Name = None,
    state_path: StatePath = None,
    env: Env = None,
    output: TableOrJson = "table",
    limit: Limit = 20,
) -> None:
    if context.invoked_subcommand is None:
        list_runs(name, state_path, env, output, limit)
    else:  # Options may stand before the command too.
        given = {"name": name, "state_path": state_path, "env": env, "output": output, "limit": limit}
        context.default_map = {context.invoked_subcommand: given}


@runs.command("list")
def list_runs(
    name: Name = None,
    state_path: StatePath = None,
    env: Env = None,
    output: TableOrJson = "table",
    limit: Limit = 20,
) -> None:
    """List the latest runs."""
    from sdl.run.watch.reports import past_runs

    with exit_on_error():
        folder = _folder(state_path, env)
        found = list(
            islice((run for run in past_runs(folder) if name in (None, run.identity.application)), limit)
        )
        if output == "json":
            print_json([_described(run) for run in found])
        elif found:
            rows: Iterable[Sequence[str]] = (
                [
                    run.report.key,
                    run.identity.application,
                    f"{run.identity.run_id}.{run.identity.attempt_id}" if run.phases else "",
                    *_cells(run.facts),
                ]
                for run in found
            )
            print_table(["Key", "Application", "Run", *_FACT_TITLES], rows)
        else:
            print(f"{folder} holds no such runs.")


@runs.command()
def show(
    run: Run = None,
    name: Name = None,
    state_path: StatePath = None,
    env: Env = None,
    output: TableOrJson = "table",
) -> None:
    """Show the outcome of a run and of its actions."""
    from sdl.run.watch.reports import find_run

    with exit_on_error(BAD_USAGE_OR_CONFIG):
        found = find_run(_folder(state_path, env), run, name)
        if output == "json":
            print_json({**_described(found), "actions": found.actions})
            return
        identity, facts = found.identity, found.facts
        place = "" if facts.status == "SUCCEEDED" else f" in {facts.phase.lower()}"
        which = f"Run {identity.run_id}, attempt {identity.attempt_id}" if found.phases else "A run"
        print(printable(f"{which} of {identity.application}:"))
        print(*map(printable, [facts.status + place, *(facts.message or "").splitlines(), ""]), sep="\n")
        rows = ([a.component, *_cells(a), first_line(a.message)] for a in found.actions)
        print_table(["Action", *_FACT_TITLES, "Message"], rows)
        print(f"\nLog: {found.report.log_file}")


@runs.command()
def log(run: Run = None, name: Name = None, state_path: StatePath = None, env: Env = None) -> None:
    """Print the log of a run, with the tracebacks of its errors."""
    from sdl.run.watch.reports import find_run

    with exit_on_error(BAD_USAGE_OR_CONFIG):
        log_file = find_run(_folder(state_path, env), run, name).report.log_file
        with log_file.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
