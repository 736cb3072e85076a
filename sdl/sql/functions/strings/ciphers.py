"""AES."""

from sdl.sql.functions.strings._fallback import in_python
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule

_ENCRYPT = in_python("ciphers:aes_encrypt", "BLOB")
_DECRYPT = in_python("ciphers:aes_decrypt", "BLOB")
_SHARED = "binary, binary, string='GCM', string='DEFAULT'"

define("aes_encrypt", f"{_SHARED}, binary='', binary='' -> binary", _ENCRYPT("{args}"))


@rule("aes_decrypt try_aes_decrypt", f"{_SHARED}, binary='' -> binary")
def _decrypt(call: Call) -> str:
    return _DECRYPT(call.name == "aes_decrypt", *call.args)
