"""Recognises a book of monthly snapshots, and drafts its history and its label."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...udfs.cleaning.cells import clean
from ...udfs.cleaning.rule import TIME_TYPES, Spelling
from .columns import DraftColumn

_MONTH = re.compile(r"month|period|(^|_)(mob|mth|mo|yyyymm)($|_)")
_DAYS_LATE = re.compile(r"(^|_)dpd($|_)|days_(past_due|late|overdue|delinquent|in_arrears)")
LONGEST_BOOK, MOST_MEASURED = 1200, 10


def is_monthly(
    entity: DraftColumn, time: DraftColumn, spelling: Spelling, unit: str | None
) -> bool:
    """Tell whether entities have one row a month, most of them in the month after their last."""
    times = clean(time.cells, time.rule, spelling, time.is_typed).values
    if time.guess.type in TIME_TYPES:
        months = times.to_numpy(zero_copy_only=False).astype("datetime64[M]").astype(float)
    elif unit:
        return unit == "months"
    else:
        months = times.to_numpy(zero_copy_only=False)
        is_count = np.nanmax(np.abs(months)) <= LONGEST_BOOK and not np.nansum(months % 1)
        if not (is_count and _MONTH.search(time.name)):
            return False
    rows = pd.DataFrame({"entity": entity.cells.to_pandas(), "month": months})
    rows = rows.loc[times.is_valid().to_numpy(zero_copy_only=False)]
    steps = rows.sort_values("month").groupby("entity")["month"].diff().dropna()
    if not len(steps):  # the sample lies within the first month, or is all of one file
        return len(times.drop_null().unique()) == 1 and bool(_MONTH.search(time.name))
    return bool((steps == 0).mean() < 0.01 and (steps == 1).mean() > 0.8)


def book_history(numbers: Sequence[str]) -> dict[str, Any]:
    """Columns about lateness come first among those that are measured."""
    measured = sorted(numbers, key=lambda name: not _DAYS_LATE.search(name))[:MOST_MEASURED]
    windows = {"max": ["6mo", "12mo"], "mean": "6mo", "lag": ["1mo", "2mo"]}
    of_numbers = {measure: dict.fromkeys(measured, windows[measure]) for measure in windows}
    return {"count": "12mo", "first_seen": "12mo", **(of_numbers if measured else {})}


def usual_event(numbers: Sequence[str]) -> str | None:
    late = next(filter(_DAYS_LATE.search, numbers), None)
    return late and f"`{late}` >= 90"
