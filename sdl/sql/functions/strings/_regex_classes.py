"""Java's character classes, spelled for RE2 or for Python."""

from functools import cache

Ranges = tuple[tuple[int, int], ...]
LAST = 0x10FFFF
LINE_ENDS = "\n\r\x85\u2028\u2029"

# Each pair of characters is the first and the last of a range.
ESCAPES = {
    "d": "09",
    "w": "09AZ__az",
    "s": "\t\r  ",
    "h": "\t\t  \xa0\xa0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000",
    "v": "\n\r\x85\x85\u2028\u2029",
}
POSIX = {
    "Lower": "az",
    "Upper": "AZ",
    "ASCII": "\0\x7f",
    "Alpha": "AZaz",
    "Digit": "09",
    "Alnum": "09AZaz",
    "Punct": "!/:@[`{~",
    "Graph": "!~",
    "Print": " ~",
    "Blank": "\t\t  ",
    "Cntrl": "\0\x1f\x7f\x7f",
    "XDigit": "09AFaf",
    "Space": "\t\r  ",
    "InBasicLatin": "\0\x7f",
    "InCombiningDiacriticalMarks": "\u0300\u036f",
    "InGreek": "\u0370\u03ff",
    "InCyrillic": "\u0400\u04ff",
}
_CATEGORIES = (
    "L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po S Sm Sc Sk So Z Zs Zl Zp Cc Cf Co"
)
_SCRIPTS = "Latin Greek Cyrillic Arabic Hebrew Han Hiragana Katakana Hangul Thai Devanagari"


def unicode_property(name: str) -> str | None:
    """RE2's name for one of Java's."""
    bare = name.removeprefix("Is")
    if bare in _CATEGORIES.split() or (bare != name and bare in _SCRIPTS.split()):
        return bare
    return {"IsLetter": "L", "IsDigit": "Nd", "IsPunctuation": "P", "IsControl": "Cc"}.get(name)


def ranges_of(pairs: str) -> Ranges:
    return tuple(zip(map(ord, pairs[::2]), map(ord, pairs[1::2]), strict=True))


def complement(ranges: Ranges) -> Ranges:
    """The ranges must be sorted and apart."""
    gaps = zip(
        [0, *(last + 1 for _, last in ranges)], [*(first - 1 for first, _ in ranges), LAST], strict=True
    )
    return tuple((first, last) for first, last in gaps if first <= last)


def other_cases(first: int, last: int, beyond_ascii: bool) -> Ranges:
    """What else the range matches when case is ignored."""
    letters = _cased_letters(0x1F000 if beyond_ascii else 0x80)
    if first == last:
        first = last = next((folded for code, _, folded in letters if code == first), first)
    return tuple((cases[0], cases[0]) for cases in letters if any(first <= code <= last for code in cases))


@cache
def _cased_letters(end: int) -> list[tuple[int, int, int]]:
    """Each with its upper case, and the lower case of that."""
    uppers = ((c, c.upper() if len(c.upper()) == 1 else c) for c in map(chr, range(end)) if c.swapcase() != c)
    return [(ord(letter), ord(upper), ord(upper.lower()[0])) for letter, upper in uppers]


@cache
def property_ranges(name: str) -> Ranges:
    """Python's `re` knows no Unicode properties, so RE2 lists their members."""
    import duckdb

    query = """
        SELECT min(code), max(code) FROM (
            SELECT code, code - row_number() OVER (ORDER BY code) AS run FROM range(1114112) codes(code)
            WHERE CASE WHEN code NOT BETWEEN 55296 AND 57343 THEN regexp_matches(chr(code::INTEGER), ?) END
        ) GROUP BY run ORDER BY 1"""
    with duckdb.connect() as connection:
        return tuple(connection.execute(query, [rf"\p{{{name}}}"]).fetchall())


def spelled(ranges: Ranges, for_re2: bool) -> str:
    """As the inside of brackets. A single character is also a pattern by itself."""

    def one(code: int) -> str:
        character = chr(code)
        if character.isprintable() and code < 0x3000:
            return "\\" + character if character in "\\^$.|?*+()[]{}-&~" else character
        return rf"\x{{{code:x}}}" if for_re2 else rf"\U{code:08x}"

    return "".join(one(first) if first == last else f"{one(first)}-{one(last)}" for first, last in ranges)
