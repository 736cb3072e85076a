"""Where a file has the columns of a schema."""

from collections.abc import Collection
from typing import NamedTuple

from sdl.engines.duckdb.files.csv.headers import name_key
from sdl.engines.duckdb.files.csv.layout import Layout
from sdl.engines.formats import CsvFormat, RelaxedCsvFormat
from sdl.engines.streams import DataError
from sdl.errors import did_you_mean

_BY_POSITION = "to match by position, set the options `header` to false and `skipRows` to 1"
_NO_HEADER = "if this line is no header, set the option `header` to false, or `skipRows`"


class Match(NamedTuple):
    positions: tuple[int | None, ...]
    """Of the schema's columns in the file."""
    flaw: str | None = None
    """Why all of the file's rows are corrupt, under a lenient mode."""


def match(
    path: str, layout: Layout, csv: CsvFormat, wanted: list[str], declared: bool, constants: Collection[str]
) -> Match:
    """`constants` are columns that a file may have although they are not read from it."""
    names = layout.names

    def error(problem: str, hint: str | None) -> DataError:
        return DataError(path, layout.first_line, problem, hint)

    if not csv.header:
        if len(names) > len(wanted) or (declared and len(names) < len(wanted)):
            problem = f"the row has {len(names)} fields, but the schema has {len(wanted)} columns"
            raise error(problem, "check the option `delimiter`")
        return Match(tuple(position if position < len(names) else None for position in range(len(wanted))))
    positions = _positions(names, wanted, csv if declared else None)
    if not declared:
        return Match(positions)
    optional = csv.corrupt_columns
    missing = [n for n, at in zip(wanted, positions, strict=True) if at is None and n.lower() not in optional]
    for name in missing:
        alike = [found for found in names if name_key(found, csv) == name_key(name, csv)]
        if name.lower() in layout.repeated or len(alike) > 1:
            raise error(
                f'the header has the column "{name}" more than once', None if csv.relaxed else _BY_POSITION
            )
    listed, is_foreign = ", ".join(names[:30]), set(positions) == {None}
    if not isinstance(csv, RelaxedCsvFormat):
        if missing:
            hint = did_you_mean(missing[0], names) or (_NO_HEADER if is_foreign else None)
            raise error(f'the header has no column "{missing[0]}", only: {listed}', hint)
        return Match(positions)
    if is_foreign:
        raise error(f"the header has none of the schema's columns, only: {listed}", "check the file's header")
    known = {name.lower() for name in constants}
    extra = [name for at, name in enumerate(names) if at not in positions and name.lower() not in known]
    faults = [f"lacks the columns {', '.join(missing)}"] * bool(missing and csv.missing_is_corrupt)
    faults += [f"has the superfluous columns {', '.join(extra)}"] * bool(extra and csv.superfluous_is_corrupt)
    flaw = "the header " + " and ".join(faults) if faults else None
    if flaw and csv.mode == "FAILFAST":
        raise error(flaw, 'set the option `mode` to "PERMISSIVE" to keep its rows, or to "DROPMALFORMED"')
    return Match(positions, flaw)


def _positions(
    names: tuple[str, ...], wanted: list[str], loosely: CsvFormat | None
) -> tuple[int | None, ...]:
    exact = {name.lower(): position for position, name in enumerate(names)}
    trimmed = {name.strip(): position for name, position in exact.items()}
    found = [exact.get(name.lower(), trimmed.get(name.strip().lower())) for name in wanted]
    if loosely and None in found:
        free: dict[str, list[int]] = {}
        for position in set(range(len(names))) - set(found):
            free.setdefault(name_key(names[position], loosely), []).append(position)
        for place, name in enumerate(wanted):
            if found[place] is None and len(alike := free.pop(name_key(name, loosely), [])) == 1:
                found[place] = alike[0]
    return tuple(found)
