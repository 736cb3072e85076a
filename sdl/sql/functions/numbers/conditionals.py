"""Functions that choose among their arguments."""

from sdl.sql.rules.registry import define

define("coalesce", "T, T... -> T", "coalesce({args})")
define("if", "exact boolean, T, T -> T", "CASE WHEN {0} THEN {1} ELSE {2} END", shown="(IF({args}))")
