"""Defines the options of an ingest."""

import datetime
from dataclasses import dataclass
from typing import Literal

from ..errors import InputError

Period = Literal["day", "month"]


@dataclass(frozen=True)
class IngestOptions:
    """`date` defaults to today in UTC. With `by_time`, each row's own time gives its batch."""

    date: datetime.date | None = None
    replace: bool = False
    append: bool = False
    allow_repeat: bool = False
    by_time: Period | None = None

    def __post_init__(self) -> None:
        if self.replace and self.append:
            raise InputError("Give --replace or --append, not both.")
        if self.by_time and self.date:
            raise InputError("Give --date or --by-time, not both.")
