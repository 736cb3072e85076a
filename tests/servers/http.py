"""An HTTP server on loopback, whose answers a test sets. It is a plain proxy too."""

import json
import threading
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import pytest


class Request(NamedTuple):
    method: str
    target: str
    """As it was sent: a whole URL if the server was taken for a proxy."""
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


class Reply(NamedTuple):
    body: object = b""
    """Bytes, text, or a dict or list to send as JSON. A function gives chunks of bytes."""
    status: int | None = 200
    """None closes the connection without an answer."""
    headers: dict = {}
    """A `Content-Length` of None is left out."""


class HttpServer(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.routes = {}
        self.requests = []
        """All but those in `probes`."""
        self.probes = []
        """HEAD and OPTIONS, which a path that exists answers with `probe_status`, or else as any request."""
        self.probe_status = 200
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that has given up is gone by the time of the answer."""

    def serve(self, path, *answers):
        """Gives the URL. An answer is a Reply, its body, or a function of the request that gives either.
        They are used in turn, and the last one for ever."""
        self.routes[path] = list(answers)
        return self.url + path

    def answer(self, request):
        is_probe = request.method in ("HEAD", "OPTIONS")
        (self.probes if is_probe else self.requests).append(request)
        answers = self.routes.get(request.path)
        if not answers:
            return Reply(status=404)
        if is_probe and self.probe_status:
            return Reply(status=self.probe_status)
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(request) if callable(answer) else answer
        return answer if isinstance(answer, Reply) else Reply(answer)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body, status, own = self.server.answer(Request(self.command, self.path, self.headers, sent))
        self.close_connection = status is None or "Content-Length" in own
        if status is None:
            return
        body = json.dumps(body) if isinstance(body, dict | list) else body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in (own if callable(body) else {"Content-Length": len(body), **own}).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            for chunk in body() if callable(body) else [body]:
                self.wfile.write(chunk)

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = _respond

    def log_message(self, *arguments):
        pass


@pytest.fixture
def http_server():
    with HttpServer() as server:
        yield server
