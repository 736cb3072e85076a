"""Finds the class that a `type` names."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from sdl.config import sdlb
from sdl.errors import SdlError, did_you_mean

if TYPE_CHECKING:
    from sdl.config.model import ConfigObject, Text
    from sdl.config.user_code import PythonObject, UserCode


class Catalog:
    """The types of one family. Each is imported when a config first names it."""

    def __init__(self, family: str, entry_point_group: str, built_in: Mapping[str, str]) -> None:
        """`built_in` maps a type's name to its module."""
        self.family = family
        self.entry_point_group = entry_point_group
        self.built_in = {name: f"{module}:{name}" for name, module in built_in.items()}
        self._classes: dict[str, type[ConfigObject]] = {}

    @cached_property
    def installed(self) -> dict[str, list[str]]:
        """Each name with all that claim it. Reading entry points is slow, so only on demand."""
        from importlib.metadata import entry_points

        claims = {name: [target] for name, target in self.built_in.items()}
        for entry in entry_points(group=self.entry_point_group):
            if entry.value not in claims.setdefault(entry.name, []):
                claims[entry.name].append(entry.value)
        return claims

    def find(self, name: Text, base: type[ConfigObject], user_code: UserCode) -> type[ConfigObject]:
        if name in self._classes:
            return self._classes[name]
        short = name.rpartition(".")[2] if name.startswith(sdlb.PACKAGE) else str(name)
        if "." in short:
            return self._checked(self._python_object(name, user_code).load(), name, base)
        if (alias := sdlb.TYPE_ALIASES.get(short)) in self.built_in:
            short = alias
        targets = [self.built_in[short]] if short in self.built_in else self.installed.get(short, [])
        if not targets:
            raise self._unknown(name, short)
        if len(targets) > 1:
            message = f"several installed packages define {short}: {', '.join(targets)}"
            raise SdlError(message, name.span, "write the full Python path of the one you mean")
        try:
            found = resolve_name(targets[0])
        except Exception as error:
            raise SdlError(f"cannot load {targets[0]}: {error}", name.span) from error
        self._classes[str(name)] = self._checked(found, name, base)
        return self._classes[name]

    def _python_object(self, name: Text, user_code: UserCode) -> PythonObject:
        try:
            return user_code.find(name)
        except SdlError as error:
            hint = f"{error.message}; {error.hint}" if error.hint else error.message
            raise SdlError(f"ClassNotFoundException: {name}", name.span, hint) from error

    def _checked(self, found: object, name: Text, base: type[ConfigObject]) -> type[ConfigObject]:
        if not (isinstance(found, type) and issubclass(found, base)):
            hint = f"derive it from {base.__module__}.{base.__name__}"
            raise SdlError(f"{name} is not a {self.family}", name.span, hint)
        return found

    def _unknown(self, name: Text, short: str) -> SdlError:
        if short in sdlb.LACKING_TYPES:
            return SdlError(f"sdl does not support SDLB's {short}", name.span, sdlb.LACKING_TYPES[short])
        hint = did_you_mean(short, self.installed) or f"the types are {', '.join(sorted(self.installed))}"
        return SdlError(f"ClassNotFoundException: {name}", name.span, hint)
