"""Drafts a standard set of history features."""

from collections.abc import Sequence
from typing import Any

from ...udfs.arrow import pc
from ...udfs.cleaning.numbers import plain_numbers, to_doubles
from .columns import DraftColumn

DAYS = ["1d", "7d", "30d"]
# A stolen card or a tampered terminal stays in use for weeks. Close windows show since when.
DAYS_OF_ADVERSE_RATES = ["1d", "3d", "7d", "14d", "21d", "30d"]
SECONDS_IN_A_DAY = 86_400
LATEST_EPOCH_SECOND = 1e11


def draft_history(
    entities: Sequence[str],
    time: DraftColumn,
    amount: DraftColumn | None,
    kind: str,
    unit: str | None,
) -> dict[str, Any]:
    """Return the task's `history`, and its `time_unit` where that is not seconds."""
    if time.guess.type == "number":
        unit = unit or _guess_unit(time)
        if not unit:
            time.guess.why.append(
                "of no clear unit, so no history is drafted (see --set time_unit=hours)"
            )
            return {}
    has_hours = time.guess.type != "date" and unit != "days"
    history: dict[str, Any] = {}
    for entity in entities:
        measures: dict[str, Any] = {
            "count": ["1h", *DAYS] if has_hours else [*DAYS],
            "since_last": "30d",
        }
        if amount:
            measures |= {"sum": "1d", "mean": [*DAYS], "against_usual": "30d"}
        if entity == entities[0] and entities[1:]:
            measures["distinct"] = dict.fromkeys(entities[1:], DAYS[:2])
        # A loan's outcome takes months, so counting it as known in a week would leak the future.
        if kind == "fraud" or (has_hours and len(entities) > 1):
            measures["adverse_rate"] = [*DAYS_OF_ADVERSE_RATES]
        history[entity] = measures
    return {"history": history, "time_unit": None if unit == "seconds" else unit}


def _guess_unit(time: DraftColumn) -> str | None:
    extremes = pc.min_max(to_doubles(plain_numbers(time.cells, "."))).as_py()
    if (extremes["max"] or 0) < SECONDS_IN_A_DAY:
        return None
    unit = "milliseconds" if extremes["min"] > LATEST_EPOCH_SECOND else "seconds"
    time.guess.why.append(f"taken as {unit} (see time_unit)")
    return unit
