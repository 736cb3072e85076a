"""A run that fails in every way it can, with a credential in each kind of place."""

import http.server
import re
import threading

import pytest

from tests.servers import free_port

CODE = """
    def vault(name, options):
        return "hush-vault-'1\\nhush-second-line"

    def failing(df, options):
        if len(df):
            try:
                raise KeyError(options)
            except KeyError as error:
                raise ValueError(options["key"].encode()) from error
        return df
"""
CONFIG = """
    global {
      retry.attempts = 1
      secretProviders.V { className = own.vault, options.token = hush-provider-option }
      sparkOptions."fs.azure.account.key.lake" = hush-spark-option
    }
    connections {
      sftp {
        type = SFtpFileRefConnection, host = "127.0.0.1", port = DEAD
        authMode { type = BasicAuthMode, user = hush-user, password = hush-password }
      }
    }
    file { type = CsvFileDataObject, path = "data/~{id}" }
    dataObjects {
      src { type = CsvFileDataObject, path = "###ENV#FOLDER###/src" }
      sftp { type = SFtpFileRefDataObject, connectionId = sftp, path = "###CLEAR#hush-clear###" }
      api {
        type = WebserviceFileDataObject, url = "http://bob:hush-url-login@127.0.0.1:PORT/x?key=hush-query-value"
        additionalHeaders.X-Tenant = hush-header
      }
      one = ${file} { path = "###ENV#FOLDER###/one", saveMode = Append }
      two { type = DeltaLakeTableDataObject, path = "###ENV#FOLDER###/two", table { db = d, name = t } }
      a = ${file}, b = ${file}, c = ${file}, d = ${file}, e = ${file}, f = ${file}
    }
    actions {
      sftp { type = FileTransferAction, inputId = sftp, outputId = a }
      api { type = FileTransferAction, inputId = api, outputId = b }
      both {
        type = CustomDataFrameAction, inputIds = [src], outputIds = [one, two]
        executionMode.type = DataObjectStateIncrementalMode
        transformers = [{ type = SQLDfsTransformer, code { one = "select * from src", two = "select * from src" } }]
      }
      sql {
        type = CopyAction, inputId = one, outputId = c
        transformers = [{ type = SQLDfTransformer, options.key = "###V#x###", code = "select cast(n || '%{key}' as int) n from one" }]
      }
      python {
        type = CopyAction, inputId = one, outputId = d
        transformers = [{ type = PythonDfTransformer, className = own.failing, options.key = "###V#x###" }]
      }
      script {
        type = CustomScriptAction, inputIds = [], outputIds = [e]
        scripts = [{ type = CmdScript, linuxCmd = "echo ###V#x### param=###FILE#secrets.txt;k###" }]
      }
      later { type = CustomScriptAction, inputIds = [e], outputIds = [f], scripts = [{ type = CmdScript, linuxCmd = ls }] }
    }
    dataObjects.two.saveMode = Append
"""


class Echo(http.server.BaseHTTPRequestHandler):
    """Refuses, and repeats what it was sent."""

    def do_GET(self):
        body = f"bad key {self.path.partition('=')[2]} of {self.headers['X-Tenant']} with {self.headers['Authorization']}".encode()
        self.send_response(400, body.decode())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def echo():
    with http.server.HTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.server_port
        server.shutdown()


def test_no_output_and_no_state_holds_a_credential(workspace, monkeypatch, echo):
    monkeypatch.setenv("FOLDER", "hush-folder")
    workspace.write("secrets.txt", "k=hush-file")
    workspace.write("hush-folder/src/a.csv", "n\n1\n")
    workspace.write("feeds/own.py", CODE)
    workspace.config(CONFIG.replace("PORT", str(echo)).replace("DEAD", str(free_port())))
    in_exec = "ids:(?!sftp|api).*"
    outputs = [
        workspace.run("ids:sftp|api", "--debug=sftp", "--debug=api", status=3),
        workspace.run(in_exec, *(f"--debug={id}" for id in ("both", "sql", "python", "script")), status=1),
        workspace.run(in_exec, "--log-format", "json", status=1),
    ]
    assert "FAILED=3" in outputs[1] and "FAILED=2" in outputs[0] and "Resuming" in outputs[2]
    for command in (["config"], ["lint"], ["runs"], ["explain", "sql"]):
        outcome = workspace.sdl(*command)
        assert outcome.status == 0, outcome.output
        outputs.append(outcome.output)
    stored = {
        name: content
        for name, content in workspace.snapshot().items()
        if content and name.startswith(".sdl/")
    }
    assert any(name.startswith(".sdl/unfinished") for name in stored)
    places = {**stored, **{f"output {n}": text.encode() for n, text in enumerate(outputs)}}
    leaks = {
        name: re.findall(rb".{0,60}(?:hush|Ym9iOmh1c2g).{0,30}", content) for name, content in places.items()
    }
    assert {name: found for name, found in leaks.items() if found} == {}
