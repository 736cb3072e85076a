"""`sdl discover`."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from sdl.cli.options import Config, Env, Overrides, config_locations
from sdl.cli.reporting import FAILED_BEFORE_EXEC, exit_on_error
from sdl.config.diagnostics import ConfigError
from sdl.errors import SdlError
from sdl.logs import show_log


def discover(
    connection: Annotated[str, typer.Argument(help="The ID of a JdbcTableConnection.")],
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    db: Annotated[str | None, typer.Option(help="The SQL schema. Default: the connection's.")] = None,
    prefix: Annotated[str, typer.Option(help="Put before each ID.")] = "",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A new file. Default: print it.")
    ] = None,
) -> None:
    """Write a data object for each table and view of a database that the config does not have yet."""
    from sdl.config.files import read_config
    from sdl.hocon.write import to_hocon
    from sdl.run.discovery import discovered
    from sdl.run.pipeline import validate

    show_log(logging.WARNING)
    with exit_on_error(FAILED_BEFORE_EXEC):
        if output and output.exists():
            raise ConfigError([SdlError(f"{output} exists already", hint="name a new file")])
        if output and not output.parent.is_dir():
            raise ConfigError([SdlError(f"there is no folder {output.parent}", hint="create it first")])
        # A new project may have nothing but the connection.
        files = read_config(
            [{"dataObjects": {}, "actions": {}}, *config_locations(config)], env, overrides or ()
        )
        blocks = discovered(validate(files), connection, db, prefix)
        text = to_hocon({"dataObjects": blocks})
        if not output:
            sys.stdout.write(text)
        elif blocks:
            output.write_text(text, "utf-8")
        print(f"Found {len(blocks)} new table(s)", file=sys.stderr)
