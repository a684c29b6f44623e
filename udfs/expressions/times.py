"""Spark's functions of dates and times, in UTC."""

import pyarrow as pa

from ..arrow import pc

SECONDS_PER_DAY = 86_400


def part(name: str, times: pa.Array) -> pa.Array:
    """Take a part such as `year` or `hour`."""
    return pc.call_function(name, [_in_utc(times)]).cast(pa.int32())


def day_of_week(times: pa.Array) -> pa.Array:
    """Sunday is 1."""
    return pc.day_of_week(_in_utc(times), count_from_zero=False, week_start=7).cast(pa.int32())


def second_of_day(times: pa.Array) -> pa.Array:
    return pc.seconds_between(pc.floor_temporal(_in_utc(times), unit="day"), _in_utc(times))


def days_between(later: pa.Array, earlier: pa.Array) -> pa.Array:
    return pc.subtract(later.view(pa.int32()), earlier.view(pa.int32()))


def period_start(period: str, times: pa.Array) -> pa.Array:
    """Return the first date of each time's `day` or `month`."""
    return pc.floor_temporal(_in_utc(times), unit=period).cast(pa.date32())


def months_between(later: pa.Array, earlier: pa.Array) -> pa.Array:
    """Whole between like days of the month or two last days, and else by months of 31 days."""
    later, earlier = _in_utc(later), _in_utc(earlier)
    months = pc.subtract(_month_number(later), _month_number(earlier)).cast(pa.float64())
    seconds = pc.subtract(_seconds_into_month(later), _seconds_into_month(earlier))
    exact = pc.add(months, pc.divide(seconds, 31.0 * SECONDS_PER_DAY))
    rounded = pc.divide(pc.floor(pc.add(pc.multiply(exact, 1e8), 0.5)), 1e8)
    is_same_day = pc.equal(pc.day(later), pc.day(earlier))
    are_last_days = pc.and_(_is_last_day(later), _is_last_day(earlier))
    return pc.if_else(pc.or_(is_same_day, are_last_days), months, rounded)


def _in_utc(times: pa.Array) -> pa.Array:
    """Drop the time zone, for which pyarrow would need a database of them."""
    return times.cast(pa.timestamp("us"))


def _month_number(times: pa.Array) -> pa.Array:
    return pc.add(pc.multiply(pc.year(times), 12), pc.month(times))


def _seconds_into_month(times: pa.Array) -> pa.Array:
    return pc.seconds_between(pc.floor_temporal(times, unit="month"), times)


def _is_last_day(times: pa.Array) -> pa.Array:
    return pc.equal(pc.day(pc.add(times, pa.scalar(SECONDS_PER_DAY, pa.duration("s")))), 1)
