"""Values out of XML text."""

from sdl.sql import types as t
from sdl.sql.errors import Unsupported
from sdl.sql.functions.strings._fallback import in_python
from sdl.sql.functions.strings._xpaths import read_xpath
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.value import Value, null

_NOTE = (
    "Paths of names, `*`, `@name`, `text()` and `//`, with tests such as `[1]`, `[last()]`, `[b]` and "
    "`[@id='x']`; for numbers also `count(…)` and `sum(…)`. "
    "A DOCTYPE fails, as does `//` over prefixed names."
)
_NUMBER = in_python("xml:xpath_number", "DOUBLE")
_READERS = {
    "xpath": (in_python("xml:xpath_values", "VARCHAR[]"), t.ArrayType(t.STRING)),
    "xpath_string": (in_python("xml:xpath_string"), t.STRING),
    "xpath_boolean": (in_python("xml:xpath_boolean", "BOOLEAN"), t.BOOLEAN),
    "xpath_short": (_NUMBER, t.SMALLINT),
    "xpath_int": (_NUMBER, t.INT),
    "xpath_long": (_NUMBER, t.BIGINT),
    "xpath_float": (_NUMBER, t.FLOAT),
    "xpath_double": (_NUMBER, t.DOUBLE),
    "xpath_number": (_NUMBER, t.DOUBLE),
}


@rule(" ".join(_READERS), "string, const string", note=_NOTE)
def _xpath(call: Call) -> Value:
    (document, path), (reader, kind) = call.args, _READERS[call.name]
    if not path.constant:
        return null(kind)
    if read_xpath(path.constant).function and reader != _NUMBER:
        raise Unsupported(f"count and sum in {call.name}", hint="use xpath_double")
    found = Value(reader(document, path), t.DOUBLE if reader == _NUMBER else kind)
    return call.cast(found, kind, "legacy")
