"""Defines the cleaner's settings: a rule for each column, and a spelling for each file."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from string import ascii_lowercase
from typing import Literal

import pyarrow as pa

from ..arrow import TIMESTAMP
from .dates import DateOrder
from .numbers import DecimalMark

ARROW_TYPES = {
    "number": pa.float64(),
    "integer": pa.int64(),
    "code": pa.int64(),
    "label": pa.int32(),  # only what a recode names
    "special": pa.string(),  # only the codes that are allowed
    "category": pa.string(),
    "text": pa.string(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": TIMESTAMP,
}
NUMERIC_TYPES = ("number", "integer", "code")
TEXT_TYPES = ("category", "text")
TIME_TYPES = ("date", "timestamp")
TRUE_WORDS, FALSE_WORDS = ("1", "true", "yes", "y", "t"), ("0", "false", "no", "n", "f")
# In text these may be real (NA is Namibia), so there only the task can make them missing.
NEVER_A_VALUE = ("na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n", "?")
SAS_MISSING = "."  # in a column of any type
NEVER_A_NUMBER = (*NEVER_A_VALUE, *(f".{letter}" for letter in ascii_lowercase))  # SAS's .A to .Z


@dataclass(frozen=True)
class Rule:
    """The settings that turn one column's cells into values. docs/task-file.md explains each."""

    name: str
    type: str
    missing: tuple[str, ...] = ()
    recode: dict[str, str] = field(default_factory=dict)
    allowed: tuple[str, ...] = ()
    min: float | None = None
    max: float | None = None
    outside: Literal["reject", "missing", "keep"] = "reject"
    format: str | None = None
    unit: str | None = None
    digits: int | None = None
    two_digit_years: Literal["past", "future"] | None = None
    # Two-digit years are past or future relative to this day.
    batch_date: date = field(default_factory=lambda: datetime.now(UTC).date())
    required: bool = False
    is_free_text: bool = False  # no role or derived column depends on its exact value
    may_be_guarded: bool = False  # may have the apostrophe that exports put before a formula
    secret: bytes | None = field(default=None, repr=False)  # if set, values become tokens


@dataclass(frozen=True)
class Spelling:
    """A file's decimal mark and date order. Where one is None, ambiguous cells are rejected."""

    decimal: DecimalMark | None = "."
    date_order: DateOrder | None = None
