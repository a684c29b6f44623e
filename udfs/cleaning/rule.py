"""What the task says about one column, and what a file's own cells show about their spelling."""

from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from .dates import TIMESTAMP, DateOrder
from .numbers import DecimalMark

ARROW_TYPES = {
    "number": pa.float64(),
    "integer": pa.int64(),
    "code": pa.int64(),
    "label": pa.int32(),  # only what a recode names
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
    required: bool = False
    secret: bytes | None = field(default=None, repr=False)  # makes its values tokens


@dataclass(frozen=True)
class Spelling:
    """None means that the file does not show it, so that ambiguous cells are faults."""

    decimal: DecimalMark | None = "."
    date_order: DateOrder | None = None
