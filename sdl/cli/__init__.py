"""The `sdl` command. It parses arguments and presents results; the work is done further down."""

import gc
import signal
import sys


def main() -> None:
    # Start-up and config loading make many objects and no garbage. `run`, which can last, collects again.
    gc.disable()
    gc.set_threshold(200_000)
    # A scheduler that stops the job gets the same tidy end as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from sdl.cli.app import app, keep_only

    keep_only("".join(sys.argv[1:2]))
    try:
        app(prog_name="sdl")
    finally:
        gc.freeze()  # Spares the exit a collection of everything.
