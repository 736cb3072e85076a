"""Python objects that a config names: beside the config files, in the working directory or installed."""

from __future__ import annotations

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sdl.config.diagnostics import ConfigWarning
from sdl.config.model import Parsed, Text
from sdl.errors import SdlError, did_you_mean, from_root_cause
from sdl.source import Span

_project_packages: dict[str, Path] = {}
"""The folder that each imported top-level package of a project came from."""


class NotRun(ConfigWarning):
    """Only the project's own code could tell, and that may not be run."""


class UserCode:
    def __init__(self, folders: Iterable[Path], may_run: bool = True) -> None:
        self._may_run = may_run
        self._folders = list(dict.fromkeys(folder.absolute() for folder in folders))
        self._modules: dict[str, _Module | None] = {}

    def find(self, name: Text) -> PythonObject:
        """Checks that the object exists, without running any of the user's code."""
        module_name, _, attribute = name.rpartition(".")
        if not all(part.isidentifier() for part in (*module_name.split("."), attribute)):
            raise SdlError(f'"{name}" is not a Python path', name.span, "write it as package.module.name")
        if module_name not in self._modules:
            self._modules[module_name] = self._find_module(module_name)
        module = self._modules[module_name]
        name.span.source.disk.consult(self._files_behind(module_name, module))
        if module is None:
            hint = (
                f"put {module_name.replace('.', '/')}.py beside the config files or in the working "
                "directory, or install it; Scala classes must be ported to Python"
            )
            raise SdlError(f'Python module "{module_name}" not found', name.span, hint)
        try:
            defined = module.names
        except (SyntaxError, OSError) as error:
            raise SdlError(f"cannot read {module.file}: {error}", name.span) from error
        if defined is not None and attribute not in defined:
            message = f'Python module "{module_name}" has no "{attribute}"'
            raise SdlError(message, name.span, did_you_mean(attribute, defined))
        return PythonObject(name, module.project_folder, self._may_run)

    def _files_behind(self, name: str, module: _Module | None) -> Iterator[Path]:
        if module is None:
            for folder in self._folders:
                yield from _possible_files(folder, name.split("."))
        elif module.file:
            yield module.file

    def _find_module(self, name: str) -> _Module | None:
        top, *rest = parts = name.split(".")
        for folder in self._folders:
            if file := _module_file(folder, parts):
                return _Module(file, folder)
        if name in sys.modules:
            return _Module(None, None) if top not in _project_packages else None
        spec = importlib.util.find_spec(top)
        if spec and not rest:
            return _Module(Path(spec.origin) if spec.origin else None, None)
        for location in (spec and spec.submodule_search_locations) or ():
            if file := _module_file(Path(location), rest):
                return _Module(file, None)
        return None


def _possible_files(folder: Path, parts: list[str]) -> tuple[Path, Path]:
    base = folder.joinpath(*parts)
    return base / "__init__.py", base.with_suffix(".py")


def _module_file(folder: Path, parts: list[str]) -> Path | None:
    return next((file for file in _possible_files(folder, parts) if file.is_file()), None)


class _Module:
    def __init__(self, file: Path | None, project_folder: Path | None) -> None:
        self.file = file
        self.project_folder = project_folder

    @cached_property
    def names(self) -> set[str] | None:
        """Every name that the source binds, or None if only running it would tell."""
        if self.file is None or self.file.suffix != ".py":
            return None
        names = set()
        for node in ast.walk(ast.parse(self.file.read_bytes(), self.file.name)):
            match node:
                case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Name(name, ast.Store()):
                    names.add(name)
                case ast.alias(name, alias):
                    names.add(alias or name)
        return None if names & {"*", "__getattr__"} else names


class PythonObject(Parsed):
    def __init__(self, name: Text, project_folder: Path | None, may_run: bool = True) -> None:
        self.name = name
        self.project_folder = project_folder
        self._may_run = may_run

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        found = user_code.find(text)
        return cls(text, found.project_folder, found._may_run)

    @classmethod
    def of_class(cls, loaded: type, span: Span) -> Self:
        return cls(Text(f"{loaded.__module__}.{loaded.__name__}", span), None)

    def load(self) -> Any:
        if not self._may_run:
            message = f"not checked here, as that would run the code of {self.name}"
            raise NotRun(message, self.name.span, "sdl lint checks it")
        module_name, _, attribute = self.name.rpartition(".")
        package = module_name.partition(".")[0]
        if self.project_folder:
            _make_importable(package, self.project_folder)
        try:
            return getattr(importlib.import_module(module_name), attribute)
        except (Exception, SystemExit) as error:
            is_shadowed = self.project_folder and package in sys.stdlib_module_names
            hint = f'rename "{package}", as Python has a module of that name' if is_shadowed else None
            raise self.failure(error, hint) from error

    @contextmanager
    def running(self, hint: str | None = None) -> Iterator[None]:
        """Around a call of the code. An `SdlError` is meant for users as it is."""
        try:
            yield
        except SdlError:
            raise
        except (Exception, SystemExit) as error:
            raise self.failure(error, hint) from error

    def failure(self, error: BaseException, hint: str | None = None) -> SdlError:
        """An error for users, with the last line of their own module that ran."""
        import traceback

        module_path = Path(*self.name.split(".")[:-1]).as_posix()
        own = [
            f for f in traceback.extract_tb(error.__traceback__) if module_path in Path(f.filename).as_posix()
        ]
        place = f" at {own[-1].filename}:{own[-1].lineno}" if own else ""
        return SdlError(f"{self.name} failed{place}: {from_root_cause(error)}", self.name.span, hint)


def _make_importable(package: str, folder: Path) -> None:
    previous = _project_packages.get(package)
    if previous == folder:
        return
    if previous:  # Another project in this process has a package of the same name.
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]
    _project_packages[package] = folder
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
