"""Puts a stored reason into words for a reviewer."""

import pyarrow as pa

from ..task import Task
from ..warehouse.store import Row
from .features import declared
from .phrases import phrase_for


def reason_text(task: Task, reason: Row) -> str:
    """Return its sentence, with the value in its unit where the sentence is the task's own."""
    plain, wording = plain_text(task, reason), reason["wording"]
    if not (wording and plain and reason["value"]) or plain == wording:
        return wording or plain or reason["feature"]
    return f"{wording} ({plain[:1].lower()}{plain[1:]})"


def plain_text(task: Task, reason: Row) -> str | None:
    """Word the value alone. A rule has none, and nor has a column that the task has dropped."""
    if reason["feature"] not in task.stored_columns:
        return None
    if reason["value"] is None and reason["contribution"] is None:
        return None
    feature, value = declared(task, reason["feature"]), pa.array([reason["value"]], pa.string())
    if feature.categories is None:
        try:
            value = value.cast(pa.bool_() if feature.stored_as == "boolean" else pa.float64())
        except pa.ArrowInvalid:  # the task has given the column another type since
            return None
    return phrase_for(task, feature).sentences(value)[0].as_py()
