"""The part of a task that looks at an entity's past: history features, and the review queue."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from .columns import Column
from .section import Name, OneOrMany, Section

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
SECONDS_PER_UNIT = {
    "milliseconds": 0.001,
    "seconds": 1,
    "minutes": 60,
    "hours": 3600,
    "days": 86_400,
}
ABOUT = {
    "count": "The records of this {entity} in the last {window}, this one included.",
    "sum": "The total {of} of this {entity} in the last {window}, this one included.",
    "mean": "The mean {of} of this {entity} in the last {window}, this one included.",
    "distinct": "The distinct values of {of} for this {entity} in the last {window}.",
    "since_last": "Seconds since this {entity}'s last record, if that was within {window}.",
    "against_usual": "The {of} over its mean for this {entity} in the {window} before.",
    "adverse_rate": "The adverse share of this {entity}'s labels of {window}, as known then.",
}


def _window(text: str) -> str:
    text = text.replace(" ", "").lower()
    if not re.fullmatch(r"[1-9]\d{0,4}[smhd]", text):
        raise ValueError(f'"{text}" is no window. Write it as 90s, 15m, 1h or 7d')
    return text


Windows = Annotated[tuple[Annotated[str, AfterValidator(_window)], ...], OneOrMany]


class Measure(NamedTuple):
    """One history feature of an entity."""

    name: str  # a key of ABOUT, such as `count`
    of: str | None  # the column that is measured
    window: str

    def column_name(self, entity: str) -> str:
        stem = f"distinct_{self.of}" if self.name == "distinct" else self.name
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
    def seconds(self) -> int:
        return int(self.window[:-1]) * SECONDS[self.window[-1]]

    @property
    def uses(self) -> set[str]:
        return {self.entity, self.time, *filter(None, [self.of])}

    def meaning(self, name: str) -> dict[str, Any]:
        return self.model_dump(include={"measure", "entity", "window", "of", "time", "settings"})


class History(Section):
    of: Name | None = None
    """The number that `sum`, `mean` and `against_usual` take; by default the task's amount."""
    count: Windows = ()
    """The entity's records in the window, this one included."""
    sum: Windows = ()
    """Their total."""
    mean: Windows = ()
    """Their mean."""
    distinct: dict[Name, Windows] = {}
    """For each of some columns, its distinct values among them: `{merchant: [1d, 7d]}`."""
    since_last: Windows = ()
    """Seconds since the last earlier record, if that is within the window."""
    against_usual: Windows = ()
    """The amount over the mean of the earlier ones in the window."""
    adverse_rate: Windows = ()
    """The adverse share of the labels known at the time."""

    def measures(self, amount: str | None) -> Iterator[Measure]:
        """Yield one measure for each feature that this section asks for."""
        for name in ABOUT:
            if name == "distinct":
                for of, windows in self.distinct.items():
                    yield from (Measure(name, of, window) for window in windows)
                continue
            of = (self.of or amount) if name in ("sum", "mean", "against_usual") else None
            yield from (Measure(name, of, window) for window in getattr(self, name))


class Queue(Section):
    entity: Name | None = None
    """What is reviewed; by default the task's first entity or, with none, single records."""
    size: int = Field(100, ge=1, le=100_000)
    """How many new cases a night gets."""
    records: int = Field(3, ge=1, le=20)
    """How many of its riskiest records each entry lists."""
    quiet_days: int = Field(7, ge=0, le=3650)
    """A [case](fraud.md#cases) with no verdict lapses after so many days."""
