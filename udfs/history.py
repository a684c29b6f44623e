"""Measures each record against its entity's past, from one bucket of the entities' rows.

Every measure is a difference of running totals, or one sliding pass, so the time is linear in
the rows however many of them one entity has.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from .arrow import pc
from .compiled import compiled
from .joins import annotated
from .labels import LATE, LabelClock
from .months import month_of, start_of

ENTITY, TIME = "_entity", "_time"
IS_TARGET = "_is_target"  # false for the rows that are only another's past
NEVER = np.iinfo(np.int64).max
DIGITS = 2.0 ** np.array([32, 0, -32, -64])  # the places in which sums are kept exactly


@dataclass(frozen=True)
class Window:
    """One feature. Times are in microseconds."""

    name: str
    measure: str
    length: int
    of: str | None
    label_delay: int
    unit: int = 1  # of its length
    months: int = 0  # if it goes by the calendar, and not by `length`


@dataclass(frozen=True)
class Measuring:
    windows: Sequence[Window]
    clock: LabelClock
    is_calendar: bool = True  # whether the times are dates, and not counts


def measured(measuring: Measuring, records: pa.Table, *earlier: pa.Table) -> pa.Table:
    """Annotate each target among the records with its features."""
    rows = pa.concat_tables([records, *earlier], promote_options="default")
    past = Past(rows, measuring)
    features = {
        window.name: pa.array(getattr(past, window.measure)(window).astype(float), from_pandas=True)
        for window in measuring.windows
    }
    return annotated(records.take(past.order[past.targets]), features)


class Timeline:
    """Rows in the order of their entity, and then of their time."""

    def __init__(self, entity: np.ndarray, time: np.ndarray, entities: int) -> None:
        self.entity, self.time = entity, time
        self.starts = np.searchsorted(entity, np.arange(entities + 1))

    def through(self, entity: np.ndarray, moment: np.ndarray) -> np.ndarray:
        """Return the position after each entity's last row at or before the moment."""
        return _positions(self.starts, self.time, entity, moment)


class Past:
    """Its public methods are the measures, each with a value for every target."""

    def __init__(self, rows: pa.Table, measuring: Measuring) -> None:
        self.rows, self.clock, self._totals = rows, measuring.clock, {}
        self.is_calendar = measuring.is_calendar
        entity, entities = _codes(rows[ENTITY])
        time = rows[TIME].to_numpy()
        self.order = _in_order(entity, time, entities)
        self.all = Timeline(entity[self.order], time[self.order], entities)
        self.targets = np.flatnonzero(rows[IS_TARGET].fill_null(False).to_numpy()[self.order])
        self.targeted = Timeline(
            self.all.entity[self.targets], self.all.time[self.targets], entities
        )

    def count(self, window: Window) -> np.ndarray:
        return self._now - self._start(window)

    def sum(self, window: Window) -> np.ndarray:
        return self._sums(window, self._now)[0]

    def mean(self, window: Window) -> np.ndarray:
        return _ratio(*self._sums(window, self._now))

    def against_usual(self, window: Window) -> np.ndarray:
        mean = _ratio(*self._sums(window, self._ago(1)))
        return _ratio(self._numbers(window.of)[self.targets], mean)

    def max(self, window: Window) -> np.ndarray:
        return _highest(self._numbers(window.of), self._start(window), self._now)

    def min(self, window: Window) -> np.ndarray:
        return -_highest(-self._numbers(window.of), self._start(window), self._now)

    def lag(self, window: Window) -> np.ndarray:
        """Of several records at that same time, take the highest, so that no order decides."""
        entity, stop = self.targeted.entity, self._start(window)
        if window.months:
            earliest = self._start(replace(window, months=window.months + 1))
        else:
            earliest = self._ago(window.length + window.unit)
        tied = np.minimum(self.all.through(entity, self.all.time[stop - 1] - 1), stop)
        return np.where(stop > earliest, _highest(self._numbers(window.of), tied, stop), np.nan)

    def since_last(self, window: Window) -> np.ndarray:
        before = self._ago(1)
        return np.where(before > self._start(window), self._since(before - 1, window), np.nan)

    def first_seen(self, window: Window) -> np.ndarray:
        if not window.of:
            return self._since(self._start(window), window)
        codes, count = _codes(self.rows[window.of])
        codes = codes[self.order]
        first = _first_alike(codes, count, self._start(window), self.targets)
        return np.where(codes[self.targets] < 0, np.nan, self._since(first, window))

    def distinct(self, window: Window) -> np.ndarray:
        codes, count = _codes(self.rows[window.of])
        return _distinct(codes[self.order], count, self._start(window), self._now)

    def adverse_rate(self, window: Window) -> np.ndarray:
        """A label counts from when it is known until it is corrected or leaves the window."""
        row, label, start, corrected = self._labels(window.label_delay)
        end = np.minimum(corrected, self.all.time[row] + window.label_delay + window.length)
        first, last = (self.targeted.through(self.all.entity[row], at - 1) for at in (start, end))
        last, size = np.maximum(first, last), len(self.targets) + 1
        adverse, known = (
            np.cumsum(np.bincount(first, weight, size) - np.bincount(last, weight, size))[:-1]
            for weight in (label, None)
        )
        return _ratio(adverse, known)

    @cached_property
    def _now(self) -> np.ndarray:
        return self._ago(0)

    def _start(self, window: Window) -> np.ndarray:
        """Return the position of the first row in each target's window."""
        if not window.months:
            return self._ago(window.length)
        first_month = month_of(self.targeted.time, self.is_calendar) - window.months + 1
        return self.all.through(self.targeted.entity, start_of(first_month, self.is_calendar) - 1)

    def _since(self, rows: np.ndarray, window: Window) -> np.ndarray:
        now, then = self.targeted.time, self.all.time[rows]
        if window.months:
            return month_of(now, self.is_calendar) - month_of(then, self.is_calendar)
        return (now - then) / 1e6

    def _ago(self, length: int) -> np.ndarray:
        return self.all.through(self.targeted.entity, self.targeted.time - length)

    def _numbers(self, name: str | None) -> np.ndarray:
        return self.rows[name].cast(pa.float64(), safe=False).to_numpy()[self.order]

    def _sums(self, window: Window, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sum and count the values, from the window's start up to a position."""
        if window.of not in self._totals:
            self._totals[window.of] = _running_totals(self._numbers(window.of))
        totals = self._totals[window.of]
        within = totals.take(stop, axis=0) - totals.take(self._start(window), axis=0)
        return sum(within[:, at] * DIGITS[at] for at in (3, 2, 1, 0)), within[:, -1]  # pyright: ignore

    def _labels(self, delay: int) -> Sequence[np.ndarray]:
        """Return each label's row, its value, when it became known, and when it was replaced."""
        given, time = self._numbers("label"), self.all.time
        row = np.flatnonzero(~np.isnan(given))
        if LATE not in self.rows.column_names:
            return row, given[row], time[row] + delay, np.full(len(row), NEVER)
        lists = self.rows[LATE].take(self.order).combine_chunks()
        owner, late = pc.list_parent_indices(lists).to_numpy(), lists.flatten()
        dates = self.rows["batch_date"].take(self.order[owner]).combine_chunks()
        moments = self.clock.known_at(late.field("known_on"), dates)
        known = np.maximum(moments.to_numpy(), time[owner] + 1)  # never in its own record's past
        is_corrected = np.append(owner[1:] == owner[:-1], False)[: len(owner)]
        first_late = np.full(len(time), NEVER)
        np.minimum.at(first_late, owner, known)
        return (
            np.append(row, owner),
            np.append(given[row], late.field("label").to_numpy()),
            np.append(time[row] + delay, known),
            np.append(first_late[row], np.where(is_corrected, np.roll(known, -1), NEVER)),
        )


def _codes(column: pa.ChunkedArray) -> tuple[np.ndarray, int]:
    """Number the distinct values, with -1 for null, and count them."""
    coded = column.dictionary_encode().combine_chunks()
    return coded.indices.fill_null(-1).to_numpy(), len(coded.dictionary)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.full(len(above), np.nan), where=below != 0)


def _in_order(entity: np.ndarray, time: np.ndarray, entities: int) -> np.ndarray:
    by_time = np.argsort(time)
    return _grouped(by_time, entity, np.cumsum(np.bincount(entity + 1, minlength=entities + 1)))


@compiled
def _grouped(rows: np.ndarray, entity: np.ndarray, next_place: np.ndarray) -> np.ndarray:
    """A counting sort, which keeps the order within each entity."""
    order = np.empty_like(rows)
    for row in rows:
        order[next_place[entity[row]]] = row
        next_place[entity[row]] += 1
    return order


@compiled
def _positions(
    starts: np.ndarray, time: np.ndarray, entity: np.ndarray, moment: np.ndarray
) -> np.ndarray:
    positions = np.empty(len(entity), np.int64)
    for at in range(len(entity)):
        start, stop = starts[entity[at]], starts[entity[at] + 1]
        positions[at] = start + np.searchsorted(time[start:stop], moment[at], side="right")
    return positions


@compiled
def _running_totals(values: np.ndarray) -> np.ndarray:
    """Sum each of `DIGITS`, and the count. In floats, a sum would depend on earlier rows."""
    totals = np.zeros((len(values) + 1, len(DIGITS) + 1), np.int64)
    for row, rest in enumerate(values):
        is_known = not np.isnan(rest)
        totals[row + 1, -1] = totals[row, -1] + is_known
        for at in range(len(DIGITS)):
            place = DIGITS[at]
            digit = np.trunc(rest * (1 / place)) if is_known else 0.0
            rest -= digit * place
            totals[row + 1, at] = totals[row, at] + np.int64(digit)
    return totals


@compiled
def _highest(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Slide over ranges that never move back, queueing the values that may yet be highest."""
    queue, highest = np.empty(len(values), np.int64), np.full(len(starts), np.nan)
    head = tail = seen = 0
    for at in range(len(starts)):
        for row in range(seen, stops[at]):
            if not np.isnan(values[row]):
                while tail > head and values[queue[tail - 1]] <= values[row]:
                    tail -= 1
                queue[tail] = row
                tail += 1
        seen = stops[at]
        while head < tail and queue[head] < starts[at]:
            head += 1
        if head < tail:
            highest[at] = values[queue[head]]
    return highest


@compiled
def _first_alike(codes: np.ndarray, count: int, starts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return, for each of some rows, the first from its start on that has its code."""
    following, earliest = np.empty(len(codes), np.int64), np.full(count + 1, len(codes))
    for row in range(len(codes) - 1, -1, -1):
        following[row], earliest[codes[row]] = earliest[codes[row]], row
    first = np.empty(len(rows), np.int64)
    for at, code in enumerate(codes[rows]):
        while earliest[code] < starts[at]:
            earliest[code] = following[earliest[code]]
        first[at] = earliest[code]
    return first


@compiled
def _distinct(codes: np.ndarray, count: int, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    inside, counts = np.zeros(count + 1, np.int64), np.empty(len(starts), np.int64)
    start = stop = distinct = 0
    for at in range(len(starts)):
        for code in codes[stop : stops[at]]:
            inside[code] += 1
            distinct += inside[code] == 1
        for code in codes[start : starts[at]]:
            inside[code] -= 1
            distinct -= inside[code] == 0
        start, stop = starts[at], stops[at]
        counts[at] = distinct - (inside[-1] > 0)  # null is no value
    return counts
