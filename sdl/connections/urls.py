"""A URL in an attribute."""

from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.errors import SdlError


def is_web_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


class Url(Parsed):
    def __init__(self, text: Text) -> None:
        self.text = text

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        if not is_web_url(text):
            hint = "it starts with https:// or http://"
            if "@" in text:
                hint += ", and a password in it has %2F, %3F and %23 for /, ? and #"
            raise SdlError("this is no valid URL", text.span, hint)
        return cls(text)


class UrlOrFile(Url):
    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        is_file = text.startswith(("file:///", "file://localhost/")) or (
            text.startswith("file:") and not text.startswith("file://") and text != "file:"
        )
        return cls(text) if is_file else super().parse(text, user_code)

    @property
    def is_file(self) -> bool:
        return self.text.startswith("file:")

    def local_file(self) -> Path:
        return self.text.existing_file(unquote(urlsplit(self.text).path))
