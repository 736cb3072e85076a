"""Who may use the API: tokens and their roles."""

import os
import secrets
from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from urllib.parse import quote

import msgspec
from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sdl.config import masking
from sdl.errors import SdlError
from sdl.run.runner_settings import RunnerSettings
from sdl.stored import decode_stored

FORMAT_VERSION = 1
TOKENS_FILE = "tokens.json"
_ADDRESS_FILE = "address-v1"
Role = Literal["reader", "operator"]


class _Stored(msgspec.Struct):
    version: int
    operator: Annotated[str, msgspec.Meta(min_length=16)]
    reader: Annotated[str, msgspec.Meta(min_length=16)]


class Tokens(NamedTuple):
    operator: str
    reader: str

    def role_of(self, token: str) -> Role | None:
        given = token.encode(errors="replace")
        is_operator, is_reader = (secrets.compare_digest(given, own.encode()) for own in self)
        return "operator" if is_operator else "reader" if is_reader else None


def tokens_for(settings: RunnerSettings, folder: Path) -> Tokens:
    """Those of the config, or else those in the folder, which are made the first time."""
    from filelock import FileLock

    file = folder / TOKENS_FILE
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            made = _Stored(FORMAT_VERSION, secrets.token_hex(24), secrets.token_hex(24))
            draft = file.with_suffix(".draft")
            with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
                stream.write(msgspec.json.format(msgspec.json.encode(made)))
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(file)
    stored = decode_stored(file.read_bytes(), _Stored, FORMAT_VERSION, file, "delete it to get new tokens")
    tokens = Tokens(settings.operator_token or stored.operator, settings.reader_token or stored.reader)
    for token in tokens:
        masking.remember(token)
    return tokens


def note_address(folder: Path, url: str) -> None:
    (folder / _ADDRESS_FILE).write_text(url)


def sign_in_link(folder: Path, token: str) -> str:
    """To the service that has started last. A browser keeps the fragment to itself."""
    file = folder / _ADDRESS_FILE
    if not file.exists():
        raise SdlError("no service has run with this state folder", hint="start sdl serve first")
    return f"{file.read_text()}/#token={quote(token, safe='')}"


def reader(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> Role:
    """The token comes in a header and never in a cookie, so another site cannot make a browser send it."""
    tokens: Tokens = request.app.state.tokens
    if role := bearer and tokens.role_of(bearer.credentials):
        return role
    message = "send a token as Authorization: Bearer <token>; sdl jobs token prints one"
    raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def operator(role: Annotated[Role, Depends(reader)]) -> None:
    if role != "operator":
        raise HTTPException(403, "this token can only read")
