"""Every case gives Spark's stored answer, in ANSI mode and outside it."""

import re

import pytest

from sdl.sql.rules.registry import all_rules
from tests.sql.harness.cases import case_files, read_answers, read_cases
from tests.sql.harness.compare import Embedded


@pytest.mark.parametrize("path", case_files(), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_answers_are_sparks(path):
    answers, embedded, wrong = read_answers(path), Embedded(), []
    for case in read_cases(path.read_text(encoding="utf-8")):
        assert case.key in answers, f"no answer to {case.sql}: run python -m tests.sql.record {path}"
        wrong += [f"{case.sql}: {line}" for line in embedded.differences(case, answers[case.key])]
    assert not wrong, "\n".join(wrong[:20])


def test_every_function_has_a_case_that_spark_answers():
    called = set()
    for path in case_files():
        answers = read_answers(path)
        for case in read_cases(path.read_text(encoding="utf-8")):
            if case.expect != "refusal" and "error" not in answers[case.key]:
                called.update(re.findall(r"(\w+) ?\(|\b(between|div)\b", case.sql.lower()))
    names = {name for name in all_rules() if name.isidentifier()}
    assert names - {name for pair in called for name in pair} == set()
