import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.servers import free_port

PIPELINE = """
dataObjects {
  src { type = CsvFileDataObject, path = in, schema = "id int, name string" }
  mid { type = ParquetFileDataObject, path = mid }
  out { type = CsvFileDataObject, path = out }
}
actions {
  load { type = CopyAction, inputId = src, outputId = mid, metadata.feed = main }
  export { type = CopyAction, inputId = mid, outputId = out, metadata.feed = main }
}
"""


@pytest.fixture
def project(workspace):
    """Gives a function that adds text to a working pipeline of two actions; `broken` spoils its input."""

    def configure(text, broken=False):
        workspace.write("in/a.csv", "id,name\n1,a\n" + ("two,b\n" if broken else "2,b\n"))
        workspace.config(PIPELINE + text)

    return configure


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if status == 200:
            self.server.posts.append(body)
            self.server.headers = self.headers
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hook():
    """`posts` has the bodies that it took; `statuses` are its next answers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.posts, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/T0KEN-in-path"
        server.handler = f'handlers.hook {{ type = WebhookAlert, url = "{server.url}" }}\n'
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class Mailbox:
    def __init__(self):
        self.mails, self.recipients, self.port = [], [], free_port()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"


@pytest.fixture
def smtp():
    """Gives a function that starts a server with aiosmtpd's options."""
    from aiosmtpd.controller import Controller

    controllers = []

    def start(**options):
        box = Mailbox()
        controllers.append(Controller(box, "127.0.0.1", box.port, server_hostname="localhost", **options))
        controllers[-1].start()
        return box

    yield start
    for controller in controllers:
        controller.stop()
