"""Who runs the query, and where."""

import os

from sdl.sql import types as t
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.value import Value, constant

define("current_catalog", "-> string", "'spark_catalog'")
define("current_database current_schema", "-> string", "'default'", shown="current_schema()")


@rule("current_user session_user user", "", note="`SPARK_USER`, or else the user of the process.")
def _current_user(call: Call) -> Value:
    import getpass

    return constant(os.environ.get("SPARK_USER") or getpass.getuser(), t.STRING)
