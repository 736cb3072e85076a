"""A worker's end of its socket to the service."""

from __future__ import annotations

import os
import threading
import time
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import TypeVar

from sdl.jobs.messages import Heartbeat

Message = TypeVar("Message")


class Link:
    """If the service goes, so does this process: whoever takes the job over resumes it."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._connection: Connection[object, object] = Connection(descriptor)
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
