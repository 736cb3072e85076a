"""Runs the `sdl` command in a process of its own, and kills that at a chosen step or moment.

The product has no hooks for this. A step is a change of a file, which Python's audit events tell just before
it is made, or a changing request to a server, which a proxy cuts off after the server has carried it out.
"""

import multiprocessing
import os
import re
import resource
import selectors
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

_processes = multiprocessing.get_context("forkserver")
# Each process starts as a copy of one that has imported these, which saves most of its time.
_processes.set_forkserver_preload(
    [
        __name__,
        *("deltalake", "duckdb", "psycopg", "pyarrow.parquet", "sqlglot", "pyiceberg.catalog.sql"),
        *("sdl.cli.app", "sdl.project", "sdl.engines.duckdb.engine", "sdl.actions.keyed.actions"),
    ]
)
_CHANGES = {"os.rename", "os.link", "os.remove", "os.rmdir"}
_NO_STEP = re.compile(r"/runs/|/errors\.log|/tmp/sdl-|/lock$|/running/|draft-[^/]+$")


class Killer:
    def __init__(self):
        self._steps_left = _processes.Value("i", 0)
        self._process, self._fills_disk = None, False

    def run(self, folder, arguments, environment, step=0, seconds=None, fills_disk=False):
        """Gives the exit status, which is -9 if it came to the kill, and the output.

        With `fills_disk`, the process lives on at that step, but can write to no file any more.
        """
        self._steps_left.value, self._fills_disk = step, fills_disk
        output, sink = _processes.Pipe(duplex=False)
        order = str(folder), arguments, environment, self._steps_left, fills_disk, sink
        self._process = process = _processes.Process(target=_sdl, args=order)
        with output, sink:
            process.start()
            try:
                process.join(300 if seconds is None else seconds)
                assert seconds is not None or process.exitcode is not None, f"sdl hangs in {folder}"
            finally:
                self._steps_left.value = 0
                process.kill()
                process.join()
            return process.exitcode, os.read(output.fileno(), 1 << 20).decode() if output.poll() else ""

    def step(self):
        """Whether it was the last one."""
        if is_last := not self._fills_disk and _count_down(self._steps_left):
            self._process.kill()
        return is_last


def _count_down(steps_left):
    counter = steps_left.get_obj()  # Without its lock, which a killed holder would keep.
    counter.value -= 1
    return counter.value == 0


def _sdl(folder, arguments, environment, steps_left, fills_disk, sink):
    from sdl.cli import main

    def on_event(event, values):
        is_change = event in _CHANGES or (event == "open" and values[2] & (os.O_WRONLY | os.O_RDWR))
        if is_change and isinstance(path := values[event in ("os.rename", "os.link")], str | Path):
            is_step = str(path).startswith(folder) and not _NO_STEP.search(str(path).removeprefix(folder))
            if is_step and _count_down(steps_left):
                print(f"the fault comes before {event} of {path}", file=sys.stderr, flush=True)
                if fills_disk:
                    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
                else:
                    os.kill(os.getpid(), signal.SIGKILL)

    os.chdir(folder)
    os.environ.update(environment)
    sys.modules["tempfile"].tempdir = environment["TMPDIR"]
    os.dup2(sink.fileno(), 1)
    os.dup2(sink.fileno(), 2)
    sys.addaudithook(on_event)
    sys.argv = ["sdl", *arguments]
    main()


class Proxy:
    """In front of a server on loopback. `on_answer` decides if the answer to a matching request is lost."""

    def __init__(self, port, requests, on_answer):
        self._target, self._requests, self.on_answer = port, re.compile(requests), on_answer

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self._listener.accept()[0]], daemon=True).start()

    def _relay(self, client):
        with (
            suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self._target)) as server,
            selectors.DefaultSelector() as selector,
        ):
            for end, other in ((client, server), (server, client)):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(end, selectors.EVENT_READ, other)
            is_awaited = False
            while data := (ready := selector.select()[0][0]).fileobj.recv(1 << 16):
                if ready.fileobj is client:
                    is_awaited |= bool(self._requests.search(data))
                elif is_awaited and not data.startswith(b"HTTP/1.1 100"):
                    is_awaited = False
                    if self.on_answer():
                        return
                ready.data.sendall(data)
