"""Checks the stored answers, and random nestings of the cases, against a running Spark."""

import random
import re
from contextlib import closing
from importlib.util import find_spec
from shutil import which

import pytest

from tests.sql.harness.cases import case_files, read_answers, read_cases
from tests.sql.harness.compare import Embedded, Failure
from tests.sql.harness.nesting import Nester
from tests.sql.harness.oracle import open_oracle

SEED = 1
STORED_PER_FILE = 2
NESTINGS = 200
OUT_OF_RANGE = re.compile("out of range", re.IGNORECASE)

pytestmark = pytest.mark.skipif(not (find_spec("pyspark") and which("java")), reason="needs Java and pyspark")


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    with closing(open_oracle(tmp_path_factory.mktemp("spark"))) as oracle:
        yield oracle


def test_spark_agrees_with_stored_answers_and_with_nestings(oracle):
    """One test, so that Spark starts once however the tests are spread over processes."""
    chooser = random.Random(SEED)
    for path in case_files():
        stored = read_answers(path)
        cases = [case for case in read_cases(path.read_text(encoding="utf-8")) if case.expect == "same"]
        for case in chooser.sample(cases, min(STORED_PER_FILE, len(cases))):
            assert oracle.ask(case.question) == stored[case.key], case.sql

    nester, embedded, wrong, failing = Nester(SEED), Embedded(), [], []
    for case in (nester.case() for _ in range(NESTINGS)):
        found = embedded.differences(case, oracle.ask(case.question))
        wrong += [f"{case.sql}: {line}" for line in found if not isinstance(line, Failure)]
        failing += [f"{case.sql}: {found[0]}"] if found else []
    assert not wrong, "\n".join(wrong[:20])
    # The edge values overflow integers that Spark skips after a null, and dates that it wraps around.
    others = [line for line in failing if not OUT_OF_RANGE.search(line)]
    assert len(failing) <= NESTINGS * 0.05, "\n".join(failing)
    assert len(others) <= NESTINGS * 0.02, "\n".join(others)
