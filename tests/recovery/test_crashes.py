"""A few of the kills of scripts/crash_test.py."""

from itertools import islice
from random import Random

import pytest

from tests.recovery.crashes import Case, Rig, kill_at_each_step, kill_at_random


@pytest.mark.parametrize(
    ("case", "first_load", "stride"),
    [("append:folder,delta", False, 4), ("group:delta,folder,iceberg", True, 13)],
)
def test_a_kill_at_a_step_of_a_commit_leaves_old_or_new_data_and_is_made_good(
    tmp_path, case, first_load, stride
):
    with Rig(tmp_path) as rig:
        assert len(list(kill_at_each_step(rig, Case.parse(case), first_load, stride))) >= 3


def test_a_disk_that_fills_up_fails_the_run_and_loses_nothing(tmp_path):
    with Rig(tmp_path) as rig:
        assert (
            len(list(kill_at_each_step(rig, Case.parse("merge:delta,folder"), stride=7, fills_disk=True)))
            >= 3
        )


def test_kills_across_a_database_a_store_and_a_folder(tmp_path, postgres_server, aws_server):
    with Rig(tmp_path, postgres_server, aws_server) as rig:
        case = Case.parse("group:postgres,s3-folder,folder")
        assert len(list(kill_at_each_step(rig, case, stride=15))) >= 2


def test_kills_at_random_moments(tmp_path):
    with Rig(tmp_path) as rig:
        killing = kill_at_random(rig, Case.parse("delete:delta,folder"), Random(0))
        assert len(list(islice(killing, 3))) == 3
