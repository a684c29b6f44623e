"""The part of a task that looks at an entity's past: history features, and the review queue."""

import re
from collections.abc import Iterator
from string import digits
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from .columns import Column
from .section import Name, OneOrMany, Section

SECONDS_PER_MONTH = 2_629_800  # on average
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "mo": SECONDS_PER_MONTH}
type TimeUnit = Literal["milliseconds", "seconds", "minutes", "hours", "days", "months"]
SECONDS_PER_UNIT = {
    "milliseconds": 0.001,
    "seconds": 1,
    "minutes": 60,
    "hours": 3600,
    "days": 86_400,
    "months": SECONDS_PER_MONTH,
}
OF_NUMBERS = "sum", "mean", "max", "min", "lag", "against_usual"
ABOUT = {
    "count": "The records of this {entity} in the last {window}, this one included.",
    "sum": "The total {of} of this {entity} in the last {window}, this one included.",
    "mean": "The mean {of} of this {entity} in the last {window}, this one included.",
    "max": "The highest {of} of this {entity} in the last {window}, this one included.",
    "min": "The lowest {of} of this {entity} in the last {window}, this one included.",
    "lag": "The {of} of this {entity}, {window} earlier.",
    "first_seen": "The time since this {entity}'s first record{pair} of the last {window}.",
    "distinct": "The distinct values of {of} for this {entity} in the last {window}.",
    "since_last": "The time since this {entity}'s last record, if that was within {window}.",
    "against_usual": "The {of} over its mean for this {entity} in the {window} before.",
    "adverse_rate": "The adverse share of this {entity}'s labels of {window}, as known then.",
}


def _window(text: str) -> str:
    text = text.replace(" ", "").lower()
    if not re.fullmatch(r"[1-9]\d{0,4}([smhd]|mo)", text):
        raise ValueError(f'"{text}" is no window. Write it as 90s, 15m, 1h, 7d or 6mo')
    return text


Windows = Annotated[tuple[Annotated[str, AfterValidator(_window)], ...], OneOrMany]


def _by_column(given: Any) -> Any:
    return given if isinstance(given, dict) else {"": given}


def _as_given(windows: dict[str, tuple[str, ...]]) -> Any:
    return windows[""] if windows.keys() == {""} else windows


# Windows, or else windows for each of some columns. Bare ones are kept under the name "".
WindowsByColumn = Annotated[
    dict[Name, Windows], BeforeValidator(_by_column), PlainSerializer(_as_given)
]


class Measure(NamedTuple):
    """One history feature of an entity."""

    name: str  # a key of ABOUT, such as `count`
    of: str | None  # the column that is measured
    window: str
    names_column: bool = False

    def column_name(self, entity: str) -> str:
        stem = f"{self.name}_{self.of}" if self.names_column else self.name
        return f"{entity}_{stem}_{self.window}"


class HistoryColumn(Column):
    """A column that a task's `history` adds."""

    measure: str
    entity: str
    window: str
    of: str | None
    time: str
    settings: dict[str, Any]  # whatever else its values depend on

    @property
    def window_unit(self) -> str:
        return self.window.lstrip(digits)

    @property
    def length(self) -> int:
        """How many of that unit the window has."""
        return int(self.window.removesuffix(self.window_unit))

    @property
    def seconds(self) -> int:
        return self.length * SECONDS[self.window_unit]

    @property
    def months(self) -> int:
        """The window's calendar months, or 0 if it has another unit."""
        return self.length if self.window_unit == "mo" else 0

    @property
    def uses(self) -> set[str]:
        return {self.entity, self.time, *filter(None, [self.of])}

    def meaning(self, name: str) -> dict[str, Any]:
        return self.model_dump(include={"measure", "entity", "window", "of", "time", "settings"})


class History(Section):
    of: Name | None = None
    """The number that a measure takes unless it names one; by default the task's amount."""
    count: Windows = ()
    """The entity's records in the window, this one included."""
    sum: WindowsByColumn = {}
    """Their total. This and the next four also take columns, as in `{late: [6mo, 12mo]}`."""
    mean: WindowsByColumn = {}
    """Their mean."""
    max: WindowsByColumn = {}
    """Their highest."""
    min: WindowsByColumn = {}
    """Their lowest."""
    lag: WindowsByColumn = {}
    """The value so long before: the last one of that month, or of the day or hour until then."""
    first_seen: WindowsByColumn = {}
    """The time since the first record in the window or, as in `{merchant: 90d}`, since the first
    with this value of a column. It is in seconds, or in months for a window of months."""
    distinct: dict[Name, Windows] = {}
    """For each of some columns, its distinct values among them: `{merchant: [1d, 7d]}`."""
    since_last: Windows = ()
    """The same since the last earlier record, if that is within the window."""
    against_usual: WindowsByColumn = {}
    """The amount over the mean of the earlier ones in the window."""
    adverse_rate: Windows = ()
    """The adverse share of the labels known at the time."""

    def measures(self, amount: str | None) -> Iterator[Measure]:
        """Yield one measure for each feature that this section asks for."""
        for name in ABOUT:
            usual = (self.of or amount) if name in OF_NUMBERS else None
            for column, windows in _by_column(getattr(self, name)).items():
                yield from (Measure(name, column or usual, w, bool(column)) for w in windows)


class Queue(Section):
    entity: Name | None = None
    """What is reviewed; by default the task's first entity or, with none, single records."""
    size: int = Field(100, ge=1, le=100_000)
    """How many new cases a night gets."""
    records: int = Field(3, ge=1, le=20)
    """How many of its riskiest records each entry lists."""
    quiet_days: int = Field(7, ge=0, le=3650)
    """A [case](fraud.md#cases) with no verdict lapses after so many days."""
