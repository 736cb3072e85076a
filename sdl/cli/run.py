"""`sdl run`, with SDLB's flags."""

import gc
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sdl.cli import reporting
from sdl.cli.options import (
    Config,
    Env,
    LogFormatOption,
    Master,
    Overrides,
    StatePath,
    Version,
    config_files,
    parse_parameters,
)
from sdl.errors import SdlError
from sdl.logs import log, show_log

if TYPE_CHECKING:
    from sdl.run.phases import Progress

_LAST_PARTITION_FLAG = "sdl.partition_flag"


def _note_order(context: typer.Context, parameter: typer.CallbackParam, value: str | None) -> str | None:
    """Callbacks come in the order of the command line, where the later of the two flags wins."""
    if value is not None:
        context.meta[_LAST_PARTITION_FLAG] = parameter.name
    return value


def run(
    context: typer.Context,
    feed_sel: Annotated[
        str,
        typer.Option("--feed-sel", "-f", metavar="SELECTOR", help="A feed, or terms such as ids:load-.*"),
    ],
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    name: Annotated[
        str | None, typer.Option("--name", "-n", help="The application's name. Default: the selector.")
    ] = None,
    partition_values: Annotated[
        str | None,
        typer.Option(
            metavar="COL=V1,V2",
            callback=_note_order,
            help="Partitions of one column; FIRST..LAST is a range.",
        ),
    ] = None,
    multi_partition_values: Annotated[
        str | None,
        typer.Option(metavar="A=1,B=2;A=1,B=3", callback=_note_order, help="Partitions of several columns."),
    ] = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="For the map parameters in expressions.")
    ] = None,
    state_path: StatePath = None,
    parallelism: Annotated[
        int | None,
        typer.Option(
            min=1,
            envvar=["SDL_PARALLELISM", "SDL_PARALELLISM"],
            help="Actions at once. Default: one per core.",
        ),
    ] = None,
    test: Annotated[
        Literal["config", "dry-run"] | None,
        typer.Option(help="Stop after validating and selecting, or after init. Nothing is written."),
    ] = None,
    streaming: Annotated[
        bool, typer.Option("--streaming", "-s", help="Repeat exec until a failure, Ctrl-C or SIGTERM.")
    ] = False,
    full_refresh: Annotated[
        bool, typer.Option("--full-refresh", help="Rebuild the incremental targets from all their input.")
    ] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Take up a failed run, even where starting over would be safe.")
    ] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Abandon a failed run, and start over.")] = False,
    log_format: LogFormatOption = "text",
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        typer.Option(case_sensitive=False, help="debug shows requests and SQL."),
    ] = "info",
    debug: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="The debug level for one action, data object or connection."),
    ] = None,
    master: Master = None,
    deploy_mode: Annotated[
        Literal["client", "cluster"], typer.Option("--deploy-mode", "-x", hidden=True)
    ] = "client",
    version: Version = False,
    spark_launcher_settings: Annotated[
        list[str] | None,
        typer.Option(
            *("-d", "--kerberos-domain"),
            *("-u", "--username", "-k", "--keytab-path", "--override-jars"),
            hidden=True,
        ),
    ] = None,
) -> None:
    """Validate the config, then prepare, dry-run and execute the selected actions."""
    from sdl.project import Project
    from sdl.run.pipeline import validate
    from sdl.run.request import parse_multi_partition_values, parse_partition_values
    from sdl.run.result import RunFailed
    from sdl.storage.partitions import Partitions

    show_log(log_level.upper(), log_format)
    partitions: Partitions = ()
    with reporting.exit_on_error(reporting.BAD_USAGE_OR_CONFIG):
        if deploy_mode == "cluster":
            raise SdlError(
                "sdl is the driver itself", hint="start it with spark-submit --deploy-mode cluster"
            )
        parameters = parse_parameters(param)
        if context.meta.get(_LAST_PARTITION_FLAG) == "partition_values":
            partitions = parse_partition_values(partition_values or "")
        elif multi_partition_values is not None:
            partitions = parse_multi_partition_values(multi_partition_values)
    with reporting.exit_on_error(reporting.FAILED_BEFORE_EXEC):
        project = Project(validate(config_files(config, env, overrides), master=master), env)
        gc.enable()
        try:
            with _progress_display(log_format) as progress:
                result = project.run(
                    feed_sel,
                    name=name,
                    partition_values=partitions,
                    state_path=state_path,
                    parallelism=parallelism,
                    test=test,
                    full_refresh=full_refresh,
                    streaming=streaming,
                    resume=resume,
                    fresh=fresh,
                    parameters=parameters,
                    log_format=log_format,
                    debug=log_level == "debug" or debug or False,
                    progress=progress,
                )
        except RunFailed as failure:
            reporting.print_error(failure)
            result = failure.result
    for error in result.side_errors:
        reporting.print_error(error)
    if result.failed_phase in ("Prepare", "Init"):
        log.error("Run failed in %s; nothing was written: %s", result.failed_phase.lower(), result.tally())
        raise typer.Exit(reporting.FAILED_BEFORE_EXEC)
    if result.failed_phase:
        log.error("%s", result.root_cause())
        log.error("Run failed: %s", result.tally())
        raise typer.Exit(reporting.FAILED_IN_EXEC)
    if test != "config":
        log.info("%s succeeded: %s", "Dry run" if test else "Run", result.tally())


def _progress_display(log_format: str) -> "AbstractContextManager[Progress | None]":
    if log_format == "json" or not sys.stderr.isatty():
        return nullcontext()
    from sdl.cli.terminal import progress_display

    return progress_display()
