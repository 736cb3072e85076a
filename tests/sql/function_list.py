"""Writes what is generated from the rules: `python -m tests.sql.function_list`."""

from collections import defaultdict
from pathlib import Path

from sdl.sql.rules.registry import FAMILIES, INDEX, all_rules

PAGE = Path(__file__).parents[2] / "docs" / "sql-functions.md"
TITLES = {
    "logic": "Comparisons and conditionals",
    "numbers": "Numbers",
    "aggregates": "Aggregate and window functions",
    "strings": "Strings",
    "datetimes": "Dates, timestamps and intervals",
    "collections": "Arrays, maps, structs and JSON",
    "generators": "Generators and row numbers",
}
INTRODUCTION = """# SQL functions

The embedded engine runs these {count} functions with Spark's answers; [SQL](sql.md) has the syntax and the
limits. Their meaning is the one in Spark's reference. An argument in brackets is optional, and one marked
*literal* cannot be a column. `python -m tests.sql.function_list` generates this page.
"""
WORDS = {"T": "any", "ordered": "any sortable", "keyword": "unit"}


def page():
    rules = {name: overloads for name, overloads in all_rules().items() if name.isidentifier()}
    text = INTRODUCTION.format(count=len(rules))
    for family in FAMILIES:
        names_by_row = defaultdict(list)
        for name, overloads in sorted(rules.items()):
            if overloads[0].module.startswith(family):
                arguments = "<br>".join(dict.fromkeys(_arguments(rule.signature) for rule in overloads))
                notes = " ".join(dict.fromkeys(rule.options.get("note", "") for rule in overloads)).strip()
                names_by_row[overloads[0].body, arguments, notes].append(f"`{name}`")
        text += f"\n## {TITLES[family]}\n\n| Function | Arguments | Limits |\n|---|---|---|\n"
        for (_, arguments, notes), names in names_by_row.items():
            text += (
                "| "
                + " | ".join(cell.replace("|", "\\|") for cell in (", ".join(names), arguments, notes))
                + " |\n"
            )
    return text


def _arguments(signature):
    shown = []
    for parameter in signature.parameters:
        kinds = " or ".join(WORDS.get(kind, kind) for kind in parameter.kinds).replace("<", "\\<")
        kinds = f"*literal* {kinds}" if parameter.is_constant else kinds
        shown.append(
            f"[{kinds}, …]" if parameter.repeats else f"[{kinds}]" if parameter.is_optional else kinds
        )
    return ", ".join(shown) or "none"


def index():
    names_by_module = defaultdict(list)
    for name, overloads in sorted(all_rules().items()):
        names_by_module[overloads[0].module].append(name)
    return "".join(f"{module} {' '.join(names)}\n" for module, names in sorted(names_by_module.items()))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
    INDEX.write_text(index(), encoding="utf-8")
