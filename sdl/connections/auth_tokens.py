"""Logins that trade a secret for a token, which lasts a while."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, TypeVar
from urllib.parse import quote_plus, urlencode

import msgspec

from sdl.config import masking, secrets
from sdl.config.model import Text
from sdl.connections.auth import AskForToken, Credentials, HttpAuthMode, basic_authorization
from sdl.connections.urls import Url
from sdl.errors import SdlError

Answer = TypeVar("Answer")


class _OAuthToken(msgspec.Struct):
    access_token: str
    expires_in: float | None = None


class _CognitoTokens(msgspec.Struct, rename="pascal"):
    access_token: str
    id_token: str
    expires_in: float | None = None


class _CognitoAnswer(msgspec.Struct, rename="pascal"):
    authentication_result: _CognitoTokens | None = None
    challenge_name: str = "more"


def _understood(answer: Any, kind: type[Answer], url: Text) -> Answer:
    try:
        return msgspec.convert(answer, kind, strict=False)  # Some servers send numbers as text.
    except msgspec.ValidationError as error:
        raise SdlError(f"{url} gave no token: {error}", url.span) from error


def _bearer(token: str, seconds: float | None) -> Credentials:
    masking.remember(token)
    return Credentials({"Authorization": f"Bearer {token}"}, seconds)


def _client_grant(
    ask: AskForToken, url: Text, fields: Mapping[str, str], headers: Mapping[str, str]
) -> Credentials:
    form = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    body = urlencode({"grant_type": "client_credentials", **fields}).encode()
    token = _understood(ask(url, {**form, **headers}, body), _OAuthToken, url)
    return _bearer(token.access_token, token.expires_in)


class OAuthMode(HttpAuthMode, frozen=True, kw_only=True):
    """A bearer token from the OAuth 2 client credentials grant."""

    is_renewable: ClassVar[bool] = True

    oauth_url: Url
    """The token endpoint."""
    client_id: Text
    """The client's ID."""
    client_secret: Text
    """Best given as a secret reference."""
    oauth_scope: str | None = None
    """The scopes to ask for, with spaces between them."""
    parameters: Mapping[str, str] = {}
    """Further fields of the token request, such as `audience`."""
    send_client_as: Literal["Form", "Basic"] = "Form"
    """Whether ID and secret are fields of the request, or its HTTP Basic login."""

    def credentials(self, ask: AskForToken) -> Credentials:
        fields = {**({"scope": self.oauth_scope} if self.oauth_scope else {}), **self.parameters}
        if self.send_client_as == "Basic":
            login = basic_authorization(quote_plus(self.client_id), quote_plus(self.client_secret))
            return _client_grant(ask, self.oauth_url.text, fields, login)
        client = {"client_id": self.client_id, "client_secret": self.client_secret}
        return _client_grant(ask, self.oauth_url.text, {**fields, **client}, {})


class AzureADClientGrantAuthMode(HttpAuthMode, frozen=True, kw_only=True):
    """A bearer token for an application of Microsoft Entra ID."""

    is_renewable: ClassVar[bool] = True

    authority: Url
    """As `https://login.microsoftonline.com/<tenant>`."""
    application_id: Text
    """The application's client ID."""
    client_secret: Text
    """Best given as a secret reference."""
    scope: str
    """As `<resource>/.default`."""

    def credentials(self, ask: AskForToken) -> Credentials:
        url = Text(f"{self.authority.text.rstrip('/')}/oauth2/v2.0/token", self.authority.text.span)
        fields = {"client_id": self.application_id, "client_secret": self.client_secret, "scope": self.scope}
        return _client_grant(ask, url, fields, {})


class AWSUserPwdAuthMode(HttpAuthMode, frozen=True, kw_only=True):
    """A bearer token from a user's login to Amazon Cognito."""

    is_renewable: ClassVar[bool] = True

    region: Text
    """That of the user pool."""
    user_pool: str | None = None
    """Has no effect, since the client belongs to one pool."""
    client_id: Text
    """An app client that has no secret and allows `USER_PASSWORD_AUTH`."""
    user: Text
    """The user's name."""
    password: Text
    """Best given as a secret reference."""
    use_id_token: bool = False
    """Sends the ID token in place of the access token."""
    endpoint_url: Url | None = None
    """In place of the region's public endpoint."""

    def problems(self) -> Iterator[SdlError]:
        if not (secrets.is_pending(self.region) or re.fullmatch(r"[a-z0-9-]+", self.region)):
            yield SdlError("this is no AWS region", self.region.span, "write one such as eu-central-1")

    def credentials(self, ask: AskForToken) -> Credentials:
        public = Text(f"https://cognito-idp.{self.region}.amazonaws.com/", self.region.span)
        url = self.endpoint_url.text if self.endpoint_url else public
        headers = {
            "Content-Type": "application/x-amz-json-1.1",
            "X-Amz-Target": "AWSCognitoIdentityProviderService.InitiateAuth",
        }
        login = {"USERNAME": str(self.user), "PASSWORD": str(self.password)}
        request = {"AuthFlow": "USER_PASSWORD_AUTH", "ClientId": str(self.client_id), "AuthParameters": login}
        answer = _understood(ask(url, headers, msgspec.json.encode(request)), _CognitoAnswer, url)
        if (tokens := answer.authentication_result) is None:
            message = f"Cognito asks for {answer.challenge_name}, which a pipeline cannot give"
            raise SdlError(message, self.user.span, "use a user with a permanent password and no MFA")
        return _bearer(tokens.id_token if self.use_id_token else tokens.access_token, tokens.expires_in)
