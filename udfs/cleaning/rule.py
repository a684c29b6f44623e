"""What the task says about one column, and what a file's own cells show about their spelling."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from string import ascii_lowercase
from typing import Literal

import pyarrow as pa

from .dates import TIMESTAMP, DateOrder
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
# In text these may be real (NA is Namibia), so there only the task can make them missing.
NEVER_A_VALUE = ("na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n", "?")
SAS_MISSING = "."  # in a column of any type
NEVER_A_NUMBER = (*NEVER_A_VALUE, *(f".{letter}" for letter in ascii_lowercase))  # SAS's .A to .Z


@dataclass(frozen=True)
class Rule:
    """How one column's cells become values. docs/task-file.md explains each setting."""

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
    # The day from which those are past or future.
    batch_date: date = field(default_factory=lambda: datetime.now(UTC).date())
    required: bool = False
    is_free_text: bool = False  # nothing rests on its exact value
    may_be_guarded: bool = False  # by the apostrophe that our exports put before a formula
    secret: bytes | None = field(default=None, repr=False)  # makes its values tokens


@dataclass(frozen=True)
class Spelling:
    """None means that the file does not show it, so that ambiguous cells are faults."""

    decimal: DecimalMark | None = "."
    date_order: DateOrder | None = None
