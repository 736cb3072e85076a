"""URLs."""

from sdl.sql.functions.strings._fallback import in_python
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import failure, fill

_URL_PART = in_python("urls:url_part")
_LOSSY_DECODE = in_python("urls:url_decode_lossy")

define(
    "url_encode",
    "string -> string",
    "replace(replace(replace(url_encode({0}), '%20', '+'), '%2A', '*'), '~', '%7E')",
)


@rule("url_decode try_url_decode", "string -> string")
def _url_decode(call: Call) -> str:
    template = (
        "CASE WHEN regexp_full_match({0}, '(?:[^%]|%[0-9A-Fa-f]{{2}})*') "
        f"THEN coalesce(try(url_decode(replace({{0}}, '+', ' '))), {_LOSSY_DECODE('{0}')}) "
        "WHEN {0} IS NOT NULL THEN {otherwise} END"
    )
    fail = failure("in url_decode, two hex digits must follow each %; try_url_decode gives null instead")
    # Java takes a sign for the first of the two digits.
    text = f"replace(replace({call.args[0]}, '%+', '%0'), '%-0', '%00')"
    return fill(template, text, otherwise=fail if call.name == "url_decode" else "NULL")


@rule("parse_url try_parse_url", "string, string, string? -> string")
def _parse_url(call: Call) -> str:
    return _URL_PART(call.may_fail, *call.args)
