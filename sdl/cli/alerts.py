"""`sdl alerts`."""

from typing import Annotated

import typer

from sdl.cli.options import Config, Env, Overrides, valid_pipeline
from sdl.cli.reporting import FAILED_IN_EXEC, exit_on_error, print_error

alerts = typer.Typer(help="Try the alerts of a config.", no_args_is_help=True)


@alerts.command()
def test(
    ids: Annotated[list[str] | None, typer.Argument(help="Handlers. Default: all alerts.")] = None,
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
) -> None:
    """Send a trial through each alert."""
    from sdl.run.watch.trial import send_trials

    has_failed = False
    with exit_on_error():
        for label, error in send_trials(valid_pipeline(config, env, overrides), ids or (), env):
            print(f"{label}: {'failed' if error else 'sent'}", flush=True)
            if error:
                has_failed = True
                print_error(error)
    if has_failed:
        raise typer.Exit(FAILED_IN_EXEC)
