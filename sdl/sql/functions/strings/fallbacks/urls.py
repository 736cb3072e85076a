"""URLs as `java.net.URI` reads them, which is RFC 2396."""

import re
from ipaddress import IPv6Address
from urllib.parse import unquote_plus

import pyarrow as pa

from sdl.sql.functions.strings._regex import for_python
from sdl.sql.rules.by_row import by_row


def _any_of(more: str) -> str:
    return rf"(?:[A-Za-z0-9_\-!.~'()*;:&=+$,{more}]|%[0-9A-Fa-f]{{2}}|[^\0-\xa0\s])"


_CHARACTER = _any_of(r"/?@\[\]")
_LABEL = "[A-Za-z0-9]++(?:-++[A-Za-z0-9]++)*+"
_BYTE = "0*(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_HOST = rf"(?:{_BYTE}\.){{3}}{_BYTE}|(?:(?:{_LABEL}\.)+(?=[A-Za-z]))?{_LABEL}\.?|\[[0-9A-Fa-f:.]++\]"
_SERVER = rf"(?:(?P<USERINFO>{_any_of('')}*+)@)?(?P<HOST>{_HOST})(?::[0-9]{{0,9}})?"
_URL = re.compile(
    r"(?:(?P<PROTOCOL>[A-Za-z][A-Za-z0-9+.-]*+):|(?![^/?#]*:))"
    rf"(?:(?(PROTOCOL)(?=/))(?://(?:(?P<AUTHORITY>{_SERVER}|{_any_of('@')}++)(?![^/?#])|(?=[/?#]))|(?!//))"
    rf"(?P<FILE>(?P<PATH>{_any_of('@/')}*+)(?:\?(?P<QUERY>{_CHARACTER}*+))?)"
    rf"|(?(PROTOCOL)(?!/){_CHARACTER}++|(?!)))(?:#(?P<REF>{_CHARACTER}*+))?"
)


@by_row(pa.string())
def url_part(is_strict: bool, url: str, part: str, key: str | None = None) -> str | None:
    if key is not None and part != "QUERY":
        return None
    match = _URL.fullmatch(url)
    if match and not _has_valid_address(match):
        match = None
    if not match and is_strict:
        raise ValueError("parse_url was given an invalid URL; try_parse_url gives null for such values")
    found = match[part] if match and part in _URL.groupindex else None
    if key is None or found is None:
        return found
    parameter = for_python(f"(&|^){key}=([^&]*)")[0].search(found)
    return parameter[2] if parameter else None


@by_row(pa.string())
def url_decode_lossy(text: str) -> str:
    # To Java, an encoded surrogate is one mistake, where Python sees one in each byte.
    return unquote_plus(re.sub("(?i)%ED%[AB].(?:%[89AB].)?", "%FF", text))


def _has_valid_address(url: re.Match[str]) -> bool:
    try:
        return not (url["HOST"] or "").startswith("[") or bool(IPv6Address(url["HOST"][1:-1]))
    except ValueError:
        return False
