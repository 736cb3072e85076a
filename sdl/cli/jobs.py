"""`sdl jobs`. The commands work on the queue's database, so they need no running service."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from sdl.cli.options import Config, Env, Overrides, StatePath, TableOrJson, config_locations, parse_parameters
from sdl.cli.reporting import BAD_USAGE_OR_CONFIG, exit_on_error

if TYPE_CHECKING:
    from sdl.cli.job_session import JobSession

Name = Annotated[str, typer.Argument(help="A job.")]
Which = Annotated[str, typer.Argument(metavar="JOB|ID", help="A job, or the ID of a run in the history.")]
Wait = Annotated[bool, typer.Option("--wait", help="Wait for its end, and exit with 1 unless it succeeds.")]
Time = Annotated[str | None, typer.Option(metavar="TIME", help="2027-01-31T12:00, or an age such as 2h.")]

jobs = typer.Typer(help="Submit, watch and steer the jobs of sdl serve.", no_args_is_help=True)
_SHARED = {
    "config": Config,
    "env": Env,
    "overrides": Overrides,
    "state_path": StatePath,
    "output": TableOrJson,
}


def _command(name: str | None = None) -> Callable[[Callable[..., None]], None]:
    """Adds the options that all share. In their place, the function gets a `JobSession` first."""

    def register(function: Callable[..., None]) -> None:
        @wraps(function)
        def command(**given: Any) -> None:
            from sdl.cli.job_session import open_session
            from sdl.jobs.site import Site

            config, env, overrides, state_path, output = (given.pop(option) for option in _SHARED)
            with exit_on_error(BAD_USAGE_OR_CONFIG):
                site = Site(config_locations(config), env, overrides or (), state_path)
                with open_session(site, is_json=output == "json") as session:
                    function(session, **given)

        _, *own = inspect.signature(
            function, locals={"JobSession": object}, eval_str=True
        ).parameters.values()
        shared = [
            inspect.Parameter(
                option,
                inspect.Parameter.KEYWORD_ONLY,
                annotation=annotation,
                default="table" if option == "output" else None,
            )
            for option, annotation in _SHARED.items()
        ]
        command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        jobs.command(name)(command)

    return register


@_command("list")
def list_jobs(session: JobSession) -> None:
    """List the jobs, with their state and next fire times."""
    session.show_jobs(session.desk.jobs())


@_command()
def submit(
    session: JobSession,
    name: Name,
    param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="One that the job declares.")
    ] = None,
    partition_values: Annotated[
        str | None, typer.Option(metavar="COL=V1,V2", help="Or A=1,B=2;A=1,B=3.")
    ] = None,
    wait: Wait = False,
) -> None:
    """Queue a run of a job."""
    session.show_queued(session.desk.submit(name, parse_parameters(param), partition_values), wait)


@_command()
def cancel(session: JobSession, which: Which) -> None:
    """Cancel a run, or all waiting and running ones of a job."""
    id = session.run_id(which)
    session.show_runs(session.desk.cancel_all(which) if id is None else [session.desk.cancel(id)])


@_command()
def enable(session: JobSession, name: Name) -> None:
    """Let a job's schedule apply."""
    session.show_job(session.desk.enable(name, True))


@_command()
def disable(session: JobSession, name: Name) -> None:
    """Suspend a job's schedule. It can still be submitted."""
    session.show_job(session.desk.enable(name, False))


@_command()
def reschedule(
    session: JobSession,
    name: Name,
    cron: Annotated[str | None, typer.Option(help="As in Unix or Quartz.")] = None,
    time_zone: Annotated[
        str | None, typer.Option(help="Of --cron. Default: the configured one, or UTC.")
    ] = None,
    interval: Annotated[str | None, typer.Option(help="Such as 15m.")] = None,
    configured: Annotated[
        bool, typer.Option("--configured", help="Return to the config's schedule.")
    ] = False,
) -> None:
    """Give a job another schedule than the config's."""
    from sdl.jobs.plans import OwnSchedule

    if configured == any((cron, interval)):
        raise typer.BadParameter("give one of --cron, --interval and --configured")
    own = None if configured else OwnSchedule(cron=cron, interval=interval, time_zone=time_zone)
    session.show_job(session.desk.reschedule(name, own))


@_command()
def reset(
    session: JobSession,
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    wait: Wait = False,
) -> None:
    """Queue a run with --full-refresh, which rebuilds the job's incremental targets."""
    label = session.desk.config.job(name).label
    if not yes:
        typer.confirm(
            f"Replace all that {label} has loaded by what its sources hold now?", abort=True, err=True
        )
    session.show_queued(session.desk.reset(name, name), wait)


@_command()
def abandon(session: JobSession, name: Name) -> None:
    """Give up a job's failed run, which its next run would otherwise complete first."""
    session.show_job(session.desk.abandon(name))


@_command()
def history(
    session: JobSession,
    name: Annotated[str | None, typer.Argument(help="Only this job.")] = None,
    job: Annotated[str | None, typer.Option(help="The same.")] = None,
    state: Annotated[
        Literal["WAITING", "RUNNING", "SUCCEEDED", "FAILED", "CANCELLED"] | None,
        typer.Option(case_sensitive=False),
    ] = None,
    since: Time = None,
    until: Time = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="Default: 50 in a table, else 1,000.")
    ] = None,
) -> None:
    """List the runs of jobs, the latest first."""
    session.show_history(name or job, state, since, until, limit)


@_command()
def logs(
    session: JobSession,
    which: Which,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Until it ends.")] = False,
) -> None:
    """Print the log of a run, or of a job's latest."""
    session.show_log(which, follow)


@_command()
def token(
    session: JobSession,
    reader: Annotated[bool, typer.Option("--reader", help="The read-only one.")] = False,
    url: Annotated[bool, typer.Option("--url", help="As a link that signs in to the web UI.")] = False,
) -> None:
    """Print the operator's token for the API and the web UI."""
    from sdl.web.access import sign_in_link, tokens_for

    folder = session.desk.config.site.folder
    tokens = tokens_for(session.settings, folder)
    chosen = tokens.reader if reader else tokens.operator
    sys.stdout.write(f"{sign_in_link(folder, chosen) if url else chosen}\n")
