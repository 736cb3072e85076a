"""`sdl serve`."""

import gc
import logging
from typing import Annotated

import typer

from sdl.cli.options import Config, Env, LogFormatOption, Overrides, StatePath, config_locations
from sdl.cli.reporting import exit_on_error
from sdl.logs import FULL_TIME, show_log


def serve(
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    state_path: StatePath = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8400,
    log_format: LogFormatOption = "text",
) -> None:
    """Run the jobs of a config on their schedules, and serve the web UI and the API."""
    from sdl.jobs.site import Site
    from sdl.web.server import serve

    show_log(logging.INFO, log_format, FULL_TIME)
    gc.enable()
    with exit_on_error():
        serve(Site(config_locations(config), env, overrides or (), state_path), host, port)
