"""The process of one run: it takes an order from the service, and shows that it is alive."""

from __future__ import annotations

import signal
import sys
import threading

from sdl.jobs.link import Link
from sdl.jobs.masked_output import mask_output
from sdl.jobs.messages import Order


def main(descriptor: str, heartbeat_seconds: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    link = Link(int(descriptor))
    threading.Thread(target=link.beat, args=[float(heartbeat_seconds)], daemon=True).start()
    try:
        from sdl.jobs.tasks import carry_out

        mask_output()
        link.send(carry_out(link.receive(Order), link))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main(*sys.argv[1:])
