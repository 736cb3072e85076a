"""moto in a process of its own: S3, SNS and SQS, with a log of requests and faults on demand."""

import io
import json
import os
import re
import socket
import subprocess
import sys
import threading
import uuid
from importlib.util import find_spec

import pytest

ACCESS_KEY, SECRET_KEY, REGION = "testing", "testing-secret-key", "us-east-1"
_CONTROL = "/_control"


class AwsServer:
    def __enter__(self):
        # The server ends when its stdin closes, so it cannot outlive a killed test run.
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.port = int(self._process.stdout.readline())
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self._clients = {}
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    @property
    def environment(self):
        """Points every AWS client at this server, and at nothing else."""
        return {
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def client(self, service="s3"):
        import boto3
        from botocore.config import Config

        if service not in self._clients:
            session = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name=REGION)
            self._clients[service] = session.client(
                service, endpoint_url=self.endpoint, config=Config(proxies={})
            )
        return self._clients[service]

    def new_bucket(self):
        name = f"lake-{uuid.uuid4().hex[:8]}"
        self.client().create_bucket(Bucket=name)
        return name

    def _control(self, **order):
        from http.client import HTTPConnection

        connection = HTTPConnection("127.0.0.1", self.port)
        try:
            connection.request("POST", _CONTROL, json.dumps(order))
            return json.load(connection.getresponse())
        finally:
            connection.close()

    def requests(self):
        """Those since the last call, each as `METHOD /bucket/key?query`."""
        return self._control(take=True)

    def fail(self, pattern="", how="AccessDenied", *, after=0, times=None):
        """Of the requests that match, lets `after` pass and spoils the next `times`, or all.

        `how` is an error code, `drop` (no answer), `lose` (done, but no answer), `hang` or `unconditional`.
        """
        self._control(fault={"pattern": pattern, "how": how, "after": after, "times": times})

    def heal(self):
        self._control(fault=None)


@pytest.fixture(scope="session")
def aws_server():
    if not find_spec("moto"):
        pytest.skip("moto is not installed")
    with AwsServer() as server:
        yield server


@pytest.fixture
def aws(aws_server, monkeypatch):
    """The server, without faults, and with the environment pointing at it."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in aws_server.environment.items():
        monkeypatch.setenv(name, value)
    yield aws_server
    aws_server.heal()
    aws_server.requests()


@pytest.fixture
def bucket(aws):
    return aws.new_bucket()


class _Front:
    """Takes one request at a time, since moto's conditional writes are not atomic."""

    _STATUS = {"SlowDown": "503", "InternalError": "500", "Throttling": "400"}

    def __init__(self, moto):
        self._moto, self._lock, self._log, self._fault = moto, threading.Lock(), [], None

    def __call__(self, environ, respond):
        from werkzeug.wsgi import get_input_stream

        body = get_input_stream(environ).read()
        environ["wsgi.input"] = io.BytesIO(body)
        if environ["PATH_INFO"] == _CONTROL:
            respond("200 OK", [])
            return [json.dumps(self._obey(json.loads(body))).encode()]
        signed = re.search(r"Credential=([^/]*)/[^/]*/[^/]*/([^/]*)", environ.get("HTTP_AUTHORIZATION", ""))
        with self._lock:
            self._log.append(line := f"{environ['REQUEST_METHOD']} {environ['RAW_URI']}")
            how = "InvalidAccessKeyId" if signed and signed[1] != ACCESS_KEY else self._due(line)
            how = how or ("InvalidToken" if environ.get("HTTP_X_AMZ_SECURITY_TOKEN") else None)
            if how == "unconditional":
                environ = {key: value for key, value in environ.items() if not key.startswith("HTTP_IF_")}
            elif how and how not in ("drop", "lose", "hang"):
                respond(f"{self._STATUS.get(how, '403')} Refused", [("Content-Type", "application/xml")])
                return [f"<Error><Code>{how}</Code><Message>as the test asked</Message></Error>".encode()]
            if how != "hang" and (signed is None or signed[2] == "s3" or how):
                answer = [] if how == "drop" else list(self._moto(environ, respond))
                if how in ("drop", "lose"):
                    environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
                    raise ConnectionError
                return answer
        if how == "hang":
            threading.Event().wait()
        return self._moto(environ, respond)  # A queue may be polled for long.

    def _obey(self, order):
        with self._lock:
            self._fault = order.get("fault", self._fault)
            if order.get("take"):
                taken, self._log = self._log, []
                return taken
        return None

    def _due(self, line):
        fault = self._fault
        if not (fault and re.search(fault["pattern"], line)):
            return None
        fault["after"] -= 1
        is_due = fault["after"] < 0 and (fault["times"] is None or -fault["after"] <= fault["times"])
        return fault["how"] if is_due else None


def _serve():
    import logging

    os.environ |= {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false", "AWS_EC2_METADATA_DISABLED": "true"}
    from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, _Front(DomainDispatcherApplication(create_backend_app)), True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _serve()
