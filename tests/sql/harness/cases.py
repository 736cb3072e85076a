"""Reads the case files, and Spark's stored answers to them.

A case file holds one case a line; an indented line continues the one before. A case is a query, or an
expression that is evaluated on each row of a table. Directives apply to the cases that follow:

    @table name a int, b string     defines a table; its rows follow, indented, as JSON lists
    @from one, two                  expressions read this table, or the cross product of several
    @zone Europe/Zurich             the session's time zone
    @expect same                    the answer is Spark's (the default)
    @expect refusal                 Spark takes it, but the translation refuses it as unsupported
    @expect same or refusal         as `same`, but single rows may fail as unsupported
    @expect same type               the name and type are Spark's, but values vary between runs

The tables in `tables.txt` are known to all files.
"""

import json
import re
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

CASES = Path(__file__).parent.parent / "cases"
ANSWERS = CASES.parent / "answers"
EXPECTATIONS = ("same", "refusal", "same or refusal", "same type")
ONE_ROW = {"schema": "one int", "rows": [[1]]}


class Case(NamedTuple):
    sql: str
    is_query: bool
    tables: dict
    """For an expression, the one table `t`."""
    zone: str = "UTC"
    expect: str = "same"

    @property
    def question(self):
        return {"sql": self.sql, "is_query": self.is_query, "tables": self.tables, "zone": self.zone}

    @property
    def key(self):
        """Changes with anything that the answer depends on."""
        return f"{crc32(json.dumps(self.question).encode()):08x}"


def case_files():
    return sorted(CASES.glob("*/*.txt"))


def read_cases(text):
    return _read(text, dict(shared_tables()))


@cache
def shared_tables():
    tables = {}
    _read((CASES / "tables.txt").read_text(encoding="utf-8"), tables)
    return tables


def _read(text, tables):
    cases, source, zone, expect = [], ONE_ROW, "UTC", "same"
    lines = [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")]
    for entry in re.split(r"\n(?=\S)", "\n".join(lines)) if lines else ():
        word, _, rest = entry.partition(" ")
        if word == "@table":
            head, *rows = rest.split("\n")
            name, schema = head.split(" ", 1)
            tables[name] = {"schema": schema, "rows": _rows(" ".join(rows))}
        elif word == "@from":
            source = _cross([tables[name.strip()] for name in rest.split(",")])
        elif word == "@zone":
            zone = rest
        elif word == "@expect" and rest in EXPECTATIONS:
            expect = rest
        elif word.startswith("@"):
            raise ValueError(f"not a directive: {entry}")
        else:
            cases.append(make_case(entry, tables, source, zone, expect))
    return cases


def make_case(sql, tables, source=ONE_ROW, zone="UTC", expect="same"):
    if not re.match(r"(\(*select|with|values|from)\b", sql, re.IGNORECASE):
        return Case(sql, False, {"t": source}, zone, expect)
    words = set(re.findall(r"\w+", sql.lower()))
    return Case(sql, True, {name: table for name, table in tables.items() if name in words}, zone, expect)


def _rows(text):
    rows, decoder = [], json.JSONDecoder()
    while text := text.lstrip():
        row, end = decoder.raw_decode(text)
        rows.append(row)
        text = text[end:]
    return rows


def _cross(tables):
    rows = [[cell for row in rows for cell in row] for rows in product(*(table["rows"] for table in tables))]
    return {"schema": ", ".join(table["schema"] for table in tables), "rows": rows}


def answer_file(case_file):
    return ANSWERS / case_file.relative_to(CASES).with_suffix(".jsonl")


def read_answers(case_file):
    path = answer_file(case_file)
    lines = path.read_text(encoding="utf-8").split("\n") if path.exists() else []
    return dict(json.loads(line) for line in lines if line)


def write_answers(case_file, answers):
    path = answer_file(case_file)
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps(pair, ensure_ascii=False, separators=(",", ":")) + "\n" for pair in answers.items())
    path.write_text("".join(lines), encoding="utf-8")
