"""Real servers that tests start on loopback. A test is skipped where its server is not installed."""

import socket
import time


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_port(port, process, seconds=120):
    deadline = time.monotonic() + seconds
    while True:
        try:
            socket.create_connection(("127.0.0.1", port), timeout=1).close()
            return
        except OSError:
            assert process.poll() is None, f"{process.args[0]} ended with status {process.returncode}"
            assert time.monotonic() < deadline, f"{process.args[0]} did not open port {port}"
            time.sleep(0.05)
