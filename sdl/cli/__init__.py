"""The `sdl` command. It parses arguments and presents results; the work is done further down."""

import gc


def main() -> None:
    # Start-up and config loading make many objects and no garbage, so frequent collections only cost time.
    gc.set_threshold(200_000)
    from sdl.cli.app import app

    app(prog_name="sdl")
