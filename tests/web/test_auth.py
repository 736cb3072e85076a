import json
from itertools import count
from urllib.parse import parse_qsl

import pytest

from tests.servers.http import Reply

PAGED = "pagingLinkHeader = true"


def three_pages(request):
    page = int(request.query.get("page", 1))
    return Reply(f"a\n{page}\n", headers={"Link": f'<?page={page + 1}>; rel="next"'} if page < 3 else {})


def oauth(server, settings="", **answer):
    numbers = count(1)
    url = server.serve("/token", lambda _: {"access_token": f"hush-{next(numbers)}", **answer})
    return f'authMode {{ type = OAuthMode, oauthUrl = "{url}", clientId = me, clientSecret = "hush&+"\n {settings} }}'


def form(request):
    return dict(parse_qsl(request.body.decode()))


def tokens(server):
    return [request.headers["Authorization"].removeprefix("Bearer hush-") for request in server.requests]


@pytest.mark.parametrize(
    ("mode", "header", "value"),
    [
        ('BasicAuthMode, user = bob, password = "###ENV#KEY###"', "Authorization", "Basic Ym9iOmh1c2gtMQ=="),
        (
            'BasicAuthMode, userVariable = "CLEAR#bob", password-variable = "ENV#KEY"',
            "Authorization",
            "Basic Ym9iOmh1c2gtMQ==",
        ),
        ('TokenAuthMode, tokenVariable = "ENV#KEY"', "Authorization", "Bearer hush-1"),
        ("TokenAuthMode, token = hush-1, tokenType = Token", "Authorization", "Token hush-1"),
        ('AuthHeaderMode, headerName = X-Key, secretVariable = "ENV#KEY"', "X-Key", "hush-1"),
    ],
)
def test_fixed_credentials_are_sent_and_not_shown(workspace, feed, server, monkeypatch, mode, header, value):
    monkeypatch.setenv("KEY", "hush-1")
    feed.download(
        server.serve("/data", Reply({"message": f"{value} is wrong"}, 422)), f"authMode {{ type = {mode} }}"
    )
    output = workspace.run(status=1) + workspace.sdl("config").output
    assert [request.headers[header] for request in server.probes + server.requests] == [value, value]
    assert "is wrong" in output
    assert value.split()[-1] not in output + str(
        [v for k, v in workspace.snapshot().items() if k.startswith(".sdl")]
    )


def test_a_secret_cannot_add_a_header(workspace, feed, server, monkeypatch):
    monkeypatch.setenv("KEY", "hush\r\nX-Admin: 1")
    feed.download(server.serve("/data", "a\n"), 'authMode { type = TokenAuthMode, token = "###ENV#KEY###" }')
    assert "holds a line break" in workspace.run(status=3)
    assert server.probes == []


def test_one_token_serves_the_whole_run(workspace, feed, server, other_server):
    login = oauth(other_server, 'oauthScope = "a b", parameters.audience = api', expires_in="3600")
    feed.download(server.serve("/data", three_pages), f"{PAGED}, additionalHeaders.X-Key = abc, {login}")
    with (workspace.root / "feeds/app.conf").open("a") as config:
        config.write("""dataObjects { api2 = ${dataObjects.api}, dst2 { type = RawFileDataObject, path = dst2 } }
            actions.get2 { type = FileTransferAction, inputId = api2, outputId = dst2 }""")
    workspace.run()
    [asked] = other_server.requests
    fields = {"grant_type": "client_credentials", "client_id": "me", "client_secret": "hush&+"}
    assert form(asked) == {**fields, "scope": "a b", "audience": "api"}
    assert asked.headers["X-Key"] is None
    assert tokens(server) == ["1"] * 6


def test_an_expired_token_is_renewed(workspace, feed, server, other_server):
    feed.download(
        server.serve("/data", three_pages),
        f"{PAGED}, {oauth(other_server, 'sendClientAs = Basic', expires_in=0)}",
    )
    workspace.run()
    assert tokens(server) == ["2", "3", "4"]
    assert form(other_server.requests[0]) == {"grant_type": "client_credentials"}
    assert other_server.requests[0].headers["Authorization"] == "Basic bWU6aHVzaCUyNiUyQg=="


def test_a_refused_token_is_renewed_once(workspace, feed, server, other_server):
    url = server.serve("/data", three_pages, Reply(status=401), three_pages, Reply(status=401))
    feed.download(url, f"{PAGED}, {oauth(other_server)}")
    assert "login was refused" in workspace.run(status=1)
    assert tokens(server) == ["1", "1", "2", "2", "3"]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (
            Reply({"error": "invalid_client", "error_description": "hus... is wrong"}, 400),
            'login was refused: "invalid_client"',
        ),
        (Reply(status=307, headers={"Location": "/elsewhere"}), "HTTP 307"),
        ("<html>", "gave no JSON"),
        ({"token": "hush"}, "gave no token"),
    ],
)
def test_prepare_reports_a_failed_login(workspace, feed, server, other_server, answer, message):
    feed.download(server.serve("/data", "a\n"), oauth(other_server))
    other_server.serve("/token", answer)
    output = workspace.run(status=3)
    assert message in output
    assert "hus" not in output
    assert (len(other_server.requests), server.probes) == (1, [])


def test_azure(workspace, feed, server, other_server):
    other_server.serve(
        "/tenant/oauth2/v2.0/token", Reply(status=503), {"access_token": "hush-1", "expires_in": 3599}
    )
    mode = f'authority = "{other_server.url}/tenant/", applicationId = app, clientSecret = hush, scope = "api/.default"'
    feed.download(server.serve("/data", "a\n"), f"authMode {{ type = AzureADClientGrantAuthMode, {mode} }}")
    workspace.run()
    fields = {
        "grant_type": "client_credentials",
        "client_id": "app",
        "client_secret": "hush",
        "scope": "api/.default",
    }
    assert (form(other_server.requests[-1]), tokens(server)) == (fields, ["1"])


@pytest.mark.parametrize(("use_id_token", "token"), [("false", "access"), ("true", "id")])
def test_cognito(workspace, feed, server, other_server, use_id_token, token):
    url = other_server.serve(
        "/", {"AuthenticationResult": {"AccessToken": "hush-access", "IdToken": "hush-id", "ExpiresIn": 3600}}
    )
    mode = f'region = eu-central-1, userPool = p, clientId = app, user = bob, password = hush, endpointUrl = "{url}"'
    feed.download(
        server.serve("/data", "a\n"),
        f"authMode {{ type = AWSUserPwdAuthMode, {mode}, useIdToken = {use_id_token} }}",
    )
    workspace.run()
    assert json.loads(other_server.requests[0].body)["AuthParameters"] == {
        "USERNAME": "bob",
        "PASSWORD": "hush",
    }
    assert tokens(server) == [token]
    other_server.serve("/", {"ChallengeName": "NEW_PASSWORD_REQUIRED"})
    assert "asks for NEW_PASSWORD_REQUIRED" in workspace.run(status=3)


def test_custom_code_is_asked_again_after_a_refusal(workspace, feed, server):
    workspace.write("feeds/logins.py", """
        calls = []
        class Login:
            def get_headers(self, options):
                calls.append(1)
                return {"Authorization": f"Bearer {options['key']}-{len(calls)}"}
        def broken(options):
            return "hush"
    """)  # fmt: skip
    url = server.serve("/data", Reply(status=401), "a\n")
    feed.download(url, "authMode { type = CustomHttpAuthMode, className = logins.Login, options.key = hush }")
    workspace.run()
    assert tokens(server) == ["1", "2"]
    feed.download(url, "authMode { type = CustomHttpAuthMode, className = logins.broken }")
    assert "logins.broken gave no dict of strings" in workspace.run(status=3)
