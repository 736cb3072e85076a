"""Letter case. DuckDB maps one letter to one letter, which leaves Unicode's special cases to us."""

import re
from functools import cache

from sdl.sql.functions.strings._fallback import in_python
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import Sql, fill
from sdl.sql.rules.value import constant

# This character class holds all letters whose upper case is several letters.
_MAY_EXPAND = "ßŉǰ\u0390\u03b0ևẖ-ẚὐ-ῼﬀ-ﬗ"
_CASED = r"\p{Lu}\p{Ll}\p{Lt}ªºⅠ-ⅿⒶ-ⓩ"
_IGNORED = r"\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}''.:·‘’\x{387}\x{2024}\x{2027}"
_FINAL_SIGMA = f"([{_CASED}][{_IGNORED}]*)Σ([{_IGNORED}]*(?:[^{_CASED}{_IGNORED}]|$))"
_NOTE = "Case pairs added since Unicode 16 are not known."
_TITLE_CASE = in_python("words:title_case")


@cache
def _expansions() -> tuple[str, str]:
    spans = re.findall("(.)(?:-(.))?", _MAY_EXPAND)
    candidates = (chr(code) for first, last in spans for code in range(ord(first), ord(last or first) + 1))
    letters = "".join(letter for letter in candidates if len(letter.upper()) > 1)
    return letters, " ".join(letters).upper()


@rule("upper ucase", "string -> string", note=_NOTE)
def _upper(call: Call) -> Sql:
    (text,) = call.args
    if text.is_constant and text.constant and text.constant.isascii():
        return constant(text.constant.upper(), text.type)
    letters, expanded = _expansions()
    each = f"coalesce(string_split('{expanded}', ' ')[instr('{letters}', c)], c)"
    pieces = f"regexp_extract_all({{0}}, '[{_MAY_EXPAND}]|[^{_MAY_EXPAND}]+')"
    # Only ß is common, so it gets a quicker way than the others.
    template = (
        f"CASE WHEN strlen({{0}}) > length({{0}}) AND regexp_matches({{0}}, '[{_MAY_EXPAND}]') "
        f"THEN upper(CASE WHEN regexp_matches({{0}}, '[{_MAY_EXPAND.removeprefix('ß')}]') "
        f"THEN concat_ws('', list_transform({pieces}, lambda c: {{each}})) "
        "ELSE replace({0}, 'ß', 'SS') END) ELSE upper({0}) END"
    )
    return fill(template, text, each=each)


@rule("lower lcase", "string -> string", note=_NOTE)
def _lower(call: Call) -> Sql:
    (text,) = call.args
    if text.is_constant and text.constant and text.constant.isascii():
        return constant(text.constant.lower(), text.type)
    template = (
        "CASE WHEN strlen({0}) > length({0}) AND (contains({0}, 'İ') OR contains({0}, 'Σ')) "
        "THEN lower(replace(regexp_replace({0}, '{sigma}', '\\1ς\\2', 'g'), 'İ', 'i\u0307')) "
        "ELSE lower({0}) END"
    )
    return fill(template, text, sigma=_FINAL_SIGMA)


@rule("initcap", "string -> string", note=_NOTE)
def _initcap(call: Call) -> str:
    # Digraphs and Georgian letters have a title case that is not their upper case.
    template = (
        f"CASE WHEN regexp_matches({{0}}, '[{_MAY_EXPAND}İΣẞǄ-ǌǱ-ǳა-ჿᲐ-Ჿϴ\u2126-\u212b]') "
        f"THEN {_TITLE_CASE('{0}')} WHEN {{0}} IS NOT NULL THEN concat_ws(' ', "
        "list_transform(string_split(lower({0}), ' '), lambda w: upper(left(w, 1)) || substring(w, 2))) END"
    )
    return fill(template, *call.args)
