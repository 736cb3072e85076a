import json
import re
import ssl
import subprocess
from pathlib import Path

import pytest

from tests.servers import free_port


def mail_handler(port, more=""):
    return f"""handlers.mail {{ type = EmailAlert, host = localhost, port = {port}
        from = "Data Lake <sdl@example.com>", to = ["ops@example.com"], {more} }}
        global.onFailure = [mail]\n"""


def test_email(workspace, project, smtp):
    box = smtp()
    project(mail_handler(box.port, 'subject = "Zürich: %{message}"'))
    workspace.write("in/a.csv", 'id,name\n"x\nBcc: spy@example.com\n.\n",a\n')
    workspace.run("main", status=1)
    (mail,) = box.mails
    assert box.recipients == [["ops@example.com"]] and "Bcc" not in mail
    assert mail["Subject"].startswith("Zürich: (") and len(mail["Subject"]) <= 200
    body = mail.get_content()
    assert "main FAILED in Exec" in body and "CANCELLED export" in body
    assert Path(re.search(r"Log: (.*\S)", body)[1]).is_file()


@pytest.fixture
def tls(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subprocess.run(
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout {key} -out {certificate}".split(),
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_email_with_tls_and_a_login(workspace, project, smtp, tls, monkeypatch, security):
    from aiosmtpd.smtp import AuthResult

    def authenticator(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == b"right-password", handled=False)

    how = (
        {"tls_context": tls[0]}
        if security == "starttls"
        else {"ssl_context": tls[0], "auth_require_tls": False}
    )
    box = smtp(authenticator=authenticator, **how)
    project(mail_handler(box.port, f'security = {security}, user = u, password = "###ENV#SMTP###"'))
    monkeypatch.setenv("SMTP", "right-password")
    assert "certificate verify failed" in workspace.sdl("alerts", "test").output
    monkeypatch.setenv("SSL_CERT_FILE", str(tls[1]))
    assert workspace.sdl("alerts", "test").stdout == "Handler~mail: sent\n"
    monkeypatch.setenv("SMTP", "wrong-password")
    refused = workspace.sdl("alerts", "test", "mail")
    assert (
        refused.status == 1
        and "refused the login" in refused.output
        and "wrong-password" not in refused.output
    )
    assert [mail["Subject"] for mail in box.mails] == ["sdl: sdl alerts test TEST"]


def test_a_refused_recipient_is_named_and_the_others_get_one_email(workspace, project, smtp):
    box = smtp()
    project(mail_handler(box.port) + 'handlers.mail.to += "nobody@example.com"')
    assert "has refused nobody@example.com" in workspace.sdl("alerts", "test").output
    assert box.recipients == [["ops@example.com"]]


def test_a_trial_goes_on_after_a_dead_server(workspace, project, hook):
    project(mail_handler(free_port()) + hook.handler)
    outcome = workspace.sdl("alerts", "test")
    assert (outcome.status, outcome.stdout) == (1, "Handler~mail: failed\nHandler~hook: sent\n")
    assert "cannot reach localhost" in outcome.output
    assert 'did you mean "hook"' in workspace.sdl("alerts", "test", "hok").output


def test_a_webhook_is_retried_only_while_that_can_help(workspace, project, hook):
    project(hook.handler)
    hook.statuses = [503, 200, 404, 500]
    assert workspace.sdl("alerts", "test").status == 0
    assert "404 Not Found" in workspace.sdl("alerts", "test").output
    assert (len(hook.posts), hook.statuses) == (1, [500])


@pytest.mark.parametrize("suffix", ["", ".fifo"])
def test_sns(workspace, project, aws, suffix):
    sns, sqs = aws.client("sns"), aws.client("sqs")
    topic = sns.create_topic(Name=f"ops{suffix}", Attributes={"FifoTopic": "true"} if suffix else {})[
        "TopicArn"
    ]
    queue = sqs.create_queue(QueueName=f"ops{suffix}", Attributes={"FifoQueue": "true"} if suffix else {})[
        "QueueUrl"
    ]
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn)
    project(
        f'handlers.sns {{ type = SnsAlert, topicArn = "{topic}", subject = "%{{message}}" }}, global.onFailure = [sns]',
        broken=True,
    )
    workspace.run("main", status=1)
    (message,) = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10)["Messages"]
    alert = json.loads(message["Body"])
    assert len(alert["Subject"]) == 99 and '"two"' in alert["Message"]
    missing = workspace.sdl("alerts", "test", "-D", f"handlers.sns.topicArn={topic.replace('ops', 'nope')}")
    assert missing.status == 1 and "NotFound" in missing.output


def test_chat(workspace, project, hook):
    url = f"mmost://127.0.0.1:{hook.server_port}/T0KENinPath"
    project(f'handlers.chat {{ type = ChatAlert, url = "{url}" }}, global.onFailure = [chat]', broken=True)
    workspace.run("main", status=1)
    (post,) = hook.posts
    assert "sdl: main FAILED" in post["text"] and '"two"' in post["text"]
    hook.statuses = [401] * 3
    refused = workspace.sdl("alerts", "test")
    assert refused.status == 1 and "401" in refused.output and "T0KEN" not in refused.output


def test_no_secret_gets_into_an_alert_a_log_or_the_output(workspace, project, hook, monkeypatch):
    monkeypatch.setenv("API_KEY", "s3cret-api-key")
    project(f"""{hook.handler} global.onFailure = [hook], global.auditId = audit
        dataObjects.audit {{ type = CsvFileDataObject, path = audit }}
        dataObjects.web {{ type = WebserviceFileDataObject, url = "http://127.0.0.1:{hook.server_port}/###ENV#API_KEY###?key=typed-secret" }}
        actions.get {{ type = FileTransferAction, inputId = web, outputId = out }}""")
    shown = (
        workspace.sdl("run", "-f", "ids:get", "--log-level", "debug").output + workspace.sdl("config").output
    )
    hook.statuses = [404]
    shown += workspace.sdl("alerts", "test").output
    stored = [
        path
        for folder in (".sdl", "audit")
        for path in (workspace.root / folder).rglob("*")
        if path.is_file()
    ]
    everything = shown + json.dumps(hook.posts) + "".join(path.read_text() for path in stored)
    assert "501" in hook.posts[0]["message"]
    assert not re.findall("s3cret-api-key|typed-secret|T0KEN", everything)
