"""The rules of the queue, on both databases, with no service and a clock of the test's."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from sdl.errors import SdlError
from sdl.jobs import queue as queue_module
from sdl.jobs import schema, wrappers
from sdl.jobs.database import Database
from sdl.jobs.dispatcher import Dispatcher
from sdl.jobs.entries import Arguments
from sdl.jobs.outcomes import Outcomes
from sdl.jobs.plans import Plans
from sdl.jobs.queue import Filter, Place, Queue
from sdl.jobs.scheduler import Scheduler, queue_due_jobs
from sdl.jobs.site import Site
from tests.jobs.conftest import INCREMENTAL

SITE = Site(["feeds"])
DAY = datetime(2027, 1, 4, tzinfo=UTC)


@pytest.fixture
def database(any_runner):
    any_runner.config("jobs.j.feedSel = main")
    with closing(Database(SITE.load().settings, SITE.folder)) as database:
        yield database


def due_times(database, *hours):
    """Looks at the schedules at these hours, and ends what is queued each time."""
    config, queue, times = SITE.load().require_valid(), Queue(database), []
    for hour in hours:
        queue_due_jobs(config, Plans(database), DAY + timedelta(hours=hour))
        for entry in queue.heads()[0]:
            times.append((entry.due_at - DAY.timestamp()) / 3600)
            queue.finish(queue.claim(entry, Place("test")), "SUCCEEDED", None)
    return times


def test_missed_times_collapse_into_one_run(any_runner, database):
    any_runner.config('jobs.j { feedSel = main, schedule.cron = "0 * * * *" }')
    assert due_times(database, 0.5, 0.9, 1, 1.5, 9.5, 9.6, 10) == [1, 2, 10]


def test_moving_the_time_gives_no_extra_run(any_runner, database):
    any_runner.config('jobs.j { feedSel = main, schedule.cron = "0 1 * * *" }')
    assert due_times(database, 0, 1) == [1]
    any_runner.jobs("reschedule", "j", "--cron", "0 2 * * *")
    assert due_times(database, 12, 25, 26) == [26]
    any_runner.jobs("reschedule", "j", "--configured")
    assert due_times(database, 27, 49) == [49]


def test_an_interval_fires_at_once_when_enabled_and_does_not_drift(any_runner, database):
    any_runner.config("jobs.j { feedSel = main, schedule.interval = 2h, enabled = false }")
    assert due_times(database, 0) == []
    any_runner.jobs("enable", "j")
    assert due_times(database, 1, 2, 3.5, 5.1) == [1, 3, 5]
    any_runner.jobs("disable", "j")
    assert due_times(database, 7.5) == []
    any_runner.jobs("enable", "j")
    assert due_times(database, 8) == [8]


def test_many_schedulers_queue_one_run_per_due_time_and_none_pile_up(any_runner, database):
    any_runner.config('jobs.j { feedSel = main, schedule.cron = "* * * * *" }')
    config, queue = SITE.load(), Queue(database)

    def look(minute):
        with ThreadPoolExecutor(4) as pool:
            list(
                pool.map(
                    lambda _: queue_due_jobs(config, Plans(database), DAY + timedelta(minutes=minute)),
                    range(4),
                )
            )

    look(0), look(1)
    (entry,), _ = queue.heads()
    queue.claim(entry, Place("test"))
    for minute in range(2, 6):
        look(minute)
    assert any_runner.states() == ["RUNNING", "WAITING"]


def test_the_database_itself_keeps_jobs_and_slots_apart(database):
    queue = Queue(database)
    first, second, other = (queue.submit(job, Arguments()) for job in "aab")
    claimed = queue.claim(first, Place("one", "spark", 0))
    assert not queue.claim(first, Place("two")) and not queue.claim(second, Place("two"))
    assert not queue.claim(other, Place("two", "spark", 0)) and queue.claim(other, Place("two", "spark", 1))
    assert queue.put_back(claimed, "lost")
    assert queue.claim(queue.get(first.id), Place("two"))
    assert not queue.beat(claimed) and not queue.finish(claimed, "SUCCEEDED", None)


def test_racing_instances_end_each_entry_once(database):
    queue = Queue(database)
    for number in range(40):
        queue.submit(f"job-{number % 5}", Arguments())

    def work(seed):
        chance, ended = random.Random(seed), []
        while entries := queue.heads()[0]:
            if claimed := queue.claim(chance.choice(entries), Place(str(seed))):
                if chance.random() < 0.3:
                    queue.put_back(claimed, "lost")
                elif queue.finish(claimed, "SUCCEEDED", None):
                    ended.append(claimed.id)
        return ended

    with ThreadPoolExecutor(3) as pool:
        assert sorted(id for ended in pool.map(work, range(3)) for id in ended) == list(range(1, 41))


def test_a_resting_scheduler_notices_an_operator(any_runner, database):
    config, scheduler = SITE.load(), Scheduler(Plans(database))
    scheduler.look(config, DAY)
    any_runner.jobs("reschedule", "j", "--interval", "1h")
    scheduler.look(config, DAY + timedelta(seconds=1))
    assert any_runner.states() == ["WAITING"]


def test_a_step_that_comes_after_the_end_of_its_wrapper_never_runs(any_runner, database):
    queue = Queue(database)
    wrapper = queue.claim(queue.submit("all", Arguments(steps=("j",))), Place())
    queue.finish(wrapper, "CANCELLED", None)
    queue.add_step(wrapper, 0, Arguments())
    with closing(Dispatcher(Outcomes(queue, Plans(database), print), lambda: None)) as dispatcher:
        dispatcher.tick(SITE.load())
    assert any_runner.states() == ["CANCELLED", "CANCELLED"]


class Checks:
    """Plays the workers for a scheduled wrapper of a, and of an inner one of b and c."""

    def __init__(self, runner, database):
        runner.config(
            INCREMENTAL
            + """jobs { a.feedSel = main, b { feedSel = main, retry { attempts = 2, delay = 1h } }, c.feedSel = main
            inner.steps = [b, c], all { steps = [a, inner], schedule.interval = 1h } }"""
        )
        self.config, self.queue, self.notices = SITE.load().require_valid(), Queue(database), []
        self.outcomes = Outcomes(self.queue, Plans(database), self.notices.append)

    def come_due(self, hour):
        queue_due_jobs(self.config, self.outcomes.plans, DAY + timedelta(hours=hour))

    def next_step(self):
        """Moves the wrappers on until a step can be claimed, or nothing is left."""
        for _ in range(10):
            entries, now = self.queue.heads()
            for entry in entries:
                if entry.state == "RUNNING":
                    wrappers.advance(self.config, entry, self.outcomes, now)
                elif entry.not_before <= now and (claimed := self.queue.claim(entry, Place())):
                    if not claimed.arguments.steps:
                        return claimed
        return None

    def find_nothing(self, *jobs):
        for job in jobs:
            step = self.next_step()
            assert (step.job, step.is_check) == (job, True)
            self.outcomes.idle(self.config, step)


def test_a_wrapper_is_in_the_history_only_once_a_step_has_work(any_runner, database):
    checks = Checks(any_runner, database)
    checks.come_due(0)
    checks.find_nothing("a", "b", "c")
    assert checks.next_step() is None
    assert any_runner.sql("select * from sdl_job_runs") == [] and not any(SITE.folder.glob("logs/*"))

    checks.come_due(1)
    checks.find_nothing("a")
    for expected in [("b", True), ("c", False)]:
        step = checks.next_step()
        assert (step.job, step.is_check) == expected
        checks.outcomes.started(step)
        checks.outcomes.succeeded(checks.config, step, "")
    assert checks.next_step() is None
    assert [run["job"] for run in any_runner.jobs("history")] == ["c", "b", "inner", "all"]
    assert any_runner.states() == ["SUCCEEDED"] * 4


def test_the_failed_check_of_a_step_is_that_of_its_wrapper_and_is_told_once(any_runner, database):
    checks = Checks(any_runner, database)
    for hour in range(2):
        checks.come_due(hour)
        checks.outcomes.failed(checks.config, checks.next_step(), "offline")
        assert checks.next_step() is None
    assert [(notice.job, notice.tells_global) for notice in checks.notices] == [("a", True), ("all", False)]
    assert any_runner.jobs("list")[-1]["state"] == "CHECK_FAILED" and any_runner.states() == []

    checks.come_due(2)
    checks.find_nothing("a")
    checks.outcomes.failed(checks.config, checks.next_step(), "offline")
    assert checks.next_step() is None
    any_runner.jobs("submit", "all")  # It does not wait for the retry's hour to pass.
    checks.find_nothing("b", "c")
    assert not checks.next_step().is_check
    assert "CHECK_FAILED" not in [job["state"] for job in any_runner.jobs("list")]


def test_a_full_queue_refuses(any_runner, database, monkeypatch):
    monkeypatch.setattr(queue_module, "MOST_WAITING", 1)
    any_runner.jobs("submit", "j")
    assert "waiting already" in any_runner.jobs("submit", "j", status=2)


def test_a_later_migration_keeps_the_entries_and_an_older_sdl_refuses_it(database, monkeypatch):
    Queue(database).submit("j", Arguments(parameters={"a": "b"}))
    settings = SITE.load().settings
    with monkeypatch.context() as patch:
        patch.setattr(
            schema, "MIGRATIONS", (*schema.MIGRATIONS, ["alter table sdl_job_runs add column later text"])
        )
        for _ in range(2):
            with closing(Database(settings, SITE.folder)) as newer:
                assert Queue(newer).history(Filter(), 9)[0].arguments.parameters == {"a": "b"}
    with pytest.raises(SdlError, match="newer sdl"):
        Database(settings, SITE.folder)


def test_the_commands_need_no_service(any_runner):
    any_runner.config(
        'jobs { j { feedSel = main, parameters.token = x, schedule { cron = "0 30 2 * * ?", timeZone = Asia/Tokyo } }, k.feedSel = main }'
    )
    assert any_runner.jobs("submit", "j", "--param", "token=hidden")["parameters"] == {"token": "***"}
    any_runner.jobs("submit", "k"), any_runner.jobs("submit", "k")
    assert any_runner.jobs("cancel", "2")[0]["state"] == "CANCELLED"
    assert any_runner.states("k") == ["CANCELLED", "WAITING"]
    assert any_runner.states("--state", "waiting", "--since", "1h") == ["WAITING", "WAITING"]
    assert any_runner.states("--until", "2020-01-01") == []
    listed = any_runner.jobs("list")[0]
    assert (
        listed["state"] == "WAITING" and [time[11:] for time in listed["nextFireTimes"]] == ["17:30:00Z"] * 3
    )
    assert any_runner.jobs("reschedule", "j", "--cron", "0 9 * * *")["schedule"] == "0 9 * * * in Asia/Tokyo"
    assert "(rescheduled)" in any_runner.workspace.sdl("jobs", "list").stdout
    for arguments, cause in [
        ("submit jj", 'did you mean "j"'),
        ("submit j --param tokn=1", 'did you mean "token"'),
        ("submit j --partition-values dt=1", "no partition column"),
        ("cancel 2", "has ended already"),
        ("logs j", "has not run yet"),
        ("abandon j", "no unfinished run"),
        ("reschedule j --cron x", "5, 6 or 7 fields"),
        ("history --since yesterday", "is no time"),
    ]:
        assert cause in any_runner.jobs(*arguments.split(), status=2)
