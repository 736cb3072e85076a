"""Bytes as text: hex, base64 and character sets. Also numbers in other bases."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.functions.strings._fallback import in_python
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import Sql, failure, fill, let, let_values, or_else
from sdl.sql.rules.value import Value, constant, null

_ENCODE = in_python("codes:to_charset", "BLOB")
_DECODE = in_python("codes:from_charset")
_CONV = in_python("codes:change_base")
_BASE64 = "(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}(?:==PAD)?|[A-Za-z0-9+/]{3}(?:=PAD)?)?"

define("hex", "bigint|binary|string -> string", "hex({0})")
define("bin", "bigint -> string", "bin({0})")
define("unhex", "string -> binary", "try(unhex({0}))")
define(
    "base64",
    "binary -> string",
    r"CASE WHEN octet_length({0}) > 57 THEN rtrim(regexp_replace(base64({0}), '.{{76}}', '\0' || chr(13) || "
    "chr(10), 'g'), chr(13) || chr(10)) ELSE base64({0}) END",
)
define(
    "is_valid_utf8", "binary -> boolean", "CASE WHEN {0} IS NOT NULL THEN try(decode({0})) IS NOT NULL END"
)
define("try_validate_utf8", "binary -> string", "try(decode({0}))")


@rule("conv", "string, int, int -> string")
def _conv(call: Call) -> str:
    return _CONV(*call.args, call.ansi)


def _from_base64(text: str, is_strict: bool, otherwise: str) -> str:
    """Spark skips white space ahead of the padding, or if not strict all that is no part of base64."""
    skipped = r"(=[\t-\r ])|[\t-\r ]" if is_strict else "()[^A-Za-z0-9+/=]"
    template = (
        "CASE WHEN regexp_full_match({0}, '{valid}') THEN from_base64(rtrim({0}, '=') || "
        "repeat('=', -strlen(rtrim({0}, '=')) & 3)) WHEN {0} IS NOT NULL THEN {otherwise} END"
    )
    valid = _BASE64.replace("PAD", "" if is_strict else "+")
    return fill(
        template, rf"regexp_replace({text}, '{skipped}', '\1', 'g')", valid=valid, otherwise=otherwise
    )


@rule("unbase64", "string -> binary")
def _unbase64(call: Call) -> str:
    return let(call.args, lambda text: _from_base64(text, False, failure("'{}' is not base64", text)))


@rule("to_binary try_to_binary", "string, const string? -> binary")
def _to_binary(call: Call) -> Sql:
    text, form = [*call.args, constant("hex", t.STRING)][:2]
    name, is_lenient = (form.constant or "").lower(), call.name == "try_to_binary"
    if name in ("utf-8", "utf8"):
        return call.cast(text, t.BINARY)

    def decoded(given: str) -> str:
        otherwise = "NULL" if is_lenient else failure(f"'{{}}' is not {name}", given)
        if name == "base64":
            return _from_base64(given, True, otherwise)
        return or_else(f"try(unhex({given}))", otherwise, given)

    if name in ("base64", "hex"):
        return let([text], decoded)
    if form.constant is None or is_lenient:
        return null(t.BINARY)
    raise SqlError(f'the format of to_binary must be hex, base64 or utf-8, not "{form.constant}"')


def _is_utf8(charset: Value) -> bool:
    return str(charset.constant).lower() == "utf-8"


@rule("encode", "string, string -> binary")
def _encode(call: Call) -> Sql:
    text, charset = call.args
    return call.cast(text, t.BINARY) if _is_utf8(charset) else _ENCODE(text, charset)


@rule("decode", "binary, string -> string")
def _decode(call: Call) -> str:
    data, charset = call.args
    if not _is_utf8(charset):
        return _DECODE(data, charset)
    return fill(or_else("try(decode({0}))", failure("the bytes given to decode are not UTF-8"), "{0}"), data)


@rule("decode", "any, any, any, any...")
def _look_up(call: Call) -> Value:
    """The other `decode`: a value, pairs of a key and its result, and perhaps a default."""
    value, *rest = call.args
    if len(rest) % 2 == 0:
        rest.append(null(t.STRING))
    *results, default = call.unify([*rest[1::2], rest[-1]])

    def body(tested: Value) -> str:
        tests = [call.apply("equal_null", tested, key) for key in rest[:-1:2]]
        cases = " ".join(f"WHEN {test} THEN {result}" for test, result in zip(tests, results, strict=True))
        return f"(CASE {cases} ELSE {default} END)"

    return Value(let_values([value], body), default.type)
