"""Seeded random expressions: cases nested into each other where their types fit."""

import random
import re
from collections import defaultdict
from typing import NamedTuple

from sqlglot import exp

from sdl.sql.ddl import parse_schema, type_ddl
from sdl.sql.parse import parse_expression
from sdl.sql.positions import span_of
from tests.sql.harness.cases import Case, case_files, read_answers, read_cases, shared_tables

EDGE_TABLES = "strings number_texts ints counts integrals doubles decimals booleans binaries dates timestamps"
NESTED_TABLES = "arrays maps structs"
ROWS = 24
# Their results may be too large to hold.
EXPANDING = re.compile(r"\b(sequence|repeat|array_repeat|space|array_insert|[lr]pad)\(", re.IGNORECASE)

# Their last digit differs between maths libraries, which a hash or a cast to text would show.
INEXACT = re.compile(r"\b(a?(sin|cos|tan)[h2]?|cot|sec|csc|exp(m1)?|ln|log\w*|pow(er)?|cbrt|hypot)\(", re.I)


class Slot(NamedTuple):
    start: int
    end: int
    type: str


class Template(NamedTuple):
    sql: str
    slots: list[Slot]


class Nester:
    def __init__(self, seed):
        self.random = random.Random(seed)
        tables = [shared_tables()[name] for name in f"{EDGE_TABLES} {NESTED_TABLES}".split()]
        rows = [[cell for table in tables for cell in self.random.choice(table["rows"])] for _ in range(ROWS)]
        self.table = {"schema": ", ".join(table["schema"] for table in tables), "rows": rows}
        self.leaves = defaultdict(list)
        for field in parse_schema(self.table["schema"]):
            self.leaves[type_ddl(field.type)].append(field.name)
        self.by_type, self.by_file = defaultdict(list), defaultdict(list)
        for path in case_files():
            answers = read_answers(path)
            for case in read_cases(path.read_text(encoding="utf-8")):
                answer = answers.get(case.key, {})
                if template := self._template(case, answer):
                    if not INEXACT.search(case.sql):
                        self.by_type[answer["columns"][0][1]].append(template)
                    self.by_file[path].append(template)

    def _template(self, case, answer):
        is_plain = not case.is_query and case.expect == "same" and not EXPANDING.search(case.sql)
        if not is_plain or not any(value is not None for value in answer.get("values", ())):
            return None
        schema, slots = parse_schema(case.tables["t"]["schema"]), []
        for column in parse_expression(case.sql).find_all(exp.Column):
            if field := schema.find(column.parts[0].name):
                span = span_of(column.parts[0])
                slots.append(Slot(span.start, span.end, type_ddl(field.type)))
        fits = all(slot.type in self.leaves for slot in slots)
        return Template(case.sql, sorted(slots, reverse=True)) if slots and fits else None

    def case(self):
        template = self.random.choice(self.random.choice(list(self.by_file.values())))
        zone = self.random.choice(["UTC", "UTC", "UTC", "America/New_York"])
        return Case(self._filled(template, 2), False, {"t": self.table}, zone, "same or refusal")

    def _filled(self, template, depth):
        sql = template.sql
        for start, end, data_type in template.slots:
            inner = self.random.choice(self.leaves[data_type])
            if depth and self.by_type[data_type] and self.random.random() < 0.4 * depth:
                inner = f"({self._filled(self.random.choice(self.by_type[data_type]), depth - 1)})"
            sql = sql[:start] + inner + sql[end:]
        return sql
