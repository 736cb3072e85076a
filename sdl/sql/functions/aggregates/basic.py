"""Counts, sums and extremes."""

from sdl.sql.rules.registry import define

define("count", "any -> bigint", "count({0})", kind="aggregate")
define("min", "ordered -> $0", "min({0})", kind="aggregate")
define("max", "ordered -> $0", "max({0})", kind="aggregate")
define("sum", "integral -> bigint", "sum({0})", kind="aggregate")
define("row_number", "-> int", "row_number()", kind="ranking")
