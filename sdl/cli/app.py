"""The commands and their arguments. Each imports what it needs when it runs, to start quickly."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from sdl.cli.alerts import alerts
from sdl.cli.discover import discover
from sdl.cli.jobs import jobs
from sdl.cli.lineage import graph, lineage, profile, schemas
from sdl.cli.options import Config, Env, Master, Overrides, Version, config_files, valid_pipeline
from sdl.cli.reporting import BAD_USAGE_OR_CONFIG, FAILED_BEFORE_EXEC, exit_on_error
from sdl.cli.run import run
from sdl.cli.runs import runs
from sdl.cli.serve import serve
from sdl.config.diagnostics import ConfigError
from sdl.logs import show_log

RowFormat = Annotated[
    Literal["table", "csv", "json"], typer.Option("--format", help="json is a list of objects.")
]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
app.command()(run)
app.command()(serve)
app.command()(discover)
app.add_typer(jobs, name="jobs")
app.command()(graph)
app.command()(lineage)
app.command()(profile)
app.add_typer(schemas, name="schemas")
app.add_typer(runs, name="runs")
app.add_typer(alerts, name="alerts")


def keep_only(name: str) -> None:
    """If it is a plain command. typer builds all that it knows, whichever one is called."""
    for command in app.registered_commands:
        if name == (command.name or getattr(command.callback, "__name__", None)):
            app.registered_commands, app.registered_groups = [command], []


@app.callback()
def _root(version: Version = False) -> None:
    """Data pipelines from HOCON files: validated and dry-run before any data moves."""
    show_log(logging.CRITICAL)


@app.command()
def lint(
    paths: Annotated[list[str] | None, typer.Argument(help="The files and folders of one config.")] = None,
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    output: Annotated[Literal["text", "json", "github", "sarif"], typer.Option("--format")] = "text",
    schema: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A JSON Schema with your team's own rules.")
    ] = None,
    master: Master = None,
) -> None:
    """Validate a config. No connection is opened and no secret is read."""
    from sdl.cli.lint_formats import FORMATS
    from sdl.config.diagnostics import severity
    from sdl.run.pipeline import lint

    with exit_on_error():
        try:
            problems = lint(
                config_files([*(paths or ()), *(config or ())], env, overrides), schema or (), master
            )
        except ConfigError as error:
            problems = error.problems
        sys.stdout.write(FORMATS[output](problems))
    if any(severity(problem) == "error" for problem in problems):
        raise typer.Exit(BAD_USAGE_OR_CONFIG)


@app.command()
def lsp(
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True,  # Some editors always pass it.
) -> None:
    """Serve an editor with the Language Server Protocol, on standard input and output."""
    from sdl.config.extras import needing_extra

    with exit_on_error(BAD_USAGE_OR_CONFIG), needing_extra("lsp"):
        from sdl.lsp.server import Server

    Server().serve()


@app.command("config")
def show_config(
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    output: Annotated[Literal["hocon", "json"], typer.Option("--format")] = "hocon",
) -> None:
    """Print the merged, resolved values, not validated, with credentials masked."""
    import json

    from sdl.config.masking import masked_values

    with exit_on_error():
        resolved = config_files(config, env, overrides).resolved
        if resolved.errors:
            raise ConfigError(resolved.errors)
        values = masked_values(resolved.root)
        if output == "json":
            print(json.dumps(values, indent=2, ensure_ascii=False))
        else:
            from sdl.hocon.write import to_hocon

            print(to_hocon(values))


@app.command()
def show(
    id: Annotated[str, typer.Argument(help="A data object.")],
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    output: RowFormat = "table",
    limit: Annotated[
        int | None, typer.Option(min=0, help="Rows. Default: 20 in a table, or else 100.")
    ] = None,
) -> None:
    """Print a data object's schema and first rows."""
    from sdl.cli.rows import print_rows
    from sdl.lineage.preview import shown_rows

    with exit_on_error(), shown_rows(valid_pipeline(config, env, overrides), id) as rows:
        print_rows(rows, output, (20 if output == "table" else 100) if limit is None else limit)


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="Spark SQL. A data object is named by its ID, with _ for -.")],
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    output: RowFormat = "table",
    limit: Annotated[
        int | None, typer.Option(min=0, help="Rows. Default: 1,000 in a table, or else all.")
    ] = None,
) -> None:
    """Run a query over any data objects."""
    from sdl.cli.rows import print_rows
    from sdl.lineage.preview import shown_result

    with exit_on_error(), shown_result(valid_pipeline(config, env, overrides), query) as rows:
        print_rows(rows, output, 1000 if limit is None and output == "table" else limit)


@app.command()
def explain(
    action: Annotated[str, typer.Argument(help="The ID of an action.")],
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
) -> None:
    """Print the query that the engine gets for each output of an action."""
    from sdl.config.masking import mask
    from sdl.run import inspection

    with exit_on_error(FAILED_BEFORE_EXEC):
        for output, query in inspection.explain(valid_pipeline(config, env, overrides), action).items():
            print(f"-- DataObject~{output}\n{mask(query)};")


@app.command()
def maintain(
    id: Annotated[str, typer.Argument(help="A table, or a folder of files.")],
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    retention_hours: Annotated[
        int | None,
        typer.Option(min=0, help="Keep versions this long. Default: the table's retention, or else a week."),
    ] = None,
) -> None:
    """Merge a data object's small files, and delete those that only old versions need."""
    from sdl.run import maintenance

    with exit_on_error():
        (before, after), deleted = maintenance.maintain(
            valid_pipeline(config, env, overrides), id, retention_hours
        )
        print(f"DataObject~{id}: merged {before} files into {after}, deleted {deleted} old files")


@app.command()
def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put it.")], env: Env = None
) -> None:
    """Write a small example project."""
    from sdl.cli.example import write_example

    with exit_on_error(BAD_USAGE_OR_CONFIG):
        print(write_example(folder, env))


@app.command("json-schema")
def json_schema(env: Env = None) -> None:
    """Print the JSON Schema of a config."""
    import json

    from sdl.run.json_schema import config_schema

    with exit_on_error():
        print(json.dumps(config_schema(), indent=1))
