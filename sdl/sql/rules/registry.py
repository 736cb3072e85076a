"""The table of rules. The modules of `sdl.sql.functions` fill it, and load only when needed."""

import sys
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict, Unpack

from sdl.sql.rules.signature import Signature, read_signature
from sdl.sql.rules.templates import Sql, fill

if TYPE_CHECKING:
    from sdl.sql.rules.call import Call

Body = Callable[["Call"], Sql]
Kind = Literal["scalar", "aggregate", "window", "ranking", "numbering", "generator"]
"""A `window` function needs OVER with ORDER BY. So does a `ranking` one, which also takes no frame.
A `numbering` one takes no OVER, and is computed over all rows as they come."""

FAMILIES = ("logic", "numbers", "aggregates", "strings", "datetimes", "collections", "generators")
INDEX = Path(__file__).parent.parent / "functions" / "index.txt"
"""Generated: each module with its names, so that a query loads only the rules that it uses."""
_PACKAGE = "sdl.sql.functions."


class Options(TypedDict, total=False):
    kind: Kind
    shown: str | Callable[["Call"], str]
    """The automatic column name, if not `{name}({args})`. `{0}` is the first argument's."""
    clauses: tuple[Literal["nulls", "within group"], ...]
    """Which of IGNORE or RESPECT NULLS and WITHIN GROUP the rule honours."""
    parameters: str
    """Their names, if Spark takes them as in `lowerChar => 'x'`."""
    note: str
    """A limit that the docs must state."""


class Rule(NamedTuple):
    notation: str
    body: Body
    options: Options
    module: str

    @property
    def signature(self) -> Signature:
        return read_signature(self.notation)

    @property
    def kind(self) -> Kind:
        return self.options.get("kind", "scalar")


_RULES: dict[str, list[Rule]] = {}


def rule(names: str, signature: str, **options: Unpack[Options]) -> Callable[[Body], Body]:
    """Registers a function under names that spaces separate. All overloads of a name share a module."""

    def register(body: Body) -> Body:
        for name in names.split():
            _RULES.setdefault(name, []).append(Rule(signature, body, options, _defining_module()))
        return body

    return register


def define(names: str, signature: str, template: str, **options: Unpack[Options]) -> None:
    """Registers a template over the arguments `{0}`, `{1}`, … or all of them, `{args}`."""

    def body(call: "Call") -> Sql:
        text = template.replace("{args}", ", ".join(f"{{{index}}}" for index in range(len(call.args))))
        if options.get("kind", "scalar") != "scalar":
            return call.aggregate(text, *call.args)
        return fill(text, *call.args)

    rule(names, signature, **options)(body)


def _defining_module() -> str:
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return str(frame.f_globals["__name__"]).removeprefix(_PACKAGE)


@lru_cache(maxsize=2048)
def find_rules(name: str) -> list[Rule]:
    """The overloads of a lower-case name."""
    if module := _index().get(name):
        import_module(_PACKAGE + module)
    return _RULES[name] if module and name in _RULES else all_rules().get(name, [])


def function_names() -> list[str]:
    return sorted(filter(str.isidentifier, _index()))


@cache
def _index() -> dict[str, str]:
    lines = map(str.split, INDEX.read_text(encoding="utf-8").splitlines())
    return {name: module for module, *names in lines for name in names}


@cache
def all_rules() -> dict[str, list[Rule]]:
    """Modules whose names start with `_` hold no rules."""
    for family in FAMILIES:
        for path in sorted((INDEX.parent / family).glob("[!_]*.py")):
            import_module(f"{_PACKAGE}{family}.{path.stem}")
    return _RULES
