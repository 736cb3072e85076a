"""For a value that does not fit its type: the option that would make it fit, or how else to go on."""

import re
from itertools import product

from sdl.engines.formats import CsvFormat, JsonFormat, TextualFormat
from sdl.engines.formats.numbers import GROUP_MARKS, with_separators
from sdl.sql import types
from sdl.sql.types import DataType

_CONVERT = "declare the column as string and convert it in a transformer"
_DAY_PARTS = re.compile(r"(\d+|[A-Za-z]{3,})([ ./-]+)(\d+|[A-Za-z]{3,})([ ,./-]+)(\d+)(.*)")
_TIME_PARTS = re.compile(r"(,? |T)(\d\d?):\d\d(:\d\d)?(?:([.,])(\d{1,6}))?( ?[AP]M)?", re.IGNORECASE)
_COMPACT = {8: "yyyyMMdd", 14: "yyyyMMddHHmmss"}


def misfit_hint(textual: TextualFormat, value: str, data_type: DataType) -> str:
    value, is_csv = value.strip(), isinstance(textual, CsvFormat)
    if not re.search(r"\d", value):
        if data_type == types.BOOLEAN and value.lower() in ("y", "n", "yes", "no", "t", "f"):
            return f"only true and false are read, so {_CONVERT}"
        if is_csv:
            return "if it stands for a missing value, set the option `nullValue`"
    elif data_type in types.DATETIMES:
        return _moment_hint(value, data_type, textual.pattern_of(data_type))
    elif types.is_numeric(data_type) and (hint := _number_hint(textual, value)):
        return hint
    return 'correct the value or the schema, or set the option `mode` to "PERMISSIVE" to read it as null'


def spelling_hint(csv: CsvFormat, values: list[str]) -> str | None:
    """For a column that is inferred as string: the options under which these are numbers or dates."""
    if not all(re.search(r"\d", value) for value in values):
        return None
    own = csv.decimal_separator, csv.thousands_separator
    odd = [value for value in values if not _is_spelt(value, *own)]
    if odd and all(_readings(value) for value in values):
        return _number_hint(csv, max(odd, key=len))
    if odd and not csv.date_format and all(_patterns(value) for value in values):
        clearest = min(odd, key=lambda value: len(_patterns(value)))
        return _moment_hint(clearest, types.TIMESTAMP if ":" in clearest else types.DATE, None)
    return None


def _readings(value: str) -> list[tuple[str, str]]:
    """The decimal and thousands separators with which it is a number."""
    pairs = product(",.", ["", *GROUP_MARKS])
    return [(point, group) for point, group in pairs if point != group and _is_spelt(value, point, group)]


def _number_hint(textual: TextualFormat, value: str) -> str | None:
    if re.fullmatch(r"\d\.\d{1,5}E\+[1-3]\d", value):
        return "a spreadsheet may have rounded a long number; export the column as text"
    readings = _readings(value)
    if not readings:
        return f"only a plain number is read, so correct it, or {_CONVERT}"
    if (textual.decimal_separator, textual.thousands_separator) in readings or value.lstrip("+-").isdigit():
        return None
    if isinstance(textual, JsonFormat):
        return _CONVERT
    simplest = dict(reversed(readings))
    if len(set(simplest.values())) == 1:  # Only groups, so the decimal separator makes no difference.
        simplest = {".": simplest["."]} if "." in simplest else simplest
    settings = (
        f'`decimalSeparator` to "{point}"' + (f' and `thousandsSeparator` to "{group}"' if group else "")
        for point, group in sorted(simplest.items())
    )
    return "set the option " + ", or ".join(settings)


def _is_spelt(value: str, point: str, group: str) -> bool:
    """With a `group`, its thousands must be separated."""
    return (not group or re.search(GROUP_MARKS[group], value) is not None) and (
        re.fullmatch(with_separators(point, group), value, re.ASCII) is not None
    )


def _moment_hint(value: str, data_type: DataType, pattern: str | None) -> str:
    option = f"the option `{str(data_type).replace('_ntz', 'NTZ')}Format`"
    fitting = " or ".join(f'"{found}"' for found in _patterns(value) if found != pattern)
    if pattern:
        return f'{option} is "{pattern}"' + (f", and this value looks like {fitting}" if fitting else "")
    if re.search(r":\d\d\.\d{7}", value):
        return "timestamps end at microseconds, so declare the column as string and cast it"
    if re.match(r"\d{4}-\d\d-\d\d($|[T ]\d\d:\d\d)", value):
        if data_type == types.DATE and ":" in value:
            return "it has a time of day, so declare the column as timestamp"
        if re.fullmatch(r"[\d: T-]+", value):
            return "there is no such day or time; correct the value"
    if fitting:
        return f"set {option} to {fitting}" + (", whichever order the file has" if " or " in fitting else "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return f"if it counts days, as in a spreadsheet, or seconds, {_CONVERT}"
    return f"if it is spelt another way, set {option} to its pattern"


def _patterns(value: str) -> list[str]:
    """Spark's patterns that could read it: two where day and month may be either way round."""
    if re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d(\d{6})?", value):
        return [_COMPACT[len(value)]]
    parts = _DAY_PARTS.fullmatch(value)
    if not parts or (time := _time_pattern(parts[6])) is None:
        return []
    orders = ["yMd"] if len(parts[1]) == 4 and parts[1].isdigit() else ["dMy", "Mdy"]
    spelt = ([_letters(letter, parts[2 * at + 1]) for at, letter in enumerate(order)] for order in orders)
    return [f"{a}{parts[2]}{b}{parts[4]}{c}{time}" for a, b, c in spelt if a and b and c]


def _letters(letter: str, part: str) -> str | None:
    if not part.isdigit():
        return None if letter != "M" else "MMM" if len(part) == 3 else "MMMM"
    if letter == "y":
        return "y" * len(part) if len(part) in (2, 4) else None
    # A single letter reads one digit or two.
    return letter if len(part) <= 2 and 0 < int(part) <= (12 if letter == "M" else 31) else None


def _time_pattern(text: str) -> str | None:
    parts = _TIME_PARTS.fullmatch(text)
    if not parts:
        return None if text else ""
    gap, _, seconds, point, fraction, half = parts.groups("")
    clock = f"{'h' if half else 'H'}:mm{':ss' * bool(seconds)}{point}{'S' * len(fraction)}"
    return gap.replace("T", "'T'") + clock + (f"{half[:-2]}a" if half else "")
