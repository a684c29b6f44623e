"""Puts the reason for a flag into words."""

import re

from ..warehouse.store import Row


def reason_text(reason: Row) -> str:
    """Return a reason's wording or, as release 0.1 stored none, such as `amount is 912.5`."""
    value = reason["value"] or "missing"
    if re.fullmatch(r"-?\d+\.\d{3,}", value):
        value = format(float(value), ".2f" if abs(float(value)) >= 1 else ".2g")
    return reason["wording"] or f"{reason['feature']} is {value}"
