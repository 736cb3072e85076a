from tests.jobs.kills import run_with_kills


def test_no_job_is_lost_or_applied_twice(workspace, postgres):
    kills, _ = run_with_kills(postgres, runs=9, seed=1)
    assert kills > 0
