"""A login that is written in Python."""

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar

from sdl.config.model import Text
from sdl.config.user_code import PythonObject
from sdl.connections.auth import AskForToken, Credentials, HttpAuthMode
from sdl.errors import SdlError


class CustomHttpAuthMode(HttpAuthMode, frozen=True, kw_only=True):
    """Headers from your Python code, which is asked once in a run, and again after a 401."""

    is_renewable: ClassVar[bool] = True

    class_name: PythonObject
    """As `package.module.name`: a function `(options)` that returns a dict of headers, or a class with
    such a method `get_headers`."""
    options: Mapping[str, Text] = {}
    """Strings for the function's `options`."""

    def credentials(self, ask: AskForToken) -> Credentials:
        loaded, name = self.class_name.load(), self.class_name.name
        with self.class_name.running():
            owner: Any = loaded() if inspect.isclass(loaded) else loaded
            options = {str(key): str(value) for key, value in self.options.items()}
            headers = getattr(owner, "get_headers", owner)(options)
        if not (isinstance(headers, Mapping) and all(isinstance(s, str) for h in headers.items() for s in h)):
            hint = 'return one such as {"Authorization": "Bearer " + token}'
            raise SdlError(f"{name} gave no dict of strings", name.span, hint)
        return Credentials(headers)
