from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sdl.config.model import Text
from sdl.errors import SdlError
from sdl.schedules.clock import next_firing
from sdl.schedules.cron import Cron

ZURICH = ZoneInfo("Europe/Zurich")


def firings(text, after, count, zone=UTC):
    cron, found = Cron(Text(text)), []
    while len(found) < count and (after := next_firing(cron, zone, after)):
        found.append(after)
    return found


def local(text, start, count, zone=UTC, form="%m-%d %H:%M"):
    after = datetime.fromisoformat(start).replace(tzinfo=zone)
    return [f"{time.astimezone(zone):{form}}" for time in firings(text, after, count, zone)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 30 2 * * ?", ["01-01 02:30", "01-02 02:30"]),
        ("0 0 9 ? * 1", ["01-03 09:00", "01-10 09:00"]),
        ("0 9 * * 1", ["01-04 09:00", "01-11 09:00"]),
        ("0 0 0 L * ?", ["01-31 00:00", "02-28 00:00"]),
        ("0 0 0 L-2 * ?", ["01-29 00:00", "02-26 00:00"]),
        ("0 0 0 LW * ?", ["01-29 00:00", "02-26 00:00", "03-31 00:00"]),
        ("0 0 0 1W 5,8 ?", ["05-03 00:00", "08-02 00:00"]),
        ("0 0 0 15w may,AUG ?", ["05-14 00:00", "08-16 00:00"]),
        ("0 0 0 31W * ?", ["01-29 00:00", "03-31 00:00"]),
        ("0 0 0 ? * 6L", ["01-29 00:00", "02-26 00:00"]),
        ("0 0 0 ? * L", ["01-02 00:00", "01-09 00:00"]),
        ("0 0 0 ? * FRI#3", ["01-15 00:00", "02-19 00:00"]),
        ("0 0 0 ? * 2#5", ["03-29 00:00", "05-31 00:00"]),
        ("0 0 0 ? * SAT-MON", ["01-02 00:00", "01-03 00:00", "01-04 00:00", "01-09 00:00"]),
        ("0 0 * * 6-1", ["01-02 00:00", "01-03 00:00", "01-04 00:00", "01-09 00:00"]),
        ("0 5/20 22-1 * * ?", ["01-01 00:05", "01-01 00:25", "01-01 00:45", "01-01 01:05"]),
        ("0 0 13 * fri", ["01-08 00:00", "01-13 00:00", "01-15 00:00"]),
        ("@monthly", ["02-01 00:00", "03-01 00:00"]),
    ],
)
def test_what_an_expression_names(text, expected):
    assert local(text, "2027-01-01", len(expected)) == expected


def test_seconds_and_years():
    assert local("*/20 * * * * *", "2027-01-01T00:00:20.5", 2, form="%M:%S") == ["00:40", "01:00"]
    assert local("0 0 0 29 2 ? 2030-2037", "2027-01-01", 5, form="%Y") == ["2032", "2036"]
    assert local("0 0 0 29 2 ?", "2096-03-01", 1, form="%Y") == ["2104"]


def test_a_daily_time_fires_once_on_both_clock_changes():
    assert local("30 2 * * *", "2027-03-27", 3, ZURICH) == ["03-27 02:30", "03-28 03:30", "03-29 02:30"]
    assert local("30 2 * * *", "2027-10-30", 3, ZURICH, "%d %H:%M%z") == [
        "30 02:30+0200",
        "31 02:30+0200",
        "01 02:30+0100",
    ]


@pytest.mark.parametrize("day", ["2027-03-27", "2027-10-30"])
@pytest.mark.parametrize(("text", "minutes"), [("30 * * * *", 60), ("0 */15 * * * ?", 15)])
def test_an_hourly_time_keeps_its_distance(day, text, minutes):
    times = firings(text, datetime.fromisoformat(day).replace(tzinfo=UTC), 200, ZURICH)
    assert {later - earlier for earlier, later in pairwise(times)} == {timedelta(minutes=minutes)}


def field(first, last):
    number = st.integers(first, last)
    span = st.tuples(number, number).map(lambda pair: f"{min(pair)}-{max(pair)}")
    part = st.one_of(number.map(str), span)
    return st.one_of(
        st.just("*"),
        st.integers(2, 6).map("*/{}".format),
        st.lists(part, min_size=1, max_size=3).map(",".join),
    )


unix = st.tuples(
    field(0, 59),
    field(0, 23),
    field(1, 31) | st.sampled_from(["L", "LW"]),
    field(1, 12),
    field(0, 7) | st.sampled_from(["5L", "1#2"]),
).map(" ".join)
moments = st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC))


@settings(max_examples=150)
@given(unix, moments)
def test_unix_cron_agrees_with_another_library(text, after):
    try:
        theirs = CronSim(text, after)
    except CronSimError:
        assume(False)
    assert firings(text, after, 4) == [next(theirs) for _ in range(4)]


@settings(max_examples=60)
@given(
    st.tuples(field(0, 59), field(0, 23)).map(lambda pair: f"{pair[0]} {pair[1]} * * *"),
    st.sampled_from(
        [
            ("Europe/Zurich", "2027-03-27T22:00"),
            ("Europe/Zurich", "2027-10-30T22:00"),
            ("Australia/Lord_Howe", "2027-10-02T13:00"),
            ("America/Santiago", "2027-04-04T01:00"),
        ]
    ),
    st.integers(0, 300),
)
def test_the_next_time_does_not_depend_on_when_one_asks(text, change, minutes):
    zone, start = ZoneInfo(change[0]), datetime.fromisoformat(change[1]).replace(tzinfo=UTC)
    times, asked = firings(text, start, 310, zone), start + timedelta(minutes=minutes)
    assert all(earlier < later for earlier, later in pairwise(times))
    assert firings(text, asked, 1, zone) == [next(time for time in times if time > asked)]


@settings(max_examples=300)
@given(
    st.lists(st.text("0123456789*?/,-#LWFRI²", min_size=1, max_size=4), min_size=5, max_size=7).map(" ".join)
)
def test_any_text_is_a_cron_or_a_clear_error(text):
    try:
        assert all(time.year >= 2027 for time in firings(text, datetime(2027, 1, 1, tzinfo=UTC), 1))
    except SdlError as error:
        assert error.span
