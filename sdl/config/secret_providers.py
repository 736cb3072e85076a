"""The providers in `global.secretProviders`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Self

from sdl.config import sdlb, secrets
from sdl.config.blocks import block_shape
from sdl.config.model import ConfigObject, Parsed, Text
from sdl.config.reader import Reader, Reported
from sdl.config.sections import ID_PATTERN
from sdl.config.shapes import is_null
from sdl.config.user_code import PythonObject, UserCode
from sdl.errors import SdlError, did_you_mean
from sdl.hocon import Object, Value

_FILE_PROVIDER = "FileSecretProvider"
_WRITE_YOUR_OWN = "write a Python function (name, options) that asks the vault, and name it in className"


class ProviderClass(Parsed):
    def __init__(self, code: PythonObject | None) -> None:
        self.code = code
        """None for the built-in provider that reads a file."""

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        if "." in text and not text.startswith(sdlb.PACKAGE):
            return cls(user_code.find(text))
        name = text.rpartition(".")[2]
        if name == _FILE_PROVIDER:
            return cls(None)
        if name in sdlb.LACKING_SECRET_PROVIDERS:
            raise SdlError(f"sdl does not support SDLB's {name}", text.span, _WRITE_YOUR_OWN)
        hint = did_you_mean(name, [_FILE_PROVIDER]) or _WRITE_YOUR_OWN
        raise SdlError(f"ClassNotFoundException: {text}", text.span, hint)


class SecretProvider(ConfigObject, frozen=True, kw_only=True):
    """Gives the values of `###<its ID>#name###`."""

    class_name: ProviderClass
    """`FileSecretProvider`, or as `package.module.name` a function `(name, options)` or a class that is built
    with `(options)` and has a method `get_secret(name)`."""
    options: Mapping[str, Text] = {}
    """Strings for the code, which may hold ENV, FILE and CLEAR secrets. FileSecretProvider needs `file`."""

    def problems(self) -> Iterator[SdlError]:
        if self.class_name.code is None and "file" not in self.options:
            yield SdlError(f"{_FILE_PROVIDER} needs a file", self.origin.span, "add options.file = <path>")

    def lookup(self, name: str) -> str:
        code = self.class_name.code
        if code is None:
            return secrets.from_file(self._options["file"], name)
        with code.running():
            value = self._ask(name)
        if not isinstance(value, str):
            what = "has no" if value is None else f"gave a {type(value).__name__} and no string for the"
            raise SdlError(f'{code.name} {what} secret "{name}"')
        return value

    @cached_property
    def _options(self) -> dict[str, str]:
        return {str(key): str(secrets.Secrets().reveal(value)) for key, value in self.options.items()}

    @cached_property
    def _ask(self) -> Callable[[str], object]:
        assert self.class_name.code
        loaded = self.class_name.code.load()
        if isinstance(loaded, type):
            method: Callable[[str], object] = loaded(self._options).get_secret
            return method
        return lambda name: loaded(name, self._options)


def read_providers(settings: Value, reader: Reader) -> dict[str, SecretProvider]:
    """Before any other string is read. Their own secrets stay unread until they are asked for one."""
    fields = settings.fields if isinstance(settings, Object) else {}
    block = fields.get("secretProviders") or fields.get("secret-providers")
    if block is None or is_null(block):
        return {}
    reader.enter("global.secretProviders", "", block)
    if not isinstance(block, Object):
        reader.mismatch(block, "an object", "write it as { some-id { className = ... } }")
        return {}
    ids = [id for id, value in block.fields.items() if not is_null(value)]
    providers: dict[str, SecretProvider] = {}
    for id in ids:
        if id in reader.secrets.providers or not re.fullmatch(ID_PATTERN, id):
            hint = "use letters, digits, - and _, but not ENV, FILE or CLEAR"
            reader.report(SdlError(f'"{id}" is not a valid ID for a provider', block.key_span(id), hint))
        with suppress(Reported):
            providers[id] = block_shape(SecretProvider).read(block.fields[id], reader, block.key_span(id))
    for id in ids:  # Broken ones too, which are never asked, so that their references are no further errors.
        reader.secrets.providers.setdefault(id, providers[id].lookup if id in providers else str)
    return providers
