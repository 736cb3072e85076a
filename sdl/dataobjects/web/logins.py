"""The credentials of an auth mode, kept for as long as they last."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Mapping

from msgspec.structs import asdict

from sdl.config import masking
from sdl.config.user_code import PythonObject
from sdl.connections.auth import AskForToken, HttpAuthMode, header_problems
from sdl.connections.urls import Url
from sdl.context import Context


class Login:
    def __init__(self, mode: HttpAuthMode) -> None:
        self._mode = mode
        self._lock = threading.Lock()
        self._headers: Mapping[str, str] = {}
        self._renew_at = -math.inf

    @staticmethod
    def of(context: Context, mode: HttpAuthMode) -> Login:
        """Objects with equal settings share one, since a new token may end the one before it."""
        settings = [
            value.text if isinstance(value, Url) else value.name if isinstance(value, PythonObject) else value
            for name, value in asdict(mode).items()
            if name != "origin"
        ]
        login: Login = context.memo.setdefault((type(mode), repr(settings)), Login(mode))
        return login

    def headers(self, context: Context, ask: AskForToken) -> Mapping[str, str]:
        with self._lock:
            now = time.time()  # Unlike the monotonic clock, it goes on while the machine sleeps.
            if now >= self._renew_at:
                headers, seconds = context.cancelled.call(self._mode.credentials, ask)
                for value in headers.values():
                    masking.remember(value)
                    masking.remember(value.rpartition(" ")[2])
                for problem in header_problems(headers, self._mode.origin.span):
                    raise problem
                self._headers = dict(headers)
                self._renew_at = math.inf if seconds is None else now + seconds - min(60, seconds / 10)
            return self._headers

    def forget(self, refused: Mapping[str, str]) -> bool:
        """Whether other headers can be had."""
        with self._lock:
            if refused is self._headers:  # Otherwise another thread has renewed them.
                self._renew_at = -math.inf
        return self._mode.is_renewable
