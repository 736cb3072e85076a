import threading
import time
from email.utils import formatdate

import pytest

import sdl
from sdl.errors import TransientError
from tests.servers.http import Reply

SHORT = Reply("a\nwrong\n", headers={"Content-Length": 100})


def failure_of(workspace):
    with pytest.raises(sdl.RunFailed) as caught:
        workspace.load().run("ids:get")
    return caught.value.result.actions["get"].errors[0]


@pytest.fixture
def released():
    event = threading.Event()
    yield event
    event.set()


def test_passing_failures_leave_no_trace(workspace, feed, server):
    feed.download(server.serve("/data", Reply(status=None), Reply(status=502), SHORT, "a\n1\n"))
    assert workspace.run().count("trying again") == 3
    assert workspace.rows("dst") == [("1",)]


@pytest.mark.parametrize(("status", "requests"), [(500, 4), (429, 4), (400, 1), (404, 1), (401, 1)])
def test_only_what_may_pass_is_repeated(workspace, feed, server, status, requests):
    feed.download(server.serve("/data", Reply(status=status)))
    assert isinstance(failure_of(workspace), TransientError) == (requests > 1)
    assert len(server.requests) == requests


def test_a_silent_server_times_out(workspace, feed, server, released):
    feed.download(
        server.serve("/data", lambda _: released.wait()),
        "timeouts.readTimeoutMs = 200, retry.attempts = 1",
    )
    assert "timed out" in workspace.run(status=1)


def test_retry_after_is_waited_for(workspace, feed, server):
    times = []
    busy = Reply(status=429, headers={"Retry-After": "1"})
    feed.download(
        server.serve(
            "/data", lambda _: times.append(time.monotonic()) or (busy if len(times) == 1 else "a\n")
        )
    )
    workspace.run()
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    "wait", ["3600", formatdate(time.time() + 86_400, usegmt=True)], ids=["seconds", "date"]
)
def test_a_wait_beyond_the_limit_fails_at_once(workspace, feed, server, wait):
    url = server.serve("/data", Reply(status=503, headers={"Retry-After": wait}))
    feed.download(url)
    assert "retry.maxWait" in failure_of(workspace).hint
    assert len(server.requests) == 1


@pytest.mark.parametrize(("headers", "requests"), [({}, 4 + 2), ({"Retry-After": "3600"}, 1)])
def test_the_tries_of_an_action_add_to_those_of_a_request(workspace, feed, server, headers, requests):
    url = server.serve("/data", Reply(status=503, headers=headers))
    feed.download(url, action="retry { attempts = 3, delay = 1ms }")
    workspace.run(status=1)
    assert len(server.requests) == requests


@pytest.mark.parametrize("stalls_in", ["pause", "headers", "body"])
def test_a_timeout_of_the_action_breaks_off_any_wait(workspace, feed, server, released, stalls_in):
    def slow_body():
        yield b"a\n1\n"
        released.wait()

    answers = {
        "pause": Reply(status=429, headers={"Retry-After": "200"}),
        "headers": lambda _: released.wait(),
        "body": Reply(slow_body, headers={"Content-Length": None}),
    }
    feed.download(server.serve("/data", answers[stalls_in]), action="timeout = 300ms")
    start = time.monotonic()
    assert "within its timeout" in workspace.sdl("run", "-f", "ids:get").output  # In init, on a busy machine.
    assert time.monotonic() - start < 55  # The read timeout is 60.
    assert workspace.data_files("dst") == []
