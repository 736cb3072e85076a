"""The wide benchmark has a case for all that is built in, and believes no wrong answer."""

import re
from typing import get_args

import pytest

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.wide.case import Case, config, transformed
from benchmarks.wide.families import FAMILIES
from benchmarks.wide.interfaces import Python, command_line
from benchmarks.wide.servers import Server
from benchmarks.wide.trial import Trial
from sdl.dataobjects.base import SaveMode
from sdl.modes.base import ExecutionMode
from sdl.quality.rules import ActionExpectation, ObjectExpectation
from sdl.transformers.base import MultiTransformer, Transformer

NEED_SPARK = {"PythonCodeDfTransformer", "PythonCodeDfsTransformer"}


@pytest.mark.parametrize(
    "family, key, names",
    [
        (
            "transformers",
            "type",
            {*Transformer.catalog.built_in, *MultiTransformer.catalog.built_in} - NEED_SPARK,
        ),
        ("modes", "type", {*ExecutionMode.catalog.built_in}),
        ("saving", "saveMode", {*get_args(SaveMode)}),
        ("quality", "type", {*ObjectExpectation.catalog.built_in, *ActionExpectation.catalog.built_in}),
    ],
)
def test_all_that_is_built_in_has_a_case(family, key, names):
    configs = "".join(case.config for each in FAMILIES if each.name == family for case in each.cases)
    assert names
    assert names - set(re.findall(rf"\b{key} = (\w+)", configs)) == set()


def test_a_run_that_loses_a_row_is_refused(tmp_path):
    case = Case("lossy", config(action=transformed('type = FilterTransformer, filterClause = "id > 0"')))
    trial = Trial(Bench(tmp_path, 1, 1, []), "lossy", case, 100, Server())
    trial.prepare()
    command_line(trial)
    with Python(trial.project) as python, pytest.raises(BenchmarkError, match=r"is \[\(99, .* not \[\(100, "):
        trial.check(python.ask)
