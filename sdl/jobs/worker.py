"""The process of one run: it takes an order from the service, and shows that it is alive."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import TypeVar

from sdl.jobs.masked_output import mask_output
from sdl.jobs.messages import Heartbeat, Order

Message = TypeVar("Message")


class Link:
    """To the service. If that goes, so does this process: whoever takes the job over resumes it."""

    def __init__(self, connection: Connection[object, object]) -> None:
        self._connection = connection
        self._sending, self._asking = threading.Lock(), threading.Lock()
        self._received: SimpleQueue[object] = SimpleQueue()
        threading.Thread(target=self._receive, daemon=True).start()

    def _receive(self) -> None:
        try:
            while True:
                self._received.put(self._connection.recv())
        except (EOFError, OSError):
            from sdl.jobs.processes import MARK, kill_marked

            kill_marked(os.environ[MARK])
            os._exit(1)

    def receive(self, kind: type[Message]) -> Message:
        message = self._received.get()
        assert isinstance(message, kind)
        return message

    def send(self, message: object) -> None:
        with self._sending:
            self._connection.send(message)

    def beat(self, seconds_apart: float) -> None:
        while True:
            time.sleep(seconds_apart)
            self.send(Heartbeat())

    def ask(self, question: object) -> object:
        with self._asking:
            self.send(question)
            return self._received.get()

    def may_publish(self) -> bool:
        return self.ask(Heartbeat(wants_answer=True)) is True


def main(descriptor: str, heartbeat_seconds: str) -> None:
    os.set_inheritable(int(descriptor), False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    link = Link(Connection(int(descriptor)))
    threading.Thread(target=link.beat, args=[float(heartbeat_seconds)], daemon=True).start()
    try:
        from sdl.jobs.tasks import carry_out

        mask_output()
        link.send(carry_out(link.receive(Order), link))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main(*sys.argv[1:])
