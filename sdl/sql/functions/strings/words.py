"""Comparing, checking, masking and making up text."""

from sdl.sql.errors import SqlError
from sdl.sql.functions.strings._fallback import in_python
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import fill, refusal

define("translate", "string, string, string -> string", "translate({0}, {1}, {2})")
define("soundex", "string -> string", in_python("words:soundex")("{0}"))
define(
    "jaro_winkler_similarity",
    "string, string -> double",
    in_python("words:jaro_winkler", "DOUBLE")("{args}"),
)
define("uuid", " -> string", "CAST(uuid() AS VARCHAR)")
define("levenshtein", "string, string -> int", "CAST(levenshtein({0}, {1}) AS INTEGER)")
define(
    "luhn_check",
    "string -> boolean",
    "CASE WHEN regexp_full_match({0}, '[0-9]+') THEN list_sum(list_transform(string_split(reverse({0}), ''), "
    "lambda c, i: instr(CASE WHEN i % 2 = 1 THEN '123456789' ELSE '516273849' END, c))) % 10 = 0 "
    "WHEN {0} IS NOT NULL THEN false END",
)


@rule("levenshtein", "string, string, int -> int")
def _levenshtein_up_to(call: Call) -> str:
    distance = call.apply("levenshtein", *call.args[:2])
    template = "CASE WHEN {0} > {1} THEN -1 WHEN {0} <= {1} THEN {0} WHEN {0} IS NOT NULL THEN {refuse} END"
    return fill(template, distance, call.args[2], refuse=refusal("a null threshold of levenshtein"))


@rule(
    "mask",
    "string, const string='X', const string='x', const string='n', const string=null -> string",
    parameters="str upperChar lowerChar digitChar otherChar",
)
def _mask(call: Call) -> str:
    text, *masks = call.args
    if any(mask.constant is not None and len(mask.constant) != 1 for mask in masks):
        raise SqlError("each replacement of mask must be one character, or NULL")
    upper, lower, digit, other = ("c" if mask.constant is None else mask.sql for mask in masks)
    each = (
        rf"CASE WHEN regexp_matches(c, '\p{{Ll}}') THEN {lower} "
        rf"WHEN regexp_matches(c, '\p{{Lu}}') THEN {upper} "
        rf"WHEN regexp_matches(c, '\p{{Nd}}') THEN {digit} ELSE {other} END"
    )
    masked = "concat_ws('', list_transform(string_split({0}, ''), lambda c: {each}))"
    return fill(f"CASE WHEN {{0}} <> '' THEN {masked} ELSE {{0}} END", text, each=each)
