"""The table of rules. The modules of `sdl.sql.functions` fill it, and load only when needed."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict, Unpack

from sdl.sql.rules.signature import Signature, read_signature
from sdl.sql.rules.templates import Sql, fill

if TYPE_CHECKING:
    from sdl.sql.rules.call import Call

Body = Callable[["Call"], Sql]
Kind = Literal["scalar", "aggregate", "window", "ranking", "generator"]
"""A `window` function needs OVER with ORDER BY. So does a `ranking` one, which also takes no frame."""

FAMILIES = ("logic", "numbers", "aggregates", "strings", "datetimes", "collections", "generators")


class Options(TypedDict, total=False):
    kind: Kind
    shown: str | Callable[["Call"], str]
    """The automatic column name, if not `{name}({args})`. `{0}` is the first argument's."""
    clauses: tuple[Literal["nulls", "within group"], ...]
    """Which of IGNORE or RESPECT NULLS and WITHIN GROUP the rule honours."""
    note: str
    """A limit that the docs must state."""


class Rule(NamedTuple):
    notation: str
    body: Body
    options: Options

    @property
    def signature(self) -> Signature:
        return read_signature(self.notation)

    @property
    def kind(self) -> Kind:
        return self.options.get("kind", "scalar")


_RULES: dict[str, list[Rule]] = {}
_loading = RLock()
_loaded: set[str] = set()
_complete: dict[str, list[Rule]] = {}


def rule(names: str, signature: str, **options: Unpack[Options]) -> Callable[[Body], Body]:
    """Registers a function under names that spaces separate. All overloads of a name share a module."""

    def register(body: Body) -> Body:
        for name in names.split():
            _RULES.setdefault(name, []).append(Rule(signature, body, options))
        return body

    return register


def define(names: str, signature: str, template: str, fails: str = "", **options: Unpack[Options]) -> None:
    """Registers a function that is a template over its arguments `{0}`, `{1}`, … or all of them, `{args}`.

    `{fail}` fails with the message `fails` in ANSI mode, and is null otherwise.
    """

    def body(call: "Call") -> Sql:
        text = template.replace("{args}", ", ".join(f"{{{index}}}" for index in range(len(call.args))))
        if options.get("kind", "scalar") != "scalar":
            return call.aggregate(text, *call.args)
        return fill(text, *call.args, fail=fails and call.fail(fails))

    rule(names, signature, **options)(body)


def find_rules(name: str) -> list[Rule]:
    """The overloads of a lower-case name."""
    if name not in _complete:
        with _loading:
            for _ in _load():
                if name in _RULES:
                    break
            if name not in _RULES:
                return []
            _complete[name] = _RULES[name]
    return _complete[name]


def all_rules() -> dict[str, list[Rule]]:
    with _loading:
        for _ in _load():
            pass
    return _RULES


def _load() -> Iterator[None]:
    """Imports one more module at each step. Those whose names start with `_` hold no rules."""
    yield
    for family in FAMILIES:
        if family not in _loaded:
            for path in sorted((Path(__file__).parent.parent / "functions" / family).glob("[!_]*.py")):
                import_module(f"sdl.sql.functions.{family}.{path.stem}")
                yield
            _loaded.add(family)
