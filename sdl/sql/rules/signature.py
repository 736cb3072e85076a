"""The notation for a function's parameters and result, such as `string, int, const int=1 -> string`.

A parameter is one or more kinds joined by `|`. An argument keeps its type if a kind fits as it is, and
is otherwise cast implicitly to the first kind that takes it. A kind is a Spark type, a class from
`_CLASSES`, `T` (all of which are widened to one type), `lambda`, or `keyword` (a bare word such as
HOUR, which arrives as an upper-case constant).

`const` ahead of it demands a value known before the query runs, and `exact` forbids implicit casts.
`pattern` ahead of a string also gives the rule a constant, but takes a column too, through `varying`.
After it, `?` makes it optional, `=literal` gives a default, and `...` takes any number of arguments.
The result is a type, `T`, or `$n` for the type of an argument. Without one, the rule gives the type.
"""

import re
import sys
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from sdl.sql import types as t
from sdl.sql.ddl import parse_type
from sdl.sql.rules.coercion import converts_implicitly, decimal_of
from sdl.sql.types import ArrayType, DataType, DecimalType, MapType, StructType

_CLASSES: dict[str, tuple[Callable[[DataType], bool], DataType | None]] = {
    # What fits as it is, and what an untyped null becomes.
    "any": (lambda _: True, t.VOID),
    "T": (lambda _: True, t.VOID),
    "lambda": (lambda _: True, t.VOID),
    "keyword": (lambda _: True, t.VOID),
    "ordered": (lambda data_type: not t.has_map(data_type), t.VOID),
    "numeric": (t.is_numeric, t.DOUBLE),
    "integral": (lambda data_type: data_type in t.INTEGRALS, t.INT),
    "decimal": (lambda data_type: isinstance(data_type, DecimalType), DecimalType(38, 18)),
    "interval": (t.is_interval, None),
    "variant": (lambda data_type: data_type == t.VARIANT, t.VARIANT),
    "array": (lambda data_type: isinstance(data_type, ArrayType), ArrayType(t.VOID)),
    "map": (lambda data_type: isinstance(data_type, MapType), MapType(t.VOID, t.VOID)),
    "struct": (lambda data_type: isinstance(data_type, StructType), None),
}
_PARAMETER = re.compile(r"(const |pattern )?(exact )?([^?=.]+)(\?|\.\.\.|=(.+))?")
_concrete = cache(parse_type)


class Parameter(NamedTuple):
    kinds: tuple[str, ...]
    is_constant: bool
    is_pattern: bool
    is_exact: bool
    is_optional: bool
    repeats: bool
    default: str | None

    def fits(self, given: DataType) -> bool:
        return any(
            _CLASSES[kind][0](given) if kind in _CLASSES else _concrete(kind) == given for kind in self.kinds
        )

    def converted(self, given: DataType, ansi: bool) -> DataType | None:
        """The type in which the parameter takes such an argument, if it does."""
        if self.fits(given):
            return given
        if self.is_exact and given != t.VOID:
            return None
        targets = (_implicit_target(kind, given, ansi) for kind in self.kinds)
        return next((target for target in targets if target is not None), None)


def _implicit_target(kind: str, given: DataType, ansi: bool) -> DataType | None:
    if kind not in _CLASSES:
        return _concrete(kind) if converts_implicitly(given, _concrete(kind), ansi) else None
    if given == t.VOID or (given == t.STRING and kind in ("numeric", "decimal")):
        return _CLASSES[kind][1]
    return decimal_of(given) if kind == "decimal" and t.is_numeric(given) else None


class Signature(NamedTuple):
    parameters: tuple[Parameter, ...]
    result: str
    counts: range

    def parameter(self, index: int) -> Parameter:
        return self.parameters[min(index, len(self.parameters) - 1)]

    def result_type(self, arguments: list[DataType]) -> DataType | None:
        if self.result == "T":
            return next(given for i, given in enumerate(arguments) if self.parameter(i).kinds == ("T",))
        if self.result.startswith("$"):
            return arguments[int(self.result[1:])]
        return _concrete(self.result) if self.result else None


@cache
def read_signature(text: str) -> Signature:
    listed, _, result = text.partition("->")
    parameters = tuple(_read_parameter(part) for part in re.split(r", (?!')", listed.strip()) if part)
    fewest = sum(not parameter.is_optional for parameter in parameters)
    most = sys.maxsize - 1 if parameters and parameters[-1].repeats else len(parameters)
    return Signature(parameters, result.strip(), range(fewest, most + 1))


def _read_parameter(text: str) -> Parameter:
    match = _PARAMETER.fullmatch(text)
    if not match:
        raise ValueError(f"not a parameter: {text}")
    const, exact, kinds, suffix, default = match.groups()
    return Parameter(
        tuple(kinds.split("|")),
        const == "const ",
        const == "pattern ",
        bool(exact),
        bool(suffix),
        suffix == "...",
        default,
    )
