"""From the wall-clock times of a cron expression to instants, across clock changes."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo

from sdl.schedules.cron import Cron


def next_firing(cron: Cron, zone: tzinfo, after: datetime) -> datetime | None:
    """In UTC.

    An hourly expression fires in both passes of a repeated hour, and not in a skipped one. Any other
    fires in the first pass alone, and a skipped time comes as much later as the clock has jumped.
    """
    # Near a change, the earliest instant may belong to a wall-clock time before the present one.
    offsets = [
        (after + timedelta(days=days)).astimezone(zone).utcoffset() or timedelta() for days in (-1, 0, 1)
    ]
    earliest = None
    for wall in _wall_times(cron, after.astimezone(UTC).replace(tzinfo=None) + min(offsets)):
        first, second = (wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        is_skipped = first > second
        instants = (first,) if not cron.is_hourly else () if is_skipped else (first, second)
        earliest = min([at for at in (earliest, *instants) if at and at > after], default=None)
        if earliest and first == second and first > after:  # No later wall-clock time comes sooner.
            break
    return earliest


def _wall_times(cron: Cron, start: datetime) -> Iterator[datetime]:
    for day in cron.days(start.date()):
        times = cron.times(start.time()) if day == start.date() else cron.times()
        yield from (datetime.combine(day, time) for time in times)
