"""The options that several commands share, and the config that they name."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sdl import __version__
from sdl.config.diagnostics import ConfigError
from sdl.config.files import ConfigFiles, default_locations, read_config, split_locations
from sdl.errors import SdlError
from sdl.logs import LogFormat

if TYPE_CHECKING:
    from sdl.run.pipeline import Pipeline

Config = Annotated[
    list[str] | None,
    typer.Option(
        "--config",
        "-c",
        metavar="PATHS",
        help="Comma-separated files or folders. Default: $SDL_CONFIGURATION, feeds or application.conf.",
    ),
]
Env = Annotated[
    str | None,
    typer.Option("--env", metavar="NAME", help="Adds envConfig/NAME.conf, and keeps its state apart."),
]
Overrides = Annotated[list[str] | None, typer.Option("-D", metavar="KEY=VALUE", help="Overrides a value.")]
StatePath = Annotated[
    str | None, typer.Option(envvar="SDL_STATE_PATH", help="The folder for records of runs. Default: .sdl")
]
Master = Annotated[
    str | None,
    typer.Option("--master", "-m", metavar="URL", help="The Spark for frame actions. Default: $SDL_MASTER."),
]
LogFormatOption = Annotated[LogFormat, typer.Option(help="json is one object per line.")]
TableOrJson = Annotated[Literal["table", "json"], typer.Option("--format")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sdl {__version__}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
]


def config_locations(config: Sequence[str] | None) -> list[str]:
    locations = [part for text in config or () for part in split_locations(text)] or default_locations()
    if not locations:
        raise ConfigError([SdlError("no config found", hint="give --config PATH, or start with sdl new DIR")])
    return locations


def config_files(
    config: Sequence[str] | None, env: str | None, overrides: Sequence[str] | None
) -> ConfigFiles:
    return read_config(config_locations(config), env, overrides or ())


def valid_pipeline(config: Config, env: Env, overrides: Overrides) -> "Pipeline":
    from sdl.project import Project
    from sdl.run.pipeline import validate

    return Project(validate(config_files(config, env, overrides))).pipeline


def parse_parameters(pairs: Sequence[str] | None) -> dict[str, str]:
    for pair in pairs or ():
        if not pair.partition("=")[0] or "=" not in pair:
            raise SdlError(f'"{pair}" is no parameter', hint="write --param name=value")
    return dict(pair.split("=", 1) for pair in pairs or ())
