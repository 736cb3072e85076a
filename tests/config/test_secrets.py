import json

import pytest

PIPELINE = """
    dataObjects {
      src { type = CsvFileDataObject, path = "###ENV#SOURCE_FOLDER###" }
      dst { type = CsvFileDataObject, path = "out/###FILE#secrets.txt;name###" }
      unused { type = CsvFileDataObject, path = "###ENV#NEVER_SET###" }
    }
    actions.copy { type = CopyAction, inputId = src, outputId = dst }
"""


def test_only_a_run_reads_secrets_and_only_those_it_needs(workspace, monkeypatch):
    workspace.config(PIPELINE)
    assert workspace.sdl("lint").status == 0
    workspace.run("ids:copy", "--test", "config")
    assert "SOURCE_FOLDER is not set" in workspace.run(status=3)
    monkeypatch.setenv("SOURCE_FOLDER", "hidden-place")
    workspace.write("secrets.txt", "other=1\nname : vault \n")
    assert "hidden-place" not in workspace.run(status=3)
    workspace.write("hidden-place/a.csv", "a\n1\n")
    workspace.run()
    assert len(workspace.data_files("out/vault")) == 1


def test_sdl_config_masks_credentials_and_their_variables(workspace):
    workspace.config("""
        env { pw = "hunter2!", part = "k-12345", host = db1 }
        connections.db { url = "jdbc:postgresql://bob:swordfish@"${env.host}"/x?ssl=yes&key="${env.part} }
        steps = [{ type = EncryptColumnsTransformer, keyVariable = "CLEAR#aes-key-1" }, { key = customer }]
        connections.db.authMode { user = alice, password = ${env.pw}, token = "###ENV#TOKEN###" }
        dataObjects.token { additionalHeaders { X-Trace = abc-987 }, table.primaryKey = [id], path = "###CLEAR#shh-1###" }
    """)
    for output in ("json", "hocon"):
        text = workspace.sdl("config", "--format", output).stdout
        assert not [
            s
            for s in ("hunter2", "k-12345", "swordfish", "alice", "abc-987", "shh-1", "aes-key-1")
            if s in text
        ]
    values = json.loads(workspace.sdl("config", "--format", "json").stdout)
    assert values["connections"]["db"]["url"] == "jdbc:postgresql://***@db1/x?ssl=***&key=***"
    assert values["connections"]["db"]["authMode"]["token"] == "###ENV#TOKEN###"
    assert values["steps"][1] == {"key": "customer"}
    assert values["dataObjects"]["token"]["table"] == {"primaryKey": ["id"]}


@pytest.mark.parametrize("output", ["text", "json", "github", "sarif"])
@pytest.mark.parametrize(
    "line",
    [
        'url = "https://api.example.org/a?key=s3cr3t", folowRedirects = true',
        'url = "https://x.example.org", additionalHeaders { X-Custom = s3cr3t }, timeout = 1',
        'url = "https://x.example.org", additionalHeaders { X-Custom = "s3cr3t" X-Other = 1 }',
        'url = "https://x.example.org", additionalHeadrs { X-Custom = "s3cr3t" }',
        'url = "https://x.example.org", pasword = "s3cr3t"',
        "url = https://bob:s3cr3t@example.org/a",
        'password = "s3cr3t',
        "token = ab$s3cr3t",
    ],
)
def test_a_mistake_beside_a_credential_does_not_show_it(workspace, line, output):
    workspace.config(f"dataObjects.api {{\n  type = WebserviceFileDataObject\n  {line}\n}}\nactions {{}}")
    outcome = workspace.sdl("lint", "--format", output)
    assert outcome.status == 2
    assert "s3cr3t" not in outcome.output


@pytest.mark.parametrize(
    "line",
    [
        'a = "postgresql://bob:ab/hush-1@db/x"',
        'a = "https://bob:ab#hush-1@example.org/"',
        'a = "https://example.org/x?$filter=year gt 2020&key=hush-1"',
        'a = "https://example.org/x?hush-1-0123456789abcdef"',
        'a = "jdbc:oracle:thin:bob/hush-1@db:1521:x"',
        'a = "Server=db;User Id=bob;Password=hush-1;"',
        'a = "AccountName=lake;AccountKey=hush-1"',
        '"sasl.jaas.config" = "Plain required password=hush-1"',
        "token = [hush-1-a, hush-1-b]",
    ],
)
def test_credentials_within_a_value_are_masked(workspace, line):
    workspace.config(line)
    outcome = workspace.sdl("config")
    assert outcome.status == 0 and "***" in outcome.output and "hush-1" not in outcome.output


def test_values_that_only_look_like_credentials_are_shown(workspace):
    values = {"url": "https://example.org:8443/@bob", "code": "select 1 from t where token = x; -- a=b"}
    workspace.config(json.dumps(values))
    assert json.loads(workspace.sdl("config", "--format", "json").stdout) == values
